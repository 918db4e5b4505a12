package limits

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// A processCounter reads the limits on processes. It reads them afresh each time, since an operator may change them.
type processCounter struct {
	// userBound is at least the number of the user's processes and threads, when lastPID was the newest on the machine.
	userBound, lastPID int64
	counted            time.Time // when the bound was last exact
}

// boundLifetime is how long the bound is trusted, since pids that have gone full circle would hide new processes.
const boundLifetime = 5 * time.Second

// tightest returns the limit with the fewest processes available, or one without a name if none can be read.
func (c *processCounter) tightest(launches int64) processLimit {
	var running, total, lastPID int64
	var load float64
	text, _ := os.ReadFile("/proc/loadavg")
	// If the file cannot be read, the figures stay 0, and reach no limit.
	_, _ = fmt.Sscanf(string(text), "%f %f %f %d/%d %d", &load, &load, &load, &running, &total, &lastPID)

	limits := pidsLimits()
	for _, name := range []string{"pid_max", "threads-max"} {
		// The total is the machine's, and a PID namespace may have a lower pid_max of its own.
		if most, found := readNumber("/proc/sys/kernel/" + name); found && total <= most {
			limits = append(limits, processLimit{name: "kernel." + name, used: total, max: most})
		}
	}
	if limit, found := userLimit(); found {
		limits = append(limits, c.countUser(limit, total, lastPID, launches))
	}
	tightest := processLimit{max: math.MaxInt32}
	for _, limit := range limits {
		if limit.available() < tightest.available() {
			tightest = limit
		}
	}
	return tightest
}

func readNumber(path string) (n int64, found bool) {
	text, _ := os.ReadFile(path)
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n, err == nil
}

// pidsLimits are the pids.max of the node's cgroup and of its ancestors.
func pidsLimits() (limits []processLimit) {
	for dir := pidsCgroup(); len(dir) > len("/"); dir = filepath.Dir(dir) {
		if most, found := readNumber(dir + "/pids.max"); found {
			used, _ := readNumber(dir + "/pids.current")
			limits = append(limits, processLimit{name: dir + "/pids.max (TasksMax)", used: used, max: most})
		}
	}
	return limits
}

// pidsCgroup is the directory of the node's cgroup for the pids controller, or empty if it has none.
func pidsCgroup() string {
	if !cgroups.IsCgroup2UnifiedMode() {
		dir, _ := cgroups.GetOwnCgroupPath("pids")
		return dir
	}
	paths, _ := cgroups.ParseCgroupFile("/proc/self/cgroup")
	return filepath.Join(unifiedMount, paths[""])
}

// userLimit is RLIMIT_NPROC, from which the kernel exempts root.
func userLimit() (limit processLimit, found bool) {
	var rlimit unix.Rlimit
	if os.Getuid() == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &rlimit) != nil || rlimit.Cur > math.MaxInt32 {
		return limit, false
	}
	return processLimit{name: "the user's limit (ulimit -u)", max: int64(rlimit.Cur)}, true
}

// softProcessLimit is the RLIMIT_NPROC for containers, or 0 to leave it. The kernel holds a fork to the limit of the
// process that forks, so the rest of the node's own limit stays free for the node.
func softProcessLimit() int64 {
	limit, _ := userLimit()
	return limit.max - limit.reserve()
}

// countUser fills in the user's number of processes. The kernel does not publish that, and counting means a look at
// every process. So it uses an upper bound, and counts exactly only if the launches would not fit under the bound.
func (c *processCounter) countUser(limit processLimit, total, lastPID, launches int64) processLimit {
	limit.used = total
	if time.Since(c.counted) < boundLifetime && lastPID >= c.lastPID {
		limit.used = min(total, c.userBound+lastPID-c.lastPID)
	}
	if !limit.fits(launches) {
		limit.used = countThreadsOf(os.Getuid())
		c.counted = time.Now()
	}
	c.userBound = limit.used
	c.lastPID = lastPID
	return limit
}

func countThreadsOf(uid int) (count int64) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if threads, owner := readThreads(pid); owner == uid {
				count += threads
			}
		}
	}
	return count
}

func countThreads(pids []int) (count int64) {
	for _, pid := range pids {
		threads, _ := readThreads(pid)
		count += threads
	}
	return count
}

// readThreads takes one system call: a process's task directory has two links, and one more for each thread.
func readThreads(pid int) (threads int64, uid int) {
	var stat unix.Stat_t
	if unix.Stat(procFile(pid, "task"), &stat) != nil {
		return 0, -1
	}
	return max(int64(stat.Nlink)-2, 1), int(stat.Uid)
}
