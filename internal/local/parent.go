package local

import (
	"os"
	"slices"
	"syscall"
	"time"
)

const parentPoll = 100 * time.Millisecond

var (
	shells = []string{"sh", "ash", "bash", "busybox", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "zsh"}
	// wrappers run one command, and never exit before it.
	wrappers = []string{"go", "timeout"}
)

// A process is what the system tells of one.
type process struct {
	pid, parent, group int
	program            string // the base name of its executable
	ignoresHangUp      bool
}

func (p process) isShell() bool   { return slices.Contains(shells, p.program) }
func (p process) isWrapper() bool { return slices.Contains(wrappers, p.program) }

// detachedFrom reports whether a process was started to outlive its parent: by nohup or setsid, or as a shell's job.
func (p process) detachedFrom(parent process) bool {
	return p.ignoresHangUp && !parent.ignoresHangUp || parent.isShell() && p.group != parent.group
}

type ancestor struct {
	process
	exit exitWatch
}

// ancestors are this process's parent, and those further up that started it through a shell or a wrapper.
func ancestors() (found []ancestor) {
	child, err := inspect(os.Getpid())
	for err == nil && child.parent > 1 {
		exit := watchExit(child.parent)
		var parent process
		parent, err = inspect(child.parent)
		if err != nil || child.detachedFrom(parent) {
			exit.close()
			break
		}
		found = append(found, ancestor{parent, exit})
		if !parent.isShell() && !parent.isWrapper() {
			break
		}
		child = parent
	}
	return found
}

// WatchParent calls abandoned if whatever started this process dies without meaning to leave it running. It returns
// at once, and watches for the life of the process.
// A cluster that runs one job is taken to be of no use without the program that is waiting for that job.
func WatchParent(oneJob bool, abandoned func()) {
	watched := ancestors()
	if len(watched) == 0 {
		return
	}
	parent := watched[0].process
	isAwaited := func() bool { return parent.isShell() && waitsOnlyFor(parent.pid, os.Getpid()) }
	awaited := isAwaited()
	go func() {
		for _, a := range watched {
			defer a.exit.close()
		}
		for len(watched) > 0 {
			time.Sleep(parentPoll)
			awaitedNow := isAwaited() // first, so that it is of a parent that was alive
			i := firstEnded(watched)
			if i < 0 {
				awaited = awaitedNow
				continue
			}
			status, known := watched[i].exit.status()
			end := ancestorExit{
				process: watched[i].process, isParent: i == 0, status: status, statusKnown: known,
				awaited: awaited, ownGroup: syscall.Getpgrp() != parent.group, oneJob: oneJob,
			}
			if end.abandons() {
				abandoned()
				return
			}
			watched = watched[:i]
		}
	}()
}

// firstEnded asks each process for its parent, starting from this one, so that it trusts no pid that may have been reused.
func firstEnded(watched []ancestor) int {
	child := os.Getpid()
	for i, a := range watched {
		if p, err := inspect(child); err == nil && p.parent != a.pid {
			return i
		}
		child = a.pid
	}
	return -1
}

// An ancestorExit is all that is known of the end of an ancestor.
type ancestorExit struct {
	process
	isParent    bool
	status      syscall.WaitStatus
	statusKnown bool
	awaited     bool // the parent was last seen waiting for this process alone
	ownGroup    bool // this process was started outside its parent's process group
	oneJob      bool
}

// abandons is false in a case of doubt, since a cluster that is ended by mistake loses work.
func (e ancestorExit) abandons() bool {
	switch {
	case e.statusKnown && e.status.Signaled():
		return true
	case !e.isParent:
		return false
	case e.isWrapper():
		return true
	case e.isShell(): // one that is waiting for its command cannot have exited by itself
		return !e.statusKnown && e.awaited
	case e.statusKnown:
		return e.oneJob && e.status.ExitStatus() != 0
	}
	return e.oneJob && !e.ownGroup
}
