package nm

import (
	"testing"

	"heddle/internal/yarn"
)

func TestAnAMResizesAndSignalsItsOwnContainersOnly(t *testing.T) {
	c := watchedCluster(t, nil)
	m := c.am(1)
	id := m.signallable()
	grown, absent := m.grant(), m.grant()
	grown.ID, grown.Version, grown.Size = id, 1, yarn.Size(2048, 2)
	tokens := []yarn.Token{c.containerTokenKeys.ContainerToken(grown, nil), c.containerTokenKeys.ContainerToken(absent, nil)}
	result, err := m.Update(t.Context(), tokens)
	ok(t, err)
	if len(result.Succeeded) != 1 || len(result.Failed) != 1 || result.Failed[0].ID != absent.ID {
		t.Fatalf("the update gave %+v", result)
	}
	statuses, err := m.Statuses(t.Context(), []yarn.ContainerID{id})
	ok(t, err)
	if statuses.Statuses[0].Size != grown.Size {
		t.Errorf("the container has %v, want %v", statuses.Statuses[0].Size, grown.Size)
	}

	kill := yarn.ContainerSignal{ID: id, Signal: yarn.SignalForceful}
	wantRefusal(t, c.am(2).Signal(t.Context(), kill), yarn.ErrRefused, "another application")
	ok(t, m.Signal(t.Context(), kill))
	if status := c.awaitEnd(t, id); status.ExitStatus != 137 {
		t.Errorf("the container ended with %d, want 137", status.ExitStatus)
	}
}
