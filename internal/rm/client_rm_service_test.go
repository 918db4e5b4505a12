package rm

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestASubmissionSentManyTimesIsOneApplication(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		s := r.submission("default")
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				if err := r.clients.Submit(as("ann"), s); err != nil {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		refused(t, r.clients.Submit(as("bob"), s), yarn.ErrRefused)
		if done, err := r.clients.Kill(as("ann"), s.ID, ""); !done || err != nil {
			t.Fatalf("kill gave %v, %v", done, err)
		}
		r.stop()

		r = startRig(t, r.dir, nil)
		ok(t, r.clients.Submit(as("ann"), s))
		all, err := r.clients.Apps(as("ann"), yarn.AppFilter{})
		if err != nil || len(all) != 1 || all[0].State != yarn.AppKilled {
			t.Errorf("the applications are %+v, %v; want the one that was killed", all, err)
		}
		if url := r.report(s.ID).OriginalTrackingURL; !strings.HasSuffix(url, "/cluster/app/"+s.ID.String()) {
			t.Errorf("its tracking URL is %s", url)
		}
		if done, err := r.clients.Kill(as("ann"), s.ID, ""); !done || err != nil {
			t.Errorf("a kill after the end gave %v, %v", done, err)
		}
	})
}

func TestBadSubmissionsAndUnknownIDsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		s := r.submission("default")
		s.AM.Credentials = []byte("not a token file")
		refused(t, r.clients.Submit(as("ann"), s), yarn.ErrRefused)
		_, err := r.clients.App(as("ann"), s.ID)
		refused(t, err, yarn.ErrAppNotFound)
		_, err = r.clients.Kill(as("ann"), s.ID, "")
		refused(t, err, yarn.ErrAppNotFound)
		m := r.submit("default")
		_, err = r.clients.Attempt(as("ann"), yarn.AttemptID{App: m.id, Number: 2})
		refused(t, err, yarn.ErrAttemptNotFound)
		_, err = r.clients.Container(as("ann"), yarn.ContainerID{Attempt: yarn.AttemptID{App: m.id, Number: 1}, ID: 9})
		refused(t, err, yarn.ErrContainerNotFound)
	})
}

func TestListingsJoinLiveAndEndedApplications(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		var ids []yarn.AppID
		for _, tag := range []string{"nightly", "weekly", "nightly", "nightly"} {
			s := r.submission("default")
			s.Tags = []string{tag}
			ok(t, r.clients.Submit(as("ann"), s))
			ids = append(ids, s.ID)
		}
		_, err := r.clients.Kill(as("ann"), ids[2], "")
		ok(t, err)
		for name, c := range map[string]struct {
			filter yarn.AppFilter
			user   string
			want   []int32
		}{
			"by tag":       {yarn.AppFilter{Tags: []string{"nightly"}}, "ann", []int32{4, 1, 3}},
			"by state":     {yarn.AppFilter{States: []yarn.AppState{yarn.AppKilled}}, "ann", []int32{3}},
			"limited":      {yarn.AppFilter{Limit: 2}, "ann", []int32{4, 2}},
			"by leaf name": {yarn.AppFilter{Queues: []string{"default"}, Tags: []string{"weekly"}}, "ann", []int32{2}},
			"own":          {yarn.AppFilter{Scope: yarn.ScopeOwn}, "bob", nil},
		} {
			reports, err := r.clients.Apps(as(c.user), c.filter)
			var got []int32
			for _, report := range reports {
				got = append(got, report.ID.Seq)
			}
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
			}
		}
	})
}

func TestARestartKeepsRunningContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		c := m.allocate(asking(1)).Allocated[0]
		n.heartbeat(running(c))
		r.stop()

		r = startRig(t, r.dir, nil)
		m.rig = r
		n.rig = r
		_, err := r.applicationMasters.Allocate(m.ctx, yarn.AllocateRequest{ResponseID: m.responseID})
		refused(t, err, yarn.ErrNotRegistered)
		if granted := m.register().allocate(asking(4)).Allocated; len(granted) != 0 {
			t.Fatalf("%v was granted before the node was back", granted)
		}
		if why := r.report(m.id).Diagnostics; !strings.Contains(why, "has restarted") {
			t.Errorf("the diagnostics are %q", why)
		}
		if action := n.heartbeat(running(c)).Action; action != yarn.NodeActionResync {
			t.Fatalf("the node got action %v", action)
		}
		n = r.node(1, yarn.NodeContainer{ContainerStatus: running(c)})
		granted := m.allocate(yarn.AllocateRequest{}).Allocated
		if kill := n.heartbeat(running(c)).ContainersToCleanup; len(kill) != 0 || len(granted) != 3 || granted[0].ID.Epoch() != 1 {
			t.Errorf("the node is to kill %v, and the ApplicationMaster got %v; want none, and the other 3 GB", kill, granted)
		}
	})
}

func TestAStrangerSeesNoDetails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, map[string]string{
			"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": " ",
		})
		m := r.submit("default")
		for _, when := range []string{"live", "ended"} {
			report, err := r.clients.App(as("bob"), m.id)
			if err != nil || report.Usage.Containers != -1 || report.Diagnostics != "N/A" || !report.AMRMToken.IsZero() {
				t.Errorf("%s: a stranger sees %+v, %v", when, report, err)
			}
			_, err = r.clients.Attempts(as("bob"), m.id)
			refused(t, err, yarn.ErrAccessDenied)
			_, err = webBackend{clientRMService: r.clients}.Explain(as("bob"), m.id)
			refused(t, err, yarn.ErrAccessDenied)
			_, err = r.clients.Kill(as("bob"), m.id, "")
			refused(t, err, yarn.ErrRefused)
			_, err = r.clients.Kill(as("boss"), m.id, "")
			ok(t, err)
		}
		refused(t, r.admin.RefreshQueues(as("bob")), yarn.ErrRefused)
		ok(t, r.admin.RefreshQueues(as("boss")))
	})
}

func TestOnlyAPermittedProxyActsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, map[string]string{"hadoop.proxyuser.gateway.hosts": "127.0.0.1", "hadoop.proxyuser.gateway.users": "ann"})
		through := func(proxy string) context.Context {
			caller := rpc.CallerOf(as("ann"))
			caller.RealUser = proxy
			return rpc.WithCaller(t.Context(), caller)
		}
		s := r.submission("default")
		refused(t, r.clients.Submit(through("bob"), s), yarn.ErrAccessDenied)
		ok(t, r.clients.Submit(through("gateway"), s))
		if user := r.report(s.ID).User; user != "ann" {
			t.Errorf("the application belongs to %q", user)
		}
	})
}
