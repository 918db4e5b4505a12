package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"heddle/internal/service"
)

const (
	termZnode   = "term"   // its version counts the terms
	leaderZnode = "leader" // ephemeral: the number of the active's last transaction, and its id

	retryPause = 20 * time.Millisecond // the client itself waits longer between rounds of the servers
)

// ErrLeadershipLost is in the chain of every error of a Term, each of which ends it. The change that failed may have been made.
var ErrLeadershipLost = errors.New("this ResourceManager is no longer the active one")

// A Term is one ResourceManager's time as the active one.
type Term struct {
	*Session
	id         string
	version    int32 // of termZnode
	firstZxid  int64 // of the transaction that began it, which follows every write of earlier terms
	ctx        context.Context
	end        context.CancelCauseFunc
	lease      atomic.Pointer[time.Time]
	background sync.WaitGroup

	mu            sync.Mutex // one commit at a time
	transactions  uint64
	leaderVersion int32
	stored        map[Key]parts // every record that exists
	largeRecords  int           // written in this term
}

// Campaign waits until nobody else is active, and begins a term. After an error the session is of no more use.
// If ctx ends first, the error says who is active.
func (s *Session) Campaign(ctx context.Context, id string) (*Term, error) {
	holder := "nobody"
	defer context.AfterFunc(ctx, s.Close)()
	for {
		children, _, changed, err := s.conn.ChildrenW(s.root)
		if err == nil && !slices.Contains(children, leaderZnode) {
			var t *Term
			t, err = s.acquireLock(id)
			if err == nil {
				return t, nil
			}
		}
		if err == nil || errors.Is(err, zk.ErrNodeExists) {
			if leaderData, _, err := s.conn.Get(s.pathOf(leaderZnode)); err == nil {
				_, holder, _ = strings.Cut(string(leaderData), " ")
				s.log.Info("standing by", "active", holder)
			}
			err = s.await(changed)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%s holds the lock in ZooKeeper", holder)
		}
		if err != nil {
			return nil, s.explain(err)
		}
	}
}

// await waits for a watch to fire, or for the end of the session. It gives up if it finds the session disconnected
// twice in a row, a timeout apart: an ensemble that has been rebuilt or restored refuses a client that has seen later
// transactions, without ever saying that its session has expired.
func (s *Session) await(changed <-chan zk.Event) error {
	for missed := 0; missed < 2; {
		select {
		case <-changed:
			return nil
		case <-time.After(s.timeout):
		}
		missed++
		if s.Connected() {
			missed = 0
		}
	}
	return zk.ErrNoServer
}

// acquireLock begins a term, unless the leader znode exists.
func (s *Session) acquireLock(id string) (*Term, error) {
	// Hadoop and Heddle use different znodes, so nothing else would stop one of each from being active in one cluster.
	if found, _, _ := s.conn.Exists(s.hadoopLock); found && s.Connected() {
		return nil, fmt.Errorf("one of Hadoop's ResourceManagers is active in this cluster (%s); stop them, or change %s",
			s.hadoopLock, clusterKey)
	}
	t := &Term{Session: s, id: id}
	sentAt := time.Now()
	replies, err := s.conn.Multi(
		&zk.CreateRequest{Path: s.pathOf(leaderZnode), Data: t.leaderData(), Acl: s.acl, Flags: zk.FlagEphemeral},
		&zk.SetDataRequest{Path: s.pathOf(termZnode), Version: -1})
	if err != nil {
		return nil, err
	}
	t.version = replies[1].Stat.Version
	t.firstZxid = replies[1].Stat.Mzxid
	t.ctx, t.end = context.WithCancelCause(context.Background())
	t.extendLease(sentAt)
	t.background.Go(t.renewLease)
	t.background.Go(t.watchLease)
	return t, nil
}

func (t *Term) leaderData() []byte {
	return fmt.Appendf(nil, "%d.%d %s", t.version, t.transactions, t.id)
}

// Held reports whether it is certain that nobody else has won. It reads the clock, and so is right even in a process
// that has only just resumed from a pause. It reads the wall clock too, since the monotonic clock stands still in a
// suspended machine.
func (t *Term) Held() bool {
	now := time.Now()
	until := *t.lease.Load()
	if !now.Before(until) || !now.Round(0).Before(until) {
		_ = t.loseLeadership(errors.New("ZooKeeper has not confirmed its session in time"))
	}
	return t.ctx.Err() == nil
}

// Context ends with the term, and its cause says why.
func (t *Term) Context() context.Context { return t.ctx }

// Close ends the term and its session.
func (t *Term) Close() {
	_ = t.loseLeadership(errors.New("it has resigned"))
	t.background.Wait()
}

// loseLeadership ends the term, and returns the first cause for which it has ended.
func (t *Term) loseLeadership(cause error) error {
	t.end(fmt.Errorf("%w: %w", ErrLeadershipLost, cause))
	return context.Cause(t.ctx)
}

// extendLease extends the lease to two thirds of the session timeout after a confirmed request was sent. The session
// lasts for its whole timeout from some later moment. The last third is for clocks that drift, and for a follower that
// died before it told ZooKeeper's leader of our request.
func (t *Term) extendLease(sentAt time.Time) {
	until := sentAt.Add(time.Duration(t.negotiatedTimeout.Load()) * 2 / 3)
	for { // a write and a renewal may be confirmed at once, and the later lease must stay
		old := t.lease.Load()
		if old != nil && old.After(until) || t.lease.CompareAndSwap(old, &until) {
			return
		}
	}
}

// renewLease runs for as long as the term. It uses a transaction, since a server that has lost its quorum may go on
// answering reads and pings for a while.
func (t *Term) renewLease() {
	for service.Sleep(t.ctx, time.Duration(t.negotiatedTimeout.Load())/10) == nil {
		sentAt := time.Now()
		// Left to itself, the client gives up on a silent server just as the lease runs out.
		silence := time.AfterFunc(time.Duration(t.negotiatedTimeout.Load())/3, t.dropConnection)
		_, err := t.conn.Multi(t.fence(), &zk.CheckVersionRequest{Path: t.pathOf(leaderZnode), Version: -1})
		silence.Stop()
		if err == nil {
			t.extendLease(sentAt)
		} else if !isInterruption(err) {
			_ = t.fail(err) // Context says why
		}
	}
}

// watchLease closes the session when the term ends, which also fails every request that is waiting.
func (t *Term) watchLease() {
	defer t.Session.Close()
	for t.Held() {
		_ = service.Sleep(t.ctx, time.Until(*t.lease.Load()))
	}
}

// fence is the operation that fails a transaction if another term has begun.
func (t *Term) fence() any {
	return &zk.CheckVersionRequest{Path: t.pathOf(termZnode), Version: t.version}
}

func (t *Term) fail(err error) error {
	if errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrSessionExpired) {
		return t.loseLeadership(fmt.Errorf("it has lost its lock in ZooKeeper (%w)", err))
	}
	return t.loseLeadership(t.explain(err))
}

// retry repeats a request that was interrupted, for as long as the lease holds.
func (t *Term) retry(request func() error) error {
	for t.Held() {
		switch err := request(); {
		case err == nil:
			return nil
		case !isInterruption(err):
			return t.fail(err)
		}
		_ = service.Sleep(t.ctx, retryPause)
	}
	return context.Cause(t.ctx)
}

// transact applies ops exactly once, and only within this term. Each transaction also writes its number to the leader
// znode, conditional on that znode's version. So a copy that is sent again after an interruption fails if the first got
// through, and the number in the znode then shows that it did.
func (t *Term) transact(ops []any) error {
	t.transactions++
	leaderData := t.leaderData()
	ops = append([]any{t.fence(), &zk.SetDataRequest{Path: t.pathOf(leaderZnode), Data: leaderData, Version: t.leaderVersion}}, ops...)
	return t.retry(func() error {
		sentAt := time.Now()
		replies, err := t.conn.Multi(ops...)
		if err == nil {
			t.extendLease(sentAt)
			t.leaderVersion = replies[1].Stat.Version
		}
		if !errors.Is(err, zk.ErrBadVersion) {
			return err
		}
		// The refusal came through the quorum, so this server has caught up.
		found, stat, readErr := t.conn.Get(t.pathOf(leaderZnode))
		if readErr != nil || !slices.Equal(found, leaderData) {
			return cmp.Or(readErr, err)
		}
		t.leaderVersion = stat.Version
		return nil
	})
}
