// Package zookeeper elects one ResourceManager, and keeps its records where only the elected one can change them.
//
// A Session takes part in one election. If it wins, it has a Term, which begins when one transaction creates the
// ephemeral znode "leader" and raises the version of the znode "term". That version is the fencing token: every later
// write checks it, so one from an earlier term cannot get through, however late it arrives. A term also holds a lease,
// which is shorter than the session and is renewed through the quorum: while Held says so, nobody else can have won.
//
// Records are bytes under a folder and a name. The package hides ZooKeeper's limit on their size, and knows nothing of
// what they hold. See docs/failover.md.
//
// Hadoop: ActiveStandbyElector for the election, and ZKRMStateStore for the records and their fencing.
package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// ErrRefused is in the chain of an error that no retry can cure: ZooKeeper does not admit us as we are configured.
var ErrRefused = errors.New("ZooKeeper refuses this ResourceManager")

// conn is the part of *zk.Conn that we use.
type conn interface {
	AddAuth(scheme string, auth []byte) error
	Exists(path string) (bool, *zk.Stat, error)
	Get(path string) ([]byte, *zk.Stat, error)
	Children(path string) ([]string, *zk.Stat, error)
	ChildrenW(path string) ([]string, *zk.Stat, <-chan zk.Event, error)
	GetACL(path string) ([]zk.ACL, *zk.Stat, error)
	SetACL(path string, acl []zk.ACL, version int32) (*zk.Stat, error)
	Multi(ops ...any) ([]zk.MultiResponse, error)
	State() zk.State
	Close()
}

// A Session is a connection to the ensemble, good for one term. It must be closed.
type Session struct {
	Settings
	conn              conn
	log               *slog.Logger
	negotiatedTimeout atomic.Int64 // the session's timeout, which the server may have changed from what was asked
	socket            atomic.Pointer[handshakeConn]
	lastFailure       atomic.Pointer[handshakeError] // since the last connection that succeeded
}

// Connect logs in, and makes the root if it is missing.
func Connect(ctx context.Context, settings Settings, log *slog.Logger) (*Session, error) {
	return connect(ctx, settings, log, func(ctx context.Context, s *Session) error { return s.logIn(ctx) })
}

func connect(ctx context.Context, settings Settings, log *slog.Logger, logIn func(context.Context, *Session) error) (*Session, error) {
	s := &Session{Settings: settings, log: log}
	c, _, err := zk.Connect(s.servers, s.timeout, zk.WithDialer(s.dial), zk.WithHostProvider(&hostProvider{}),
		zk.WithLogger(slog.NewLogLogger(log.Handler(), slog.LevelDebug)), zk.WithMaxConnBufferSize(2*s.requestSize))
	if err != nil {
		return nil, err
	}
	s.conn = c
	ctx, cancel := context.WithTimeout(ctx, max(s.timeout, s.connectTimeout()))
	defer cancel()
	defer context.AfterFunc(ctx, s.Close)()
	if err := logIn(ctx, s); err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

// Close ends the session, and so frees the lock at once if ZooKeeper can be reached.
func (s *Session) Close() { s.conn.Close() }

// Connected reports whether a server knows the session just now.
func (s *Session) Connected() bool { return s.conn.State() == zk.StateHasSession }

// connectTimeout is longer than a handshake's, whose failure then says more than a time-out would.
func (s *Session) connectTimeout() time.Duration {
	if s.usesSASL() || s.tls != nil {
		return 3 * handshakeTimeout
	}
	return 5 * time.Second
}

func (s *Session) addLogins() error {
	for _, login := range s.logins {
		if err := s.conn.AddAuth("digest", []byte(login)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) logIn(ctx context.Context) (err error) {
	if err := s.addLogins(); err != nil {
		return err
	}
	if s.acl == nil {
		s.acl, err = s.privateACL(ctx)
		if err != nil {
			return err
		}
	}
	return s.ensureZnode(s.pathOf(termZnode))
}

func (s *Session) pathOf(names ...string) string { return s.root + "/" + strings.Join(names, "/") }

// ensureZnode makes a znode and its parents.
func (s *Session) ensureZnode(znode string) error {
	if found, _, err := s.conn.Exists(znode); found || err != nil {
		return err
	}
	if err := s.ensureZnode(path.Dir(znode)); err != nil {
		return err
	}
	if _, err := s.conn.Multi(&zk.CreateRequest{Path: znode, Acl: s.acl}); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

// explain says what to do about an error of the client's.
func (s *Session) explain(err error) error {
	const needsSASL = "-124" // SESSIONCLOSEDREQUIRESASLAUTH, for which the client has no name
	if failure := s.lastFailure.Load(); failure != nil && isInterruption(err) {
		err = *failure
	}
	_, inHandshake := errors.AsType[handshakeError](err)
	switch {
	case errors.Is(err, errNoSASL):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case inHandshake:
		return err
	case strings.HasSuffix(err.Error(), needsSASL):
		return fmt.Errorf("%w: it requires SASL; set %s and %s", ErrRefused, principalKey, keytabKey)
	case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrAuthFailed), errors.Is(err, zk.ErrInvalidACL):
		return fmt.Errorf("%w at %s (%w): check that the ACL there, and hadoop.zk.acl if it is set, gives rwcda to %s, or set %s to "+
			"a path where it may create znodes", ErrRefused, s.root, err, s.describeLogin(), rootKey)
	case isInterruption(err):
		manner := "without TLS"
		if s.tls != nil {
			manner = "by TLS"
		}
		return fmt.Errorf("no answer from ZooKeeper at %s (%w): check that it runs, has a quorum, and takes connections %s there",
			strings.Join(s.servers, ","), err, manner)
	}
	return fmt.Errorf("ZooKeeper, at %s: %w", s.root, err)
}

func (s *Session) describeLogin() string {
	if s.usesSASL() {
		return s.account.Principal + " or a login in hadoop.zk.auth"
	}
	return "a login in hadoop.zk.auth"
}

// isInterruption reports whether an error leaves it unknown whether the request was applied, as opposed to being the
// answer to it.
func isInterruption(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer) || errors.Is(err, zk.ErrClosing) ||
		errors.Is(err, zk.ErrSessionMoved) || err != nil && strings.HasSuffix(err.Error(), "error: -4") // CONNECTIONLOSS
}
