//go:build e2e

package e2e

import (
	"testing"

	"heddle/e2e/harness"
)

const attributesProvider = "yarn.nodemanager.node-attributes.provider"

// TestAttributesAreAsHadoops gives both ResourceManagers a node of each kind, and reads their attributes with both commands.
func TestAttributesAreAsHadoops(t *testing.T) {
	inLongSet(t)
	for _, kind := range []harness.Kind{harness.Hadoop, harness.Heddle} {
		t.Run(string(kind), func(t *testing.T) {
			c := newCluster(t, harness.Options{Settings: map[string]string{
				attributesProvider: "config", attributesProvider + ".configured-node-attributes": "os,STRING,linux",
				"yarn.node-attribute.fs-store.root-dir": "file://" + t.TempDir(),
			}})
			java := c.startJavaCommands()
			c.start(kind, harness.Hadoop, harness.Heddle)
			wantMatch(t, java("nodeattributes -add 127.0.0.2:java=17,old"), "^exit status 0$")
			wantMatch(t, c.ourCommand("nodeattributes -remove 127.0.0.2:old"), "^exit status 0$")
			for line, patterns := range map[string][]string{
				"nodeattributes -list":                               {`^ {27}nm.yarn.io/os\t {9}STRING$`, `^ +rm.yarn.io/java\t`},
				"nodeattributes -attributestonodes":                  {`^ {31}127.0.0.2\t {10}linux$`, `^ +127.0.0.3\t +linux$`},
				"nodeattributes -nodestoattributes -nodes 127.0.0.2": {`^127.0.0.2:$`, `^ {25}rm.yarn.io/java\t {4}STRING\t {18}17$`},
				"cluster --list-node-attributes":                     {`^rm.yarn.io/java\(STRING\)$`},
				"node -status " + c.Daemons[2].Addresses[0]:          {`Node Attributes : nm.yarn.io/os\(STRING\)=linux$`},
			} {
				wantMatch(t, java(line), patterns...)
				wantMatch(t, c.ourCommand(line), patterns...)
			}
		})
	}
}

func TestAttributesPlaceDistributedShell(t *testing.T) {
	inLongSet(t)
	c := startShellCluster(t, "scheduler")
	for _, host := range []string{"127.0.0.2", "127.0.0.3"} {
		wantMatch(t, c.ourCommand("nodeattributes -add "+host+":java=17"), "^exit status 0$")
	}
	wantMatch(t, c.ourCommand("nodeattributes -add 127.0.0.3:disk=ssd"), "^exit status 0$")
	got := c.shellHosts(5, "-placement_spec", "fast(3),disk=ssd:other(2),java!=17")
	if got["127.0.0.3"] != 3 || got["127.0.0.4"] != 2 {
		t.Errorf("the tasks ran on %v", got)
	}
}
