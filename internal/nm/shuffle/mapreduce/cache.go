package mapreduce

import (
	"math"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"heddle/internal/yarn"
)

type outputKey struct {
	app yarn.AppID
	dag string // empty but under Tez's own handler
	id  string
}

// A cache keeps the most recently used indexes, up to a number of bytes.
type cache struct {
	mu        sync.Mutex
	freeBytes int64
	entries   *simplelru.LRU[outputKey, output]
}

func newCache(bytes int64) *cache {
	c := &cache{freeBytes: bytes}
	onEvict := func(key outputKey, o output) { c.freeBytes += entryBytes(key, o) }
	c.entries, _ = simplelru.NewLRU(math.MaxInt, onEvict) // fails only for a size below 1
	return c
}

// entryBytes is the memory that one cached index takes. It includes the list node and the map slot, which are larger
// than the index of a job with few reducers.
func entryBytes(key outputKey, o output) int64 { return int64(256 + len(key.id) + len(o.records)) }

func (c *cache) get(key outputKey) (output, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

func (c *cache) add(key outputKey, o output) {
	key.id = strings.Clone(key.id) // or it would keep the whole URL that it was cut from
	key.dag = strings.Clone(key.dag)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, o)
	c.freeBytes -= entryBytes(key, o)
	for c.freeBytes < 0 {
		c.entries.RemoveOldest()
	}
}

func (c *cache) remove(key outputKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}
