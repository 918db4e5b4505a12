package rm

import (
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

// Fake time cannot stop one goroutine, so the test gives the clock the step that a thawed process would.
func TestTimeSpentFrozenExpiresNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		n.heartbeatFor(2 * time.Second)

		r.clock.advance(time.Hour)
		time.Sleep(time.Second)
		n.expectState(yarn.NodeRunning)
		if state := r.report(m.id).State; state != yarn.AppRunning || r.logged.line("was frozen") == "" {
			t.Fatalf("the application is %v, and the log says %q", state, r.logged.line("was frozen"))
		}

		time.Sleep(15 * time.Minute)
		n.expectState(yarn.NodeLost)
		if state := r.report(m.id).State; state != yarn.AppFailed {
			t.Errorf("after 15 more silent minutes the application is %v", state)
		}
	})
}
