// Package fetcher plays both ends of a MapReduce job around a node's shuffle service: it writes map outputs as the
// maps would, and fetches them as the reducers would with their default settings.
package fetcher

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Outputs are those of a number of maps, whose partitions are all of one size and all differ.
type Outputs struct {
	maps, partitions, size int
	noise                  []byte // each partition is a window on it
}

// NewOutputs writes nothing yet.
func NewOutputs(maps, partitions, size int) Outputs {
	noise := make([]byte, size+maps*partitions)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	return Outputs{maps, partitions, size, noise}
}

// Bytes is the size of all the partitions together.
func (o Outputs) Bytes() int { return o.maps * o.partitions * o.size }

func (o Outputs) id(m int) string { return fmt.Sprintf("attempt_%d_0001_m_%06d_0", o.size, m) }

func (o Outputs) content(m, partition int) []byte { return o.noise[m*o.partitions+partition:][:o.size] }

// Write puts the outputs in an application's directory.
func (o Outputs) Write(appDir string) error {
	for m := range o.maps {
		var data, index []byte
		for p := range o.partitions {
			for _, long := range []int{len(data), o.size, o.size} {
				index = binary.BigEndian.AppendUint64(index, uint64(long))
			}
			data = append(data, o.content(m, p)...)
		}
		index = binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
		file := filepath.Join(appDir, "output", o.id(m), "file.out")
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644), os.WriteFile(file+".index", index, 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}
