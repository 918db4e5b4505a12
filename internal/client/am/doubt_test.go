package am

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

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
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	alive, gone := yarn.NewContainerID(attempt, 0, 2), yarn.NewContainerID(attempt, 0, 3)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	token := yarn.Token{Identifier: []byte("id"), Password: []byte("secret")}
	admit := func([]byte) (rpc.Identity, error) { return rpc.Identity{Password: token.Password, User: "master"}, nil }
	server := rpc.NewServer(rpc.ServerConfig{Tokens: admit, RequireToken: true}, slog.New(slog.DiscardHandler))
	protocol.ServeContainers(server, nil, forgetfulNode{knows: alive})
	go func() { _ = server.Serve(t.Context(), listener) }()
	at := yarn.NodeID{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}

	m, _ := register(t, &yarn.AllocateResponse{
		ResponseID: 1, NodeTokens: []yarn.NodeToken{{Node: at, Token: token}},
		Allocated: []yarn.Container{{ID: alive, Node: at, Token: token}, {ID: gone, Node: at, Token: token}},
	})
	m.Ask(0, yarn.Size(1024, 1), 2)
	news, err := m.Next(t.Context())
	for i := 0; err == nil && i < len(news.Granted); i++ {
		err = m.Launch(t.Context(), news.Granted[i], yarn.LaunchContext{})
	}
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	probe := func() []yarn.ContainerStatus {
		now = now.Add(lostAfter)
		return m.probe(t.Context(), now)
	}
	if lost := append(probe(), probe()...); len(lost) > 0 {
		t.Fatalf("lost %v without a restart", lost)
	}
	if err := m.register(t.Context()); err != nil {
		t.Fatal(err)
	}
	if lost := probe(); len(lost) > 0 {
		t.Fatalf("lost %v at the first probe", lost)
	}
	lost := probe()
	if _, released := m.releases[gone]; len(lost) != 1 || lost[0].ID != gone || lost[0].ExitStatus != yarn.ExitAborted || !released {
		t.Fatalf("lost %v; want %v alone, aborted and released", lost, gone)
	}
}
