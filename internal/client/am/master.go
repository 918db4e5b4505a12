// Package am is the ApplicationMaster's side of YARN, on Heddle's daemons or on Hadoop's.
//
// A master registers, asks for containers, and calls Next in a loop to hear of those that are granted and those that
// have ended. The package keeps what the protocol demands and no application cares about: absolute counts in the ask
// table, responseIds, tokens, surplus grants, and starting over after the ResourceManager has restarted.
package am

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"heddle/internal/client"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// Master is a registered ApplicationMaster. It is for one goroutine, which must keep calling Next: that is what tells
// the ResourceManager that it is alive.
type Master struct {
	settings client.Settings
	rm       *protocol.MastersClient
	token    atomic.Pointer[yarn.Token]
	info     yarn.MasterInfo
	nodes    map[yarn.NodeID]*node

	responseID int32
	progress   float32
	asks       askTable
	held       map[yarn.ContainerID]*holding // granted, and neither ended nor released
	releases   map[yarn.ContainerID]bool     // not yet confirmed; true once sent
	nextProbe  time.Time
}

// News is what has happened since the last call of Next. Each container is granted once, and ends at most once.
type News struct {
	Granted []yarn.Container
	Ended   []yarn.ContainerStatus
}

// Register announces the master that holds the token. The caller must close it.
func Register(ctx context.Context, s client.Settings, token yarn.Token, info yarn.MasterInfo) (*Master, error) {
	m := &Master{
		settings: s, info: info, nodes: map[yarn.NodeID]*node{}, asks: askTable{},
		held: map[yarn.ContainerID]*holding{}, releases: map[yarn.ContainerID]bool{},
	}
	m.token.Store(&token)
	options := s.Options(s.Scheduler)
	options.Patience, options.Token = s.Patience, func() yarn.Token { return *m.token.Load() }
	m.rm = protocol.NewMastersClient(options)
	if err := m.register(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// register starts a session. A ResourceManager that has restarted knows nothing of our asks and releases.
func (m *Master) register(ctx context.Context) error {
	// "Already registered" means that the answer to an earlier try was lost.
	if _, err := m.rm.Register(ctx, m.info); err != nil && !errors.Is(err, yarn.ErrInvalidMasterRequest) {
		return fmt.Errorf("cannot register the ApplicationMaster: %w", err)
	}
	m.responseID = 0
	m.asks.resend()
	for _, h := range m.held {
		h.inDoubt = true
	}
	for id := range m.releases {
		m.releases[id] = false
	}
	return nil
}

// Close drops the connections.
func (m *Master) Close() {
	m.rm.Close()
	for _, n := range m.nodes {
		n.Close()
	}
}

// Ask asks for count more containers, anywhere. All those of one priority must have one size.
func (m *Master) Ask(priority int32, size yarn.Resource, count int) {
	m.asks.add(priority, size, int32(count))
}

// Release gives a container back, and ends it if it runs. Next says no more of it.
func (m *Master) Release(id yarn.ContainerID) {
	delete(m.held, id)
	m.releases[id] = false
}

// SetProgress sets the share of the work that is done, from 0 to 1.
func (m *Master) SetProgress(done float32) { m.progress = done }

// Next sends heartbeats until there is news. After an error, the master can only be closed.
func (m *Master) Next(ctx context.Context) (News, error) {
	for start := time.Now(); ; client.Pause(ctx, start) {
		reply, err := m.allocate(ctx)
		if errors.Is(err, yarn.ErrNotRegistered) {
			err = m.register(ctx)
		} else if err == nil {
			news := m.take(reply)
			if news.Ended = append(news.Ended, m.probe(ctx, time.Now())...); len(news.Granted)+len(news.Ended) > 0 {
				return news, nil
			}
		}
		if err != nil {
			return News{}, err
		}
	}
}

func (m *Master) allocate(ctx context.Context) (yarn.AllocateResponse, error) {
	request := yarn.AllocateRequest{ResponseID: m.responseID, Progress: m.progress, Asks: m.asks.flush()}
	for _, id := range slices.SortedFunc(maps.Keys(m.releases), yarn.ContainerID.Compare) {
		if !m.releases[id] {
			request.Releases, m.releases[id] = append(request.Releases, id), true
		}
	}
	return m.rm.Allocate(ctx, request)
}

func (m *Master) take(reply yarn.AllocateResponse) (news News) {
	m.responseID = reply.ResponseID
	if !reply.MasterToken.IsZero() {
		m.token.Store(&reply.MasterToken)
	}
	for _, t := range reply.NodeTokens {
		m.node(t.Node).token.Store(&t.Token)
	}
	for _, c := range reply.Allocated {
		if m.asks.take(c.Priority) {
			m.held[c.ID] = &holding{node: c.Node}
			news.Granted = append(news.Granted, c)
		} else { // Hadoop grants too many when an ask crosses a grant
			m.Release(c.ID)
		}
	}
	for _, status := range reply.Completed {
		if m.held[status.ID] != nil { // a restarted ResourceManager may tell of an end twice
			news.Ended = append(news.Ended, status)
		}
		delete(m.held, status.ID)
		delete(m.releases, status.ID)
	}
	return news
}

// Finish ends the application, and returns once the ResourceManager has recorded the outcome.
func (m *Master) Finish(ctx context.Context, outcome yarn.Outcome) error {
	for start := time.Now(); ; client.Pause(ctx, start) {
		done, err := m.rm.Finish(ctx, outcome)
		if errors.Is(err, yarn.ErrNotRegistered) {
			err = m.register(ctx)
		}
		if done || err != nil {
			return err
		}
	}
}
