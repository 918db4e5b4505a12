package rm

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// recordedLog is a log that a test may read while the daemon writes it.
type recordedLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *recordedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// line returns the last line that holds the words, or nothing.
func (l *recordedLog) line(words string) (last string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.text.String()) {
		if strings.Contains(line, words) {
			last = line
		}
	}
	return last
}

func (r *rig) recordLog() *recordedLog {
	synctest.Wait()
	log := &recordedLog{}
	r.log = slog.New(slog.NewTextHandler(log, nil))
	return log
}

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
		log := r.recordLog()
		m := r.submit("default")
		_, _ = r.clients.Kill(hungUp("ann"), m.id, "")
		synctest.Wait()
		if state, line := r.report(m.id).State, log.line("action=kill"); state != yarn.AppKilled || !strings.Contains(line, "level=INFO") {
			t.Errorf("the application is %v, and the log says %q", state, line)
		}
		_ = r.clients.Move(hungUp("ann"), m.id, "default")
		if line := log.line("action=move"); !strings.Contains(line, "refused=") || !strings.Contains(line, "cannot be changed") {
			t.Errorf("of a refused move the log says %q", line)
		}
	})
}

func TestAChangeThatWaitsForTheDiskIsNotAuditedAsRefused(t *testing.T) {
	for _, ctx := range []func(string) context.Context{as, hungUp} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil)
			log := r.recordLog()
			m := r.submit("default")
			r.stallStore()
			_, err := r.clients.Kill(ctx("ann"), m.id, "")
			refused(t, err, yarn.ErrRetriable)
			if line := log.line("action=kill"); !strings.Contains(line, "unconfirmed=") || strings.Contains(line, "refused") {
				t.Errorf("the log says %q", line)
			}
		})
	}
}
