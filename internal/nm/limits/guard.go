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

// A Guard holds one running container to its limits.
type Guard struct {
	monitor *Monitor
	process *launch.Process
	name    string // as diagnostics have it
	app     yarn.AppID
	logDirs []string
	cgroup  *cgroup // nil without cgroups
	end     func(Verdict)

	admission admission

	size     atomic.Pointer[yarn.Resource]
	peak     atomic.Int64
	readings atomic.Int64
	ended    sync.Once
	cause    atomic.Pointer[FailureCause]

	// These belong to the goroutine that measures.
	clock   cpuClock
	known   map[int]bool
	suspect bool // the last reading was over a limit

	mu       sync.Mutex // orders changes to the cgroup
	released bool
}

// Start launches a container under its limits. If it passes one, end is called once, and must stop the container.
// The caller must Wait for the process, and then Release the guard.
func (m *Monitor) Start(settings launch.Settings, spec launch.Spec, size yarn.Resource, end func(Verdict)) (*launch.Process, *Guard, error) {
	admitted, err := m.processes.admit()
	if err != nil {
		return nil, nil, err
	}
	spec.MaxProcesses = softProcessLimit()
	g := &Guard{monitor: m, logDirs: spec.LogDirs, end: end, clock: cpuClock{read: time.Now()}, admission: admitted}
	g.size.Store(&size)
	if m.cgroup != nil {
		if g.cgroup, err = m.cgroup.child(spec.ID.String(), m.settings.allowance(size)); err != nil {
			admitted.settle()
			return nil, nil, fmt.Errorf("cannot make its cgroup: %w", err)
		}
		spec.Cgroup = launch.Cgroup{ProcsFiles: g.cgroup.doors(), Members: g.cgroup.members}
	}
	if g.process, err = launch.Start(settings, spec); err != nil {
		admitted.settle()
		g.dropCgroup()
		return nil, nil, err
	}
	m.watch(g, spec.ID)
	return g.process, g, nil
}

// Adopt is Start for a container that an earlier run of the node launched. One that has no cgroup is only watched.
func (m *Monitor) Adopt(orphans launch.Orphans, settings launch.Settings, spec launch.Spec, size yarn.Resource, end func(Verdict)) (*launch.Process, *Guard) {
	g := &Guard{monitor: m, logDirs: spec.LogDirs, end: end, admission: admission{room: math.MaxInt64, settle: func() {}}}
	if m.cgroup != nil {
		g.cgroup = m.cgroup.existing(spec.ID.String())
	}
	if g.cgroup != nil {
		spec.Cgroup.Members = g.cgroup.members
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

// An allowance is what a cgroup may use. A zero sets no limit.
type allowance struct {
	memory int64
	weight int64 // in vcores
	cores  float64
}

func (s Settings) allowance(size yarn.Resource) allowance {
	a := allowance{weight: max(size[yarn.VCores], 1)}
	a.cores = min(float64(a.weight)*s.coresPerVCore, s.cores)
	if s.physical {
		a.memory = size[yarn.Memory] * mb
	}
	return a
}

// Resize changes the limits. It returns at once, though the kernel may take a while to win memory back.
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
		// The kernel may refuse a limit below what is in use. The next measurements then end the container.
		if err := g.cgroup.allow(g.monitor.settings.allowance(*g.size.Load())); err != nil {
			g.monitor.log.Warn("cannot resize a cgroup", "error", err)
		}
	}()
}

func (g *Guard) limit() int64 { return g.size.Load()[yarn.Memory] * mb }

// PeakMB is the most memory that the container has been seen to hold.
func (g *Guard) PeakMB() int64 { return (g.peak.Load() + mb - 1) / mb }

// Release stops the watch. If the kernel has killed for the limit since the last measurement, it calls end first.
func (g *Guard) Release() {
	m := g.monitor
	m.mu.Lock()
	delete(m.guards, g)
	m.mu.Unlock()
	g.admission.settle()
	if g.readings.Load() < 2 { // too short a life for its measurements to say much
		g.notePeak(g.process.LargestProcess())
	}
	g.checkKernel(usage{}, nil)
	g.dropCgroup()
}

func (g *Guard) dropCgroup() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.released = true; g.cgroup != nil {
		g.monitor.removeCgroup(g.cgroup)
	}
}

func (g *Guard) notePeak(memory int64) {
	for peak := g.peak.Load(); memory > peak && !g.peak.CompareAndSwap(peak, memory); {
		peak = g.peak.Load()
	}
}

func (g *Guard) condemn(v Verdict) { g.ended.Do(func() { g.end(v) }) }

// failureCauseLasts is how long a program may take to fail, after a fork or a write was refused.
const failureCauseLasts = 5 * time.Second

// A FailureCause is something that the node has just run out of, and that a container may have needed.
type FailureCause struct {
	Verdict
	Culprit yarn.AppID // whose container has used it up
	at      time.Time
}

// SetFailureCause says how to report the container if it fails in the next moments.
func (g *Guard) SetFailureCause(v Verdict, culprit yarn.AppID) {
	g.cause.Store(&FailureCause{Verdict: v, Culprit: culprit, at: time.Now()})
}

// FailureCause is for a container whose command has failed. Call it before Release.
func (g *Guard) FailureCause() (FailureCause, bool) {
	g.monitor.processes.enforce(0) // the limit may have been reached since the last count
	cause := g.cause.Load()
	if cause == nil || time.Since(cause.at) > failureCauseLasts {
		return FailureCause{}, false
	}
	return *cause, true
}

// checkKernel condemns a container in which the kernel has killed a process for want of memory.
func (g *Guard) checkKernel(use usage, family []process) {
	if s := g.monitor.settings; g.cgroup != nil && s.physical && g.cgroup.outOfMemory() {
		use.memory = g.limit()
		g.notePeak(use.memory)
		g.condemn(s.beyondPhysical(g.name, use, use.memory, family))
	}
}

// measure condemns a container only on two readings in a row, because a reading is not made in one instant: when
// a process ends meanwhile, its share of the pages counts again for those that remain. Doubt asks for the second.
func (g *Guard) measure(pids []int) (use usage, doubt bool) {
	limit := g.limit()
	family := readFamily(pids, g.known, limit)
	g.known = make(map[int]bool, len(family))
	var cpu time.Duration
	for _, p := range family {
		g.known[p.pid] = true
		use.memory, use.virtual, cpu = use.memory+p.memory, use.virtual+p.virtual, cpu+p.cpu
	}
	use.cores = g.clock.cores(cpu)
	g.readings.Add(1)
	g.notePeak(use.memory)
	g.checkKernel(use, family)

	verdict, over := g.monitor.settings.judgeMemory(g.name, use, limit, family)
	if over && g.suspect {
		g.condemn(verdict)
	}
	doubt, g.suspect = over && !g.suspect, over
	return use, doubt
}
