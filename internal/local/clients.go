package local

import (
	"crypto/rand"
	"slices"
	"syscall"
	"time"
)

// ClientGrace is how long a client has to exit after SIGTERM. Spark needs seconds to remove its temporary files.
const ClientGrace = 10 * time.Second

// A ClientMark is an environment variable, as NAME=value, that marks the clients of one cluster. The cluster does not start
// them, so they cannot inherit its processMark.
type ClientMark string

// NewClientMark returns a mark that no process has.
func NewClientMark() ClientMark { return ClientMark("HEDDLE_LOCAL_CLIENT=" + rand.Text()) }

func (m ClientMark) isOn(pid int) bool { return startedWith(pid, string(m)) }

// KillAll kills the processes that were started with the mark in their environment, and waits until they are gone.
// What they start during ClientGrace is spared until its end, since Spark cleans up by running rm.
func (m ClientMark) KillAll() error {
	pids, _ := listProcesses() // killMatching reports a failure
	pids = slices.DeleteFunc(pids, func(pid int) bool { return !m.isOn(pid) })
	for _, pid := range pids {
		signalIf(m.isOn, pid, syscall.SIGTERM)
	}
	pollUntil(ClientGrace, func() bool { return !slices.ContainsFunc(pids, m.isOn) })
	return killMatching(m.isOn)
}
