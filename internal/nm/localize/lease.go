package localize

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

// parallelFetches is the limit for one container. The node as a whole has none, so that a slow source delays only
// the containers that need it.
const parallelFetches = 4

// An Owner is the one for whom resources are localized.
type Owner struct {
	dirs.Owner
	RunAs  *executor.User // who reads file:// sources, and owns the copies that are not PUBLIC
	Tokens []yarn.Token   // for file systems, under Kerberos
}

// A Lease keeps one container's resources on disk until it is released. It does not expire.
type Lease struct {
	Paths    map[string]string // of each copy, by the name of its link
	Counters Counters

	cache *Cache
	mu    sync.Mutex
	held  []*localizedResource
}

// Counters say how much a container found in the cache, and how much it had to fetch.
type Counters struct {
	BytesMissed, BytesCached, FilesMissed, FilesCached int64
	Took                                               time.Duration
}

// String is the value of LOCALIZATION_COUNTERS, which MapReduce shows among a task's counters.
func (c Counters) String() string {
	return fmt.Sprintf("%d,%d,%d,%d,%d", c.BytesMissed, c.BytesCached, c.FilesMissed, c.FilesCached, c.Took.Milliseconds())
}

// Localize brings a container's resources onto the local disks. It returns once all are there, one has failed, or ctx
// has ended. The caller must release the lease. Hadoop: ResourceLocalizationService.handleInitContainerResources.
func (c *Cache) Localize(ctx context.Context, owner Owner, resources map[string]yarn.LocalResource) (*Lease, error) {
	began := time.Now()
	lease := &Lease{Paths: make(map[string]string, len(resources)), cache: c}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for link, resource := range resources {
		group.Go(func() error { return lease.add(ctx, owner, link, resource) })
	}
	if err := group.Wait(); err != nil {
		lease.Release()
		return nil, err
	}
	lease.Counters.Took = time.Since(began)
	return lease, nil
}

// add waits for one resource, and adds it to the lease.
func (l *Lease) add(ctx context.Context, owner Owner, link string, resource yarn.LocalResource) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	k := l.cache.keyOf(owner.Owner, resource)
	e, cached := l.cache.acquire(k, func() *localizedResource { return l.cache.startFetch(k, resource, owner) })
	select {
	case <-ctx.Done():
		l.cache.release(e)
		return ctx.Err()
	case <-e.done:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = append(l.held, e)
	l.Paths[link] = e.path
	if cached || e.reused {
		l.Counters.FilesCached++
		l.Counters.BytesCached += e.size
	} else {
		l.Counters.FilesMissed++
		l.Counters.BytesMissed += e.size
	}
	return e.err
}

// Release lets the cache evict the resources.
func (l *Lease) Release() {
	for _, e := range l.held {
		l.cache.release(e)
	}
	l.held = nil
}
