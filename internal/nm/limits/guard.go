package limits

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/nm/launch"
	"heddle/internal/yarn"
)

// A Guard holds one running container to its limits, and keeps its measurements. Hadoop:
// ContainersMonitorImpl.ProcessTreeInfo.
type Guard struct {
	monitor     *Monitor
	process     *launch.Process
	name        string // as diagnostics have it
	app         yarn.AppID
	logDirs     []string
	cgroup      *cgroup          // nil without cgroups
	onOverLimit func(ExitReason) // must kill the container; called at most once

	admission  admission
	kernelPeak peakMeter

	size     atomic.Pointer[yarn.Resource]
	peak     atomic.Int64
	readings atomic.Int64
	killOnce sync.Once
	cause    atomic.Pointer[FailureCause]

	// Only the goroutine that measures uses these.
	clock        cpuClock
	known        map[int]bool // the pids of the last reading
	wasOverLimit bool         // the last reading was over a limit

	useMu sync.Mutex
	use   yarn.ContainerUse // since the last TakeUse

	mu       sync.Mutex // orders changes to the cgroup
	released bool
}

// Start launches a container under its limits. If it passes one, onOverLimit is called once, and must kill it.
// gpus are the minor numbers of its own GPUs. The caller must Wait for the process, and then Release the guard.
func (m *Monitor) Start(
	settings launch.Settings, spec launch.Spec, size yarn.Resource, gpus []uint32, onOverLimit func(ExitReason),
) (*launch.Process, *Guard, error) {
	admitted, err := m.processes.admit()
	if err != nil {
		return nil, nil, err
	}
	spec.MaxProcesses = softProcessLimit()
	g := &Guard{monitor: m, logDirs: spec.LogDirs, onOverLimit: onOverLimit, clock: cpuClock{read: time.Now()}, admission: admitted}
	g.size.Store(&size)
	if m.cgroup != nil {
		g.cgroup, err = m.cgroup.child(spec.ID.String(), m.settings.cgroupLimitsFor(size), deviceRule{m.settings.gpus.major, gpus})
		if err != nil {
			admitted.release()
			return nil, nil, fmt.Errorf("cannot make its cgroup: %w", err)
		}
		spec.Cgroup = launch.Cgroup{ProcsFiles: g.cgroup.procsFiles(), Members: g.cgroup.members}
	}
	g.process, err = launch.Start(settings, spec)
	if err != nil {
		admitted.release()
		g.releaseCgroup()
		return nil, nil, err
	}
	m.watch(g, spec.ID)
	return g.process, g, nil
}

// Adopt is Start for a container that an earlier run of the node launched. One that has no cgroup is only watched.
func (m *Monitor) Adopt(
	orphans launch.Orphans, settings launch.Settings, spec launch.Spec, size yarn.Resource, onOverLimit func(ExitReason),
) (*launch.Process, *Guard) {
	admitted := admission{available: math.MaxInt64, release: func() {}}
	g := &Guard{monitor: m, logDirs: spec.LogDirs, onOverLimit: onOverLimit, admission: admitted}
	if m.cgroup != nil {
		g.cgroup = m.cgroup.existing(spec.ID.String())
	}
	if g.cgroup != nil {
		spec.Cgroup.Members = g.cgroup.members
		g.readKernelPeak() // only to start from: the cache at the time of that peak is not known
	}
	g.Resize(size)
	g.process = orphans.Adopt(settings, spec)
	m.watch(g, spec.ID)
	return g.process, g
}

func (m *Monitor) watch(g *Guard, id yarn.ContainerID) {
	g.app = id.Attempt.App
	g.name = fmt.Sprintf("Container [pid=%d,containerID=%s]", g.process.PID(), id)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.guards[g] = struct{}{}
	select {
	case m.launched <- struct{}{}:
	default:
	}
}

// Resize changes the limits. It returns at once, though the kernel may take a while to reclaim memory.
func (g *Guard) Resize(size yarn.Resource) {
	g.size.Store(&size)
	if g.cgroup == nil {
		return
	}
	go func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.released {
			return
		}
		// The kernel may refuse a limit below what is in use. The next measurements then kill the container.
		if err := g.cgroup.setLimits(g.monitor.settings.cgroupLimitsFor(*g.size.Load())); err != nil {
			g.monitor.log.Warn("cannot resize a cgroup", "error", err)
		}
	}()
}

func (g *Guard) limit() int64 { return g.size.Load()[yarn.Memory] * mb }

// PeakMB is the most memory that the container has been seen to hold.
func (g *Guard) PeakMB() int64 { return (g.peak.Load() + mb - 1) / mb }

// addUse takes a reading to hold for all the time since the one before.
func (g *Guard) addUse(use usage, elapsed time.Duration) {
	millis := float64(elapsed.Milliseconds())
	g.useMu.Lock()
	defer g.useMu.Unlock()
	g.use = g.use.Add(yarn.ContainerUse{
		Millis: int64(millis), MemoryMBMillis: int64(float64(use.memory) / mb * millis), CPUMillis: int64(use.cores * millis),
	})
}

// TakeUse returns what has been measured since its last call.
func (g *Guard) TakeUse() yarn.ContainerUse {
	g.useMu.Lock()
	defer g.useMu.Unlock()
	taken := g.use
	g.use = yarn.ContainerUse{}
	return taken
}

// Release stops monitoring the container, and removes its cgroup. If the kernel has killed one of its processes for the
// memory limit since the last measurement, it calls onOverLimit first.
func (g *Guard) Release() {
	m := g.monitor
	m.mu.Lock()
	delete(m.guards, g)
	m.mu.Unlock()
	g.admission.release()
	kernelPeak := g.readKernelPeak()
	if kernelPeak == 0 || g.readings.Load() < 2 { // measurements miss whatever happens between two of them
		g.updatePeak(g.process.LargestProcess())
	}
	g.updatePeak(kernelPeak)
	g.checkOOMKill(usage{}, nil)
	g.releaseCgroup()
}

func (g *Guard) releaseCgroup() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.released = true
	if g.cgroup != nil {
		g.monitor.removeCgroup(g.cgroup)
	}
}

func (g *Guard) updatePeak(memory int64) {
	for {
		peak := g.peak.Load()
		if memory <= peak || g.peak.CompareAndSwap(peak, memory) {
			return
		}
	}
}

func (g *Guard) killOverLimit(reason ExitReason) { g.killOnce.Do(func() { g.onOverLimit(reason) }) }

// failureCauseLifetime is how long a program may take to fail, after a fork or a write was refused.
const failureCauseLifetime = 5 * time.Second

// A FailureCause says that the node has just run out of processes or disk space. If a container's command fails just
// afterwards, that is the likely reason, and it is reported in place of the command's exit code.
type FailureCause struct {
	ExitReason
	Culprit yarn.AppID // whose container has used it up
	at      time.Time
}

// SetFailureCause says how to report the container if its command fails within failureCauseLifetime.
func (g *Guard) SetFailureCause(reason ExitReason, culprit yarn.AppID) {
	g.cause.Store(&FailureCause{ExitReason: reason, Culprit: culprit, at: time.Now()})
}

// FailureCause returns the cause that was set just before the container's command failed, if any. Call it before Release.
func (g *Guard) FailureCause() (FailureCause, bool) {
	g.monitor.processes.enforce(0) // the limit may have been reached since the last count
	cause := g.cause.Load()
	if cause == nil || time.Since(cause.at) > failureCauseLifetime {
		return FailureCause{}, false
	}
	return *cause, true
}

// RefusedForks is a line of diagnostics if the kernel has refused the container a process, and else empty. Call it before Release.
func (g *Guard) RefusedForks() string {
	most := g.monitor.settings.maxProcesses
	if g.cgroup == nil || most == 0 || g.cgroup.refusedForks() == 0 {
		return ""
	}
	g.monitor.log.Warn("a container was refused a process or thread", "container", g.name, "max_processes", most)
	return fmt.Sprintf("%s was refused a process or thread. %s allows it %d in all.\n", g.name, keyMaxProcesses, most)
}

// checkOOMKill kills the rest of a container if the kernel's OOM killer has killed one of its processes for the
// cgroup's limit.
func (g *Guard) checkOOMKill(use usage, tree []process) {
	if s := g.monitor.settings; g.cgroup != nil && s.kernelLimitsMemory && g.cgroup.outOfMemory() {
		use.memory = g.limit()
		g.updatePeak(use.memory)
		g.killOverLimit(s.overPhysicalLimit(g.name, use, use.memory, tree))
	}
}

// measure reads a container's processes, and kills it if it is over a memory limit in two readings in a row. One is not
// enough, because a reading is not made in one instant: if a process ends meanwhile, its share of the pages counts
// again for those that remain. After the first such reading, measureAgain asks for the second soon. Hadoop:
// ContainersMonitorImpl.checkLimit.
func (g *Guard) measure(pids []int) (use usage, measureAgain bool) {
	limit := g.limit()
	var tree []process
	read := func() error {
		tree = readProcessTree(pids, g.known, limit)
		return nil
	}
	if g.process.User().Do(read) != nil { // only a process's own user is told how it shares its pages
		_ = read()
	}
	g.known = make(map[int]bool, len(tree))
	var cpu time.Duration
	for _, p := range tree {
		g.known[p.pid] = true
		use.memory += p.memory
		use.virtual += p.virtual
		cpu += p.cpu
	}
	lastRead := g.clock.read
	use.cores = g.clock.cores(cpu)
	if !lastRead.IsZero() && len(tree) > 0 {
		g.addUse(use, g.clock.read.Sub(lastRead))
	}
	g.readings.Add(1)
	g.updatePeak(max(use.memory, g.readKernelPeak()))
	g.checkOOMKill(use, tree)

	reason, over := g.monitor.settings.checkMemory(g.name, use, limit, tree)
	if over && g.wasOverLimit {
		g.killOverLimit(reason)
	}
	measureAgain = over && !g.wasOverLimit
	g.wasOverLimit = over
	return use, measureAgain
}
