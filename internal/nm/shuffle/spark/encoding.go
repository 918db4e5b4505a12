package spark

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Numbers are big-endian. A string or a list is preceded by its length, as an int32. Spark: Encoders.

const maxList = 1 << 20

// A decoder reads one message. After a fault it returns zeros, so its user checks err once, at the end.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.rest = nil
		d.err = err
	}
}

// take returns the next n bytes. n must be a fixed size or a count that has been checked, since it is allocated if the
// message is too short.
func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.fail(errors.New("the message is cut short"))
		return make([]byte, n)
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) byte() byte    { return d.take(1)[0] }
func (d *decoder) int32() int32  { return int32(binary.BigEndian.Uint32(d.take(4))) }
func (d *decoder) int64() int64  { return int64(binary.BigEndian.Uint64(d.take(8))) }
func (d *decoder) bytes() []byte { return d.take(d.count(len(d.rest) - 4)) }
func (d *decoder) text() string  { return string(d.bytes()) }

func (d *decoder) count(limit int) int {
	n := int(d.int32())
	if n < 0 || n > limit {
		d.fail(fmt.Errorf("the message claims a length of %d, where %d is the most", n, max(limit, 0)))
		return 0
	}
	return n
}

// list reads a list. It allocates only as many items as the rest of the message could hold, at four bytes or more each.
func list[T any](d *decoder, item func() T) []T {
	items := make([]T, d.count(min(maxList, len(d.rest)/4)))
	for i := 0; i < len(items) && d.err == nil; i++ {
		items[i] = item()
	}
	return items
}

// A message is built by appending.
type message []byte

func (m message) int32(n int) message   { return binary.BigEndian.AppendUint32(m, uint32(n)) }
func (m message) int64(n int64) message { return binary.BigEndian.AppendUint64(m, uint64(n)) }
func (m message) text(s string) message { return append(m.int32(len(s)), s...) }

func (m message) texts(items []string) message {
	m = m.int32(len(items))
	for _, s := range items {
		m = m.text(s)
	}
	return m
}
