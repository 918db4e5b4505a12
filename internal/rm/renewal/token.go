package renewal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/auth"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// A token is one that is kept valid for its holders. Hadoop: DelegationTokenToRenew.
type token struct {
	yarn.Token
	id         storage.Delegation
	nameNodes  []string // of its nameservice, from tokens_conf
	fromSystem bool     // the ResourceManager has got it itself, so its service is no user's choice

	// The Renewer's lock guards these, once the token has a holder.
	holders     map[holder]bool
	stop        context.CancelFunc // ends its goroutine
	expires     time.Time          // zero until it has been renewed
	lost        error              // why it is renewed no more
	hasApp      bool               // an application has held it, and has decided cancelAtEnd
	cancelAtEnd bool
}

// A holder needs tokens to stay valid.
type holder interface {
	// tokenLost is called under the Renewer's lock, when a token is renewed no more.
	tokenLost(*token)
}

// A tokenKey leaves out the service, which is not signed: one token can come under several.
type tokenKey struct{ kind, identifier, password string }

func (t *token) key() tokenKey { return tokenKey{t.Kind, string(t.Identifier), string(t.Password)} }

// newToken also reports whether it can read the identifier.
func newToken(from yarn.Token) (t *token, readable bool) {
	t = &token{Token: from}
	if from.Kind != auth.DelegationTokenKind && from.Kind != timelineKind {
		t.id, readable = storage.ParseDelegation(from)
		return t, readable
	}
	id, err := auth.ParseDelegationToken(from.Identifier)
	t.id = storage.Delegation{Owner: id.Owner, Renewer: id.Renewer, RealUser: id.RealUser, MaxDate: id.MaxDate, Sequence: int64(id.Sequence)}
	return t, err == nil
}

// String names the token without its password.
func (t *token) String() string {
	return fmt.Sprintf("the %s %d for %.200q", t.Kind, t.id.Sequence, t.Service)
}

// notice is what the user and the operator are told of a token that is not renewed.
func (t *token) notice(cause error) string {
	return fmt.Sprintf("The ResourceManager does not renew %v: %.500v.", t, cause)
}

// notRenewed is a reason to leave a token alone that is no fault in its application.
type notRenewed string

func (reason notRenewed) Error() string { return string(reason) }

func (notRenewed) Unwrap() error { return storage.ErrNotRenewable }

// firstHDFSMaxDate is zero if none of the tokens is HDFS's.
func firstHDFSMaxDate(tokens []*token) (first time.Time) {
	for _, t := range tokens {
		if t.Kind == hdfs.TokenKind && (first.IsZero() || t.id.MaxDate.Before(first)) {
			first = t.id.MaxDate
		}
	}
	return first
}

// hold adds a holder to the token, or to an equal one that is renewed already, and returns that. The caller has the lock.
func (r *Renewer) hold(h holder, t *token) *token {
	shared := r.tokens[t.key()]
	// One that was lost gives way to a copy that has just been renewed, as under another service.
	if shared != nil && (shared.lost == nil || t.expires.IsZero()) {
		shared.holders[h] = true
		return shared
	}
	r.tokens[t.key()] = t
	t.holders = map[holder]bool{h: true}
	expires := t.expires
	t.stop = r.start(func(ctx context.Context) { r.keepRenewed(ctx, t, expires) })
	return t
}

// releaseTokens lets go of tokens, and ends those that have no holder left. The caller has the lock.
func (r *Renewer) releaseTokens(h holder, tokens []*token) {
	for _, t := range tokens {
		if !t.holders[h] { // it is in the list twice
			continue
		}
		delete(t.holders, h)
		if len(t.holders) > 0 {
			continue
		}
		t.stop()
		if r.tokens[t.key()] == t {
			delete(r.tokens, t.key())
		}
		if t.cancelAtEnd && t.lost == nil {
			proven := !t.expires.IsZero()
			r.start(func(ctx context.Context) { r.cancelAtEnd(ctx, t, proven) })
		}
	}
}

// keepRenewed is a token's goroutine. If it gives up before ctx ends, it tells the holders.
func (r *Renewer) keepRenewed(ctx context.Context, t *token, expires time.Time) {
	cause := r.renewWhilePossible(ctx, t, expires)
	r.lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	t.lost = cause
	for h := range t.holders {
		h.tokenLost(t)
	}
}

// renewWhilePossible starts with a renewal if expires is zero.
func (r *Renewer) renewWhilePossible(ctx context.Context, t *token, expires time.Time) error {
	for {
		if !expires.Before(t.id.MaxDate) {
			_ = service.Sleep(ctx, time.Until(expires))
			return fmt.Errorf("it reached its maximum lifetime at %s", expires.UTC().Format(time.RFC3339))
		}
		if !expires.IsZero() {
			if err := service.Sleep(ctx, r.untilRenewal(expires)); err != nil {
				return err
			}
		}
		failures := 0
		err := r.retry(ctx, noLimit, func() (err error) {
			expires, err = r.renew(ctx, t)
			if err == nil || isFinal(err) || ctx.Err() != nil {
				return err
			}
			if !time.Now().Before(t.id.MaxDate) {
				return errors.Join(err, yarn.ErrInvalidToken.Errorf("its maximum lifetime has passed"))
			}
			if failures%10 == 0 {
				r.Log.Warn("cannot renew a token yet, and will try again", "token", t.String(), "owner", t.id.Owner, "cause", err)
			}
			failures++
			return err
		})
		if err != nil {
			return err
		}
		r.lock()
		t.expires = expires
		r.mu.Unlock()
	}
}

// untilRenewal is 90% of the time that is left. An expiry that has passed already means that the issuer's clock is behind.
func (r *Renewer) untilRenewal(expires time.Time) time.Duration {
	left := time.Until(expires)
	if left <= 0 {
		return r.settings.maxBackoff
	}
	return max(left-left/10, minRenewalGap)
}

// cancelAtEnd first renews a token whose password has not been proven yet.
func (r *Renewer) cancelAtEnd(ctx context.Context, t *token, proven bool) {
	err := r.retry(ctx, r.settings.maxTries, func() error {
		if !proven {
			if _, err := r.renew(ctx, t); err != nil {
				return err
			}
			proven = true
		}
		if !r.IsLeader() || r.isHeld(t) {
			return nil
		}
		return r.cancel(ctx, t)
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrNotRenewable) {
		r.Log.Warn("cannot cancel a token, so it lasts until it expires", "token", t.String(), "owner", t.id.Owner, "cause", err)
	}
}

// isHeld reports whether a new application has come with a token since its last holder let go.
func (r *Renewer) isHeld(t *token) bool {
	r.lock()
	defer r.mu.Unlock()
	return r.tokens[t.key()] != nil
}
