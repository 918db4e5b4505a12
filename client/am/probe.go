package am

import (
	"context"
	"fmt"
	"sync"
	"time"

	"heddle/internal/service"
	"heddle/internal/yarn"
)

// A restarted ResourceManager learns of containers from their nodes. If a node died meanwhile, nobody will ever report
// the end of what ran there. So for every container that it held through a restart, the AM itself asks the
// NodeManager for its status, and treats it as lost if the node does not confirm it.
const (
	probeInterval = 10 * time.Second
	lostAfter     = time.Minute // of unconfirmed probes, which leaves a node time to restart and adopt its containers
)

func (m *Master) probeLoop() {
	service.Every(m.lifetime, probeInterval, func() { m.probe(m.lifetime, time.Now()) })
}

// probe asks the nodes for the containers' statuses, and releases as lost those that have been missing for lostAfter.
func (m *Master) probe(ctx context.Context, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, nmRetryTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for n, ids := range m.containersToProbe(now) {
		calls.Go(func() {
			result, _ := n.Statuses(ctx, ids) // a failed call confirms no container
			m.mu.Lock()
			defer m.mu.Unlock()
			for _, status := range result.Statuses {
				if c := m.allocated[status.ID]; c != nil {
					c.missingSince = time.Time{}
				}
			}
		})
	}
	calls.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.allocated {
		if !c.missingSince.IsZero() && now.Sub(c.missingSince) >= lostAfter {
			c.release(yarn.ExitAborted,
				fmt.Sprintf("The ResourceManager restarted, and for %v %s has not answered or has not known the container.", lostAfter, c.Node))
		}
	}
}

// containersToProbe lists the containers to probe, by node. It marks them as missing, until their nodes confirm them.
func (m *Master) containersToProbe(now time.Time) map[*nmClient][]yarn.ContainerID {
	m.mu.Lock()
	defer m.mu.Unlock()
	byNode := map[*nmClient][]yarn.ContainerID{}
	for id, c := range m.allocated {
		if c.started && c.needsProbe {
			byNode[c.node] = append(byNode[c.node], id)
			if c.missingSince.IsZero() {
				c.missingSince = now
			}
		}
	}
	return byNode
}
