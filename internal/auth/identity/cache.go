package identity

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

// cacheSize bounds a cache, since callers choose the names.
const cacheSize = 10_000

// A cache remembers each answer for as long as load says, and loads a name
// once however many callers want it.
type cache[V any] struct {
	load    func(name string) (V, time.Duration)
	answers *lru.Cache[string, answer[V]]
	loading singleflight.Group
}

type answer[V any] struct {
	value   V
	expires time.Time
}

func newCache[V any](load func(string) (V, time.Duration)) *cache[V] {
	answers, _ := lru.New[string, answer[V]](cacheSize) // fails only for a size below one
	return &cache[V]{load: load, answers: answers}
}

func (c *cache[V]) get(name string) V {
	if a, ok := c.answers.Get(name); ok && time.Now().Before(a.expires) {
		return a.value
	}
	loaded, _, _ := c.loading.Do(name, func() (any, error) {
		value, ttl := c.load(name)
		c.answers.Add(name, answer[V]{value, time.Now().Add(ttl)})
		return value, nil
	})
	return loaded.(V)
}
