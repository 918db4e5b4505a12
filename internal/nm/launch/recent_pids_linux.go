package launch

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	// fastestPIDs is more than the processes and threads that a machine starts in a second.
	fastestPIDs = 200_000
	// maxRecentPIDs is about as many as can be tried in the time that it takes to list a small machine's processes.
	maxRecentPIDs = 1000
)

var pidMax = sync.OnceValue(func() int { return readKernelNumber("pid_max") })

// readKernelNumber returns 0 for one that cannot be read.
func readKernelNumber(name string) int {
	text, _ := os.ReadFile("/proc/sys/kernel/" + name)
	n, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return n
}

// isKnownEmpty spares a short container the listing of all the machine's processes. It returns false if it cannot tell.
//
// Linux gives out pids in a circle. Until they can have gone round, the tree's processes have pids from its first to the newest. A
// parent is tried before its child, and the newest is read again afterwards, so one that forks and ends meanwhile hides nothing.
func (t processTree) isKnownEmpty() bool {
	cannotHaveGoneRound := func() bool { return time.Since(t.started).Seconds()*fastestPIDs < float64(pidMax()) }
	if t.cgroup != nil || t.started.IsZero() || !cannotHaveGoneRound() {
		return false
	}
	for next := t.session; ; {
		newest := readKernelNumber("ns_last_pid")
		if newest < t.session || newest < next-1 || newest > t.session+maxRecentPIDs {
			return false
		}
		if newest < next {
			return cannotHaveGoneRound()
		}
		for ; next <= newest; next++ {
			if member, _ := t.includes(next); member {
				return false
			}
		}
	}
}
