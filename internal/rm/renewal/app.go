package renewal

import (
	"context"
	"time"

	"heddle/internal/dfs/hdfs"
	"heddle/internal/yarn"
)

// An app holds an application's tokens. The Renewer's lock guards it.
type app struct {
	renewer *Renewer
	id      yarn.AppID
	user    string
	tokens  []*token

	system      *systemCredentials // nil until it needs them
	systemSince int64              // the first sequence number that may include them for this application
	systemTimer *time.Timer        // for when it will need them

	releaseAt    time.Time // zero until it has ended
	releaseTimer *time.Timer
}

// Add starts to renew the tokens of an application that has been accepted or recovered. It never waits. The submission must
// not change.
func (r *Renewer) Add(user string, submission *yarn.Submission) {
	r.enqueue(func() { r.add(user, submission) })
}

func (r *Renewer) add(user string, submission *yarn.Submission) {
	a := &app{renewer: r, id: submission.ID, user: user}
	s, err := r.Parse(user, submission)
	if err != nil { // it was accepted under other settings
		a.tell("The ResourceManager does not renew the application's tokens: " + err.Error() + ".")
		return
	}
	for _, notice := range s.notices {
		a.tell(notice)
	}
	if len(s.tokens) == 0 && !r.settings.systemCredentials {
		return
	}
	if earlier := r.apps[a.id]; earlier != nil { // it has ended, and its id is used again
		earlier.release()
	}
	r.apps[a.id] = a
	for _, t := range s.tokens {
		t = r.hold(a, t)
		a.tokens = append(a.tokens, t)
		if !t.hasApp {
			t.hasApp = true
			t.cancelAtEnd = s.cancelAtEnd
		}
		if t.lost != nil {
			a.tokenLost(t)
		}
	}
	if !r.settings.systemCredentials {
		return
	}
	if wait := time.Until(s.systemCredentialsDue(r.settings.replaceBefore)); wait > 0 {
		a.systemTimer = a.after(wait, a.needSystemCredentials)
	} else {
		a.needSystemCredentials()
	}
}

// UserOf gives the user of an application that still holds tokens, which it may do for a while after its end.
func (r *Renewer) UserOf(id yarn.AppID) (user string, found bool) {
	r.lock()
	defer r.mu.Unlock()
	if a := r.apps[id]; a != nil {
		return a.user, true
	}
	return "", false
}

// after calls f under the lock, unless the application has let go of its tokens by then.
func (a *app) after(wait time.Duration, f func()) *time.Timer {
	r := a.renewer
	return time.AfterFunc(wait, func() {
		r.lock()
		defer r.mu.Unlock()
		if r.apps[a.id] == a {
			f()
		}
	})
}

// tell puts a notice in the log, and in the application's diagnostics.
func (a *app) tell(notice string) {
	r := a.renewer
	r.start(func(ctx context.Context) {
		r.Log.Warn("a token is not renewed", "application", a.id, "user", a.user, "detail", notice)
		r.Notify(ctx, a.id, notice)
	})
}

func (a *app) tokenLost(t *token) {
	if a.releaseAt.IsZero() { // an application that has ended may well have cancelled it
		a.tell(t.notice(t.lost))
	}
	if t.Kind == hdfs.TokenKind && a.renewer.settings.systemCredentials {
		a.needSystemCredentials()
	}
}

// Finish says that an application has ended, and that this is durable. It never waits.
func (r *Renewer) Finish(id yarn.AppID) {
	r.enqueue(func() {
		switch a := r.apps[id]; {
		case a == nil:
		case r.settings.keepAlive == 0:
			a.release()
		default:
			a.releaseAt = time.Now().Add(r.settings.keepAlive)
			a.releaseTimer = a.after(r.settings.keepAlive, a.releaseIfDue)
		}
	})
}

// KeepAlive makes ended applications hold their tokens for another interval. It passes over any other.
// Hadoop: DelegationTokenRenewer.updateKeepAliveApplications.
func (r *Renewer) KeepAlive(ids []yarn.AppID) {
	r.lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if a := r.apps[id]; a != nil && !a.releaseAt.IsZero() {
			a.releaseAt = time.Now().Add(r.settings.keepAlive)
		}
	}
}

func (a *app) releaseIfDue() {
	if wait := time.Until(a.releaseAt); wait > 0 {
		a.releaseTimer.Reset(wait)
	} else {
		a.release()
	}
}

// release lets go of all that the application holds.
func (a *app) release() {
	r := a.renewer
	delete(r.apps, a.id)
	a.stopTimers()
	r.releaseTokens(a, a.tokens)
	if a.system != nil {
		r.releaseSystemCredentials(a.system)
		r.forNodes = nil // nodes need not hear of that at once, so the sequence number stays
	}
}

func (a *app) stopTimers() {
	for _, timer := range []*time.Timer{a.systemTimer, a.releaseTimer} {
		if timer != nil {
			timer.Stop()
		}
	}
}
