package am

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A launch holds up the heartbeats, so these are far below the time after which a silent master expires.
const (
	nodePatience = 5 * time.Second
	launchLimit  = 30 * time.Second
)

type node struct {
	*protocol.ContainersClient
	token atomic.Pointer[yarn.Token]
}

func (m *Master) node(id yarn.NodeID) *node {
	if m.nodes[id] == nil {
		n := &node{}
		n.token.Store(&yarn.Token{})
		options := m.settings.Options(id.Address())
		options.Patience, options.Token = nodePatience, func() yarn.Token { return *n.token.Load() }
		n.ContainersClient = protocol.NewContainersClient(options)
		m.nodes[id] = n
	}
	return m.nodes[id]
}

// Launch starts a process in a granted container. If it fails, the container is released.
func (m *Master) Launch(ctx context.Context, c yarn.Container, launch yarn.LaunchContext) error {
	ctx, cancel := context.WithTimeout(ctx, launchLimit)
	defer cancel()
	result, err := m.node(c.Node).Start(ctx, []yarn.StartRequest{{Launch: launch, Token: c.Token}})
	if err == nil && len(result.Failed) > 0 {
		err = result.Failed[0].Err
	}
	if err != nil {
		m.Release(c.ID)
		return fmt.Errorf("cannot start %v: %w", c.ID, err)
	}
	if h := m.held[c.ID]; h != nil {
		h.launched = true
	}
	return nil
}
