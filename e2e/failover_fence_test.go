//go:build e2e

package e2e

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/e2e/harness"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A holder is an unmanaged AM that takes containers and keeps their tokens.
type holder struct {
	*cluster
	id    yarn.AppID
	token yarn.Token
}

func (c *cluster) newHolder() *holder {
	h := &holder{cluster: c, id: c.submitUnmanaged()}
	await(c.t, "a token for the ApplicationMaster", func() bool { h.token = c.report(h.id).AMRMToken; return h.token.Identifier != nil })
	return h
}

func (c *cluster) unmanaged() yarn.Submission {
	app, err := c.client.NewApplication(c.t.Context())
	check(c.t, err)
	return yarn.Submission{ID: app.ID, Name: "unmanaged", Queue: yarn.DefaultQueue, Unmanaged: true}
}

func (c *cluster) submitUnmanaged() yarn.AppID {
	s := c.unmanaged()
	check(c.t, c.client.Submit(c.t.Context(), s))
	return s.ID
}

func (h *holder) dial(o protocol.Options) *protocol.AMClient {
	o.Token = func() yarn.Token { return h.token }
	am := protocol.NewAMClient(o)
	h.t.Cleanup(am.Close)
	return am
}

// obtain registers with the active, and returns a container and the token for its node.
func (h *holder) obtain() (granted yarn.Container, node yarn.Token) {
	am := h.dial(h.options(harness.SchedulerAddress))
	_, err := am.Register(h.t.Context(), yarn.RegisterAMRequest{Host: "localhost"})
	check(h.t, err)
	request := yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: yarn.Size(1024, 1)}}}
	await(h.t, "a container", func() bool {
		reply, err := am.Allocate(h.t.Context(), request)
		check(h.t, err)
		request = (yarn.AllocateRequest{ResponseID: reply.ResponseID})
		if len(reply.Allocated) > 0 {
			granted, node = reply.Allocated[0], reply.NMTokens[0].Token
		}
		return len(reply.Allocated) > 0
	})
	return granted, node
}

func (h *holder) startOn(granted yarn.Container, token yarn.Token) error {
	node := protocol.NewContainersClient(protocol.Options{
		Addresses: []string{granted.Node.Address()}, User: granted.ID.Attempt.String(), Token: func() yarn.Token { return token },
	})
	defer node.Close()
	launch := yarn.ContainerLaunchContext{Command: []string{"true"}}
	result, err := node.Start(h.t.Context(), []yarn.StartRequest{{Launch: launch, Token: granted.Token}})
	for _, failed := range result.Failed {
		err = failed.Err
	}
	return err
}

// Each fault strikes rm1, and is mended once rm2 has taken over. Calls reach rm1 in between, on connections that it had
// accepted before.
func TestFailoverFencesTheOldActive(t *testing.T) {
	inLongSet(t)
	t.Run("Frozen", func(t *testing.T) {
		deposeBy(t, func(c *cluster, _ *link) (mend func()) {
			check(t, c.peers["rm1"].Freeze())
			return func() { check(t, c.peers["rm1"].Thaw()) }
		})
	})
	t.Run("CutOff", func(t *testing.T) {
		deposeBy(t, func(_ *cluster, l *link) (mend func()) {
			l.cut.Lock()
			return l.cut.Unlock
		})
	})
}

func deposeBy(t *testing.T, fault func(*cluster, *link) (mend func())) {
	c, ctx := newPair(t, nil), t.Context()
	c.launch(c.ZooKeeper(c.JavaOptions...))
	l := newLink(t, c.Settings[harness.ZooKeeperAddress])
	c.startPeers(harness.Heddle, map[string]string{harness.ZooKeeperAddress: l.Addr().String()})
	c.launch(c.NodeManager(harness.Heddle))
	h, victim, early, late := c.newHolder(), c.submitUnmanaged(), c.unmanaged(), c.unmanaged()
	stale, staleToken := h.obtain()
	old, oldAM := protocol.NewApplicationsClient(c.only("rm1", harness.ClientAddress)), h.dial(c.only("rm1", harness.SchedulerAddress))
	defer old.Close()
	_, err := old.Metrics(ctx)
	check(t, err)

	mend := fault(c, l)
	var calls sync.WaitGroup
	unanswered := func(what string, call func() error) {
		calls.Go(func() {
			if err := call(); !errors.Is(err, protocol.ErrUnreachable) && !errors.Is(err, yarn.ErrStandby) {
				t.Errorf("%s at the old active: got %v, want its caller sent on to the next", what, err)
			}
		})
	}
	unanswered("a submission", func() error { return old.Submit(ctx, early) })
	unanswered("a change of lifetime", func() error { _, err := old.SetExpiry(ctx, victim, time.Now().Add(time.Hour)); return err })
	c.awaitActive("rm2")
	unanswered("a late submission", func() error { return old.Submit(ctx, late) })
	unanswered("a kill", func() error { _, err := old.Kill(ctx, victim, ""); return err })
	unanswered("a report", func() error { _, err := old.App(ctx, victim); return err })
	unanswered("an unregistration", func() error {
		_, err := oldAM.Finish(ctx, yarn.FinishAMRequest{Status: yarn.StatusSucceeded})
		return err
	})
	fresh, freshToken := h.obtain() // so the node has joined rm2
	mend()
	calls.Wait()

	for _, token := range []yarn.Token{staleToken, freshToken} {
		if err := h.startOn(stale, token); !errors.Is(err, yarn.ErrInvalidContainer) && !errors.Is(err, yarn.ErrInvalidToken) {
			t.Errorf("a container of the old active: got %v, want it refused", err)
		}
	}
	check(t, h.startOn(fresh, freshToken))
	c.checkRoles("rm2", "rm1")

	check(t, c.peers["rm2"].Stop()) // so that what ZooKeeper holds is read again
	c.awaitActive("rm1")
	c.wantUnknown(early.ID, late.ID)
	if a, b := c.report(victim), c.report(h.id); a.State.Ended() || !a.Expires.IsZero() || b.State.Ended() {
		t.Errorf("a change got through: %+v\n%+v", a, b)
	}
}

func (c *cluster) wantUnknown(ids ...yarn.AppID) {
	c.t.Helper()
	for _, id := range ids {
		if _, err := c.client.App(c.t.Context(), id); !errors.Is(err, yarn.ErrAppNotFound) {
			c.t.Errorf("%v got through: %v", id, err)
		}
	}
}

// With its lock deleted by hand, the old active has a good session and a good lease, and only the fence stops it.
func TestFailoverFencesALiveSession(t *testing.T) {
	inLongSet(t)
	c := newPair(t, map[string]string{harness.ZooKeeperTimeout: "60000"})
	c.start(harness.Heddle)
	old, s := protocol.NewApplicationsClient(c.only("rm1", harness.ClientAddress)), c.unmanaged()
	defer old.Close()
	check(t, c.zooKeeper().Delete("/heddle/pair/leader", -1))
	c.awaitActive("rm2")
	if err := old.Submit(t.Context(), s); err == nil {
		t.Error("the old active acknowledged a submission")
	}
	check(t, c.peers["rm2"].Stop())
	c.wantUnknown(s.ID)
	wantMatch(t, harness.Tail(c.peers["rm1"].Log), "it has lost its lock")
}

// Each failover comes right after an acknowledgement, as in TestCrashesLoseNothing, and the four ways take turns.
func TestFailoversLoseNothing(t *testing.T) {
	inLongSet(t)
	c := newPair(t, map[string]string{harness.ZooKeeperTimeout: "2000", "yarn.resourcemanager.max-completed-applications": "100000"})
	c.start(harness.Heddle, harness.Heddle)
	s := c.startStream()
	for round := range 50 {
		id := c.awaitActive()
		if !s.awaitAcks(1 + rand.N(20)) {
			break
		}
		c.depose(id, round%4)
	}
	s.stop()
	c.killActive()
	s.checkPromises()
	s.checkStarts()
}

func TestFailoversLoseNoneOfTenThousand(t *testing.T) {
	inLongSet(t)
	const count = 10_000
	c := newPair(t, unhurried)
	c.start(harness.Heddle)
	s := c.unmanaged()
	var submitters errgroup.Group
	submitters.SetLimit(64)
	for range count {
		next := s
		submitters.Go(func() error { return c.client.Submit(t.Context(), next) })
		s.ID.Seq++
	}
	check(t, submitters.Wait())
	check(t, c.peers["rm1"].Stop())
	apps := c.apps(yarn.AppFilter{States: []yarn.AppState{yarn.AppAccepted}})
	if len(apps) != count {
		t.Errorf("the successor has %d applications", len(apps))
	}
	t.Log(harness.Tail(c.peers["rm2"].Log))
}

func (c *cluster) depose(id string, way int) {
	t, d := c.t, c.peers[id]
	switch way {
	case 0:
		check(t, errors.Join(d.Kill(), d.Start(t.Context())))
	case 1:
		check(t, errors.Join(d.Stop(), d.Start(t.Context())))
	case 2:
		c.rmadmin(0, "-transitionToStandby", "--forcemanual", id)
	default:
		check(t, d.Freeze())
		c.awaitActive(map[string]string{"rm1": "rm2", "rm2": "rm1"}[id])
		check(t, d.Thaw())
	}
}
