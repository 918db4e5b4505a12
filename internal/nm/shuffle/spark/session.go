package spark

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"heddle/internal/listen"
	"heddle/internal/nm/shuffle/appfiles"
)

// A frame is an int64 of its own whole length, one of these types, and the type's fields. Spark: Message.Type.
const (
	chunkRequest      = 0
	chunkSuccess      = 1
	chunkFailure      = 2
	rpcRequest        = 3
	rpcResponse       = 4
	rpcFailure        = 5
	streamRequest     = 6
	streamResponse    = 7
	streamFailure     = 8
	oneWayMessage     = 9
	uploadStream      = 10
	mergedMetaRequest = 11
)

const (
	lengthSize   = 8
	maxFrame     = 16 << 20
	idleTimeout  = 10 * time.Minute // Spark connects again when it needs to
	frameTimeout = time.Minute
)

// errNoMerge has the words of Spark's own service when merging is off. Readers then fetch the original blocks.
var errNoMerge = errors.New("Cannot handle shuffle block merge") //nolint:staticcheck // as above

// A session is one connection. It answers requests in the order that they came.
type session struct {
	server  *Server
	log     *slog.Logger
	in      *bufio.Reader
	out     *appfiles.Sender
	login   login
	streams streams
}

func (s *Server) serveConn(conn *listen.Conn) {
	metered := &meteredReader{conn: conn}
	c := &session{
		server: s, log: s.log.With("peer", conn.RemoteAddr()),
		in: bufio.NewReader(metered), out: appfiles.NewSender(conn, conn.SetWriteDeadline),
	}
	defer func() {
		_ = conn.Close()
		metered.release()
		if fault := recover(); fault != nil {
			c.log.Error("a request panicked", "cause", fault, "stack", string(debug.Stack()))
		}
	}()
	var err error
	for err == nil {
		_ = conn.SetReadDeadline(time.Now().Add(idleTimeout))
		if _, err = c.in.Peek(1); err == nil {
			_ = conn.SetReadDeadline(time.Now().Add(frameTimeout))
			err = c.step()
		}
		metered.release()
	}
	for _, ordinary := range []error{io.EOF, net.ErrClosed, syscall.ECONNRESET, os.ErrDeadlineExceeded} {
		if errors.Is(err, ordinary) {
			return
		}
	}
	c.log.Warn("closed a connection", "cause", err)
}

// A meteredReader counts the bytes that have been read of a frame against the port's memory budget, until the frame is
// answered.
type meteredReader struct {
	conn *listen.Conn
	held int
}

func (i *meteredReader) Read(p []byte) (int, error) {
	n, err := i.conn.Read(p)
	i.held += n
	i.conn.Hold(n)
	return n, err
}

func (i *meteredReader) release() {
	i.conn.Hold(-i.held)
	i.held = 0
}

// step answers one frame. An error ends the connection. A request that merely fails gets a failure message, and is not
// an error.
func (c *session) step() error {
	frame, err := readFrame(c.in)
	if err != nil {
		return err
	}
	if err := c.answer(&decoder{rest: frame}); err != nil {
		return err
	}
	if c.in.Buffered() > 0 {
		return nil // more requests wait, and their small replies are sent together
	}
	return c.out.Flush()
}

// readFrame allocates as the bytes come, so a length alone costs nothing.
func readFrame(in io.Reader) ([]byte, error) {
	var length int64
	if err := binary.Read(in, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length <= lengthSize || length > maxFrame {
		return nil, fmt.Errorf("a frame claims %d bytes, where %d is the most; is the peer Spark, without TLS?", length, maxFrame)
	}
	frame, err := io.ReadAll(io.LimitReader(in, length-lengthSize))
	if err == nil && int64(len(frame)) < length-lengthSize {
		err = io.ErrUnexpectedEOF
	}
	return frame, err
}

func (c *session) answer(d *decoder) error {
	switch kind := d.byte(); kind {
	case chunkRequest:
		stream := d.int64()
		chunk := int(d.int32())
		if d.err != nil {
			return d.err
		}
		return c.sendChunk(stream, chunk)
	case streamRequest:
		name := d.text()
		if d.err != nil {
			return d.err
		}
		return c.sendStream(name)
	case rpcRequest:
		id := d.int64()
		body := d.bytes()
		if d.err != nil {
			return d.err
		}
		reply, err := c.call(&decoder{rest: body})
		if err != nil {
			return c.refuse(message{rpcFailure}.int64(id), err)
		}
		return c.send(append(message{rpcResponse}.int64(id).int32(len(reply)), reply...), 0)
	case uploadStream, mergedMetaRequest:
		return c.declineMerge(kind, d)
	case oneWayMessage: // the only one asks to remove merged blocks, and there are none
		return nil
	default:
		return fmt.Errorf("a frame of type %d is not a request", kind)
	}
}

func (c *session) declineMerge(kind byte, d *decoder) error {
	id := d.int64()
	var pushed int64
	if kind == uploadStream { // the block follows its frame
		d.bytes() // its metadata
		pushed = d.int64()
	}
	if d.err != nil {
		return d.err
	}
	if _, err := io.CopyN(io.Discard, c.in, pushed); err != nil {
		return err
	}
	return c.send(message{rpcFailure}.int64(id).text(errNoMerge.Error()), 0) // not logged: a job pushes thousands
}

// send writes a message as a frame. The frame's length includes more bytes, which the caller sends next.
func (c *session) send(m message, more int64) error {
	return c.out.Bytes(append(message{}.int64(lengthSize+int64(len(m))+more), m...))
}

func (c *session) refuse(head message, cause error) error {
	c.log.Warn("refused a request", "cause", cause)
	return c.send(head.text(cause.Error()), 0)
}
