package am

import (
	"context"
	"fmt"
	"sync"
	"time"

	"heddle/internal/yarn"
)

// A restarted ResourceManager learns of containers from their nodes. If a node died meanwhile, nobody will ever report
// the end of what ran there. So the master itself asks after every container that it held through a restart.
const (
	probeEvery = 10 * time.Second
	lostAfter  = time.Minute // of probes in vain, which leaves a node time to restart and adopt its containers
)

// A holding is a container that the master has.
type holding struct {
	node              yarn.NodeID
	launched, inDoubt bool
	missing           time.Time // since when its node has not vouched for it
}

// probe releases the containers in doubt that have been missing for too long, and gives their ends.
func (m *Master) probe(ctx context.Context, now time.Time) (lost []yarn.ContainerStatus) {
	if now.Before(m.nextProbe) {
		return nil
	}
	m.nextProbe = now.Add(probeEvery)
	doubts := map[yarn.NodeID][]yarn.ContainerID{}
	for id, h := range m.held {
		if h.launched && h.inDoubt {
			if doubts[h.node] = append(doubts[h.node], id); h.missing.IsZero() {
				h.missing = now
			}
		}
	}
	for _, status := range m.statuses(ctx, doubts) {
		if h := m.held[status.ID]; h != nil {
			h.missing = time.Time{}
		}
	}
	for id, h := range m.held {
		if !h.missing.IsZero() && now.Sub(h.missing) >= lostAfter {
			m.Release(id)
			lost = append(lost, yarn.ContainerStatus{
				ID: id, State: yarn.ContainerComplete, ExitStatus: yarn.ExitAborted,
				Diagnostics: fmt.Sprintf("The ResourceManager restarted, and for %v %v has not answered or has not known the container.", lostAfter, h.node),
			})
		}
	}
	return lost
}

// statuses asks all the nodes at once, and returns what those that answer know.
func (m *Master) statuses(ctx context.Context, ids map[yarn.NodeID][]yarn.ContainerID) (known []yarn.ContainerStatus) {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	var mu sync.Mutex
	var calls sync.WaitGroup
	for id, containers := range ids {
		n := m.node(id)
		calls.Go(func() {
			result, _ := n.Statuses(ctx, containers) // a failure vouches for none
			mu.Lock()
			defer mu.Unlock()
			known = append(known, result.Statuses...)
		})
	}
	calls.Wait()
	return known
}
