package ttlcache

import (
	"time"

	"golang.org/x/sync/singleflight"
)

// A Loader is a cache that fills itself. It loads a name once, however many callers want it.
type Loader[V any] struct {
	load    func(name string) (V, time.Duration)
	answers *Cache[V]
	loading singleflight.Group
}

// NewLoader returns a Loader of at most size entries. load gives a name's value and its TTL.
func NewLoader[V any](size int, load func(name string) (V, time.Duration)) *Loader[V] {
	return &Loader[V]{load: load, answers: New[V](size)}
}

// Get returns the value for a name, and waits for it to be loaded if there is none or it has expired.
func (l *Loader[V]) Get(name string) V {
	if value, ok := l.answers.Get(name); ok {
		return value
	}
	loaded, _, _ := l.loading.Do(name, func() (any, error) {
		value, ttl := l.load(name)
		l.answers.Put(name, value, ttl)
		return value, nil
	})
	return loaded.(V)
}
