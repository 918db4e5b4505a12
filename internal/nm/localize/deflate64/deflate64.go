// Package deflate64 decompresses method 9 of the zip format, which Windows chooses for large archives.
//
// Deflate64 is DEFLATE (RFC 1951) with three changes: the window is 64 KiB, distance codes 30 and 31 are in use, and
// length code 285 has 16 extra bits.
package deflate64

import (
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"
)

// ErrCorrupt is the error for input that breaks the format.
var ErrCorrupt = errors.New("invalid Deflate64 data")

const (
	windowSize    = 64 << 10
	maxCodeLength = 15

	endOfBlock      = 256
	firstLengthCode = 257
	lastLengthCode  = 285
	shortestMatch   = 3
)

type reader struct {
	bitReader

	output    []byte // the window, followed by what has not been read yet
	delivered int    // where in output the next Read starts

	inBlock, lastBlock  bool
	literals, distances code
}

// NewReader decompresses in, and reads no byte past the end of the compressed data.
func NewReader(in io.ByteReader) io.Reader { return &reader{bitReader: bitReader{in: in}} }

func (r *reader) Read(p []byte) (int, error) {
	for r.delivered == len(r.output) {
		if r.err != nil {
			return 0, r.err
		}
		r.decode()
	}
	n := copy(p, r.output[r.delivered:])
	r.delivered += n
	return n, nil
}

// decode adds about one window of output.
func (r *reader) decode() {
	r.output = slices.Delete(r.output, 0, max(0, len(r.output)-windowSize))
	r.delivered = len(r.output)
	for r.err == nil && len(r.output) < 2*windowSize {
		switch {
		case r.inBlock:
			r.decodeSymbol()
		case r.lastBlock:
			r.err = io.EOF
		default:
			r.startBlock()
		}
	}
}

func (r *reader) startBlock() {
	const stored, fixed, dynamic = 0, 1, 2
	r.lastBlock = r.read(1) == 1
	switch r.read(2) {
	case stored:
		r.copyStoredBlock()
	case fixed:
		r.literals, r.distances = fixedCodes()
		r.inBlock = true
	case dynamic:
		r.readCodes()
		r.inBlock = true
	default:
		r.fail(ErrCorrupt)
	}
}

func (r *reader) copyStoredBlock() {
	r.read(r.count) // the block starts at the next byte
	length := r.read(16)
	if r.read(16) != length^0xffff {
		r.fail(ErrCorrupt)
	}
	for range length {
		literal := r.read(8)
		if r.err != nil {
			return
		}
		r.output = append(r.output, byte(literal))
	}
}

// readCodes reads the two codes of a dynamic block, whose lengths are themselves compressed with a third.
func (r *reader) readCodes() {
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	literalCount := firstLengthCode + r.read(5)
	total := literalCount + 1 + r.read(5)
	var ofLengths [len(order)]int
	for _, symbol := range order[:4+r.read(4)] {
		ofLengths[symbol] = r.read(3)
	}
	lengthCode := newCode(ofLengths[:])

	var lengths []int
	for r.err == nil && len(lengths) < total {
		switch symbol := r.symbol(lengthCode); {
		case symbol <= maxCodeLength:
			lengths = append(lengths, symbol)
		case symbol == 16 && len(lengths) > 0:
			lengths = append(lengths, slices.Repeat(lengths[len(lengths)-1:], 3+r.read(2))...)
		case symbol == 17:
			lengths = append(lengths, make([]int, 3+r.read(3))...)
		case symbol == 18:
			lengths = append(lengths, make([]int, 11+r.read(7))...)
		default:
			r.fail(ErrCorrupt)
		}
	}
	if len(lengths) != total {
		r.fail(ErrCorrupt)
		return
	}
	r.literals = newCode(lengths[:literalCount])
	r.distances = newCode(lengths[literalCount:])
}

func (r *reader) decodeSymbol() {
	switch symbol := r.symbol(r.literals); {
	case r.err != nil:
	case symbol < endOfBlock:
		r.output = append(r.output, byte(symbol))
	case symbol == endOfBlock:
		r.inBlock = false
	case symbol < lastLengthCode:
		r.copyMatch(shortestMatch + r.expand(symbol-firstLengthCode, 4))
	case symbol == lastLengthCode:
		r.copyMatch(shortestMatch + r.read(16))
	default:
		r.fail(ErrCorrupt)
	}
}

// expand adds its extra bits to a length or distance symbol. Each group of symbols has one more than the last.
func (r *reader) expand(symbol, groupSize int) int {
	if symbol < groupSize {
		return symbol
	}
	extraBits := symbol/groupSize - 1
	return (groupSize+symbol%groupSize)<<extraBits + r.read(extraBits)
}

func (r *reader) copyMatch(length int) {
	start := len(r.output) - 1 - r.expand(r.symbol(r.distances), 2)
	if start < 0 {
		r.fail(ErrCorrupt)
	}
	for r.err == nil && length > 0 { // a match may overlap its own output
		n := min(length, len(r.output)-start)
		r.output = append(r.output, r.output[start:start+n]...)
		length -= n
	}
}

// A code is a canonical Huffman code, as a table that the next bits of the input index.
type code []codeEntry

type codeEntry struct {
	symbol uint16
	length uint16 // 0 if no symbol starts with these bits
}

// fixedCodes are those of a block that brings none of its own.
var fixedCodes = sync.OnceValues(func() (literals, distances code) {
	literals = newCode(slices.Concat(
		slices.Repeat([]int{8}, 144), slices.Repeat([]int{9}, 112), slices.Repeat([]int{7}, 24), slices.Repeat([]int{8}, 8)))
	return literals, newCode(slices.Repeat([]int{5}, 32))
})

// newCode takes the length of each symbol's code. Lengths that make no prefix code give a table without symbols.
func newCode(lengths []int) code {
	longest := slices.Max(lengths)
	table := make(code, 1<<longest)
	next := 0
	for length := 1; length <= longest; length++ {
		for symbol := range lengths {
			if lengths[symbol] != length {
				continue
			}
			if next >= 1<<length {
				return make(code, 1)
			}
			first := int(bits.Reverse16(uint16(next)) >> (16 - length)) // a code is sent from its highest bit
			for i := first; i < len(table); i += 1 << length {
				table[i] = codeEntry{uint16(symbol), uint16(length)}
			}
			next++
		}
		next <<= 1
	}
	return table
}

// A bitReader keeps its first error. What it gives from then on has no meaning.
type bitReader struct {
	in      io.ByteReader
	pending int // the next bit is the lowest
	count   int // of the pending bits
	err     error
}

func (b *bitReader) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bitReader) addByte() {
	next, err := b.in.ReadByte()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	b.fail(err)
	b.pending |= int(next) << b.count
	b.count += 8
}

func (b *bitReader) read(count int) int {
	for b.count < count {
		b.addByte()
	}
	value := b.pending & (1<<count - 1)
	b.pending >>= count
	b.count -= count
	return value
}

func (b *bitReader) symbol(c code) int {
	for b.err == nil {
		entry := c[b.pending&(len(c)-1)]
		switch {
		case entry.length != 0 && int(entry.length) <= b.count:
			b.read(int(entry.length))
			return int(entry.symbol)
		case b.count >= maxCodeLength:
			b.fail(ErrCorrupt)
		default:
			b.addByte()
		}
	}
	return 0
}
