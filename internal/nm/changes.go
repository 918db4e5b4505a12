package nm

import (
	"context"

	"heddle/internal/yarn"
)

// Update is an AM's own way to pass on a new size. The ResourceManager's order may have come first, and is the same.
func (c calls) Update(ctx context.Context, tokens []yarn.Token) (result yarn.BatchResult, err error) {
	rmIdentifier, err := c.trust.ready()
	if err != nil {
		return result, err
	}
	for _, token := range tokens {
		grant, err := c.trust.containerKeys.VerifyContainer(token, c.manager.settings.types)
		if err != nil {
			return result, err
		}
		if err = c.check(callerOf(ctx), grant, rmIdentifier); err == nil {
			err = c.order(grant.ID, yarn.NodeHeartbeatResponse{Resized: []yarn.Container{{ID: grant.ID, Size: grant.Size, Version: grant.Version}}})
		}
		record(&result, grant.ID, err)
	}
	if err := c.trust.checkJournal(); err != nil {
		return yarn.BatchResult{}, err
	}
	return result, nil
}

func (c calls) Signal(ctx context.Context, signal yarn.ContainerSignal) error {
	if err := authorize(callerOf(ctx), signal.ID); err != nil {
		return err
	}
	m := c.manager
	defer m.journal.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.live[signal.ID] == nil {
		return m.notHere(signal.ID)
	}
	return m.signal(signal)
}

// order does for an AM what a heartbeat's reply would, but says so if the container is not here.
func (c calls) order(id yarn.ContainerID, orders yarn.NodeHeartbeatResponse) error {
	m := c.manager
	if !m.isLive(id) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.notHere(id)
	}
	m.obey(orders)
	return nil
}
