package listen

import (
	"sync/atomic"
	"time"
)

// A throttle spaces out the warnings about a port's peers, so that a flood does not fill the disk.
type throttle struct{ last atomic.Int64 } // in Unix seconds

func (t *throttle) allow() bool {
	const intervalSeconds = 5
	now := time.Now().Unix()
	last := t.last.Load()
	return now-last >= intervalSeconds && t.last.CompareAndSwap(last, now)
}
