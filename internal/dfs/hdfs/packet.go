package hdfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/hdfspb"
)

// A block travels in packets, and the last has no data. Hadoop: PacketHeader and PacketReceiver.
//
//	4 bytes    the length of these four bytes, the checksums and the data
//	2 bytes    the length of the header
//	header     a PacketHeaderProto
//	checksums  one for each chunk of the data
//	data
const (
	payloadLengthSize = 4
	lengthsSize       = payloadLengthSize + 2

	maxPacketSize = 16 << 20 // as the default of dfs.data.transfer.max.packet.size
)

// A checksum is a kind of checksum, with the size of the chunks that it covers. Hadoop: DataChecksum.
type checksum struct {
	kind      hdfspb.ChecksumTypeProto
	table     *crc32.Table // nil if there are no checksums
	chunkSize int
}

func newChecksum(kind hdfspb.ChecksumTypeProto, chunkSize uint32) (checksum, error) {
	c := checksum{kind: kind, chunkSize: int(chunkSize)}
	if chunkSize == 0 || chunkSize > maxPacketSize {
		return c, fmt.Errorf("a checksum cannot cover %d bytes", chunkSize)
	}
	switch kind {
	case hdfspb.ChecksumTypeProto_CHECKSUM_NULL:
	case hdfspb.ChecksumTypeProto_CHECKSUM_CRC32:
		c.table = crc32.IEEETable
	case hdfspb.ChecksumTypeProto_CHECKSUM_CRC32C:
		c.table = crc32.MakeTable(crc32.Castagnoli) // it is made only once
	default:
		return c, fmt.Errorf("the checksum type %v is unknown", kind)
	}
	return c, nil
}

// size is that of the checksums of so many bytes.
func (c checksum) size(dataSize int) int {
	if c.table == nil {
		return 0
	}
	return (dataSize + c.chunkSize - 1) / c.chunkSize * crc32.Size
}

func (c checksum) append(sums, data []byte) []byte {
	if c.table == nil {
		return sums
	}
	for chunk := range slices.Chunk(data, c.chunkSize) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(chunk, c.table))
	}
	return sums
}

// matches needs as many sums as size says.
func (c checksum) matches(sums, data []byte) bool {
	for ; len(sums) > 0; sums = sums[crc32.Size:] {
		chunk := data[:min(c.chunkSize, len(data))]
		if crc32.Checksum(chunk, c.table) != binary.BigEndian.Uint32(sums) {
			return false
		}
		data = data[len(chunk):]
	}
	return true
}

// appendPacket encodes a packet, and sets the header's length.
func appendPacket(b []byte, header *hdfspb.PacketHeaderProto, c checksum, data []byte) []byte {
	header.DataLen = new(int32(len(data)))
	b = binary.BigEndian.AppendUint32(b, uint32(payloadLengthSize+c.size(len(data))+len(data)))
	b = binary.BigEndian.AppendUint16(b, uint16(proto.Size(header)))
	b, _ = proto.MarshalOptions{}.MarshalAppend(b, header) // it fails only if a required field is missing
	return append(c.append(b, data), data...)
}

var errCorrupt = errors.New("its replica does not match its checksums")

// A packetReader decodes and verifies packets.
type packetReader struct {
	in       io.Reader
	checksum checksum
	header   hdfspb.PacketHeaderProto // of the last packet
	buffer   []byte
}

// next returns data that is valid until the next call.
func (r *packetReader) next() (data []byte, err error) {
	var lengths [lengthsSize]byte
	if _, err := io.ReadFull(r.in, lengths[:]); err != nil {
		return nil, err
	}
	payloadSize := int64(binary.BigEndian.Uint32(lengths[:])) - payloadLengthSize
	headerSize := int(binary.BigEndian.Uint16(lengths[payloadLengthSize:]))
	if payloadSize < 0 || payloadSize > maxPacketSize {
		return nil, fmt.Errorf("it sent a packet of %d bytes", payloadSize)
	}
	size := headerSize + int(payloadSize)
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if _, err := io.ReadFull(r.in, r.buffer); err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(r.buffer[:headerSize], &r.header); err != nil {
		return nil, fmt.Errorf("it sent a malformed packet header: %w", err)
	}
	payload := r.buffer[headerSize:]
	dataSize := int(r.header.GetDataLen())
	sumsSize := r.checksum.size(dataSize)
	if dataSize < 0 || sumsSize+dataSize != len(payload) {
		return nil, fmt.Errorf("it sent a packet of %d bytes for %d bytes of data", len(payload), dataSize)
	}
	if !r.checksum.matches(payload[:sumsSize], payload[sumsSize:]) {
		return nil, errCorrupt
	}
	return payload[sumsSize:], nil
}
