package zookeeper

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// A server spends far longer on a request than on a znode, so a takeover reads many znodes in each. ZooKeeper has had
// multiRead for that since 3.6, but the client lacks it, so this file implements it, in a short session of its own.

const (
	opGetData   = 4
	opMultiRead = 22
	opAuth      = 100
	opClose     = -11

	multiReadSize = 200 // znodes in one request, whose reply the server builds in its heap
	statSize      = 68
)

// multiRead returns the data of the znodes, in order. It asks the server that has the term's session.
func (t *Term) multiRead(paths []string) ([][]byte, error) {
	socket := t.socket.Load()
	if socket == nil {
		return nil, net.ErrClosed
	}
	timeout := time.Duration(t.negotiatedTimeout.Load())
	c, err := (&net.Dialer{Timeout: timeout}).DialContext(t.ctx, "tcp", socket.RemoteAddr().String())
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer context.AfterFunc(t.ctx, func() { _ = c.Close() })()
	return multiReader{c, timeout}.read(t.firstZxid, t.logins, paths)
}

// A multiReader is a connection to a server, on which only multiRead is spoken.
type multiReader struct {
	net.Conn
	timeout time.Duration // for each reply
}

// read opens a session, and returns the znodes' data. A server that has not yet applied the transaction minZxid refuses
// the session, so the data is not stale.
func (r multiReader) read(minZxid int64, logins, paths []string) (values [][]byte, err error) {
	connect := packet{}.int(0).long(minZxid).int(int32(r.timeout.Milliseconds())).long(0).text(string(make([]byte, 16)))
	if _, err := r.exchange(connect); err != nil {
		return nil, err
	}
	for _, login := range logins {
		if _, err := r.call(opAuth, packet{}.int(0).text("digest").text(login)); err != nil {
			return nil, err
		}
	}
	for some := range slices.Chunk(paths, multiReadSize) {
		values, err = r.readChunk(values, some)
		if err != nil {
			return nil, err
		}
	}
	_, _ = r.call(opClose, nil) // else the session expires
	return values, nil
}

// readChunk makes one multiRead request, and appends its results to values. Each operation and each result starts with
// a MultiHeader: a type, a flag that marks the end of the list, and an error code.
func (r multiReader) readChunk(values [][]byte, paths []string) ([][]byte, error) {
	var request packet
	for _, path := range paths {
		request = request.int(opGetData).flag(0).int(-1).text(path).flag(0) // no watch
	}
	results, err := r.call(opMultiRead, request.int(-1).flag(1).int(-1))
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		const header = 4 + 1 + 4 + 4 // and the data's length, which is -1 for none
		if len(results) < header || intAt(results, 0) != opGetData {
			return nil, fmt.Errorf("no data for %s", path)
		}
		end := header + max(0, int(intAt(results, header-4)))
		if len(results) < end+statSize {
			return nil, io.ErrUnexpectedEOF
		}
		values = append(values, results[header:end:end])
		results = results[end+statSize:]
	}
	return values, nil
}

// call sends a request, and returns the body of its reply. Its xid is always 1, since only one request is ever in
// flight. A reply's header has the xid, a zxid and an error code.
func (r multiReader) call(op int32, body packet) ([]byte, error) {
	reply, err := r.exchange(append(packet{}.int(1).int(op), body...))
	switch {
	case err != nil:
		return nil, err
	case len(reply) < 16:
		return nil, io.ErrUnexpectedEOF
	case intAt(reply, 12) != 0:
		return nil, fmt.Errorf("ZooKeeper's error %d", intAt(reply, 12))
	}
	return reply[16:], nil
}

func (r multiReader) exchange(request packet) ([]byte, error) {
	_ = r.SetDeadline(time.Now().Add(r.timeout))
	if _, err := r.Write(packet{}.text(string(request))); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > multiReadSize<<18 { // twice what our largest znodes come to
		return nil, errors.New("the reply is too long")
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(r, reply)
	return reply, err
}

// A packet is in ZooKeeper's encoding, Jute.
type packet []byte

func (p packet) flag(b byte) packet   { return append(p, b) }
func (p packet) int(n int32) packet   { return binary.BigEndian.AppendUint32(p, uint32(n)) }
func (p packet) long(n int64) packet  { return binary.BigEndian.AppendUint64(p, uint64(n)) }
func (p packet) text(s string) packet { return append(p.int(int32(len(s))), s...) }

func intAt(b []byte, offset int) int32 { return int32(binary.BigEndian.Uint32(b[offset:])) }
