package rpc

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"syscall"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// LongestReply is the most that a frame can hold for a Java client, which reads its length as an int.
const LongestReply = math.MaxInt32

const (
	// maxSpooled is what one port's unread replies may take on disk. Beyond it the oldest lose their connections.
	maxSpooled = 4 << 30
	// spareDisk is the free space that a reply never takes, since the daemon's state may be on the same disk.
	spareDisk = 64 << 20
	// spoolStride is how much of a spooled reply a peer must read within each writeTimeout.
	spoolStride = 256 << 10
	// headRoom is enough for all that comes before a reply's fields.
	headRoom = 32
)

// Paged is a reply of any length, in pages. Protobuf reads messages that follow each other as one, with their lists joined.
//
// A frame starts with its length, so nothing can be sent before the last page is known. A long reply therefore gathers in
// a file that has no name. That also frees whatever makes the pages from a slow peer, and lets a failure on the last page
// still be a refusal.
type Paged struct {
	proto.Message                                 // says the type, and is not sent
	Pages         iter.Seq2[proto.Message, error] // each is valid only until the next
}

// A spool is the fields of a long reply.
type spool struct {
	file *os.File
	size int64
}

// gather gives a reply's frame, or else the start of it and a spool with the rest.
func (c call) gather(reply Paged) (frame []byte, rest *spool, refusal *Error) {
	var spooled spool
	defer func() {
		if rest == nil && spooled.file != nil { // also after a panic
			_ = spooled.file.Close() // it is deleted unread
		}
	}()
	fields := newBuffer(nil)
	defer fields.release()
	for page, err := range reply.Pages {
		if err = cmp.Or(err, c.conn.ctx.Err()); err != nil {
			return nil, nil, exception(err, classInternal, detailApplication)
		}
		if fields.bytes, err = appendFields(fields.bytes, page); err != nil {
			return nil, nil, errorf(classServer, detailBadReply, "cannot encode %s: %v", proto.MessageName(page).Name(), err)
		}
		if len(fields.bytes) >= maxPooled/2 {
			if refusal := spooled.add(fields, &c.conn.port.config); refusal != nil {
				return nil, nil, refusal
			}
		}
	}
	frame = beginSuccess(c.buffer.bytes, c.id)
	if spooled.file == nil {
		return endFrame(protowire.AppendBytes(frame, fields.bytes)), nil, nil
	}
	if refusal := spooled.add(fields, &c.conn.port.config); refusal != nil {
		return nil, nil, refusal
	}
	frame = protowire.AppendVarint(frame, uint64(spooled.size))
	binary.BigEndian.PutUint32(frame, uint32(int64(len(frame)-lengthSize)+spooled.size))
	return frame, &spooled, nil
}

// add moves a buffer's contents to the file.
func (s *spool) add(fields *buffer, config *ServerConfig) *Error {
	if s.size += int64(len(fields.bytes)); s.size > config.maxReply-headRoom {
		return errorf(classServer, detailBadReply,
			"the reply is too large: Hadoop RPC carries at most %d MiB; ask for less, with a filter or a limit, or use the REST API",
			(config.maxReply+1)>>20)
	}
	if err := s.write(fields.bytes, config); err != nil {
		return errorf(classServer, detailBadReply,
			"%s cannot keep a long reply in %s until it is sent: %v; make room there, ask for less, or use the REST API",
			config.Name, config.SpoolDir, err)
	}
	fields.bytes = fields.bytes[:0]
	return nil
}

func (s *spool) write(b []byte, config *ServerConfig) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(config.SpoolDir, "heddle-reply-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	var disk syscall.Statfs_t
	if err := syscall.Fstatfs(int(s.file.Fd()), &disk); err != nil {
		return err
	}
	sized := disk.Blocks > 0 // a file system with no size of its own reports no free blocks either
	if sized && disk.Bavail*uint64(disk.Bsize) < config.spareDisk+uint64(len(b)) {
		return fmt.Errorf("that would leave less than %d MiB free", config.spareDisk>>20)
	}
	_, err = s.file.Write(b)
	return err
}

// writeSpooled sends the start of a frame and then the rest, which it deletes.
func (c *serverConn) writeSpooled(start []byte, rest *spool) {
	defer rest.file.Close()
	size := int(rest.size)
	if c.unsentOnDisk.Add(rest.size) > int64(c.port.spooled.Limit) { // the ledger would spare it, if it were the only one
		c.abort()
	}
	defer c.unsentOnDisk.Add(-rest.size)
	c.port.spooled.Hold(&c.diskAccount, size)
	defer c.port.spooled.Hold(&c.diskAccount, -size)

	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	if c.ctx.Err() != nil {
		return
	}
	c.send(start)
	_, err := rest.file.Seek(0, io.SeekStart)
	for left := rest.size; left > 0 && err == nil; left -= spoolStride {
		c.stuck.Store(0)
		_, err = io.CopyN(c.conn, rest.file, min(left, spoolStride))
	}
	if err != nil {
		c.abort()
	}
}
