package hadoopclient

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A call is one operation on one path, or one open file. One goroutine at a time makes its requests.
type call struct {
	ctx     context.Context // of its file system
	timeout time.Duration
	secrets masker // beyond the supervisor's

	jvm     *jvm
	id      uint32
	replies chan frame
	sent    chan struct{} // the JVM's sending goroutine is done with the request's body
	spare   chan []byte   // memory for the next reply
	latest  []byte        // the body of the latest reply

	err      error // the first failure; no request follows it
	stopWait func() bool
	released sync.Once
}

// newCall returns a call that must be closed. It is also closed when ctx ends, so a file that is left open keeps no JVM alive.
func newCall(ctx context.Context, s *supervisor, timeout time.Duration, secrets masker) (*call, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &call{
		ctx: ctx, timeout: timeout, secrets: secrets,
		replies: make(chan frame, 1), sent: make(chan struct{}, 1), spare: make(chan []byte, 1),
	}
	if err := s.register(c); err != nil {
		return nil, err
	}
	c.stopWait = context.AfterFunc(ctx, c.release)
	return c, nil
}

// request returns the body of the reply, which is valid until the next request. After a failure, body may still be in use.
func (c *call) request(k kind, body []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	select {
	case c.spare <- c.latest:
	default:
	}
	reply, err := c.exchange(frame{id: c.id, kind: k, body: body})
	c.latest = reply.body
	if err == nil && reply.kind == kindError {
		err = parseError(reply.body, slices.Concat(c.secrets, c.jvm.supervisor.secrets))
	}
	if err != nil {
		c.err = err
		return nil, err
	}
	return reply.body, nil
}

func (c *call) exchange(request frame) (frame, error) {
	if err := c.ctx.Err(); err != nil {
		return frame{}, err
	}
	timer := time.NewTimer(c.timeout)
	defer timer.Stop()
	outbox := c.jvm.outbox
	var replies chan frame // nil until the request is sent
	for {
		select {
		case outbox <- outgoing{frame: request, sent: c.sent}:
			outbox = nil
		case <-c.sent:
			replies = c.replies
		case reply := <-replies:
			return reply, nil
		case <-c.ctx.Done():
			return frame{}, c.ctx.Err()
		case <-c.jvm.ended.Done():
			return frame{}, context.Cause(c.jvm.ended)
		case <-timer.C:
			c.jvm.retire() // the thread may hold a lock that later calls would need
			return frame{}, fmt.Errorf("the Hadoop client got no answer within %v; check the file system, or raise %s", c.timeout, keyTimeout)
		}
	}
}

func (c *call) close() {
	c.stopWait()
	c.release()
}

func (c *call) release() {
	c.released.Do(func() {
		go func() { // the pipe may be full
			select {
			case c.jvm.outbox <- outgoing{frame: frame{id: c.id, kind: kindEnd}}:
			case <-c.jvm.ended.Done():
			}
		}()
		c.jvm.unregister(c)
	})
}
