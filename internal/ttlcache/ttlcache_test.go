package ttlcache

import (
	"testing"
	"testing/synctest"
	"time"
)

func expect(t *testing.T, c *Cache[int], want map[string]int) {
	t.Helper()
	for name, value := range want {
		got, found := c.Get(name)
		if got != value || found != (value != 0) {
			t.Errorf("%s: got %d and %t, want %d", name, got, found, value)
		}
	}
}

func TestEachEntryExpiresAfterItsOwnTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int](10)
		c.Put("never kept", 1, 0)
		c.Put("brief", 2, time.Minute)
		c.Put("lasting", 3, Forever)
		expect(t, c, map[string]int{"never kept": 0, "brief": 2, "lasting": 3, "absent": 0})
		time.Sleep(time.Minute)
		expect(t, c, map[string]int{"brief": 0, "lasting": 3})
	})
}

func TestAFullCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := New[int](2)
	c.Put("a", 1, Forever)
	c.Put("b", 2, Forever)
	c.Get("a")
	c.Put("c", 3, Forever)
	expect(t, c, map[string]int{"a": 1, "b": 0, "c": 3})
}
