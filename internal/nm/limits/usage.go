package limits

import (
	"math"
	"time"

	"heddle/internal/yarn"
)

const mb = 1 << 20

// usage is in bytes, and in processors kept busy.
type usage struct {
	memory, virtual int64
	cores           float64
}

func (u usage) utilization() yarn.Utilization {
	inMB := func(bytes int64) int32 { return int32(min(bytes/mb, math.MaxInt32)) }
	return yarn.Utilization{MemoryMB: inMB(u.memory), VirtualMemoryMB: inMB(u.virtual), CPU: float32(u.cores)}
}

// A cpuClock turns a growing total of CPU time into a rate.
type cpuClock struct {
	read  time.Time
	total time.Duration
}

// cores returns the processors that were kept busy since the last call. It is 0 the first time, and when the total has
// fallen because a process ended that no other had waited for.
func (c *cpuClock) cores(total time.Duration) (cores float64) {
	now := time.Now()
	if elapsed := now.Sub(c.read); !c.read.IsZero() && elapsed > 0 {
		cores = max(0, float64(total-c.total)/float64(elapsed))
	}
	c.read = now
	c.total = total
	return cores
}

// A process is one reading of a process.
type process struct {
	pid     int
	name    string
	memory  int64 // resident, without the pages of files, which the kernel can take back
	virtual int64
	cpu     time.Duration // with that of the children that it has waited for
	forked  bool          // it has not run a program of its own
}

// slack is how much memory may be counted twice, in a container that is within its limit, to save a costly reading.
const slack = 32 * mb

// readProcessTree reads a container's processes so that each page of memory counts once. known has the pids of the last
// reading.
func readProcessTree(pids []int, known map[int]bool, limit int64) (tree []process) {
	var total, largest int64
	for _, pid := range pids {
		p, alive := readProcess(pid)
		if !alive {
			continue
		}
		if p.forked && !known[pid] {
			// Between vfork and exec, a child shows all of its parent's memory as its own, in every figure.
			p.memory = 0
			p.virtual = 0
		}
		tree = append(tree, p)
		total += p.memory
		largest = max(largest, p.memory)
	}
	if total-largest > slack || total > limit {
		for i, p := range tree {
			tree[i].memory = min(p.memory, proportionalMemory(p))
		}
	}
	return tree
}
