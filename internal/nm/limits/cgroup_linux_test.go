package limits

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/cgroups"

	"heddle/internal/yarn"
)

// The node's own tests run containers in real cgroups of v1. This one checks what is written for v2, in plain files.
func TestTheFilesOfCgroupV2(t *testing.T) {
	cgroups.TestMode = true
	defer func() { cgroups.TestMode = false }()
	root := t.TempDir()
	s := Settings{physical: true, cores: 3, capped: true, coresPerVCore: 0.5}
	node, err := (&cgroup{root, root, true}).forNode(s, "node", nil)
	if err != nil {
		t.Fatal(err)
	}
	container, err := node.child("c1", s.cgroupLimitsFor(yarn.Size(2, 4)))
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"cgroup.subtree_control": "+memory +cpu", "node/cgroup.subtree_control": "+memory +cpu", "node/cpu.max": "300000",
		"node/c1/memory.max": "2097152", "node/c1/memory.swap.max": "0", "node/c1/cpu.weight": "400", "node/c1/cpu.max": "200000",
	} {
		if got, err := os.ReadFile(filepath.Join(root, file)); string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", file, got, err, want)
		}
	}
	for events, want := range map[string]bool{"oom 0\noom_kill 0\n": false, "oom 0\noom_kill 1\n": false, "oom 1\noom_kill 1\n": true} {
		if err := cgroups.WriteFile(container.memory, "memory.events", events); err != nil || container.outOfMemory() != want {
			t.Errorf("with %q: %v, want out of memory to be %v", events, err, want)
		}
	}
}
