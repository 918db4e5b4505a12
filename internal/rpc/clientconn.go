package rpc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// A clientConn is one connection of a Client, after its handshake. Its own goroutine reads, and callers write.
type clientConn struct {
	conn     net.Conn
	timeout  time.Duration
	maxReply int
	frames   splitter
	writing  chan struct{} // a lock with one slot, so that a wait for it can be cancelled
	lost     chan struct{} // closed once cause is set
	cause    error

	mu        sync.Mutex
	waiting   map[int32]chan callResult // by call id; includes abandoned calls, which the server will still answer
	lastHeard time.Time                 // the last answer, or when a call was sent with none outstanding
	watchdog  *time.Timer
}

// A callResult is the body of a call's reply, or else why there is none.
type callResult struct {
	body   *buffer
	err    error
	unsent bool
}

func startClientConn(conn net.Conn, timeout time.Duration, maxReply int) *clientConn {
	c := &clientConn{
		conn:     conn,
		timeout:  timeout,
		maxReply: maxReply,
		frames:   splitter{limit: LongestReply}, // checkPartial applies maxReply
		writing:  make(chan struct{}, 1),
		lost:     make(chan struct{}),
		waiting:  map[int32]chan callResult{},
	}
	c.mu.Lock()
	c.watchdog = time.AfterFunc(timeout, c.watch)
	c.mu.Unlock()
	go c.read()
	return c
}

func (c *clientConn) alive() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.lost:
		return false
	default:
		return true
	}
}

// fail ends the connection. The first cause stands.
func (c *clientConn) fail(cause error) {
	c.mu.Lock()
	if c.alive() {
		c.cause = cause
		close(c.lost)
		c.watchdog.Stop()
		for _, done := range c.waiting {
			done <- callResult{err: cause}
		}
		clear(c.waiting)
	}
	c.mu.Unlock()
	_ = c.conn.Close()
}

// exchange sends a call's frame and waits for what comes of it.
func (c *clientConn) exchange(ctx context.Context, id int32, frame *buffer) callResult {
	select {
	case c.writing <- struct{}{}: // a select with one case is much cheaper than the one below
	default:
		select {
		case c.writing <- struct{}{}:
		case <-c.lost:
			return callResult{err: c.cause, unsent: true}
		case <-ctx.Done():
			return callResult{err: ctx.Err(), unsent: true}
		}
	}
	done := c.expect(id)
	if done == nil {
		return callResult{err: c.cause, unsent: true}
	}
	if n := tryWrite(c.conn, frame.bytes); n < len(frame.bytes) {
		go c.finishWrite(frame.bytes[n:])
	} else {
		<-c.writing
		frame.release()
	}
	select {
	case a := <-done:
		return a
	case <-ctx.Done():
		return callResult{err: ctx.Err()}
	}
}

// expect gives the channel that will get exactly one answer to a call, or nil if the connection is lost.
func (c *clientConn) expect(id int32) chan callResult {
	done := make(chan callResult, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.alive() {
		return nil
	}
	if len(c.waiting) == 0 {
		c.lastHeard = time.Now()
	}
	c.waiting[id] = done
	return done
}

// finishWrite writes the rest of a frame in the background, so that the caller can give up without leaving half a frame
// on the wire.
func (c *clientConn) finishWrite(rest []byte) {
	if _, err := c.conn.Write(rest); err != nil {
		// The server may have said why it hung up, so leave it to the reader to name the cause. The lock stays taken.
		defer time.AfterFunc(lingerTime, func() { c.fail(err) }).Stop()
		<-c.lost
		return
	}
	<-c.writing
}

func (c *clientConn) read() {
	err := pump(c.conn, c)
	if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection")
	}
	c.fail(err)
}

func (c *clientConn) receive(chunk []byte) (mayWait bool, err error) {
	err = c.frames.split(chunk, c.deliver)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		err = c.checkPartial()
	}
	return len(c.waiting) == 0, err
}

// checkPartial applies maxReply to a frame that has arrived in part. Any four bytes read as a length, so it needs the
// header that follows them to tell a reply that is too large from a port that speaks another protocol.
func (c *clientConn) checkPartial() error {
	partial := c.frames.partial
	if len(partial) <= lengthSize {
		return nil
	}
	size := int(binary.BigEndian.Uint32(partial))
	if size <= maxHandshakeFrame {
		return nil
	}
	id, whole, err := peekCallID(partial[lengthSize:])
	if !whole {
		return err
	}
	if size <= c.maxReply {
		c.lastHeard = time.Now() // a long reply that is still arriving must not time out
		return nil
	}
	tooLarge := errorf(classServer, detailBadReply, "the reply is too large: it has %d bytes, and this client takes %d; ask for less",
		size, c.maxReply)
	if done := c.waiting[id]; done != nil {
		done <- callResult{err: tooLarge}
		delete(c.waiting, id)
	}
	return errors.New("the reply to another call was too large")
}

func (c *clientConn) deliver(frame []byte) error {
	r, err := cutResponse(frame)
	if err != nil {
		return err
	}
	c.mu.Lock()
	done, ok := c.waiting[r.id]
	delete(c.waiting, r.id)
	c.lastHeard = time.Now()
	c.mu.Unlock()
	switch {
	case !ok:
		return fmt.Errorf("the server answered call %d, which was not waiting", r.id)
	case r.refusal != nil:
		done <- callResult{err: r.refusal}
	default:
		done <- callResult{body: newBuffer(r.body)}
	}
	return nil
}

// watch fails the connection if the timeout has passed, and otherwise sets its timer to the earliest time at which it
// could.
func (c *clientConn) watch() {
	c.mu.Lock()
	left := c.timeout
	if len(c.waiting) > 0 {
		left -= time.Since(c.lastHeard)
	}
	if left > 0 && c.alive() {
		c.watchdog.Reset(left)
	}
	c.mu.Unlock()
	if left <= 0 {
		c.fail(timeoutError(c.timeout))
	}
}
