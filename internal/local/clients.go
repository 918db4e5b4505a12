package local

import "crypto/rand"

// A ClientMark is an environment variable, as NAME=value, that marks the clients of one cluster. The cluster does not start
// them, so they cannot inherit its processMark.
type ClientMark string

// NewClientMark returns a mark that no process has.
func NewClientMark() ClientMark { return ClientMark("HEDDLE_LOCAL_CLIENT=" + rand.Text()) }

// KillAll kills the processes that were started with the mark in their environment, and waits until they are gone.
func (m ClientMark) KillAll() error {
	return killMatching(func(pid int) bool { return startedWith(pid, string(m)) })
}
