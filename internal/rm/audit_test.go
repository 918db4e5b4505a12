package rm

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// stallStore keeps all later writes from the store.
func (r *rig) stallStore() {
	synctest.Wait()
	r.loop.read(func(*core.Core) {
		r.loop.carryOut = func(effects *core.Effects) {
			effects.Writes = nil
			r.carryOut(effects)
		}
	})
}

func hungUp(user string) context.Context {
	ctx, cancel := context.WithCancel(as(user))
	cancel()
	return ctx
}

func TestTheAuditLogSaysWhatCameOfACallWhoseCallerHungUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		m := r.submit("default")
		_, _ = r.clients.Kill(hungUp("ann"), m.id, "")
		synctest.Wait()
		if state, line := r.report(m.id).State, r.logged.line("action=kill"); state != yarn.AppKilled || !strings.Contains(line, "level=INFO") {
			t.Errorf("the application is %v, and the log says %q", state, line)
		}
		_ = r.clients.Move(hungUp("ann"), m.id, "default")
		if line := r.logged.line("action=move"); !strings.Contains(line, "refused=") || !strings.Contains(line, "cannot be changed") {
			t.Errorf("of a refused move the log says %q", line)
		}
	})
}

func TestAChangeThatWaitsForTheDiskIsNotAuditedAsRefused(t *testing.T) {
	for _, ctx := range []func(string) context.Context{as, hungUp} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil)
			m := r.submit("default")
			r.stallStore()
			_, err := r.clients.Kill(ctx("ann"), m.id, "")
			refused(t, err, yarn.ErrRetriable)
			if line := r.logged.line("action=kill"); !strings.Contains(line, "unconfirmed=") || strings.Contains(line, "refused") {
				t.Errorf("the log says %q", line)
			}
		})
	}
}
