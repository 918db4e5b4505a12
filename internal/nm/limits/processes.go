package limits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"heddle/internal/nm/launch"
	"heddle/internal/nm/threads"
	"heddle/internal/yarn"
)

// A processLimit is one of the kernel's limits on processes. Threads count as processes in all of them.
type processLimit struct {
	name      string
	used, max int64
}

func (l processLimit) String() string {
	return fmt.Sprintf("%d are in use, and %s is %d", l.used, l.name, l.max)
}

// ErrProcessLimit is Start's error while too few processes are available for a new container. The caller may try again.
var ErrProcessLimit = errors.New("the node is at its limit of processes and threads")

// reserve is the part of the limit that is kept for the node.
func (l processLimit) reserve() int64 { return min(l.max/8, 128) }

// expectedPerLaunch is how many processes a new container is expected to start.
func (l processLimit) expectedPerLaunch() int64 { return l.reserve() / 2 }

// available is how many more processes may start before the limit counts as reached. That is a little before containers
// meet their soft limit, because near that the count goes up and down as forks fail.
func (l processLimit) available() int64 { return l.max - l.reserve()*5/4 - l.used }

// fits reports whether enough processes are available for that many new containers.
func (l processLimit) fits(launches int64) bool {
	return l.available() > launches*l.expectedPerLaunch()
}

const (
	// The count is read again before fastestForks a second could have reached the limit, within these bounds on the wait.
	fastestForks      = 20_000
	shortestCountWait = 50 * time.Millisecond
	longestCountWait  = time.Second

	// spareThreads is how many threads the node starts in advance, beyond one for each processor.
	spareThreads = 64
	// startingTime is how long a new container is expected to take to start its processes.
	startingTime = time.Second
	// reapTimeout is how long the processes of a killed container count as about to go, so that no other is killed for
	// them.
	reapTimeout = 10 * time.Second
	// leastForUnknownLimit is how many processes containers must have, to be blamed for a limit that the node cannot read.
	leastForUnknownLimit = 64

	exitTooManyProcesses = 128 + int32(syscall.SIGKILL)
)

// A processWatch kills the container with the most processes when a limit is reached, and holds back launches near one.
type processWatch struct {
	// readLimit returns the limit with the fewest processes available. It may overstate the use, as long as that many
	// launches still fit.
	readLimit func(launches int64) processLimit
	starting  atomic.Int64 // the containers that may not have started their processes yet

	mu       sync.Mutex
	monitors map[*Monitor]struct{}
	limit    processLimit
	readAt   time.Time
	killed   map[*launch.Process]time.Time
	threads  int // started in advance
}

// sharedWatch serves all nodes of this process, since they have the same limits and the same threads.
var sharedWatch = newProcessWatch(new(processCounter).tightest)

func newProcessWatch(readLimit func(launches int64) processLimit) *processWatch {
	return &processWatch{readLimit: readLimit, monitors: map[*Monitor]struct{}{}, killed: map[*launch.Process]time.Time{}}
}

// run enforces the limit for as long as one node runs. It sleeps while that node has no containers.
func (w *processWatch) run(ctx context.Context, m *Monitor) {
	w.mu.Lock()
	w.monitors[m] = struct{}{}
	w.reserveThreads()
	w.mu.Unlock()
	for ctx.Err() == nil {
		var tick <-chan time.Time
		launched := m.launched
		if len(m.watched()) > 0 {
			wait := time.Duration(w.enforce(shortestCountWait).available()) * (time.Second / fastestForks)
			tick = time.After(min(max(wait, shortestCountWait), longestCountWait))
			launched = nil
		}
		select {
		case <-tick:
		case <-launched:
		case <-ctx.Done():
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.monitors, m)
}

// read reuses a reading that is younger than maxAge.
func (w *processWatch) read(maxAge time.Duration) processLimit {
	if time.Since(w.readAt) >= maxAge {
		w.readAt = time.Now()
		w.limit = w.readLimit(w.starting.Load() + 1)
	}
	return w.limit
}

// reserveThreads starts the node's threads, unless that could itself reach the limit.
func (w *processWatch) reserveThreads() {
	limit := w.read(shortestCountWait)
	if limit.name == "" {
		return
	}
	wanted := int(min(int64(runtime.GOMAXPROCS(0)+spareThreads), limit.max/4))
	if wanted <= w.threads || int64(wanted) > limit.available()/2 {
		return
	}
	if most := max(wanted/2, 1); limit.max/4 == int64(wanted) && runtime.GOMAXPROCS(0) > most {
		runtime.GOMAXPROCS(most) // or running goroutines would leave no thread for system calls
	}
	threads.Reserve(wanted)
	w.threads = wanted
}

// An admission lets one container launch.
type admission struct {
	available int64  // the processes that were available at the launch
	release   func() // stops counting the container as starting
}

// admit returns an error while too few processes are available for a new container, counting those that are still
// starting. A node with more containers than it has processes for thus runs them one after another, and need not kill
// any.
func (w *processWatch) admit() (admission, error) {
	limit := w.enforce(shortestCountWait)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !limit.fits(w.starting.Load() + 1) {
		return admission{}, fmt.Errorf("%w: %v", ErrProcessLimit, limit)
	}
	if w.threads == 0 && len(w.guards()) == 0 { // too few were available when the node started
		w.reserveThreads()
	}
	w.starting.Add(1)
	release := sync.OnceFunc(func() { w.starting.Add(-1) })
	time.AfterFunc(startingTime, release)
	return admission{available: limit.available(), release: release}, nil
}

func (w *processWatch) guards() (guards []*Guard) {
	for m := range w.monitors {
		guards = append(guards, m.watched()...)
	}
	return guards
}

// enforce kills the container with the most processes if a limit is reached, unless other programs are the cause. It
// reuses a reading that is younger than maxAge, and returns the latest.
func (w *processWatch) enforce(maxAge time.Duration) processLimit {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.readAt
	if limit := w.read(maxAge); limit.available() > 0 || w.readAt.Equal(before) {
		return limit
	}
	counts, dying := w.count()
	limit := w.read(0) // after the count, so that no container is killed for processes that have gone meanwhile
	if limit.available()+dying > 0 || len(counts) == 0 {
		return limit
	}
	largest := counts[0]
	tookMostOfAvailable := largest.count > max(largest.guard.admission.available/2, limit.expectedPerLaunch())
	if tookMostOfAvailable || total(counts) >= max((limit.used-dying)/4, 1) {
		w.killLargest(counts, limit.String())
	}
	return limit
}

// ForkRefused tells the monitor that the kernel keeps refusing the node a process. If no limit that the node can read is
// the cause, there is another, such as that of a cgroup outside its namespace.
func (m *Monitor) ForkRefused() {
	w := m.processes
	w.mu.Lock()
	defer w.mu.Unlock()
	counts, _ := w.count()
	if len(w.killed) == 0 && w.read(0).available() > 0 && total(counts) >= leastForUnknownLimit {
		w.killLargest(counts, "the kernel refuses to start another")
	}
}

type processCount struct {
	guard *Guard
	count int64
}

// count gives the processes and threads of each container, most first, and the total of those that have been killed.
func (w *processWatch) count() (counts []processCount, dying int64) {
	maps.DeleteFunc(w.killed, func(_ *launch.Process, at time.Time) bool { return time.Since(at) > reapTimeout })
	containers := slices.Collect(maps.Keys(w.killed))
	for _, g := range w.guards() {
		if _, killed := w.killed[g.process]; !killed {
			counts = append(counts, processCount{guard: g})
			containers = append(containers, g.process)
		}
	}
	trees, err := launch.ProcessTrees(containers)
	if err != nil {
		return nil, 0
	}
	for i, tree := range trees {
		if i < len(w.killed) {
			dying += countThreads(tree)
		} else {
			counts[i-len(w.killed)].count = countThreads(tree)
		}
	}
	slices.SortFunc(counts, func(a, b processCount) int { return cmp.Compare(b.count, a.count) })
	return counts, dying
}

func total(counts []processCount) (sum int64) {
	for _, c := range counts {
		sum += c.count
	}
	return sum
}

// killLargest kills the container with the most processes. A much smaller one that fails just afterwards was probably
// refused a fork, so it is reported as ABORTED, which frameworks retry.
func (w *processWatch) killLargest(counts []processCount, limit string) {
	largest := counts[0]
	collateral := ExitReason{yarn.ExitAborted, "Container failed while another had used up the node's processes.\n"}
	for _, c := range counts[1:] {
		if c.count < largest.count/4 {
			c.guard.SetFailureCause(collateral, largest.guard.app)
		}
	}
	g := largest.guard
	diagnostics := fmt.Sprintf("%s has %d processes and threads, the most on a node at its process limit: %s. Killing container.\n",
		g.name, largest.count, limit)
	g.killOverLimit(ExitReason{exitTooManyProcesses, diagnostics})
	g.process.Kill()
	w.killed[g.process] = time.Now()
}
