package launch

import (
	"testing"
	"time"
)

func TestRecentPIDsNeverHideADaemon(t *testing.T) {
	p, err := Start(testSettings(), specIn(t.TempDir(), "(setsid sleep 1000 &)"))
	ok(t, err)
	ok(t, p.first.Wait())
	young := p.tree
	young.started = time.Now().Add(time.Hour) // however slow the test is
	if young.isKnownEmpty() {
		t.Error("a tree with a daemon is taken for empty")
	}
	ok(t, young.terminate(0))
	if pids, err := p.tree.list(); len(pids) > 0 || err != nil {
		t.Errorf("left %v: %v", pids, err)
	}
	old := p.tree
	old.started = time.Now().Add(-time.Hour)
	if old.isKnownEmpty() {
		t.Error("pids are trusted after they can have gone round")
	}
}
