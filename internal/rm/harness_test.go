package rm

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/rm/store"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// A rig is the active services without ports. A test calls them directly, so that it can run in fake time.
type rig struct {
	*activeServices
	t              *testing.T
	dir            string
	stop           func()
	network        fakeNetwork
	logged         recordedLog
	leadershipLost atomic.Bool // another ResourceManager has become the leader
	site           *webapp.Mux // made at the first request, since that costs more than many requests
}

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

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, kind yarn.Kind) {
	t.Helper()
	if err == nil || !errors.Is(yarn.KindOf(err), kind) {
		t.Fatalf("got %v, want a refusal of the kind %q", err, kind)
	}
}

func configure(t *testing.T, dir string, values map[string]string) Settings {
	t.Helper()
	site := map[string]string{"heddle.resourcemanager.state-dir": filepath.Join(dir, "state"), prefix + "hostname": "127.0.0.1"}
	for _, key := range []string{"address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"} {
		site[prefix+key] = "127.0.0.1:0"
	}
	maps.Copy(site, values)
	ok(t, conf.Write(filepath.Join(dir, "yarn-site.xml"), site))
	c, err := conf.Load(dir, nil)
	ok(t, err)
	settings, _, err := ParseSettings(c)
	ok(t, err)
	return settings
}

func newRig(t *testing.T, values map[string]string) *rig { return startRig(t, t.TempDir(), values) }

func startRig(t *testing.T, dir string, values map[string]string) *rig {
	t.Helper()
	r := &rig{t: t, dir: dir}
	settings := configure(t, dir, values)
	log := slog.New(slog.NewTextHandler(&r.logged, nil))
	settings.loadQueuesAtOpen(t.Context(), log)
	state, stored, err := store.Open(settings.store, nil, log)
	ok(t, err)
	r.activeServices = newActiveServices(settings, state, stored, func() bool { return !r.leadershipLost.Load() }, log)
	r.nmMonitor.dial = r.network.dial
	r.nodesList.lookUp = r.network.lookUp
	stop := run(t, r.workers().Run)
	r.stop = func() {
		wasRunning := stop()
		if wasRunning {
			ok(t, state.Close())
		}
	}
	t.Cleanup(r.stop)
	return r
}

// run starts a service. The function that it returns stops it, and reports whether it was still running.
func run(t *testing.T, service func(context.Context, func()) error) (stop func() bool) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready := make(chan struct{})
	done := make(chan error, 1)
	go func() { done <- service(ctx, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	return func() bool {
		running := ctx.Err() == nil
		cancel()
		if running {
			ok(t, <-done)
		}
		return running
	}
}

func as(user string) context.Context {
	return rpc.WithCaller(context.Background(), rpc.Caller{User: user, Remote: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}})
}

func (r *rig) submission(queue string) yarn.Submission {
	app, err := r.clients.NewApplication(as("ann"))
	ok(r.t, err)
	return yarn.Submission{ID: app.ID, Queue: queue, Unmanaged: true}
}

func (r *rig) report(id yarn.AppID) yarn.AppReport {
	r.t.Helper()
	report, err := r.clients.App(as("ann"), id)
	ok(r.t, err)
	return report
}

type fakeAM struct {
	*rig
	ctx        context.Context
	id         yarn.AppID
	responseID int32
}

// submit gives an unmanaged AM that has not registered.
func (r *rig) submit(queue string) *fakeAM {
	r.t.Helper()
	return r.submitAs(r.submission(queue))
}

func (r *rig) submitAs(s yarn.Submission) *fakeAM {
	r.t.Helper()
	ok(r.t, r.clients.Submit(as("ann"), s))
	synctest.Wait()
	identity, err := r.applicationMasters.authenticate(r.report(s.ID).AMRMToken.Identifier)
	ok(r.t, err)
	caller := rpc.Caller{Parsed: identity.Parsed.(auth.AMRMTokenIdentifier)}
	return &fakeAM{rig: r, id: s.ID, ctx: rpc.WithCaller(context.Background(), caller)}
}

func (m *fakeAM) register() *fakeAM {
	m.t.Helper()
	_, err := m.applicationMasters.Register(m.ctx, yarn.RegisterAMRequest{Host: "am.example.com"})
	ok(m.t, err)
	m.responseID = 0
	return m
}

func (m *fakeAM) allocate(request yarn.AllocateRequest) yarn.AllocateResponse {
	m.t.Helper()
	request.ResponseID = m.responseID
	answer, err := m.applicationMasters.Allocate(m.ctx, request)
	ok(m.t, err)
	m.responseID = answer.ResponseID
	return answer
}

func asking(count int32) yarn.AllocateRequest {
	return yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: count}}}
}

type fakeNode struct {
	*rig
	id           yarn.NodeID
	responseID   int32
	registration yarn.RegisterNodeManagerResponse
}

func (r *rig) node(port int32, containers ...yarn.NodeContainer) *fakeNode {
	r.t.Helper()
	return r.nodeOn("127.0.0.1", port, containers...)
}

func (r *rig) nodeOn(host string, port int32, containers ...yarn.NodeContainer) *fakeNode {
	r.t.Helper()
	return r.register(yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: host, Port: port}, Containers: containers})
}

// register adds a size and good health.
func (r *rig) register(node yarn.RegisterNodeManagerRequest) *fakeNode {
	r.t.Helper()
	node.Size = yarn.Size(4096, 4)
	node.Health = yarn.Health{Healthy: true}
	n := &fakeNode{rig: r, id: node.ID}
	var err error
	n.registration, err = r.resourceTracker.RegisterNode(as("yarn"), node)
	ok(r.t, err)
	return n
}

func (n *fakeNode) heartbeat(containers ...yarn.ContainerStatus) yarn.NodeHeartbeatResponse {
	n.t.Helper()
	answer, err := n.resourceTracker.Heartbeat(as("yarn"), yarn.NodeHeartbeatRequest{
		ID: n.id, ResponseID: n.responseID, Health: yarn.Health{Healthy: true}, Containers: slices.Clone(containers),
		ContainerTokenKeyID: n.registration.ContainerTokenKey.ID, NMTokenKeyID: n.registration.NMTokenKey.ID,
	})
	ok(n.t, err)
	n.responseID = answer.ResponseID
	synctest.Wait()
	return answer
}

func running(c yarn.Container) yarn.ContainerStatus {
	return yarn.ContainerStatus{ID: c.ID, State: yarn.ContainerRunning, Size: c.Size}
}
