package identity

import (
	"time"

	"golang.org/x/sync/singleflight"

	"heddle/internal/ttlcache"
)

// cacheSize bounds a cache, since callers choose the names.
const cacheSize = 10_000

// A cache remembers each answer for as long as load says, and loads a name
// once however many callers want it.
type cache[V any] struct {
	load    func(name string) (V, time.Duration)
	answers *ttlcache.Cache[V]
	loading singleflight.Group
}

func newCache[V any](load func(string) (V, time.Duration)) *cache[V] {
	return &cache[V]{load: load, answers: ttlcache.New[V](cacheSize)}
}

func (c *cache[V]) get(name string) V {
	if value, ok := c.answers.Get(name); ok {
		return value
	}
	loaded, _, _ := c.loading.Do(name, func() (any, error) {
		value, ttl := c.load(name)
		c.answers.Put(name, value, ttl)
		return value, nil
	})
	return loaded.(V)
}
