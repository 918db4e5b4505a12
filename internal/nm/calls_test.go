package nm

import (
	"errors"
	"slices"
	"testing"
	"time"

	"heddle/internal/auth"
	"heddle/internal/yarn"
)

func wantRefusal(t *testing.T, err error, kind yarn.Kind, text string) {
	t.Helper()
	if wantError(t, err, text); !errors.Is(err, kind) {
		t.Errorf("%v: got %q, want %q", err, yarn.KindOf(err), kind)
	}
}

func TestABadStartIsRefusedByName(t *testing.T) {
	c := startCluster(t, nil)
	m := c.master(1)
	for _, tc := range []struct {
		kind  yarn.Kind
		text  string
		spoil func(*auth.ContainerIdentifier, *yarn.LaunchContext)
	}{
		{yarn.ErrRefused, "expired", func(g *auth.ContainerIdentifier, _ *yarn.LaunchContext) { g.Expires = time.Now().Add(-time.Second) }},
		{yarn.ErrRefused, "is for node", func(g *auth.ContainerIdentifier, _ *yarn.LaunchContext) { g.Node.Port-- }},
		{yarn.ErrRefused, "another application", func(g *auth.ContainerIdentifier, _ *yarn.LaunchContext) { g.ID.Attempt = attemptOf(2) }},
		{yarn.ErrRefused, "opportunistic", func(g *auth.ContainerIdentifier, _ *yarn.LaunchContext) { g.Opportunistic = true }},
		{yarn.ErrInvalidContainer, "earlier ResourceManager", func(g *auth.ContainerIdentifier, _ *yarn.LaunchContext) { g.RMIdentifier-- }},
		{yarn.ErrInvalidAuxService, "mapreduce_shuffle", func(_ *auth.ContainerIdentifier, l *yarn.LaunchContext) {
			l.ServiceData = map[string][]byte{"mapreduce_shuffle": {1}}
		}},
		{yarn.ErrRefused, `"../up"`, func(_ *auth.ContainerIdentifier, l *yarn.LaunchContext) {
			l.Resources = map[string]yarn.LocalResource{"../up": fileResource(t, c.dir+"/f", "")["bin/tool"]}
		}},
	} {
		grant, launch := m.grant(), shell("sleep 60")
		tc.spoil(&grant, &launch)
		wantRefusal(t, m.try(grant, launch), tc.kind, tc.text)
	}

	forged := auth.NewKeys()
	forged.Current.ID = c.containerKeys.Keys().Current.ID
	_, err := m.Start(t.Context(), []yarn.StartRequest{
		{Launch: shell("sleep 60"), Token: c.containerKeys.ContainerToken(m.grant(), nil)},
		{Launch: shell("sleep 60"), Token: auth.NewRing(forged).ContainerToken(m.grant(), nil)},
	})
	wantRefusal(t, err, yarn.ErrInvalidToken, "")

	c.order(t, yarn.HeartbeatResponse{})
	c.with(func() {
		if started := c.beats[len(c.beats)-1].Containers; len(started) > 0 {
			t.Errorf("started %v", started)
		}
	})
}

func TestATokenWorksOnceEvenAfterItsContainerIsForgotten(t *testing.T) {
	c := startCluster(t, nil)
	m := c.master(1)
	grant := m.grant()
	ids := []yarn.ContainerID{grant.ID}
	ok(t, m.try(grant, shell("true")))
	wantRefusal(t, m.try(grant, shell("true")), yarn.ErrRefused, "already been started")
	c.awaitEnd(t, grant.ID)
	c.order(t, yarn.HeartbeatResponse{Forget: ids})
	wantRefusal(t, m.try(grant, shell("true")), yarn.ErrRefused, "already been started")

	stopped, err := m.Stop(t.Context(), append(ids, m.grant().ID))
	if ok(t, err); !slices.Equal(stopped.Succeeded, ids) {
		t.Fatalf("got %+v, want only the container that was here", stopped)
	}
	wantError(t, stopped.Failed[0].Err, "not handled by this NodeManager")
	statuses, err := m.Statuses(t.Context(), ids)
	ok(t, err)
	wantError(t, statuses.Failed[0].Err, "recently stopped")
}

func TestOnlyItsOwnApplicationMayTouchAContainer(t *testing.T) {
	c := startCluster(t, nil)
	ids := []yarn.ContainerID{c.master(1).sleeper()}
	stopped, stopErr := c.master(2).Stop(t.Context(), ids)
	statuses, statusErr := c.master(2).Statuses(t.Context(), ids)
	ok(t, stopErr, statusErr)
	wantError(t, stopped.Failed[0].Err, "another application")
	wantError(t, statuses.Failed[0].Err, "another application")

	wrongPassword := c.nodeKeys.NodeToken(attemptOf(1), c.node.ID(), "alice")
	wrongPassword.Password[0]++
	for _, token := range []yarn.Token{
		wrongPassword,
		c.nodeKeys.NodeToken(attemptOf(1), yarn.NodeID{Host: "elsewhere", Port: 1}, "alice"),
		auth.NewRing(auth.NewKeys()).NodeToken(attemptOf(1), c.node.ID(), "alice"),
	} {
		_, err := c.masterWith(1, token).Stop(t.Context(), ids)
		wantRefusal(t, err, yarn.ErrInvalidToken, "")
	}
	if _, err := c.masterWith(1, yarn.Token{}).Stop(t.Context(), ids); err == nil {
		t.Error("a caller without a token was answered")
	}
	if c.order(t, yarn.HeartbeatResponse{}); !isAlive(t, c, ids[0]) {
		t.Error("the container has been stopped")
	}
}

func TestAMasterCanStillStopItsContainerAfterTheKeysHaveRolledTwice(t *testing.T) {
	c := startCluster(t, nil)
	first := c.nodeKeys.NodeToken(attemptOf(1), c.node.ID(), "alice")
	unused := c.nodeKeys.NodeToken(attemptOf(2), c.node.ID(), "alice")
	ids := []yarn.ContainerID{c.masterWith(1, first).sleeper()}
	for range 2 {
		containerKeys, nodeKeys := c.containerKeys.Keys().Roll(), c.nodeKeys.Keys().Roll()
		c.order(t, yarn.HeartbeatResponse{ContainerKey: containerKeys.Next, NodeKey: nodeKeys.Next})
		c.with(func() {
			if beat := c.beats[len(c.beats)-1]; beat.ContainerKeyID != containerKeys.Next.ID || beat.NodeKeyID != nodeKeys.Next.ID {
				t.Errorf("the node reports keys %d and %d", beat.ContainerKeyID, beat.NodeKeyID)
			}
		})
		c.master(3).start(shell("true"))
		c.containerKeys.Set(containerKeys.Activate())
		c.nodeKeys.Set(nodeKeys.Activate())
		c.master(3).start(shell("true"))
	}
	_, err := c.masterWith(2, unused).Stop(t.Context(), nil)
	wantRefusal(t, err, yarn.ErrInvalidToken, "")
	_, err = c.masterWith(1, first).Stop(t.Context(), ids)
	ok(t, err)
	wantEnd(t, c.awaitEnd(t, ids[0]), yarn.ExitKilledByMaster, "")
}

func TestANodeListensBeforeItCanRegister(t *testing.T) {
	c := newCluster(t, nil)
	c.with(func() { c.down = true })
	c.startNode()
	m := c.master(1)
	wantRefusal(t, m.try(m.grant(), shell("true")), yarn.ErrNodeNotReady, "not yet registered")
	c.with(func() { c.down = false })
	<-c.node.Registered()
	wantEnd(t, c.awaitEnd(t, m.start(shell("true"))), 0, "")
}
