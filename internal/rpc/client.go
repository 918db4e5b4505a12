package rpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// DefaultTimeout is the default of ipc.client.rpc-timeout.ms.
	DefaultTimeout = 2 * time.Minute
	connectTimeout = 20 * time.Second // as ipc.client.connect.timeout, but it covers the handshake too
)

// ErrClosed is what calls on a closed Client return.
var ErrClosed = errors.New("the RPC client is closed")

// Token is the part of a Hadoop token that authenticates a connection.
type Token struct {
	Identifier []byte
	Password   []byte
}

// DialFunc opens a connection, like net.Dialer's DialContext.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// ClientConfig says where a client calls, and as whom.
type ClientConfig struct {
	Address  string // host:port
	Protocol string // its Java name
	// User is who we claim to be, where there is no token or the server takes none.
	User string
	// RealUser, if not empty, is a proxy user that impersonates User.
	RealUser string
	// Token, if set, is asked at each new connection, so that a renewed token takes effect.
	Token func() Token
	// Dial defaults to plain TCP.
	Dial DialFunc
	// Timeout is how long calls may be outstanding, with none answered, before the connection counts as lost.
	// Zero means DefaultTimeout.
	Timeout time.Duration
	// MaxReply bounds a reply, in bytes, up to LongestReply. Zero means DefaultMaxFrame.
	MaxReply int
}

// Client calls one protocol at one address. Any number of goroutines may share it, and so share its connection.
// It connects at the first call, and again at the first call after a loss; it never repeats a call.
type Client struct {
	config ClientConfig
	id     string // a Java server's retry cache identifies a call by this and the call's id
	calls  atomic.Uint32

	open    context.Context // ends at Close
	close   context.CancelFunc
	dialing chan struct{} // a lock with one slot, so that a wait for it can be cancelled
	conn    atomic.Pointer[clientConn]
}

// NewClient makes a client, which must be closed. It does not connect yet.
func NewClient(config ClientConfig) *Client {
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.MaxReply = cmp.Or(config.MaxReply, DefaultMaxFrame)
	c := &Client{config: config, id: rand.Text()[:clientIDSize], dialing: make(chan struct{}, 1)}
	c.open, c.close = context.WithCancel(context.Background())
	return c
}

// Close fails the calls under way, and all later ones, with ErrClosed.
func (c *Client) Close() {
	c.close()
	c.dialing <- struct{}{}
	defer func() { <-c.dialing }()
	if conn := c.conn.Load(); conn != nil {
		conn.fail(ErrClosed)
	}
}

// Call sends request and fills in reply. The error is an *Error if the server refused, a *ConnError if no answer
// came, and the context's if that ended first.
func (c *Client) Call(ctx context.Context, method string, request, reply proto.Message) error {
	return c.call(ctx, method,
		func(b []byte) ([]byte, error) { return appendMessage(b, request) },
		func(message []byte) error { return proto.Unmarshal(message, reply) })
}

// CallBytes is Call for a caller with its own encoding. The reply is valid only until read returns.
func (c *Client) CallBytes(ctx context.Context, method string, request []byte, read func(reply []byte) error) error {
	return c.call(ctx, method, func(b []byte) ([]byte, error) { return protowire.AppendBytes(b, request), nil }, read)
}

func (c *Client) call(ctx context.Context, method string, write func([]byte) ([]byte, error), read func([]byte) error) error {
	id := int32(c.calls.Add(1) & 0x7fffffff)
	out := newBuffer(nil)
	frame, err := write(appendTarget(beginRequest(out.bytes, id, c.id), c.config.Protocol, method))
	if err != nil {
		return fmt.Errorf("cannot encode the request of %s: %w", method, err)
	}
	out.bytes = endFrame(frame)

	conn, err := c.connection(ctx)
	if err != nil {
		return c.classifyError(ctx, err, false)
	}
	answer := conn.exchange(ctx, id, out)
	if answer.err != nil {
		return c.classifyError(ctx, answer.err, !answer.unsent)
	}
	defer answer.body.release()
	message, _, err := cutMessage(answer.body.bytes)
	if err == nil {
		err = read(message)
	}
	if err != nil {
		return fmt.Errorf("bad answer to %s from %s: %w", method, c.config.Address, err)
	}
	return nil
}

// classifyError turns a failure into one of the errors that Call documents.
func (c *Client) classifyError(ctx context.Context, err error, sent bool) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		if refusal.busy() {
			return &ConnError{Address: c.config.Address, Err: errors.New(refusal.Message)}
		}
		return refusal
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if c.open.Err() != nil {
		return ErrClosed
	}
	if _, ok := errors.AsType[frameSizeError](err); ok {
		err = fmt.Errorf("%w; check that this is an RPC port", err)
	}
	return &ConnError{Address: c.config.Address, Sent: sent, Err: err}
}

func (c *Client) connection(ctx context.Context) (*clientConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if conn := c.conn.Load(); conn.alive() {
		return conn, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn := c.conn.Load(); conn.alive() {
		return conn, nil
	}
	if c.open.Err() != nil {
		return nil, ErrClosed
	}
	socket, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := startClientConn(socket, c.config.Timeout, c.config.MaxReply)
	c.conn.Store(conn)
	return conn, nil
}

func (c *Client) connect(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	conn, err := c.config.Dial(ctx, "tcp", c.config.Address)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { interrupt(conn) })
		err = c.handshake(conn)
		inTime := stop()
		if inTime && err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
	if ctx.Err() != nil { // not wrapped, so that it is not mistaken for the end of the caller's context
		return nil, fmt.Errorf("no answer within %v", connectTimeout)
	}
	return nil, err
}
