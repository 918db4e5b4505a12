package nm

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func ok(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll, deadline := time.Tick(2*time.Millisecond), time.After(30*time.Second)
	for !holds() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// fakeRM is a protocol.ResourceTracker that records what it is told, and answers with the response that a test leaves
// for it.
type fakeRM struct {
	containerTokenKeys, nmTokenKeys *auth.SecretManager

	mu            sync.Mutex
	identifier    int64
	interval      time.Duration
	down          bool
	label         string // the only one that it accepts
	loseReply     bool   // of the next heartbeat
	next          yarn.NodeHeartbeatResponse
	last          yarn.NodeHeartbeatResponse
	registrations []yarn.RegisterNodeManagerRequest
	requests      []yarn.NodeHeartbeatRequest // without those that got a replay
	ended         map[yarn.ContainerID]yarn.ContainerStatus
	unregistered  bool
}

func newFakeRM(interval time.Duration) *fakeRM {
	return &fakeRM{
		containerTokenKeys: auth.NewSecretManager(auth.NewKeys()), nmTokenKeys: auth.NewSecretManager(auth.NewKeys()),
		identifier: 1, interval: interval, ended: map[yarn.ContainerID]yarn.ContainerStatus{},
	}
}

func (rm *fakeRM) with(f func()) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	f()
}

func (rm *fakeRM) await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() (held bool) {
		rm.with(func() { held = holds() })
		return held
	})
}

func (rm *fakeRM) awaitEnd(t testing.TB, id yarn.ContainerID) (status yarn.ContainerStatus) {
	t.Helper()
	rm.await(t, id.String()+" ends", func() (ended bool) {
		status, ended = rm.ended[id]
		return ended
	})
	return status
}

// lastRequest is zero before the first. Call it under the lock.
func (rm *fakeRM) lastRequest() yarn.NodeHeartbeatRequest {
	if len(rm.requests) == 0 {
		return yarn.NodeHeartbeatRequest{}
	}
	return rm.requests[len(rm.requests)-1]
}

// peakOf is a container's peak in the last heartbeat. Call it under the lock.
func (rm *fakeRM) peakOf(id yarn.ContainerID) int64 {
	for _, status := range rm.lastRequest().Containers {
		if status.ID == id {
			return status.PeakMemoryMB
		}
	}
	return 0
}

// respond returns once the node has acted on a heartbeat response, as its next heartbeat shows.
func (rm *fakeRM) respond(t testing.TB, response yarn.NodeHeartbeatResponse) {
	t.Helper()
	var before int
	rm.with(func() { rm.next, before = response, len(rm.requests) })
	rm.await(t, "the node acts on the response", func() bool { return len(rm.requests) > before+1 })
}

func (rm *fakeRM) RegisterNode(_ context.Context, node yarn.RegisterNodeManagerRequest) (yarn.RegisterNodeManagerResponse, error) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	if rm.down {
		return yarn.RegisterNodeManagerResponse{}, yarn.ErrStandby
	}
	rm.registrations, rm.last = append(rm.registrations, node), yarn.NodeHeartbeatResponse{}
	return yarn.RegisterNodeManagerResponse{
		ContainerTokenKey: rm.containerTokenKeys.Keys().Current, NMTokenKey: rm.nmTokenKeys.Keys().Current, RMIdentifier: rm.identifier,
		LabelAccepted: node.Label != nil && *node.Label == rm.label,
	}, nil
}

func (rm *fakeRM) Heartbeat(_ context.Context, request yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	switch {
	case rm.down:
		return yarn.NodeHeartbeatResponse{}, yarn.ErrStandby
	case len(rm.registrations) == 0:
		return yarn.NodeHeartbeatResponse{Action: yarn.NodeActionResync}, nil
	case yarn.NextResponseID(request.ResponseID) == rm.last.ResponseID:
		return rm.last, nil
	case request.ResponseID != rm.last.ResponseID:
		return yarn.NodeHeartbeatResponse{Action: yarn.NodeActionShutdown, Diagnostics: "out of step"}, nil
	}
	rm.requests = append(rm.requests, request)
	for _, status := range request.Containers {
		if status.State == yarn.ContainerComplete {
			rm.ended[status.ID] = status
		}
	}
	rm.last, rm.next = rm.next, yarn.NodeHeartbeatResponse{}
	rm.last.ResponseID, rm.last.Interval = yarn.NextResponseID(request.ResponseID), rm.interval
	rm.last.LabelAccepted = request.Label != nil && *request.Label == rm.label
	if rm.loseReply {
		rm.loseReply = false
		return yarn.NodeHeartbeatResponse{}, protocol.ErrUnreachable
	}
	return rm.last, nil
}

func (rm *fakeRM) UnregisterNode(context.Context, yarn.NodeID) error {
	rm.with(func() { rm.unregistered = true })
	return nil
}

// background runs f until the test ends, or until stop is called.
func background(t testing.TB, f func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- f(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}

// A cluster is one real node and a fakeRM, which talk over loopback.
type cluster struct {
	*fakeRM
	t      testing.TB
	dir    string
	values map[string]string
	adjust func(*Settings) // for what no property sets
	types  yarn.ResourceTypes
	node   *Node
	stop   func() error
	log    lockedBuffer
	seq    int64
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// newCluster leaves the node to be started.
func newCluster(t testing.TB, overrides map[string]string) *cluster {
	c := &cluster{fakeRM: newFakeRM(10 * time.Millisecond), t: t, dir: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	server := rpc.NewServer(rpc.ServerConfig{}, slog.New(slog.DiscardHandler))
	c.types = conf.SplitList(overrides["yarn.resource-types"])
	protocol.ServeResourceTracker(server, c.types, c.fakeRM)
	background(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	c.values = map[string]string{
		"yarn.resourcemanager.resource-tracker.address": listener.Addr().String(),

		keyHostname: "127.0.0.1", keyWeb: "127.0.0.1:0", keyMemory: "4096",
		keyLocalDirs: c.dir + "/local", keyLogDirs: c.dir + "/logs",
	}
	maps.Copy(c.values, overrides)
	return c
}

func (c *cluster) newNode() *Node {
	settings, err := ParseSettings(conf.FromMap(c.values))
	ok(c.t, err)
	settings.Env = map[string]string{"DIR": c.dir}
	if c.adjust != nil {
		c.adjust(&settings)
	}
	return New(settings, slog.New(slog.NewTextHandler(&c.log, nil)))
}

// startNode returns once the node listens.
func (c *cluster) startNode() {
	node, ready := c.newNode(), make(chan struct{})
	listening := sync.OnceFunc(func() { close(ready) })
	ok(c.t, node.Init())
	c.node, c.stop = node, background(c.t, func(ctx context.Context) error {
		defer listening()
		return node.Run(ctx, listening)
	})
	<-ready
}

func startCluster(t testing.TB, overrides map[string]string) *cluster {
	c := newCluster(t, overrides)
	c.join()
	return c
}

// watchedCluster measures its containers often.
func watchedCluster(t *testing.T, more map[string]string) *cluster {
	values := map[string]string{prefix + "container-monitor.interval-ms": "10", prefix + "resource-monitor.interval-ms": "50"}
	maps.Copy(values, more)
	return startCluster(t, values)
}

// join starts the node, and returns once it has registered.
func (c *cluster) join() {
	c.t.Helper()
	c.startNode()
	select {
	case <-c.node.Registered():
	case <-time.After(30 * time.Second):
		c.t.Fatalf("the node has not registered: %v\n%s", c.stop(), &c.log)
	}
}

func attemptOf(app int32) yarn.AttemptID {
	return yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: app}, Number: 1}
}

// An am is an application attempt that calls the node.
type am struct {
	*protocol.ContainersClient
	c       *cluster
	attempt yarn.AttemptID
}

func (c *cluster) am(app int32) am {
	return c.amWith(app, c.nmTokenKeys.NMToken(attemptOf(app), c.node.ID(), "alice"))
}

func (c *cluster) amWith(app int32, token yarn.Token) am {
	client := protocol.NewContainersClient(protocol.Options{
		Addresses: []string{c.node.ID().Address()}, Token: func() yarn.Token { return token },
	})
	c.t.Cleanup(client.Close)
	return am{client, c, attemptOf(app)}
}

func (m am) grant() auth.ContainerTokenIdentifier {
	m.c.seq++
	return auth.ContainerTokenIdentifier{
		ID: yarn.NewContainerID(m.attempt, 2, m.c.seq), Node: m.c.node.ID(), User: "alice", Size: yarn.Size(1024, 1),
		Expires: time.Now().Add(time.Hour), RMIdentifier: m.c.identifier, Priority: 3, RequestID: 4,
	}
}

// try returns the refusal, be it of the call or of the container.
func (m am) try(grant auth.ContainerTokenIdentifier, launch yarn.ContainerLaunchContext) error {
	request := yarn.StartRequest{Launch: launch, Token: m.c.containerTokenKeys.ContainerToken(grant, m.c.types)}
	result, err := m.Start(context.Background(), []yarn.StartRequest{request})
	for _, failure := range result.Failed {
		err = failure.Err
	}
	return err
}

func shell(command string) yarn.ContainerLaunchContext {
	return yarn.ContainerLaunchContext{Command: []string{command}}
}

func (m am) start(launch yarn.ContainerLaunchContext) yarn.ContainerID {
	m.c.t.Helper()
	grant := m.grant()
	ok(m.c.t, m.try(grant, launch))
	return grant.ID
}

// sleeper starts a container, and waits until its process runs.
func (m am) sleeper() yarn.ContainerID {
	m.c.t.Helper()
	id := m.start(shell("echo $$ >$DIR/pid && mv $DIR/pid $DIR/$CONTAINER_ID; exec sleep 60"))
	eventually(m.c.t, id.String()+" runs", func() bool { return exists(filepath.Join(m.c.dir, id.String())) })
	return id
}

// signallable is a sleeper that the node has measured. A process can be running before the node has noted its pid,
// and a signal then counts as early. It needs a watchedCluster.
func (m am) signallable() yarn.ContainerID {
	m.c.t.Helper()
	id := m.sleeper()
	m.c.await(m.c.t, id.String()+" is measured", func() bool { return m.c.peakOf(id) > 0 })
	return id
}

func (c *cluster) awaitLog(text string) {
	c.t.Helper()
	eventually(c.t, "the node logs "+text, func() bool { return strings.Contains(c.log.String(), text) })
}

// appDir is that of application 1.
func (c *cluster) appDir() string {
	return filepath.Join(c.dir, "local/usercache/alice/appcache", attemptOf(1).App.String())
}

func (c *cluster) logDir(id yarn.ContainerID) string {
	return filepath.Join(c.dir, "logs", id.Attempt.App.String(), id.String())
}
