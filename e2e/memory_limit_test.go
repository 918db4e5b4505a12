//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"heddle/e2e/harness"
)

func TestTheResourceManagersHeapFollowsItsCgroup(t *testing.T) {
	const cgroupLimit = 1000 << 20
	needsRoot(t)
	for _, tc := range []struct {
		name, variable string
		want           float64
	}{
		{"ByDefault", "", cgroupLimit * 9 / 10},
		{"WithGOMEMLIMIT", "300MiB", 300 << 20},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cgroup := newCgroup(t, "memory")
			file := cgroup + "/memory.max"
			if _, err := os.Stat(file); err != nil {
				file = cgroup + "/memory.limit_in_bytes" // cgroup v1
			}
			check(t, os.WriteFile(file, []byte(strconv.Itoa(cgroupLimit)), 0o644))
			c := newCluster(t, harness.Options{})
			script := fmt.Sprintf("#!/bin/sh -e\necho $$ >%s/cgroup.procs\nGOMEMLIMIT=%s exec '%s' \"$@\"\n", cgroup, tc.variable, c.Binary)
			c.Binary = filepath.Join(c.Dir, "wrapper")
			check(t, os.WriteFile(c.Binary, []byte(script), 0o755))
			c.start(harness.Heddle)
			await(t, "the collector's limit", func() bool {
				metrics, _ := fetchPage(c.webAddress() + "/metrics")
				limit, err := numberAfter("go_gc_gomemlimit_bytes", metrics)
				return err == nil && limit == tc.want
			})
		})
	}
}

// newCgroup makes one under the given controller, or under the root with cgroup v2. Call it before the cluster starts, so that it
// is removed after the daemons have ended.
func newCgroup(t *testing.T, controller string) string {
	t.Helper()
	parent := "/sys/fs/cgroup/" + controller
	if _, err := os.Stat(parent); err != nil {
		parent = filepath.Dir(parent)
	}
	cgroup, err := os.MkdirTemp(parent, "heddle-test-")
	if err != nil {
		t.Skipf("cgroups are read-only here: %v", err)
	}
	t.Cleanup(func() { await(t, "the cgroup to empty", func() bool { return os.Remove(cgroup) == nil }) })
	return cgroup
}
