package am

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"heddle/internal/client"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// A scriptedRM gives its replies in order. A nil one is what a ResourceManager says after a restart.
type scriptedRM struct {
	protocol.Masters
	replies  chan *yarn.AllocateResponse
	requests chan yarn.AllocateRequest
}

func (scriptedRM) Register(context.Context, yarn.MasterInfo) (yarn.Registration, error) {
	return yarn.Registration{}, nil
}

func (s scriptedRM) Allocate(_ context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	s.requests <- request
	if reply := <-s.replies; reply != nil {
		return *reply, nil
	}
	return yarn.AllocateResponse{}, yarn.ErrNotRegistered.Errorf("restarted")
}

func register(t *testing.T, replies ...*yarn.AllocateResponse) (*Master, chan yarn.AllocateRequest) {
	rm := scriptedRM{replies: make(chan *yarn.AllocateResponse, len(replies)), requests: make(chan yarn.AllocateRequest, len(replies))}
	for _, reply := range replies {
		rm.replies <- reply
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	token := yarn.Token{Identifier: []byte("id"), Password: []byte("secret")}
	admit := func([]byte) (rpc.Identity, error) { return rpc.Identity{Password: token.Password, User: "master"}, nil }
	server := rpc.NewServer(rpc.ServerConfig{Tokens: admit, RequireToken: true}, slog.New(slog.DiscardHandler))
	protocol.ServeMasters(server, nil, rm)
	go func() { _ = server.Serve(t.Context(), listener) }()
	m, err := Register(t.Context(), client.Settings{Settings: protocol.Settings{Scheduler: listener.Addr().String()}}, token, yarn.MasterInfo{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m, rm.requests
}

func TestSurplusRestartAndRepeatedEnd(t *testing.T) {
	size := yarn.Size(1024, 1)
	id := func(seq int64) yarn.ContainerID {
		return yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}, 0, seq)
	}
	grant := func(seq int64) yarn.Container {
		return yarn.Container{ID: id(seq), Node: yarn.NodeID{Host: "n1", Port: 1}, Size: size, Priority: 5}
	}
	end := func(seq int64) yarn.ContainerStatus {
		return yarn.ContainerStatus{ID: id(seq), State: yarn.ContainerComplete}
	}
	rolled := yarn.Token{Identifier: []byte("next"), Password: []byte("secret")}
	m, requests := register(t,
		&yarn.AllocateResponse{ResponseID: 1},
		&yarn.AllocateResponse{ResponseID: 2, Allocated: []yarn.Container{grant(2), grant(3)}, MasterToken: rolled},
		nil,
		&yarn.AllocateResponse{ResponseID: 1, Completed: []yarn.ContainerStatus{end(2), end(3), end(2)}},
	)
	m.Ask(5, size, 1)
	if news, err := m.Next(t.Context()); err != nil || len(news.Granted) != 1 || news.Granted[0].ID != id(2) {
		t.Fatalf("got %v, %v; want only the container that was asked for", news, err)
	}
	if news, err := m.Next(t.Context()); err != nil || len(news.Ended) != 1 || news.Ended[0].ID != id(2) {
		t.Fatalf("got %v, %v; want one end of that container", news, err)
	}
	asks := func(count int32) []yarn.Ask {
		return []yarn.Ask{{Priority: 5, Place: yarn.Anywhere, Size: size, Count: count}}
	}
	for i, want := range []yarn.AllocateRequest{
		{ResponseID: 0, Asks: asks(1)},
		{ResponseID: 1},
		{ResponseID: 2, Asks: asks(0), Releases: []yarn.ContainerID{id(3)}},
		{ResponseID: 0, Asks: asks(0), Releases: []yarn.ContainerID{id(3)}},
	} {
		if diff := cmp.Diff(want, <-requests, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("heartbeat %d (-want +got):\n%s", i, diff)
		}
	}
	if got := string(m.token.Load().Identifier); got != "next" {
		t.Errorf("the next connection would use token %q", got)
	}
}
