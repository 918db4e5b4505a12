package local

import (
	"syscall"
	"testing"
)

func TestWhichEndsAbandonACluster(t *testing.T) {
	const unknown, succeeded, failed, killed = -1, 0, 1 << 8, int(syscall.SIGKILL)
	for _, c := range []struct {
		program                                  string
		status                                   int
		grandparent, awaited, ownGroup, noOneJob bool
		want                                     bool
	}{
		{program: "python3", status: killed, want: true},
		{program: "python3", status: killed, noOneJob: true, want: true},
		{program: "python3", status: killed, grandparent: true, want: true},
		{program: "python3", status: killed, ownGroup: true, want: true},
		{program: "python3", status: unknown, want: true},
		{program: "app.test", status: failed, want: true},
		{program: "bash", status: killed, want: true},
		{program: "bash", status: unknown, awaited: true, want: true},
		{program: "go", status: unknown, noOneJob: true, want: true},

		{program: "python3", status: succeeded},
		{program: "python3", status: unknown, grandparent: true},
		{program: "node", status: failed, noOneJob: true},
		{program: "node", status: unknown, noOneJob: true},
		{program: "python3", status: unknown, ownGroup: true},
		{program: "bash", status: failed, awaited: true},
		{program: "bash", status: unknown},
	} {
		e := ancestorExit{
			process: process{program: c.program}, isParent: !c.grandparent, awaited: c.awaited, ownGroup: c.ownGroup, oneJob: !c.noOneJob,
			status: syscall.WaitStatus(max(c.status, 0)), statusKnown: c.status != unknown,
		}
		if got := e.abandons(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
