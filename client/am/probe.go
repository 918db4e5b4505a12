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
// the end of what ran there. So the AM itself asks after every container that it held through a restart.
const (
	probeInterval = 10 * time.Second
	lostAfter     = time.Minute // of probes in vain, which leaves a node time to restart and adopt its containers
)

func (m *Master) probeLoop() {
	service.Every(m.lifetime, probeInterval, func() { m.probe(m.lifetime, time.Now()) })
}

// probe ends the containers in doubt that have been missing for too long.
func (m *Master) probe(ctx context.Context, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, nmRetryTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for n, ids := range m.containersToProbe(now) {
		calls.Go(func() {
			result, _ := n.Statuses(ctx, ids) // a failure vouches for none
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

// containersToProbe lists the containers to ask after, which count as missing until their nodes vouch for them.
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
