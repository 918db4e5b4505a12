package spark

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"heddle/internal/nm/shuffle/appfiles"
)

// A block is a range of partitions in one map's output, or a whole partition of a cached RDD.
type block struct {
	cached     bool
	set        int32 // the shuffle or the RDD
	task       int64 // the map, or the RDD's partition
	start, end int64 // of a shuffle's partitions; end is exclusive
}

func onePartition(shuffle int32, task int64, partition int32) block {
	return block{set: shuffle, task: task, start: int64(partition), end: int64(partition) + 1}
}

// shuffleBlocks lists each map's partitions. In a batch, a map's two numbers are the bounds of one block.
func shuffleBlocks(shuffle int32, maps []int64, partitions [][]int32, batch bool) (blocks []block, err error) {
	if len(maps) != len(partitions) {
		return nil, fmt.Errorf("%d maps come with %d lists of partitions", len(maps), len(partitions))
	}
	for i, numbers := range partitions {
		switch {
		case len(blocks)+len(numbers) > maxList:
			return nil, fmt.Errorf("a fetch may name %d blocks; lower spark.reducer.maxBlocksInFlightPerAddress", maxList)
		case !batch:
			for _, n := range numbers {
				blocks = append(blocks, onePartition(shuffle, maps[i], n))
			}
		case len(numbers) == 2:
			blocks = append(blocks, block{set: shuffle, task: maps[i], start: int64(numbers[0]), end: int64(numbers[1])})
		default:
			return nil, fmt.Errorf("a batch has a start and an end, not %d numbers", len(numbers))
		}
	}
	return blocks, nil
}

var blockName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(rdd|shuffle)_(\d{1,9})_(\d{1,18})(?:_(\d{1,9})(?:_(\d{1,9}))?)?$`)
})

// parseBlock reads rdd_RDD_PARTITION, shuffle_SHUFFLE_MAP_PARTITION or shuffle_SHUFFLE_MAP_START_END.
func parseBlock(name string) (block, error) {
	m := blockName().FindStringSubmatch(name)
	if m == nil || (m[1] == "rdd") != (m[4] == "") {
		return block{}, fmt.Errorf("%.100q is not the name of a shuffle block or a cached one", name)
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(m[i], 10, 64) // an absent one is 0
		return n
	}
	b := onePartition(int32(number(2)), number(3), int32(number(4)))
	b.cached = m[1] == "rdd"
	if m[5] != "" {
		b.end = number(5)
	}
	return b, nil
}

func (b block) shuffleFile(suffix string) string {
	return fmt.Sprintf("shuffle_%d_%d_0.%s", b.set, b.task, suffix)
}

// A piece is where a block lies. Its user closes the file.
type piece struct {
	file           appfiles.File
	offset, length int64
}

// read opens the file that holds a block. It caches nothing: an index is an array of offsets with no checksum, so two
// small reads are enough, and Spark may rewrite it.
func (e *executor) read(b block) (piece, error) {
	folder := appfiles.NewFolder(e.owner)
	defer folder.Close()
	if b.cached {
		file, err := folder.Open(e.blockPath(fmt.Sprintf("rdd_%d_%d", b.set, b.task)))
		return piece{file, 0, file.Size}, err
	}
	index := b.shuffleFile("index")
	bounds, err := e.longs(folder, index, b.start, b.end)
	if err != nil {
		return piece{}, err
	}
	file, err := folder.Open(e.blockPath(b.shuffleFile("data")))
	if err != nil {
		return piece{}, err
	}
	from := bounds[0]
	to := bounds[1]
	if from < 0 || to < from || to > file.Size {
		_ = file.Close()
		return piece{}, fmt.Errorf("%s is corrupt: it puts partition %d at bytes %d to %d of a data file of %d",
			index, b.start, from, to, file.Size)
	}
	return piece{file, from, to - from}, nil
}

// longs reads some entries of a file that is an array of int64.
func (e *executor) longs(folder *appfiles.Folder, name string, entries ...int64) (values []int64, err error) {
	file, err := folder.Open(e.blockPath(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for _, i := range entries {
		var long [8]byte
		if _, err := file.ReadAt(long[:], 8*i); i < 0 || errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s has %d entries, and no number %d", name, file.Size/8, i)
		} else if err != nil {
			return nil, err
		}
		values = append(values, int64(binary.BigEndian.Uint64(long[:])))
	}
	return values, nil
}
