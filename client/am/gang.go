package am

import (
	"context"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// SchedulesGangs reports whether the ResourceManager has said that it grants a gang in one step. Hadoop's does not.
func (m *Master) SchedulesGangs() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.schedulesGangs
}

// AcquireGang asks for n containers that are of use only together, and returns all of them or none. Each call is a gang of
// its own. r names no hosts or racks: the application's GangRack keeps a gang on one rack.
//
// Unless [Master.SchedulesGangs], the containers come one by one, and those that have come are held while the rest are
// awaited. Give ctx a timeout then: when it ends, they are released.
func (m *Master) AcquireGang(ctx context.Context, n int, r Request) ([]*Container, error) {
	if n < 1 || n > yarn.MaxGang {
		return nil, yarnclient.Invalidf("a gang has from 1 to %d containers, not %d", yarn.MaxGang, n)
	}
	if len(r.Hosts)+len(r.Racks) > 0 {
		return nil, yarnclient.Invalidf("a gang's request names no hosts or racks; set the application's GangRack instead")
	}
	size, err := m.check(r)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	waiters := m.asks.addGang(int32(r.Priority), size, n)
	m.heartbeatSoon()
	m.mu.Unlock()

	var members []*Container
	for _, w := range waiters {
		c, err := m.await(ctx, w)
		if err != nil {
			m.withdraw(waiters, members)
			return nil, err
		}
		members = append(members, c)
	}
	return members, nil
}
