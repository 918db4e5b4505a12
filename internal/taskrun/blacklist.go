package taskrun

import (
	"context"
	"slices"
	"sync"
	"time"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/service"
)

const (
	maxFailuresPerHost = 3
	blacklistInterval  = 10 * time.Second // between updates, since the other hosts may leave the cluster
)

// A blacklist keeps tasks away from hosts on which several have failed. Hadoop: RMContainerRequestor.containerFailedOnHost.
type blacklist struct {
	am   *am.Master
	size client.Resources

	mu      sync.Mutex
	failed  map[string][]int // the numbers of up to maxFailuresPerHost different tasks, by host
	failing []string         // the hosts that have reached maxFailuresPerHost
	applied []string         // the list that was last given to SetBlacklist
}

func newBlacklist(m *am.Master, size client.Resources) *blacklist {
	return &blacklist{am: m, size: size, failed: map[string][]int{}}
}

func (b *blacklist) recordFailure(ctx context.Context, host string, task int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.failed[host]) == maxFailuresPerHost || slices.Contains(b.failed[host], task) {
		return
	}
	b.failed[host] = append(b.failed[host], task)
	if len(b.failed[host]) == maxFailuresPerHost {
		b.failing = append(b.failing, host)
		b.update(ctx)
	}
}

func (b *blacklist) updatePeriodically(ctx context.Context) {
	service.Every(ctx, blacklistInterval, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.update(ctx)
	})
}

func (b *blacklist) update(ctx context.Context) {
	if len(b.failing) == 0 {
		return
	}
	nodes, _ := b.am.Nodes(ctx) // after an error, no host is blacklisted until the next update
	if list := hostsToBlacklist(b.failing, nodes, b.size); !slices.Equal(list, b.applied) {
		b.am.SetBlacklist(list)
		b.applied = list
	}
}

// hostsToBlacklist returns the failing hosts. It returns none if they are a third or more of the hosts that are large
// enough for a task, since the tasks are then the likelier cause. Hadoop: RMContainerRequestor.computeIgnoreBlacklisting.
func hostsToBlacklist(failing []string, nodes []am.Node, size client.Resources) []string {
	hosts := map[string]bool{}
	listed := 0
	for _, n := range nodes {
		if fits(size, n.Resources) && !hosts[n.Host] {
			hosts[n.Host] = true
			if slices.Contains(failing, n.Host) {
				listed++
			}
		}
	}
	if 3*listed >= len(hosts) {
		return nil
	}
	return failing
}

func fits(size, node client.Resources) bool {
	for name, amount := range size.Custom {
		if amount > node.Custom[name] {
			return false
		}
	}
	return size.MemoryMB <= node.MemoryMB && size.VCores <= node.VCores
}
