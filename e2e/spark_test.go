//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// useSpark puts spark-submit and its Python on PATH, as activating their virtual environment does.
func useSpark(t *testing.T) {
	t.Helper()
	bin, err := harness.SparkBin()
	check(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func sparkHome(t *testing.T) string {
	t.Helper()
	bin, err := harness.SparkBin()
	check(t, err)
	return glob(bin, "../lib/*/site-packages/pyspark")[0]
}

// installedJars is the setting, less its "spark.", with which Spark's own jars are used where they are.
func installedJars(t *testing.T) string { return "yarn.jars=local:" + sparkHome(t) + "/jars/*" }

// withSparkConf adds settings, given without their "spark.", to the arguments of spark-submit.
func withSparkConf(args []string, settings ...string) []string {
	for _, setting := range settings {
		args = append(args, "--conf", "spark."+setting)
	}
	return args
}

// underLocal runs spark-submit as the README does, with the cluster's files under dir.
func underLocal(t *testing.T, dir string, status int, args ...string) string {
	t.Helper()
	useSpark(t)
	args = append([]string{"local", "--nodes", "2", "--", "spark-submit", "--master", "yarn"}, args...)
	cmd := exec.CommandContext(t.Context(), heddle(t), args...)
	temp := filepath.Join(dir, "tmp")
	check(t, os.Mkdir(temp, 0o755))
	cmd.Dir, cmd.Env = dir, append(harness.CleanEnvironment(), "TMPDIR="+temp)
	return run(t, cmd, status)
}

var colours = []string{"indigo", "madder", "weld"}

// tally packs the archive that jobs/tally.py reads, and returns the arguments that submit that job.
func tally(t *testing.T, dir string, flags ...string) []string {
	t.Helper()
	source, archive := filepath.Join(dir, "palette"), filepath.Join(dir, "colours.tar.gz")
	check(t, os.MkdirAll(filepath.Join(source, "tables"), 0o755))
	check(t, os.WriteFile(filepath.Join(source, "tables/colours.txt"), []byte(strings.Join(colours, "\n")), 0o644))
	run(t, exec.CommandContext(t.Context(), "tar", "-czf", archive, "-C", source, "tables"), 0)
	check(t, os.RemoveAll(source))
	return append([]string{"--py-files", job(t, "shipped/scoring.py"), "--archives", archive + "#palette", job(t, "tally.py"), dir}, flags...)
}

type answer struct {
	Totals   map[string]int
	Workdirs []string // of the containers that made the totals
	Killed   string   // a container
}

// checkTally compares what jobs/tally.py wrote with the same sums done here.
func checkTally(t *testing.T, dir string) (got answer) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "answer.json"))
	check(t, err)
	check(t, json.Unmarshal(text, &got))
	want := map[string]int{}
	for n := range 10_000 {
		want[colours[n%len(colours)]] += n * n
	}
	if !maps.Equal(got.Totals, want) {
		t.Errorf("totals are %v, want %v", got.Totals, want)
	}
	for _, workdir := range got.Workdirs { // the search for processes left behind rests on this too
		if !strings.HasPrefix(workdir, dir) || !strings.HasPrefix(filepath.Base(workdir), "container_") {
			t.Errorf("a task ran in %s, want a container's folder under %s", workdir, dir)
		}
	}
	return got
}

func TestSparkClientMode(t *testing.T) {
	dir := workspace(t)
	underLocal(t, dir, 0, tally(t, dir)...)
	checkTally(t, dir)
}

func TestSparkClusterMode(t *testing.T) {
	dir := workspace(t)
	output := underLocal(t, dir, 0, append([]string{"--deploy-mode", "cluster"}, tally(t, dir)...)...)
	wantMatch(t, output, `final status: SUCCEEDED`)
	checkTally(t, dir)
}

func TestSparkReplacesAKilledExecutor(t *testing.T) {
	dir := workspace(t)
	settings := []string{"--conf", "spark.dynamicAllocation.enabled=true", "--conf", "spark.dynamicAllocation.maxExecutors=1"}
	output := underLocal(t, dir, 0, append(settings, tally(t, dir, "--kill-executor")...)...)
	got := checkTally(t, dir)
	if got.Killed == "" || slices.ContainsFunc(got.Workdirs, func(workdir string) bool { return filepath.Base(workdir) == got.Killed }) {
		t.Fatalf("killed %q, and the work was done in %v; want another container", got.Killed, got.Workdirs)
	}
	wantMatch(t, output, got.Killed+`.*Exit status: 137`)
}

func TestSparkJobThatThrowsShowsWhy(t *testing.T) {
	output := underLocal(t, workspace(t), 1, "--deploy-mode", "cluster", job(t, "throws.py"))
	wantMatch(t, output, `final status: FAILED`, `Traceback \(most recent call last\)`, `ValueError: the warp has snapped`)
}

func job(t *testing.T, name string) string { return inCheckout(t, "e2e/jobs/"+name) }
