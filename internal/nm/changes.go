package nm

import (
	"context"

	"heddle/internal/yarn"
)

// Update is an AM's own way to pass on a new size. The ResourceManager's order may have come first, and is the same.
func (c containerProtocol) Update(ctx context.Context, tokens []yarn.Token) (result yarn.BatchResult, err error) {
	rmIdentifier, err := c.tokens.awaitReady()
	if err != nil {
		return result, err
	}
	for _, token := range tokens {
		grant, err := c.tokens.containerTokenKeys.VerifyContainer(token, c.manager.settings.types)
		if err != nil {
			return result, err
		}
		if err = c.checkContainerToken(callerOf(ctx), grant, rmIdentifier); err == nil {
			err = c.resizeContainer(grant.ID, yarn.NodeHeartbeatResponse{Resized: []yarn.Container{{ID: grant.ID, Size: grant.Size, Version: grant.Version}}})
		}
		addResult(&result, grant.ID, err)
	}
	if err := c.tokens.checkJournal(); err != nil {
		return yarn.BatchResult{}, err
	}
	return result, nil
}

func (c containerProtocol) Signal(ctx context.Context, signal yarn.ContainerSignal) error {
	if err := authorize(callerOf(ctx), signal.ID); err != nil {
		return err
	}
	m := c.manager
	defer m.journal.Flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.live[signal.ID] == nil {
		return m.notRunningError(signal.ID)
	}
	return m.signalContainer(signal)
}

// resizeContainer does for an AM what a heartbeat's reply would, but says so if the container is not here.
func (c containerProtocol) resizeContainer(id yarn.ContainerID, response yarn.NodeHeartbeatResponse) error {
	m := c.manager
	if !m.isLive(id) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.notRunningError(id)
	}
	m.applyHeartbeatResponse(response)
	return nil
}
