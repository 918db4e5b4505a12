//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// threePerNode gives two nodes room for an AM and five tasks.
var threePerNode = map[string]string{"yarn.nodemanager.resource.memory-mb": "3072"}

func (r *taskRun) output() string { return strings.Join(r.lines(), "") }

// trained is what jobs/train.py leaves.
type trained struct {
	Loss    float64
	Weights []float64
}

func readTrained(t *testing.T, folder string) (model trained) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, "weights.json"))
	check(t, err)
	check(t, json.Unmarshal(text, &model))
	return model
}

func TestPyTorchTrainsAsAGang(t *testing.T) {
	inLongSet(t)
	python, err := harness.PyTorchPython()
	check(t, err)
	script := job(t, "train.py")
	c := newCluster(t, harness.Options{Settings: threePerNode})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)

	alone := t.TempDir()
	run(t, c.Command(t.Context(), python, script, alone), 0)
	want := readTrained(t, alone)
	if len(want.Weights) != 97 || !(want.Loss < 0.2) { // it begins above 1
		t.Fatalf("one process has left %d weights, with a loss of %v", len(want.Weights), want.Loss)
	}
	wantSameWeights := func(folder string) {
		t.Helper()
		got := readTrained(t, folder)
		largest := 0.0
		for i, weight := range want.Weights {
			largest = max(largest, math.Abs(weight-got.Weights[i]))
		}
		t.Logf("the weights differ from one process's by at most %g", largest)
		if !(largest < 1e-12) { // the gradients are added in another order
			t.Error("that is more than rounding")
		}
	}
	train := func(args ...string) *taskRun {
		flags := []string{"--gang", "-n", "4", "--retries", "1", "--env", "GLOO_SOCKET_IFNAME=lo", "--file", script, "--", python, "train.py"}
		return c.beginRun(append(flags, args...)...)
	}

	folder := t.TempDir()
	r := train(folder)
	wantMatch(t, r.end(0), `retries: 0 after a failure, 0 after`)
	wantMatch(t, r.output(), `\A\[0\] from step 0 on 127.0.0.2\n\[1\] .*\n\[2\] .*\n\[3\] from step 0 on 127.0.0.3\n\z`)
	wantSameWeights(folder)

	// The ResourceManager restarts first, so the gang for the retry is asked of one that has recovered the application.
	folder = t.TempDir()
	r = train(folder, "--hang-at", "25")
	var hangs []string
	await(t, "rank 2 to get midway", func() bool {
		hangs = regexp.MustCompile(`\[2\] process (\d+) hangs`).FindStringSubmatch(r.output())
		return hangs != nil
	})
	apps := c.apps(yarn.AppFilter{States: []yarn.AppState{yarn.AppRunning}})
	check(t, c.rm.Kill())
	check(t, c.rm.Start(t.Context()))
	c.awaitRecovery(apps[0].ID, yarn.AppRunning, 5)
	pid, err := strconv.Atoi(hangs[1])
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	wantMatch(t, r.end(0), `the gang starts again \(retry 1 of 1\), after rank 2 on \S+ exit status 137`)
	for rank := range 4 {
		wantMatch(t, r.output(), fmt.Sprintf(`^\[%d\] from step 0 on .*\n\[%[1]d\] from step 20 on `, rank))
	}
	wantSameWeights(folder)
}

func TestAGangIsGatheredOnHadoop(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Settings: threePerNode})
	c.start(harness.Hadoop, harness.Hadoop, harness.Heddle)
	gang := func(size string, script string) *taskRun {
		return c.beginRun("--gang", "-n", size, "--gang-timeout", "4s", "--retries", "1", "--", "sh", "-c", script, c.Dir)
	}
	wantMatch(t, gang("6", "true").end(1), `a gang of 6 can never fit the cluster; at most 5 tasks`)

	// With another AM there, the gang gets four of its five containers, and lets go of them.
	other, _ := c.startSleeper()
	r := gang("5", `echo $RANK of $WORLD_SIZE; until [ -e "$0/go" ]; do sleep 0.1; done; test $RANK != 3 || ! mkdir "$0/once" 2>&-`)
	holds := func(count int32) func() bool {
		return func() bool {
			apps := c.apps(yarn.AppFilter{States: []yarn.AppState{yarn.AppRunning}})
			return len(apps) == 1 && apps[0].Usage.Containers == count
		}
	}
	await(t, "the gang to hold a part", holds(5))
	await(t, "the gang to let go", func() bool { return !holds(5)() })
	if got := r.output(); got != "" {
		t.Fatalf("a part of the gang has run: %s", got)
	}
	c.killApp(other)
	await(t, "each rank's first line", func() bool { return len(r.lines()) == 5 })
	check(t, os.WriteFile(filepath.Join(c.Dir, "go"), nil, 0o644))
	var want []string
	for i := range 10 {
		want = append(want, fmt.Sprintf("[%d] %[1]d of 5\n", i%5))
	}
	wantMatch(t, r.wantLines(want), `5 containers did not all come within --gang-timeout 4s, and were let go`, `after rank 3 on `)
}

func TestAGangOutlivesANode(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		"yarn.nodemanager.resource.memory-mb": "3072", "yarn.nm.liveness-monitor.expiry-interval-ms": "5000",
	}})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	r := c.beginRun("--gang", "-n", "4", "--", "sh", "-c", `test -e "$0/gone" && exec echo second; echo first; exec sleep 600`, c.Dir)
	await(t, "each rank's first line", func() bool { return len(r.lines()) == 4 })
	check(t, os.WriteFile(filepath.Join(c.Dir, "gone"), nil, 0o644))
	c.killNode(false)
	c.launch(c.NodeManager(harness.Heddle))
	var want []string
	for rank := range 4 {
		want = append(want, fmt.Sprintf("[%d] first\n", rank), fmt.Sprintf("[%d] second\n", rank))
	}
	wantMatch(t, r.wantLines(want), `at no cost to --retries`, `retries: 0 after a failure, 1 after a lost container`)
}

func TestAGangAndAttachUnderKerberos(t *testing.T) {
	inLongSet(t)
	needsRoot(t)
	c := newSecureCluster(t, harness.Options{UnixUsers: true})
	c.start(harness.Heddle, harness.Heddle)
	gang := []string{"--gang", "-n", "2", "--queue", harness.Ann, "--", "sh", "-c", `echo $MASTER_PORT $(id -un); sleep 1`}
	const lines = `^\[\d\] 2\d{4} ann\n\[\d\] 2\d{4} ann$`
	wantMatch(t, c.heddleAs(harness.Ann, 0, append([]string{"run"}, gang...)...), lines)
	id := strings.TrimSpace(c.heddleAs(harness.Ann, 0, append([]string{"run", "--detach"}, gang...)...))
	wantMatch(t, c.heddleAs(harness.Ann, 0, "attach", id), lines)
	wantMatch(t, c.heddleAs(harness.Bob, 1, "attach", id), `only its owner can attach`)
}
