// Package ttlcache remembers the results of slow look-ups by name, such as a user's groups or a host's rack. Each entry has
// a time to live (TTL) of its own, so that a failure can be retried sooner than a success is checked again.
package ttlcache

import (
	"math"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Forever is the TTL of an entry that leaves only when the cache is full.
const Forever time.Duration = math.MaxInt64

// A Cache drops its least recently used entry when it is full. It is safe for concurrent use.
type Cache[V any] struct {
	entries *lru.Cache[string, entry[V]]
}

type entry[V any] struct {
	value V
	added time.Time
	ttl   time.Duration
}

// New returns a cache of at most size entries. It panics if size is below one.
func New[V any](size int) *Cache[V] {
	entries, err := lru.New[string, entry[V]](size)
	if err != nil {
		panic(err)
	}
	return &Cache[V]{entries: entries}
}

// Get returns the value for a name, unless there is none or it has expired.
func (c *Cache[V]) Get(name string) (value V, found bool) {
	e, found := c.entries.Get(name)
	if !found || time.Since(e.added) >= e.ttl {
		return value, false
	}
	return e.value, true
}

// Put sets the value for a name. With a TTL of zero or less, Get never returns it.
func (c *Cache[V]) Put(name string, value V, ttl time.Duration) {
	c.entries.Add(name, entry[V]{value: value, added: time.Now(), ttl: ttl})
}
