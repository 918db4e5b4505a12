package renewal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/auth"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// maxTokens bounds the tokens of one application that need renewal.
const maxTokens = 100

const (
	kmsKind      = "kms-dt"
	timelineKind = "TIMELINE_DELEGATION_TOKEN"
)

// renewedKinds are those that Hadoop's ResourceManager renews. Any other, such as HBase's or Hive's, is its application's
// to look after.
var renewedKinds = []string{
	hdfs.TokenKind, kmsKind, timelineKind, auth.DelegationTokenKind, "MR_DELEGATION_TOKEN", "WEBHDFS delegation",
	"SWEBHDFS delegation", "OzoneToken",
}

// A Submission is what a Renewer needs of one.
type Submission struct {
	user         string
	tokens       []*token // those to renew; none has a holder yet
	notices      []string // about those that are left alone, where the user would expect a renewal
	hasHDFSToken bool
	cancelAtEnd  bool
}

// Parse reads the tokens of a submission by the user with that short name. An error is a refusal of the submission.
func (r *Renewer) Parse(user string, submission *yarn.Submission) (*Submission, error) {
	credentials, err := auth.ParseCredentials(submission.AM.Credentials)
	if err != nil {
		return nil, err
	}
	if size := len(submission.AM.TokensConf); size > r.settings.maxConfSize {
		return nil, yarn.ErrRefused.Errorf("tokens_conf is %d bytes long, and %s is %d; send only the NameNodes' addresses",
			size, maxConfSizeKey, r.settings.maxConfSize)
	}
	values, err := parseTokensConf(submission.AM.TokensConf)
	if err != nil {
		return nil, yarn.ErrRefused.Errorf("tokens_conf cannot be read: %v; write it with Configuration.write", err)
	}
	candidates := slices.DeleteFunc(credentials.Tokens(), func(t yarn.Token) bool { return !slices.Contains(renewedKinds, t.Kind) })
	if len(candidates) > maxTokens {
		return nil, yarn.ErrRefused.Errorf("the ApplicationMaster's launch context has %d delegation tokens; the limit is %d",
			len(candidates), maxTokens)
	}
	s := &Submission{user: user, cancelAtEnd: !submission.KeepTokens || r.settings.alwaysCancel}
	for _, candidate := range candidates {
		s.hasHDFSToken = s.hasHDFSToken || candidate.Kind == hdfs.TokenKind
		t, readable := newToken(candidate)
		switch {
		case !readable:
			s.notices = append(s.notices, t.notice(notRenewed("the ResourceManager cannot tell whose it is")))
		case t.id.Renewer == "": // which is how a client asks for no renewal
		case r.ShortName(t.id.Owner) != user && (t.id.RealUser == "" || r.ShortName(t.id.RealUser) != user):
			s.notices = append(s.notices, t.notice(notRenewed(fmt.Sprintf("it belongs to %.100q, and not to %s", t.id.Owner, user))))
		default:
			if name, logical := strings.CutPrefix(t.Service, "ha-hdfs:"); logical {
				t.nameNodes = values.nameNodes(name)
			}
			s.tokens = append(s.tokens, t)
		}
	}
	return s, nil
}

// systemCredentialsDue is when the application's own HDFS tokens come too near their end. It is zero if it has none that
// are renewed.
func (s *Submission) systemCredentialsDue(replaceBefore time.Duration) time.Time {
	maxDate := firstHDFSMaxDate(s.tokens)
	if maxDate.IsZero() {
		return maxDate
	}
	return maxDate.Add(-replaceBefore)
}

// A preparation holds tokens from their first renewal until their application does.
type preparation struct {
	tokens []*token
	system *systemCredentials
}

func (*preparation) tokenLost(*token) {}

// ErrInterrupted says that the caller has gone, or that the daemon is stopping.
var ErrInterrupted = yarn.ErrRetriable.Errorf("the submission was cut short while its tokens were being renewed; submit it again")

// Prepare renews the submission's tokens, and gets system credentials if it has no HDFS token. It waits for a bounded time.
// Its error is the diagnostics of a failed application, unless it is ErrInterrupted. The caller must call release, in
// any case, once the core has answered the submission.
func (r *Renewer) Prepare(caller context.Context, s *Submission) (release func(), err error) {
	p := &preparation{}
	ctx, cancel := context.WithTimeout(caller, r.settings.timeout)
	defer cancel()
	work, ctx := errgroup.WithContext(ctx)
	for _, t := range s.tokens {
		work.Go(func() error { return r.renewFirst(ctx, p, t) })
	}
	if r.settings.systemCredentials && !s.hasHDFSToken {
		r.lock()
		p.system = r.holdSystemCredentials(s.user)
		r.mu.Unlock()
		work.Go(func() error { return r.awaitSystemCredentials(ctx, p.system) })
	}
	err = work.Wait()
	if err != nil && (caller.Err() != nil || r.ctx.Err() != nil) {
		err = ErrInterrupted
	}
	return func() {
		r.lock()
		defer r.mu.Unlock()
		r.releaseTokens(p, p.tokens)
		r.releaseSystemCredentials(p.system)
	}, err
}

// renewFirst makes no call for a token that is being renewed for another application.
func (r *Renewer) renewFirst(ctx context.Context, p *preparation, t *token) error {
	r.lock()
	shared := r.tokens[t.key()]
	inUse := shared != nil && shared.lost == nil && time.Now().Before(shared.expires)
	if inUse {
		p.tokens = append(p.tokens, r.hold(p, t))
	}
	r.mu.Unlock()
	if inUse {
		return nil
	}
	err := r.retry(ctx, r.settings.maxTries, func() (err error) {
		t.expires, err = r.renew(ctx, t)
		return err
	})
	switch {
	case errors.Is(err, storage.ErrNotRenewable): // Add finds that again, and tells the user
		return nil
	case isFinal(err):
		return fmt.Errorf("cannot renew %v: %w; submit with a new token whose renewer is the ResourceManager's principal", t, err)
	case err != nil:
		return fmt.Errorf("cannot renew %v: %w; check that its server is up and that the ResourceManager can reach it", t, err)
	}
	r.lock()
	defer r.mu.Unlock()
	p.tokens = append(p.tokens, r.hold(p, t))
	return nil
}
