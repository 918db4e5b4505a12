package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/service"
)

// gatherRounds bounds how often a gang's containers are gathered and let go, where the ResourceManager has no gangs.
const gatherRounds = 5

// gather returns a container for each rank, with those of one host next to each other.
func (m *appMaster) gather(ctx context.Context, warn func(string) error) (containers []*am.Container, err error) {
	request := am.Request{Resources: m.Size, Priority: firstPriority}
	if m.SchedulesGangs() {
		if m.Local { // on another cluster more nodes may come, and the ResourceManager says why the gang waits
			_, _, err = m.checkRoom(ctx)
		}
		if err == nil {
			containers, err = m.AcquireGang(ctx, m.Tasks, request)
		}
	} else {
		containers, err = m.gatherOneByOne(ctx, request, warn)
	}
	slices.SortFunc(containers, func(a, b *am.Container) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
	return containers, err
}

// gatherOneByOne is gather for Hadoop's ResourceManager. Two gangs may each hold a part of what both need, so a gang lets go
// after a time, and pauses at random so that one of them gets all.
func (m *appMaster) gatherOneByOne(ctx context.Context, request am.Request, warn func(string) error) ([]*am.Container, error) {
	if m.GangRack == client.RackPreferred {
		if err := warn("--gang-rack preferred has no effect, as this ResourceManager has no gangs"); err != nil {
			return nil, err
		}
	}
	defer m.SetBlacklist(nil)
	for round := 1; ; round++ {
		nodes, racks, err := m.checkRoom(ctx)
		if err != nil {
			return nil, err
		}
		if m.GangRack == client.RackRequired {
			m.SetBlacklist(hostsOutside(racks[(round-1)%len(racks)], nodes))
		}
		limited, cancel := context.WithTimeout(ctx, m.GangTimeout)
		containers, err := m.AcquireGang(limited, m.Tasks, request)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return containers, err
		}
		text := fmt.Sprintf("the gang's %d containers did not all come within --gang-timeout %v, and were let go (round %d of %d)",
			m.Tasks, m.GangTimeout, round, gatherRounds)
		if round == gatherRounds {
			return nil, fmt.Errorf("%s. This ResourceManager grants them one by one; give it longer, or ask for less", text)
		}
		if err := errors.Join(warn(text), service.Sleep(ctx, rand.N(m.GangTimeout))); err != nil {
			return nil, err
		}
	}
}

func hostsOutside(rack string, nodes []am.Node) (hosts []string) {
	for _, n := range nodes {
		if n.Rack != rack {
			hosts = append(hosts, n.Host)
		}
	}
	return hosts
}

// checkRoom refuses a gang that the nodes could not hold even if they ran nothing else. It returns the racks that could.
func (m *appMaster) checkRoom(ctx context.Context) (nodes []am.Node, racks []string, err error) {
	nodes, err = m.Nodes(ctx)
	if err != nil {
		return nil, nil, err
	}
	size := m.Size
	if m.IgnoresVCores() {
		size.VCores = 0
	}
	byRack := roomByRack(nodes, size, os.Getenv("NM_HOST"))
	largest := 0
	place := "the cluster"
	for _, rack := range slices.Sorted(maps.Keys(byRack)) {
		if byRack[rack] >= m.Tasks {
			racks = append(racks, rack)
		}
		if m.GangRack == client.RackRequired {
			largest = max(largest, byRack[rack])
			place = "one rack"
		} else {
			largest += byRack[rack]
		}
	}
	if largest < m.Tasks {
		return nil, nil, fmt.Errorf("a gang of %d can never fit %s; at most %d tasks of that size would, beside the ApplicationMaster",
			m.Tasks, place, largest)
	}
	return nodes, racks, nil
}

// roomByRack counts the containers of a size that fit on the nodes, beside an AM on one of them.
func roomByRack(nodes []am.Node, size client.Resources, amHost string) map[string]int {
	room := map[string]int{}
	for _, n := range nodes {
		free := n.Resources
		if n.Host == amHost {
			amHost = ""
			free.MemoryMB -= amMemoryMB
			free.VCores--
		}
		count := free.MemoryMB / size.MemoryMB
		if size.VCores > 0 {
			count = min(count, free.VCores/size.VCores)
		}
		for name, amount := range size.Custom {
			count = min(count, free.Custom[name]/amount)
		}
		room[n.Rack] += max(0, count)
	}
	return room
}
