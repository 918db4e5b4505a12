package local

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// A processMark is a random number that every process of one run of a cluster inherits, and keeps when it leaves its
// session or outlives its parent. Processes are found by it, and never by a stored pid, which may have been reused.
// No process has the mark zero. markThisProcess says where each system stores it.
type processMark uint64

// On Linux a mark is a resource limit. This range lies above the marks that a NodeManager gives to its containers, and far
// from any limit that a person would set.
const lowestMark, highestMark = 1 << 62, 1<<63 - 1

// A process gets SIGTERM, and SIGKILL after termGrace. If it is still there after killGrace more, we stop trying.
const (
	termGrace = 2 * time.Second
	killGrace = 5 * time.Second
)

// killAll kills the processes that have the mark, except this one and those spared, and waits until they are gone.
func (m processMark) killAll(spared ...int) error {
	if m == 0 {
		return nil
	}
	return killMatching(func(pid int) bool { return !slices.Contains(spared, pid) && m.isOn(pid) })
}

// killMatching kills the processes that match, except this one, and waits until they are gone.
func killMatching(matches func(pid int) bool) error {
	self := os.Getpid()
	terminated := map[int]bool{}
	start := time.Now()
	// A process that exits during one listing may have left a child that only the next shows, so two must be empty.
	for emptyListings := 0; emptyListings < 2; {
		pids, err := listProcesses()
		if err != nil {
			return fmt.Errorf("cannot look for the cluster's processes: %w", err)
		}
		pids = slices.DeleteFunc(pids, func(pid int) bool { return pid == self || !matches(pid) })
		if len(pids) == 0 {
			emptyListings++
			continue
		}
		emptyListings = 0
		waited := time.Since(start)
		if waited > termGrace+killGrace {
			return fmt.Errorf("processes %v of the cluster survive SIGKILL", pids)
		}
		for _, pid := range pids {
			if waited > termGrace {
				signalIf(matches, pid, syscall.SIGKILL)
			} else if !terminated[pid] {
				terminated[pid] = true
				signalIf(matches, pid, syscall.SIGTERM)
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// signalIf sends a signal to a process if it matches. It checks that after it has opened the process, on Linux as
// a pidfd, so a pid that is reused meanwhile gets no signal.
func signalIf(matches func(pid int) bool, pid int, s syscall.Signal) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	defer process.Release() //nolint:errcheck // it cannot fail on Unix
	if matches(pid) {
		_ = process.Signal(s) // the next listing shows whether it worked
	}
}

// saveMark writes markFile. It records the inode of lockFile too, so that a cluster that starts in a copy of the
// directory does not kill the original's processes.
func (d *directory) saveMark(m processMark) error {
	return os.WriteFile(d.join(markFile), fmt.Appendln(nil, m, d.lockFileID()), 0o600)
}

// killPreviousRun kills what the previous cluster in this directory has left running. Without the lock it does nothing,
// since only the lock proves that that cluster is dead.
func (d *directory) killPreviousRun() error {
	if !d.locked {
		return nil
	}
	var last processMark
	var lockFileID string
	text, _ := os.ReadFile(d.join(markFile)) // a cluster that has stopped leaves none
	_, err := fmt.Sscan(string(text), &last, &lockFileID)
	if err != nil || lockFileID != d.lockFileID() || last < lowestMark || last > highestMark {
		return nil
	}
	return last.killAll()
}

func (d *directory) lockFileID() string {
	info, err := d.lockHandle.Stat()
	if err != nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, ":", stat.Ino)
}
