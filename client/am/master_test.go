package am

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"heddle/client"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

var token = yarn.Token{Identifier: []byte("id"), Password: []byte("secret")}

func containerID(seq int64) yarn.ContainerID {
	return yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}, 0, seq)
}

func serve(t *testing.T, offer func(*rpc.Server)) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	admit := func([]byte) (rpc.Identity, error) { return rpc.Identity{Password: token.Password, User: "am"}, nil }
	server := rpc.NewServer(rpc.ServerConfig{Tokens: admit, RequireToken: true}, slog.New(slog.DiscardHandler))
	offer(server)
	go func() { _ = server.Serve(t.Context(), listener) }()
	return listener.Addr().(*net.TCPAddr)
}

// A scriptedRM gives the replies that it is handed. A nil one is what a ResourceManager says after a restart.
type scriptedRM struct {
	protocol.AMProtocol
	replies  chan *yarn.AllocateResponse
	requests chan yarn.AllocateRequest
}

func (scriptedRM) Register(context.Context, yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	return yarn.RegisterAMResponse{MaxSize: yarn.Size(2048, 2)}, nil
}

func (s scriptedRM) Allocate(_ context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	s.requests <- request
	reply, open := <-s.replies
	if !open {
		return yarn.AllocateResponse{}, yarn.ErrAttemptNotFound.Errorf("dropped")
	} else if reply == nil {
		return yarn.AllocateResponse{}, yarn.ErrNotRegistered.Errorf("restarted")
	}
	return *reply, nil
}

// register returns an AM that sends one heartbeat for each call of heartbeat, which says what was sent.
func register(t *testing.T) (m *Master, rm scriptedRM, heartbeat func(*yarn.AllocateResponse) yarn.AllocateRequest) {
	rm = scriptedRM{replies: make(chan *yarn.AllocateResponse, 1), requests: make(chan yarn.AllocateRequest, 1)}
	address := serve(t, func(s *rpc.Server) { protocol.ServeAMProtocol(s, nil, rm) })
	m = newMaster(yarnclient.Site{Settings: yarnclient.Settings{Settings: protocol.Settings{Scheduler: address.String()}}}, token)
	t.Cleanup(m.Close)
	if err := m.register(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m, rm, func(reply *yarn.AllocateResponse) yarn.AllocateRequest {
		rm.replies <- reply
		if err := m.heartbeat(t.Context()); err != nil {
			t.Fatal(err)
		}
		return <-rm.requests
	}
}

func TestSurplusRestartAndRepeatedEnd(t *testing.T) {
	grant := func(seq int64) yarn.Container {
		return yarn.Container{ID: containerID(seq), Node: yarn.NodeID{Host: "n1", Port: 1}, Size: small, Priority: 5}
	}
	end := func(seq int64) yarn.ContainerStatus {
		return yarn.ContainerStatus{ID: containerID(seq), State: yarn.ContainerComplete, ExitStatus: yarn.ExitPreempted}
	}
	asks := func(count int32) []yarn.ResourceRequest {
		return []yarn.ResourceRequest{{Priority: 5, ResourceName: yarn.Anywhere, Size: small, Count: count}}
	}
	rolled := yarn.Token{Identifier: []byte("next"), Password: token.Password}
	m, _, heartbeat := register(t)
	w := m.asks.add(5, small, nil)
	got := []yarn.AllocateRequest{
		heartbeat(&yarn.AllocateResponse{ResponseID: 1}),
		heartbeat(&yarn.AllocateResponse{ResponseID: 2, Allocated: []yarn.Container{grant(2), grant(3)}, AMRMToken: rolled}),
		heartbeat(nil),
		heartbeat(&yarn.AllocateResponse{ResponseID: 1, Completed: []yarn.ContainerStatus{end(2), end(3), end(2)}}),
	}
	want := []yarn.AllocateRequest{
		{ResponseID: 0, Asks: asks(1)},
		{ResponseID: 1},
		{ResponseID: 2, Asks: asks(0), Releases: []yarn.ContainerID{containerID(3)}},
		{ResponseID: 0, Asks: asks(0), Releases: []yarn.ContainerID{containerID(3)}},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("heartbeats (-want +got):\n%s", diff)
	}
	if err := (<-w.granted).Wait(t.Context()); !errors.Is(err, ErrLost) {
		t.Errorf("a preempted container ended with %v", err)
	}
	if got := string(m.token.Load().Identifier); got != "next" {
		t.Errorf("the next connection would use token %q", got)
	}
}

func TestRequestsThatEndWithoutAGrant(t *testing.T) {
	m, rm, heartbeat := register(t)
	for _, r := range []Request{
		{Priority: -1}, {Hosts: []string{"*"}}, {Racks: []string{"rack"}}, {Resources: client.Resources{MemoryMB: 4096}},
		{Hosts: []string{"n\xff"}}, {Racks: []string{strings.Repeat("/rack", 300)}},
	} {
		if _, err := m.Acquire(t.Context(), r); !errors.Is(err, client.ErrInvalid) {
			t.Errorf("%+v: got %v", r, err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Acquire(ended, Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from an ended context", err)
	}
	m.SetBlacklist([]string{"*", "n\xff"})
	if asks := heartbeat(&yarn.AllocateResponse{ResponseID: 1}).Asks; len(asks) != 1 || asks[0].Count != 0 {
		t.Errorf("asked for %v, want only a withdrawal", asks)
	}
	close(rm.replies)
	m.background.Go(m.heartbeatLoop)
	if _, err := m.Acquire(t.Context(), Request{}); !errors.Is(err, ErrStopped) {
		t.Errorf("an ApplicationMaster that the cluster has dropped got %v", err)
	}
}

// A forgetfulNode starts anything, and afterwards knows of one container.
type forgetfulNode struct {
	protocol.Containers
	knows yarn.ContainerID
}

func (forgetfulNode) Start(context.Context, []yarn.StartRequest) (yarn.StartResult, error) {
	return yarn.StartResult{}, nil
}

func (n forgetfulNode) Statuses(context.Context, []yarn.ContainerID) (yarn.StatusResult, error) {
	return yarn.StatusResult{Statuses: []yarn.ContainerStatus{{ID: n.knows, State: yarn.ContainerRunning}}}, nil
}

func TestContainerLostWhileTheResourceManagerWasDown(t *testing.T) {
	address := serve(t, func(s *rpc.Server) { protocol.ServeContainers(s, nil, forgetfulNode{knows: containerID(2)}) })
	at := yarn.NodeID{Host: "127.0.0.1", Port: int32(address.Port)}
	m, _, heartbeat := register(t)
	first, second := m.asks.add(0, small, nil), m.asks.add(0, small, nil)
	heartbeat(&yarn.AllocateResponse{
		ResponseID: 1, NMTokens: []yarn.NMToken{{Node: at, Token: token}},
		Allocated: []yarn.Container{{ID: containerID(2), Node: at, Token: token}, {ID: containerID(3), Node: at, Token: token}},
	})
	alive, gone := <-first.granted, <-second.granted
	process := Process{Command: []string{"true"}}
	if err := errors.Join(alive.Start(t.Context(), process), gone.Start(t.Context(), process)); err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	probe := func(want int) {
		t.Helper()
		now = now.Add(lostAfter)
		m.probe(t.Context(), now)
		if len(m.allocated) != want {
			t.Fatalf("%d containers are held, want %d", len(m.allocated), want)
		}
	}
	probe(2)
	probe(2)
	heartbeat(nil)
	probe(2)
	probe(1)
	if _, released := m.releases[gone.grant.ID]; !released || !errors.Is(gone.Wait(t.Context()), ErrLost) {
		t.Error("the container that its node has forgotten is not lost and released")
	}
}

func TestAContainerThatHasEndedStartsNothing(t *testing.T) {
	address := serve(t, func(s *rpc.Server) { protocol.ServeContainers(s, nil, forgetfulNode{}) })
	at := yarn.NodeID{Host: "127.0.0.1", Port: int32(address.Port)}
	m, _, heartbeat := register(t)
	first, second := m.asks.add(0, small, nil), m.asks.add(0, small, nil)
	heartbeat(&yarn.AllocateResponse{
		ResponseID: 1, NMTokens: []yarn.NMToken{{Node: at, Token: token}},
		Allocated: []yarn.Container{{ID: containerID(2), Node: at, Token: token}, {ID: containerID(3), Node: at, Token: token}},
		Completed: []yarn.ContainerStatus{{ID: containerID(2), State: yarn.ContainerComplete, ExitStatus: yarn.ExitPreempted}},
	})
	preempted, released, process := <-first.granted, <-second.granted, Process{Command: []string{"true"}}
	if err := preempted.Start(t.Context(), process); !errors.Is(err, ErrLost) {
		t.Errorf("starting a preempted container gave %v", err)
	}
	released.Release()
	if err := released.Start(t.Context(), process); err == nil || errors.Is(err, ErrLost) {
		t.Errorf("starting a released container gave %v", err)
	}
}
