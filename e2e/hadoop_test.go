//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

func TestYarnCommand(t *testing.T) { testYarnCommand(t, harness.HadoopVersion) }

func TestOldClients(t *testing.T) {
	inLongSet(t)
	for _, version := range harness.OldClients {
		t.Run(version+"-command", func(t *testing.T) { testYarnCommand(t, version) })
		t.Run(version+"-master", func(t *testing.T) { testJavaAM(t, version) })
	}
}

func testJavaAM(t *testing.T, version string) {
	c := startCluster(t, harness.Heddle, harness.Heddle)
	cmd, err := c.Java(t.Context(), version, job(t, "OneContainer.java"), "sh -c 'exit 7'")
	check(t, err)
	wantMatch(t, run(t, cmd, 0), `^application_\w+: exit status 7, SUCCEEDED$`)
}

func testYarnCommand(t *testing.T, version string) {
	c := startCluster(t, harness.Heddle, harness.Heddle, harness.Heddle)
	java := func(status int, verb string, args ...string) string {
		t.Helper()
		cmd, err := c.Yarn(t.Context(), version, verb, args...)
		check(t, err)
		return run(t, cmd, status)
	}
	app, pid := c.startSleeper()
	id := app.String()

	nodes := java(0, "node", "-list")
	wantMatch(t, nodes, `^Total Nodes:2$`, `RUNNING\s+\S+\s+1$`, `RUNNING\s+\S+\s+0$`)
	for _, node := range c.Daemons[1:] {
		wantMatch(t, nodes, regexp.QuoteMeta(node.Addresses[0])+`\s+RUNNING`)
	}
	wantMatch(t, java(0, "application", "-list"), `^`+id+`\s+shell line\s+SHELL\s+alice\s+\S*default\s+ACCEPTED\s+UNDEFINED`)
	wantMatch(t, java(0, "application", "-kill", id), `Killed application `+id)
	await(t, "the killed ApplicationMaster's process to end", func() bool { return !c.runs(pid) })
	wantMatch(t, java(0, "application", "-status", id), `Application-Name : shell line$`, `\sState : KILLED$`, `Final-State : KILLED$`)
	app.Seq++
	wantMatch(t, java(255, "application", "-status", app.String()), `doesn't exist`)
}

// An operator can swap either daemon for Hadoop's, and `heddle run` needs neither of ours.
func TestMixedClusters(t *testing.T) {
	inLongSet(t)
	for _, mix := range []struct{ rm, node harness.Kind }{
		{harness.Hadoop, harness.Hadoop}, {harness.Hadoop, harness.Heddle}, {harness.Heddle, harness.Hadoop},
	} {
		t.Run(fmt.Sprintf("%s-node-under-%s", mix.node, mix.rm), func(t *testing.T) {
			c := startCluster(t, mix.rm, mix.node)
			output := c.heddle(0, "run", "-n", "3", "--", "sh", "-c", `echo "woven in $CONTAINER_ID"`)
			lines := regexp.MustCompile(`woven in container_\w+`).FindAllString(output, -1)
			if len(slices.Compact(slices.Sorted(slices.Values(lines)))) != 3 {
				t.Errorf("want a line from each of 3 containers, got:\n%s", output)
			}
			output = c.heddle(1, "run", "--", "sh", "-c", `echo frayed | tr a-z A-Z >&2; exit 1`)
			wantMatch(t, output, `FRAYED`)

			var verdicts []string
			apps := c.apps(yarn.AppFilter{})
			for _, app := range apps {
				c.awaitEnd(app.ID)
				verdicts = append(verdicts, c.report(app.ID).FinalStatus.String())
			}
			slices.Sort(verdicts)
			if strings.Join(verdicts, " ") != "FAILED SUCCEEDED" {
				t.Errorf("the applications ended %v, want one FAILED and one SUCCEEDED", verdicts)
			}
		})
	}
}
