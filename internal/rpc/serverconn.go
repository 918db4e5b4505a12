package rpc

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"heddle/internal/membudget"
)

const (
	lingerTime = membudget.Linger

	smallReply = 4 << 10 // a reply up to this size is not tracked unless it must wait, so most calls skip the limiter's lock
	workerSize = 8 << 10 // the stack of the worker that waits to write a reply
	maxUnsent  = 1 << 20 // beyond it a connection's calls wait until it reads
)

// A serverConn is one client's connection. Its own goroutine reads, and workers write.
type serverConn struct {
	port   *port
	conn   net.Conn
	ctx    context.Context
	cancel context.CancelFunc

	frames      splitter
	wrapping    *wrapping        // nil unless integrity or privacy was agreed on
	handshake   *serverHandshake // nil once calls may come
	protocol    string           // the only one that may be called, if the server has an Authorize
	callContext context.Context  // ctx with the Caller
	answerDue   bool             // the last frame was a call

	inFlight chan struct{} // a semaphore, with one slot taken for each call
	writing  chan struct{} // a lock with one slot, so that closeIfStalled can see that it is held

	memoryUsage membudget.ConnUsage
	partial     int          // the bytes of memoryUsage that are an incomplete frame
	unsent      atomic.Int64 // and those that are replies not yet written

	diskUsage    membudget.ConnUsage
	unsentOnDisk atomic.Int64

	// What closeIfStalled looks at. Time is counted in sweeps.
	handshakeDone atomic.Bool
	idleSweeps    atomic.Int32 // during the handshake, since its start; then since the last whole frame or answer
	writeSweeps   atomic.Int32 // since the current write began
}

func newServerConn(ctx context.Context, p *port, conn net.Conn) *serverConn {
	c := &serverConn{
		port:      p,
		conn:      conn,
		frames:    splitter{limit: min(maxHandshakeFrame, p.config.MaxFrame)},
		handshake: &serverHandshake{server: p.Server, caller: Caller{Remote: conn.RemoteAddr()}},
		inFlight:  make(chan struct{}, maxCallsInFlight),
		writing:   make(chan struct{}, 1),
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.memoryUsage.Drop = c.abort
	c.diskUsage.Drop = c.memoryUsage.Drop
	return c
}

func (c *serverConn) serve() {
	c.sendCloseReason(pump(c.conn, c))
	c.cancel()
	_ = c.conn.Close()
	c.frames.partial = nil
	if c.wrapping != nil {
		c.wrapping.frames.partial = nil
	}
	c.trackPartial()
	for range maxCallsInFlight { // calls that outlive the connection still count against the limit on connections
		c.inFlight <- struct{}{}
	}
	c.port.removeConn(c)
}

// abort makes serve return.
func (c *serverConn) abort() {
	c.cancel()
	interrupt(c.conn)
}

func (c *serverConn) receive(chunk []byte) (mayWait bool, err error) {
	if c.handshake != nil {
		chunk, err = c.handshake.open(chunk)
		if err != nil {
			return false, err
		}
	}
	c.answerDue = false
	err = c.frames.split(chunk, c.wireFrame)
	c.trackPartial()
	return c.answerDue, err
}

func (c *serverConn) trackPartial() {
	size := cap(c.frames.partial)
	if c.wrapping != nil {
		size += cap(c.wrapping.frames.partial)
	}
	if size != c.partial {
		c.port.memoryLimiter.Hold(&c.memoryUsage, size-c.partial)
		c.partial = size
	}
}

func (c *serverConn) wireFrame(frame []byte) error {
	if c.wrapping != nil {
		return c.wrappedFrame(frame)
	}
	return c.frame(frame)
}

func (c *serverConn) frame(frame []byte) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	id, rest, err := cutRequest(frame)
	if err != nil {
		return err
	}
	if c.handshake != nil {
		return c.stepHandshake(id, rest)
	}
	c.idleSweeps.Store(0)
	c.answerDue = id >= 0
	switch {
	case id >= 0:
		return c.dispatch(id, rest)
	case id == idPing:
		return nil
	}
	return unexpectedFrame(id)
}

func (c *serverConn) stepHandshake(id int32, body []byte) error {
	reply, err := c.handshake.step(c.ctx, id, body)
	if reply != nil {
		c.write(reply)
	}
	if c.handshake.layer != nil && c.wrapping == nil {
		c.startWrapping(c.handshake.layer)
	}
	if c.handshake.stage == stageDone {
		c.protocol = c.handshake.protocol
		c.callContext = WithCaller(c.ctx, c.handshake.caller)
		c.handshake = nil
		if c.wrapping == nil {
			c.frames.limit = c.port.config.MaxFrame
		} else {
			c.wrapping.frames.limit = c.port.config.MaxFrame
		}
		c.idleSweeps.Store(0)
		c.handshakeDone.Store(true)
	}
	return err
}

func (c *serverConn) dispatch(id int32, body []byte) error {
	select {
	case c.inFlight <- struct{}{}: // a select with one case is much cheaper than the one below
	default:
		select {
		case c.inFlight <- struct{}{}:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	if !c.port.beginCall(len(body)) {
		<-c.inFlight
		c.port.config.Stats.busy.Add(1)
		c.write(failureFrame(nil, id, errorf(classBusy, detailBusy, "%s has its limit of %d calls or %d MiB of them under way; try again later",
			c.port.config.Name, c.port.config.maxCalls, maxPortCallBytes>>20)))
		return nil
	}
	c.port.workers.run(call{c, id, newBuffer(body)})
	return nil
}

// write sends nothing once the context has ended. A handler cut short by a shutdown must look like a lost
// connection, which clients retry, and not like a refusal.
func (c *serverConn) write(frame []byte) {
	if c.ctx.Err() != nil {
		return
	}
	if len(frame) <= smallReply {
		select {
		case c.writing <- struct{}{}:
			c.send(frame)
			<-c.writing
			return
		default:
		}
	}
	size := cap(frame) + workerSize
	unsent := c.unsent.Add(int64(size))
	if unsent > membudget.Limit+int64(size) { // the limiter never drops the only connection that it tracks
		c.abort()
	}
	c.port.memoryLimiter.Hold(&c.memoryUsage, size)
	c.writing <- struct{}{}
	c.send(frame)
	c.port.memoryLimiter.Hold(&c.memoryUsage, -size)
	c.unsent.Add(-int64(size))
	<-c.writing
}

// awaitReader keeps a call from making a reply for a peer that has not read those before it. It reports whether the
// call should still run.
func (c *serverConn) awaitReader() bool {
	for c.unsent.Load()+c.unsentOnDisk.Load() > maxUnsent {
		c.writing <- struct{}{}
		<-c.writing
		if c.ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (c *serverConn) send(frame []byte) {
	c.writeSweeps.Store(0)
	if _, err := c.writer().Write(frame); err != nil {
		c.abort()
	}
}

// closeIfStalled ends the connection if its peer has stalled.
func (c *serverConn) closeIfStalled() {
	silence := time.Duration(c.idleSweeps.Add(1)) * sweepInterval
	stalled := !c.handshakeDone.Load() && silence > handshakeTimeout
	idle := len(c.inFlight) == 0 && silence > idleTimeout
	notReading := false
	if len(c.writing) > 0 {
		blocked := time.Duration(c.writeSweeps.Add(1)) * sweepInterval
		notReading = blocked > writeTimeout
	}
	if stalled || idle || notReading {
		c.abort()
	}
}

// sendCloseReason tells the peer why its connection ends, if the reason is something that it sent.
func (c *serverConn) sendCloseReason(reason error) {
	if size, ok := errors.AsType[frameSizeError](reason); ok {
		advice := "send less, or raise ipc.maximum.data.length"
		if c.handshake != nil {
			advice = "the connection context must come first"
		}
		reason = errorf(classServer, fatalHeader, "%v; %s", size, advice)
	}
	var lastFrame []byte
	if refusal, ok := errors.AsType[*Error](reason); ok {
		lastFrame = failureFrame(nil, idConnection, refusal)
	} else if errors.Is(reason, errHTTP) {
		lastFrame = httpAnswer(c.port.config.Name)
	} else {
		return
	}
	c.port.config.Stats.refusedConnections.Add(1)
	warnings := c.port.connWarnings.Add(1)
	if warnings <= maxConnWarnings {
		c.port.log.Warn("refused a connection",
			"port", c.port.config.Name, "from", c.conn.RemoteAddr(), "reason", truncateMessage(reason.Error()))
	}
	defer time.AfterFunc(lingerTime, c.abort).Stop()
	c.write(lastFrame)
	membudget.Drain(c.conn)
}
