package core_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"heddle/internal/rm/core"
)

const diagramsPage = `# State machines

The ResourceManager runs these four, which answer to Hadoop's RMAppImpl, RMAppAttemptImpl, RMContainerImpl and RMNodeImpl.
Each diagram is drawn from the table that the code follows, and leaves out late
events that change nothing. For a container as its NodeManager sees it, see [the NodeManager](nodemanager.md#a-containers-life).

To draw this page again, run ` + "`go test ./internal/rm/core -run Diagrams -rewrite`" + `.

## Application

A state that ends in SAVING waits for a write to disk. During FINAL_SAVING clients still see the state before it.
They see FINISHING, in which the ApplicationMaster (AM) has unregistered and may clean up, as FINISHED.

{application}

## Attempt

An attempt is one run of the AM. It is on disk before the AM is launched, so no restart launches a
second one. An AM is lost when its container ends, its launch fails, or it expires for lack of heartbeats.

{attempt}

## Container

A container is ACQUIRED once an allocate response has given it to the AM. Its resources are free as soon as it is COMPLETED,
RELEASED, EXPIRED or KILLED.

{container}

## Node

Only a RUNNING node is given containers, and a DECOMMISSIONING one keeps those that it has. A node that registers again
after LOST, SHUTDOWN or DECOMMISSIONED starts from NEW.

{node}
`

func TestDiagramsAreInTheDocs(t *testing.T) {
	const path = "../../../docs/state-machines.md"
	want := diagramsPage
	for machine, diagram := range core.Diagrams() {
		if !strings.Contains(want, "{"+machine+"}") {
			t.Errorf("the page has no section for the %s machine", machine)
		}
		want = strings.Replace(want, "{"+machine+"}", "```mermaid\n"+diagram+"```", 1)
	}
	if flag.Lookup("rewrite").Value.String() == "true" { // datadriven's flag
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v); run go test ./internal/rm/core -run Diagrams -rewrite", path, err)
	}
}
