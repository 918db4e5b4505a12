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

// A process holds what the operating system reports about one.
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

// ancestors returns the processes to watch: this one's parent and, as long as that is a shell or a wrapper, the next one
// up. It stops at a process that was detached from its parent.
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
//
// oneJob says that the cluster runs a single command, and so is of no use once the program that waits for it is gone.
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
			awaitedNow := isAwaited() // before firstEnded, so that if the parent is alive then, this describes a live parent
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

// OnParentExit calls ended once this process's parent has ended, however it did. It returns at once.
func OnParentExit(ended func()) {
	parent := os.Getppid()
	go func() {
		for os.Getppid() == parent {
			time.Sleep(parentPoll)
		}
		ended()
	}()
}

// firstEnded returns the index of the nearest ancestor that has exited, or -1. It checks that each process still has the
// same parent, starting from this one, so that a reused pid cannot mislead it.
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

// An ancestorExit holds all that is known about the exit of an ancestor.
type ancestorExit struct {
	process
	isParent    bool
	status      syscall.WaitStatus
	statusKnown bool
	awaited     bool // the parent was last seen waiting for this process alone
	ownGroup    bool // this process was started outside its parent's process group
	oneJob      bool
}

// abandons reports whether the exit means that the cluster is no longer wanted. If that is uncertain it is false, since a
// cluster that is stopped by mistake loses work.
func (e ancestorExit) abandons() bool {
	switch {
	case e.statusKnown && e.status.Signaled():
		return true
	case !e.isParent:
		return false
	case e.isWrapper():
		return true
	case e.isShell(): // a shell that was waiting for this process cannot have exited normally, so it was killed
		return !e.statusKnown && e.awaited
	case e.statusKnown:
		return e.oneJob && e.status.ExitStatus() != 0
	}
	return e.oneJob && !e.ownGroup
}
