package am

import (
	"context"
	"fmt"
	"sync"
	"time"

	"heddle/internal/yarn"
)

// A restarted ResourceManager learns of containers from their nodes. If a node died meanwhile, nobody will ever report
// the end of what ran there. So the AM itself asks after every container that it held through a restart.
const (
	probeEvery = 10 * time.Second
	lostAfter  = time.Minute // of probes in vain, which leaves a node time to restart and adopt its containers
)

func (m *Master) keepProbing() {
	for ticks := time.Tick(probeEvery); ; {
		select {
		case <-m.life.Done():
			return
		case now := <-ticks:
			m.probe(m.life, now)
		}
	}
}

// probe ends the containers in doubt that have been missing for too long.
func (m *Master) probe(ctx context.Context, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	var calls sync.WaitGroup
	for n, ids := range m.doubts(now) {
		calls.Go(func() {
			result, _ := n.Statuses(ctx, ids) // a failure vouches for none
			m.mu.Lock()
			defer m.mu.Unlock()
			for _, status := range result.Statuses {
				if c := m.held[status.ID]; c != nil {
					c.missing = time.Time{}
				}
			}
		})
	}
	calls.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.held {
		if !c.missing.IsZero() && now.Sub(c.missing) >= lostAfter {
			c.release(yarn.ExitAborted,
				fmt.Sprintf("The ResourceManager restarted, and for %v %s has not answered or has not known the container.", lostAfter, c.Node))
		}
	}
}

// doubts lists the containers to ask after, which count as missing until their nodes vouch for them.
func (m *Master) doubts(now time.Time) map[*node][]yarn.ContainerID {
	m.mu.Lock()
	defer m.mu.Unlock()
	doubts := map[*node][]yarn.ContainerID{}
	for id, c := range m.held {
		if c.started && c.inDoubt {
			if doubts[c.node] = append(doubts[c.node], id); c.missing.IsZero() {
				c.missing = now
			}
		}
	}
	return doubts
}
