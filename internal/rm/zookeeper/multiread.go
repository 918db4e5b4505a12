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

// A server spends far longer on a request than on a node, so a takeover reads many nodes in each. ZooKeeper has had
// multiRead for that since 3.6, but the client lacks it, so this file speaks it in a short session of its own.

const (
	opGetData   = 4
	opMultiRead = 22
	opAuth      = 100
	opClose     = -11

	multiReadSize = 200 // nodes in one request, whose reply the server builds in its heap
	statSize      = 68
)

// multiRead asks the server that has the term's session.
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

type multiReader struct {
	net.Conn
	timeout time.Duration // for each reply
}

// read gives the nodes' data. A server that has not yet applied the transaction since refuses the session.
func (b multiReader) read(since int64, logins, paths []string) (values [][]byte, err error) {
	hello := packet{}.int(0).long(since).int(int32(b.timeout.Milliseconds())).long(0).text(string(make([]byte, 16)))
	if _, err := b.exchange(hello); err != nil {
		return nil, err
	}
	for _, login := range logins {
		if _, err := b.call(opAuth, packet{}.int(0).text("digest").text(login)); err != nil {
			return nil, err
		}
	}
	for some := range slices.Chunk(paths, multiReadSize) {
		if values, err = b.readChunk(values, some); err != nil {
			return nil, err
		}
	}
	_, _ = b.call(opClose, nil) // else the session expires
	return values, nil
}

// readChunk appends to values. Each operation, and each result, follows its type, whether it is past the last, and an error.
func (b multiReader) readChunk(values [][]byte, paths []string) ([][]byte, error) {
	var request packet
	for _, path := range paths {
		request = request.int(opGetData).flag(0).int(-1).text(path).flag(0) // no watch
	}
	results, err := b.call(opMultiRead, request.int(-1).flag(1).int(-1))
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
		values, results = append(values, results[header:end:end]), results[end+statSize:]
	}
	return values, nil
}

// call needs no number for its request, as only one is ever in flight. A reply starts with that, a zxid and an error.
func (b multiReader) call(op int32, body packet) ([]byte, error) {
	reply, err := b.exchange(append(packet{}.int(1).int(op), body...))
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

func (b multiReader) exchange(request packet) ([]byte, error) {
	_ = b.SetDeadline(time.Now().Add(b.timeout))
	if _, err := b.Write(packet{}.text(string(request))); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(b, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > multiReadSize<<18 { // twice what our largest nodes come to
		return nil, errors.New("the reply is too long")
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(b, reply)
	return reply, err
}

// A packet is in ZooKeeper's encoding, Jute.
type packet []byte

func (p packet) flag(b byte) packet   { return append(p, b) }
func (p packet) int(n int32) packet   { return binary.BigEndian.AppendUint32(p, uint32(n)) }
func (p packet) long(n int64) packet  { return binary.BigEndian.AppendUint64(p, uint64(n)) }
func (p packet) text(s string) packet { return append(p.int(int32(len(s))), s...) }

func intAt(b []byte, offset int) int32 { return int32(binary.BigEndian.Uint32(b[offset:])) }
