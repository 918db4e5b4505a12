// Package health decides whether a node is fit for containers, and which of its directories they may use.
//
// A Checker writes a test file in each local and log directory, and runs the operator's health scripts, each at its own
// interval. A directory that fails or fills is out of use until it recovers. The node is unhealthy while too few
// directories are usable, or while a script says so.
//
// A disk is full when its free space is below its floor, which comes from min-free-space-per-disk-mb or
// max-disk-utilization-per-disk-percentage. While containers run, free space is also read between checks, so that a
// disk can be freed before it goes out of use. Fault, Usable and Health return the last results, and never wait for a
// disk.
//
// Hadoop: NodeHealthCheckerService, LocalDirsHandlerService and DirectoryCollection.
package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/launch"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// A Checker holds the health of one node.
type Checker struct {
	settings    Settings
	log         *slog.Logger
	onChange    func()
	local, logs []*disk
	busy        atomic.Bool   // the node has containers
	stopped     chan struct{} // closed when Run's context ends

	mu       sync.Mutex
	problems []string // the last report of each script; empty if it found nothing
	checked  time.Time
}

// New makes a checker, which reports everything as healthy until its first check. It calls onChange when a result
// changes.
func New(settings Settings, local, logs []Disk, onChange func(), log *slog.Logger) *Checker {
	wrap := func(list []Disk) (disks []*disk) {
		for _, d := range list {
			disks = append(disks, &disk{Disk: d, settings: settings, wake: make(chan struct{}, 1)})
		}
		return disks
	}
	return &Checker{
		settings: settings, log: log, onChange: onChange, local: wrap(local), logs: wrap(logs),
		problems: make([]string, len(settings.scripts)), checked: time.Now(), stopped: make(chan struct{}),
	}
}

// Run checks until ctx ends. It is ready at once, or with run-before-startup when each script has run.
func (c *Checker) Run(ctx context.Context, ready func()) error {
	context.AfterFunc(ctx, func() { close(c.stopped) })
	var loops, first sync.WaitGroup
	if c.settings.diskInterval > 0 {
		for _, d := range c.disks() {
			loops.Go(func() { c.watch(ctx, d) })
		}
	}
	for i, s := range c.settings.scripts {
		first.Add(1)
		loops.Go(func() {
			c.runScript(ctx, i)
			first.Done()
			every(ctx, s.interval, func() { c.runScript(ctx, i) })
		})
	}
	if c.settings.scriptsFirst {
		first.Wait()
	}
	ready()
	every(ctx, c.settings.diskInterval, c.CheckDisks)
	loops.Wait()
	return nil
}

// every calls check at an interval until ctx ends. With an interval of 0 it only waits for that.
func every(ctx context.Context, interval time.Duration, check func()) {
	if interval > 0 {
		service.Every(ctx, interval, check)
	}
	<-ctx.Done()
}

func (c *Checker) runScript(ctx context.Context, i int) {
	s := c.settings.scripts[i]
	problem := s.run(ctx, c.log)
	if ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	before := c.problems[i]
	c.problems[i] = problem
	c.checked = time.Now()
	c.mu.Unlock()
	switch problem {
	case before:
		return
	case "":
		c.log.Info("a health script no longer finds a fault", "script", s.path)
	default:
		c.log.Warn("a health script finds this node unhealthy", "script", s.path, "report", problem)
	}
	c.onChange()
}

// CheckDisks checks every directory now, and frees those that are full if it can. It returns when all checks have
// ended. Hadoop: DirectoryCollection.checkDirs.
func (c *Checker) CheckDisks() {
	var probes sync.WaitGroup
	for _, d := range c.disks() {
		probes.Go(func() { c.checkDisk(d) })
	}
	probes.Wait()
}

func (c *Checker) disks() []*disk { return slices.Concat(c.local, c.logs) }

func (c *Checker) checkDisk(d *disk) {
	d.checking.Lock()
	defer d.checking.Unlock()
	before := d.fault // only a check writes it, so reading it here needs no lock
	found := d.check(before != nil && before.full, c.stopped)
	if found != nil && d.inUse && launch.IsShortage(found.error) {
		return // the node is out of file descriptors, which says nothing of the disk
	}
	d.inUse = found == nil
	c.mu.Lock()
	d.fault = found
	c.checked = time.Now()
	c.mu.Unlock()
	switch {
	case (found == nil) == (before == nil):
		return
	case found == nil:
		c.log.Info("a directory has recovered", "directory", d.Root)
	default:
		c.log.Warn("a directory is out of use until it recovers", "directory", d.Root, "cause", found.error)
	}
	c.onChange()
}

// Fault returns why a root is out of use, or nil if it is usable.
func (c *Checker) Fault(root string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.disks() {
		if d.Root == root && d.fault != nil {
			return d.fault.error
		}
	}
	return nil
}

// Usable returns the good directories of each kind. If there are too few, the error says what is wrong with the rest.
func (c *Checker) Usable() (local, logs dirs.Roots, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local = goodRoots(c.local)
	logs = goodRoots(c.logs)
	if !c.enough(local, c.local) || !c.enough(logs, c.logs) {
		err = errors.New(strings.Join(c.diskReport(), "; "))
	}
	return local, logs, err
}

func goodRoots(disks []*disk) (roots dirs.Roots) {
	for _, d := range disks {
		if d.fault == nil {
			roots = append(roots, d.Root)
		}
	}
	return roots
}

func (c *Checker) enough(usable dirs.Roots, all []*disk) bool {
	return len(usable) > 0 && float64(len(usable)) >= c.settings.minHealthy*float64(len(all))
}

// diskReport has a line for each kind of directory of which some are bad. It begins with Hadoop's words, because
// monitoring systems look for those.
func (c *Checker) diskReport() (report []string) {
	add := func(kind string, disks []*disk) {
		var causes []string
		for _, d := range disks {
			if d.fault != nil {
				causes = append(causes, fmt.Sprintf("[%s: %v]", d.Root, d.fault.error))
			}
		}
		if len(causes) > 0 {
			report = append(report, fmt.Sprintf("%d/%d %s are bad: %s", len(causes), len(disks), kind, strings.Join(causes, " ")))
		}
	}
	add("local-dirs", c.local)
	add("log-dirs", c.logs)
	return report
}

// Health is what the node tells its ResourceManager. A healthy node's report still names its bad directories.
func (c *Checker) Health() yarn.Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	problems := slices.DeleteFunc(slices.Clone(c.problems), func(problem string) bool { return problem == "" })
	return yarn.Health{
		Healthy: len(problems) == 0 && c.enough(goodRoots(c.local), c.local) && c.enough(goodRoots(c.logs), c.logs),
		Report:  strings.Join(append(problems, c.diskReport()...), "; "),
		Checked: c.checked,
	}
}
