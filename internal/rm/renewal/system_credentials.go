package renewal

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"heddle/internal/auth"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// systemCredentials are the tokens that the ResourceManager has got as one user. They have a goroutine that gets them, and
// replaces them before their maximum lifetime. The Renewer's lock guards the fields that change.
type systemCredentials struct {
	user    string
	holders int // applications and preparations
	stop    context.CancelFunc
	replace chan struct{} // holds a value if a token has been lost

	settled chan struct{} // closed once there are tokens, or the file system has refused
	err     error         // of the last try
	tokens  []*token
	file    []byte // the tokens, for nodes; nil if there are none
	since   int64  // the first sequence number with a file
}

func (s *systemCredentials) tokenLost(t *token) {
	if t.Kind != hdfs.TokenKind {
		return
	}
	select {
	case s.replace <- struct{}{}:
	default:
	}
}

func (s *systemCredentials) isSettled() bool {
	select {
	case <-s.settled:
		return true
	default:
		return false
	}
}

// holdSystemCredentials starts to get a user's, unless somebody holds them already. The caller has the lock.
func (r *Renewer) holdSystemCredentials(user string) *systemCredentials {
	s := r.system[user]
	if s == nil {
		s = &systemCredentials{user: user, replace: make(chan struct{}, 1), settled: make(chan struct{})}
		s.stop = r.start(func(ctx context.Context) { r.supply(ctx, s) })
		r.system[user] = s
	}
	s.holders++
	return s
}

// releaseSystemCredentials takes nil too. The caller has the lock.
func (r *Renewer) releaseSystemCredentials(s *systemCredentials) {
	if s == nil {
		return
	}
	s.holders--
	if s.holders == 0 {
		s.stop()
		delete(r.system, s.user)
		r.releaseTokens(s, s.tokens)
	}
}

func (a *app) needSystemCredentials() {
	if a.system != nil {
		return
	}
	a.system = a.renewer.holdSystemCredentials(a.user)
	if a.system.file != nil {
		a.systemSince = a.renewer.nextSequenceNo()
	}
}

func (r *Renewer) nextSequenceNo() int64 {
	r.forNodes = nil
	return r.sequenceNo.Add(1)
}

// supply is the goroutine of a user's system credentials.
func (r *Renewer) supply(ctx context.Context, s *systemCredentials) {
	for ctx.Err() == nil {
		var maxDate time.Time
		err := r.retry(ctx, noLimit, func() (err error) {
			maxDate, err = r.fetch(ctx, s)
			return err
		})
		if err != nil { // the refusal may be mended, as by a refresh of the NameNode's proxy users
			_ = service.Sleep(ctx, r.settings.maxBackoff)
			continue
		}
		if maxDate.IsZero() { // the default file system is not HDFS
			return
		}
		life := time.Until(maxDate)
		if life <= 0 { // the NameNode's clock is behind
			life = 2 * r.settings.maxBackoff
		}
		select {
		case <-time.After(max(life-r.settings.replaceBefore, life/2, minRenewalGap)):
		case <-s.replace:
			_ = service.Sleep(ctx, r.settings.maxBackoff) // or a fault in every renewal would flood the NameNode with tokens
		case <-ctx.Done():
		}
	}
}

// fetch gets new tokens, and puts them in the place of the old. Those are left to expire, as nodes may be using them.
func (r *Renewer) fetch(ctx context.Context, s *systemCredentials) (maxDate time.Time, err error) {
	var fetched []yarn.Token
	err = r.callServer(ctx, "the default file system", r.settings.timeout, func(ctx context.Context) (err error) {
		fetched, err = r.Issuers.GetAs(ctx, s.user)
		return err
	})
	r.lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return time.Time{}, ctx.Err()
	}
	if err != nil && s.err == nil {
		r.Log.Warn("cannot get system credentials", "user", s.user, "cause", err)
	}
	s.err = err
	if (err == nil || isFinal(err)) && !s.isSettled() {
		close(s.settled)
	}
	if err != nil || len(fetched) == 0 {
		return time.Time{}, err
	}
	for _, old := range s.tokens {
		old.cancelAtEnd = false
	}
	r.releaseTokens(s, s.tokens)
	s.tokens = nil
	for _, from := range fetched {
		if t, readable := newToken(from); readable {
			t.fromSystem = true
			t.cancelAtEnd = true
			s.tokens = append(s.tokens, r.hold(s, t))
		}
	}
	select {
	case <-s.replace: // it was about the old tokens
	default:
	}
	s.file = auth.NewCredentials(fetched...).Bytes()
	sequenceNo := r.nextSequenceNo()
	s.since = cmp.Or(s.since, sequenceNo)
	return firstHDFSMaxDate(s.tokens), nil
}

// awaitSystemCredentials is for a submission that has no HDFS token.
func (r *Renewer) awaitSystemCredentials(ctx context.Context, s *systemCredentials) error {
	select {
	case <-s.settled:
	case <-ctx.Done():
	}
	r.lock()
	defer r.mu.Unlock()
	if s.file != nil || s.isSettled() && s.err == nil {
		return nil
	}
	return fmt.Errorf("the application has no HDFS token, and the ResourceManager cannot get one as %s, as %s asks: %w; "+
		"submit with a token, or check the NameNode and its hadoop.proxyuser settings", s.user, privilegesKey, cmp.Or(s.err, ctx.Err()))
}

// SystemCredentials gives the current sequence number, and all system credentials unless the node knows that number. It
// takes no lock for a node that does. The list must not be changed. Hadoop: ResourceTrackerService.populateTokenSequenceNo.
func (r *Renewer) SystemCredentials(known int64) (sequenceNo int64, all []yarn.SystemCredentials) {
	sequenceNo = r.sequenceNo.Load()
	if sequenceNo == known || sequenceNo == 0 {
		return sequenceNo, nil
	}
	r.lock()
	defer r.mu.Unlock()
	if r.forNodes == nil {
		r.forNodes = []yarn.SystemCredentials{}
		for id, a := range r.apps {
			if a.system != nil && a.system.file != nil {
				r.forNodes = append(r.forNodes, yarn.SystemCredentials{App: id, Credentials: a.system.file})
			}
		}
	}
	return r.sequenceNo.Load(), r.forNodes
}

// AwaitsSystemCredentials reports whether an application has or is about to get system credentials, which a node that knows
// the given sequence number lacks.
func (r *Renewer) AwaitsSystemCredentials(id yarn.AppID, known int64) bool {
	if !r.settings.systemCredentials {
		return false
	}
	r.lock()
	defer r.mu.Unlock()
	a := r.apps[id]
	switch {
	case a == nil || a.system == nil:
		return false
	case a.system.file == nil:
		return !a.system.isSettled()
	}
	return known < max(a.systemSince, a.system.since)
}
