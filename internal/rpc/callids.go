package rpc

import (
	"crypto/rand"
	"sync/atomic"
)

// CallIDs number the calls of one caller. A Java server runs a call that changes something only once, and answers a repeat
// from its retry cache, if the repeat has the same client id and call id. A standby NameNode has that cache too.
// Hadoop: RetryCache.
type CallIDs struct {
	client string
	last   atomic.Uint32
}

// NewCallIDs draws a new client id.
func NewCallIDs() *CallIDs { return &CallIDs{client: rand.Text()[:clientIDSize]} }

// Next returns the id for a new call.
func (c *CallIDs) Next() int32 { return int32(c.last.Add(1) & 0x7fffffff) }
