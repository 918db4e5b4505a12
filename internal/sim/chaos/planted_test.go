package chaos

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var planted = flag.Bool("planted", false, "plant bugs in the core and the engine, and see the simulation catch each")

// Each bug is one substitution in a copy of a file under internal, and names the words with which it must be caught.
var bugs = []struct{ name, file, right, wrong, caught string }{
	{
		"submission acknowledged early", "rm/core/app.go",
		"a.state == appNewSaving || a.state == appFinalSaving", "a.state == appFinalSaving", "submission .* not stored",
	},
	{
		"end acknowledged early", "rm/core/app.go",
		"a.state == appNewSaving || a.state == appFinalSaving", "a.state == appNewSaving", "(finish|killed).* not stored",
	},
	{
		"AM launched early", "rm/core/attempt.go",
		"t.app.core.onceWritten(func() { t.fire(attemptSaved) })", "t.fire(attemptSaved)", "launched before it is stored",
	},
	{
		"refused submission not answered", "rm/core/submit.go",
		"a.sendPendingReplies(yarn.ErrRefused", "_ = (yarn.ErrRefused", "long after the last fault",
	},
	{
		"stored attempt started again", "rm/core/recovery.go",
		"a.Attempts[n-1].State == yarn.AttemptScheduled", "a.Attempts[n-1].State <= yarn.AttemptAllocatedSaving",
		"second ApplicationMaster|no reason",
	},
	{
		"tasks not recovered", "rm/core/recovery.go",
		"if earlier && (", "if id != t.AM.ID || earlier && (", "killed for no reason",
	},
	{
		"no wait for nodes", "rm/core/recovery.go",
		"c.sched.Pause(len(stored.Nodes) > 0)", "", "before the nodes are back",
	},
	{
		"containers of the first heartbeat not recovered", "rm/core/node_heartbeat.go",
		"n.recoverFromFirstHeartbeat(in.Heartbeat.Containers)", "", "killed for no reason",
	},
	{
		"container removed from its node before its AM has heard", "rm/core/container.go",
		"done.node = n", "done.node = n; done.removeFromNM(a)", "waits to hear of [1-9]",
	},
	{
		"files left on nodes", "rm/core/node_register.go",
		"n.holdsFilesOf(id)\n", "_ = id\n", "still has .* files",
	},
	{
		"epoch left out of ids", "sched/scheduler.go",
		"epoch:    epoch,", "", "granted twice|refused|no reason|long after",
	},
	{
		"unfetched grants asked for again", "sched/update.go",
		"count-k.unfetched)", "count)", "did not ask for",
	},
	{
		"killed for a claim that is not fulfilled", "sched/preemption.go",
		"m.fulfil(cl)\n\tcontainers.AddGrants", "m.claims.drop(cl)\n\tcontainers.AddGrants", "gets nothing on that node",
	},
	{
		"tags not counted", "sched/allocation_tags.go",
		"&c.Node.tags, ", "", "were to be apart",
	},
	{
		"container count leaks", "sched/container.go",
		"c.Node.Containers--", "", "the resource usage is wrong",
	},
	{
		"gang not formed again by a new attempt", "rm/core/app.go",
		"a.restartGang()", "a.Gang.Size = a.gang.live", "is split: it gets",
	},
	{
		"gang handed out without a member that was lost", "rm/core/gang.go",
		"if g.broken {", "if false {", "is split: it gets",
	},
	{
		"gang not recovered", "rm/core/recovery.go",
		"recovered.Member = a.recoverMember(reported)", "", "is split|held a part|long after",
	},
	{
		"gang keeps a part", "rm/core/gang.go",
		"case overdue && g.live > 0:", "case false:", "held a part|long after",
	},
	{
		"gang preempted in part", "sched/gang.go",
		"if !c.Member {", "if true {", "is preempted, and",
	},
	{
		"gang has nothing saved up", "sched/gang_scheduler.go",
		"p, ok := gs.plan(g, needsStart)", "p, ok := plan{}, false", "is starved",
	},
	{
		"backfill whatever the time limit", "sched/time_limit.go",
		"!now.Add(t.timeLimit).After(by)", "true", "was promised",
	},
	{
		"backfilled lifetime extended", "rm/core/app_change.go",
		"a.checkExtension(expires)", "error(nil)", "was promised",
	},
	{
		"outage counted from the container's start", "rm/core/usage.go",
		"if created.After(a.usageGapStart) {", "if true {", "charged twice",
	},
	{
		"stored usage charged again", "rm/core/recovery.go",
		"a.usageCharged = a.Usage", "", "charged twice|its report says",
	},
	{
		"outage not counted", "rm/core/recovery.go",
		"a.countOutage(reported)", "", "usage is lost",
	},
	{
		"moved application charged to its new queue only", "rm/core/app_change.go",
		"a.chargeAllocated(c.hour, c.now)", "", "MB-seconds in root",
	},
	{
		"hour not closed", "rm/core/accounting.go",
		"a.chargeAllocated(hour, end)", "_, _ = a, end", "in the first hour",
	},
}

// TestPlantedBugsStillApply runs with every change, so that none leaves a bug without the source text that it replaces.
func TestPlantedBugsStillApply(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) { plant(t, bug.file, bug.right, bug.wrong) })
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("builds the simulation once for each bug; ask with -planted")
	}
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			overlay := plant(t, bug.file, bug.right, bug.wrong)
			args := []string{"test", "-overlay", overlay, "-vet=off", "-run", "Seeds", ".", "-seeds", "5000", "-until", bug.caught}
			output, _ := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
			caught := regexp.MustCompile(`seed \d+: .*(` + bug.caught + `).*`).Find(output)
			if caught == nil {
				t.Fatalf("no seed failed with %q:\n%s", bug.caught, output)
			}
			t.Logf("%s", caught)
		})
	}
}

// plant returns an overlay for the go command, in which the file has the bug.
func plant(t *testing.T, file, right, wrong string) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs("../../" + file)
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if n := strings.Count(string(source), right); n != 1 {
		t.Fatalf("%s has %q %d times, not once; bring this bug up to date", file, right, n)
	}
	broken := filepath.Join(t.TempDir(), "broken.go")
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	must(os.WriteFile(broken, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600))
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: broken}})
	must(err)
	must(os.WriteFile(overlay, replace, 0o600))
	return overlay
}
