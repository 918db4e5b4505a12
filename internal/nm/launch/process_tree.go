package launch

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"heddle/internal/nm/executor"
	"heddle/internal/nm/threads"
)

// A processTree is every process that a container has started. Most stay in its session. Those that leave it, as
// daemons do, are found by a mark that they inherit (see markCommand), or by the container's cgroup. Hadoop:
// ProcfsBasedProcessTree.
type processTree struct {
	session int       // the first process's pid, or 0 if it is not known
	started time.Time // just before that process was; zero if an earlier run of the node started it
	mark    uint64
	user    *executor.User // whose rights its signals have
	cgroup  func() []int   // lists the processes of its cgroup; nil if it has none
}

// ownersSessions has the sessions of the containers that run as other users. Their processes belong to no other container, which
// saves reading their marks the slow way.
var ownersSessions sync.Map

func (t *processTree) setSession(pid int) {
	t.session = pid
	if t.user != nil && pid != 0 {
		ownersSessions.Store(pid, true)
	}
}

// listings bounds the threads that are blocked in listing processes when many containers end at once.
var listings = threads.NewSemaphore()

// list returns the tree's live processes.
func (t processTree) list() ([]int, error) {
	defer listings.Acquire()()
	pids, err := t.members()
	return t.withCgroupMembers(pids), err
}

// withCgroupMembers adds the members of the container's cgroup, which no process leaves by accident, to a list of its
// processes.
func (t processTree) withCgroupMembers(pids []int) []int {
	if t.cgroup == nil {
		return pids
	}
	pids = append(pids, t.cgroup()...)
	slices.Sort(pids)
	// A process of another PID namespace is listed as 0, which to kill means the node's own group.
	return slices.DeleteFunc(slices.Compact(pids), func(pid int) bool { return pid <= 0 })
}

// markOf derives a container's mark from the path of its pid file, so that a later run of the node can derive it again.
// The mark is stored as a resource limit, so it lies between 2^61 and 2^62, far from any that a person would set.
func markOf(record string) uint64 {
	sum := sha256.Sum256([]byte(record))
	return binary.BigEndian.Uint64(sum[:])>>3 | 1<<61
}

const (
	longestPoll = 50 * time.Millisecond
	// killTimeout bounds the wait for a process that survives SIGKILL: one stuck on a dead disk, or another user's.
	killTimeout = 10 * time.Second
)

// terminate sends SIGTERM, and after the delay SIGKILL to whatever is left. It returns as soon as no process is left.
// Hadoop: ContainerCleanup.
func (t processTree) terminate(delay time.Duration) error {
	if t.isKnownEmpty() {
		return nil
	}
	pids, err := t.list()
	t.signalAll(pids, syscall.SIGTERM)
	killAt := time.Now().Add(delay)
	for poll := time.Millisecond; len(pids) > 0 || err != nil; poll = min(2*poll, longestPoll) {
		switch left := time.Until(killAt); {
		case left < -killTimeout && err != nil:
			return fmt.Errorf("cannot list processes: %w", errors.Join(err, t.signalGroup(syscall.SIGKILL)))
		case left < -killTimeout:
			return fmt.Errorf("processes %v survive SIGKILL", pids)
		case left > 0:
			time.Sleep(min(poll, left))
		default:
			t.kill()
			time.Sleep(min(poll, time.Millisecond-left))
		}
		pids, err = t.list()
	}
	return nil
}

// maxStopRounds bounds kill, for processes that cannot be stopped and go on forking.
const maxStopRounds = 20

// kill sends SIGSTOP to all processes before it sends SIGKILL to any. Otherwise a fork bomb would replace each one that
// died.
func (t processTree) kill() {
	_ = t.signalGroup(syscall.SIGSTOP) // the group may be empty
	stopped := map[int]bool{}
	for range maxStopRounds {
		pids, _ := t.list() // terminate reports a listing that keeps failing
		pids = slices.DeleteFunc(pids, func(pid int) bool { return stopped[pid] })
		if len(pids) == 0 {
			break
		}
		t.signalAll(pids, syscall.SIGSTOP)
		for _, pid := range pids {
			stopped[pid] = true
		}
	}
	_ = t.signalGroup(syscall.SIGKILL)
	t.signalAll(slices.Collect(maps.Keys(stopped)), syscall.SIGKILL)
}

// signalGroup signals the container's process group. That needs no list of processes, and misses no child that is being
// forked.
func (t processTree) signalGroup(signal syscall.Signal) error {
	if t.session == 0 {
		return nil
	}
	return t.user.Kill(-t.session, signal)
}

func (t processTree) signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = t.user.Kill(pid, signal) // the next listing shows whether it worked
	}
}
