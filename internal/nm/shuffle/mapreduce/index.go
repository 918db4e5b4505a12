package mapreduce

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle/appfiles"
)

// An index is three longs for each partition, then a long that holds their CRC-32. Hadoop: SpillRecord.
const (
	recordSize   = 24
	checksumSize = 8
)

// An output is the map output of one task attempt. It does not change once fetchers are told of it.
type output struct {
	records []byte
	root    string // that has the data file, which need not be the one that has the index
	size    int64  // of the data file
}

// A record says where one partition is in the data file.
type record struct {
	offset, length int64
	rawLength      int64 // once the fetcher has decompressed it
}

func (key outputKey) dataFile() string {
	file := "output/" + key.id + "/file.out"
	if key.dag != "" {
		return dagDir(key.dag) + "/" + file
	}
	return file
}

func loadOutput(folder *appfiles.Folder, roots dirs.Roots, key outputKey, s Settings) (output, error) {
	id := key.id
	data, err := folder.Find(roots, key.dataFile())
	if err != nil {
		return output{}, err
	}
	_ = data.Close()
	file, err := folder.Find(roots, key.dataFile()+".index")
	if err != nil {
		return output{}, err
	}
	defer file.Close()
	if file.Size > s.indexCacheBytes {
		return output{}, fmt.Errorf("the index of map %s takes %d bytes, more than the whole cache; raise %s", id, file.Size, s.indexCacheKey)
	}
	index := make([]byte, file.Size)
	if _, err := io.ReadFull(file, index); err != nil {
		return output{}, fmt.Errorf("reading the index of map %s: %w", id, err)
	}
	records, err := verify(index)
	if err != nil {
		return output{}, fmt.Errorf("the index of map %s is corrupt: %w", id, err)
	}
	return output{records, data.Root, data.Size}, nil
}

func verify(index []byte) (records []byte, err error) {
	if len(index)%recordSize != checksumSize {
		return nil, fmt.Errorf("%d bytes are not whole records and a checksum", len(index))
	}
	records = index[:len(index)-checksumSize]
	if uint64(crc32.ChecksumIEEE(records)) != binary.BigEndian.Uint64(index[len(records):]) {
		return nil, errors.New("its checksum does not match")
	}
	return records, nil
}

func (o output) record(partition int64) (record, error) {
	if count := int64(len(o.records) / recordSize); partition >= count {
		return record{}, fmt.Errorf("it has %d partitions, and no number %d", count, partition)
	}
	long := func(i int64) int64 { return int64(binary.BigEndian.Uint64(o.records[partition*recordSize+8*i:])) }
	r := record{offset: long(0), rawLength: long(1), length: long(2)}
	if r.offset < 0 || r.rawLength < 0 || r.length < 0 || r.length > o.size-r.offset {
		return record{}, fmt.Errorf("partition %d is %d bytes at offset %d, outside a data file of %d bytes",
			partition, r.length, r.offset, o.size)
	}
	return r, nil
}
