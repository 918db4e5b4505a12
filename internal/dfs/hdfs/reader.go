package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
	"heddle/internal/service"
)

// A reader reads a file as long as it was when it was opened. Hadoop: DFSInputStream.
type reader struct {
	fs     *fileSystem
	name   string
	blocks *blockMap
	offset int64
	closed bool

	replica *blockReader // nil between blocks, and after a failure
	// These are about the block at offset.
	block    *hdfspb.LocatedBlockProto
	failed   map[string]bool // the UUIDs of the DataNodes that have failed since its locations were fetched
	failures []error
	corrupt  []*dataNode // not yet reported to the NameNode
}

func (f *fileSystem) openReader(name string) (*reader, error) {
	blocks, err := f.locate(name)
	if err != nil {
		return nil, err
	}
	return &reader{fs: f, name: name, blocks: blocks, failed: map[string]bool{}}, nil
}

func (r *reader) Read(p []byte) (int, error) {
	switch {
	case r.closed:
		return 0, storage.PathError("read", r.name, fs.ErrClosed)
	case r.offset >= r.blocks.size:
		return 0, io.EOF
	case len(p) == 0:
		return 0, nil
	}
	n, err := r.read(p)
	r.offset += int64(n)
	return n, storage.PathError("read", r.name, err)
}

// read tries every replica, and then waits and asks for the locations again: a DataNode may have restarted, the
// block may have moved, or its token expired.
func (r *reader) read(p []byte) (int, error) {
	for round := 0; ; round++ {
		n, err := r.readFromAnyReplica(p)
		if !errors.Is(err, errNoReplica) {
			return n, err
		}
		err = fmt.Errorf("%s cannot be read: %w", blockName(r.block.B), r.describeFailures())
		expired := slices.ContainsFunc(r.failures, isTokenRefusal)
		r.forgetFailures()
		r.blocks.forget()
		if expired && round == 0 { // a new token is all that it takes, so there is nothing to wait for
			continue
		}
		if round >= r.fs.client.settings.readRetries {
			return 0, err
		}
		if err := r.fs.pauseBeforeReread(round); err != nil {
			return 0, err
		}
	}
}

// pauseBeforeReread grows with each round. Hadoop: DFSInputStream.refetchLocations.
func (f *fileSystem) pauseBeforeReread(round int) error {
	window := f.client.settings.readRetryWindow
	return service.Sleep(f.ctx, window*time.Duration(round)+rand.N(window+1)*time.Duration(round+1))
}

var errNoReplica = errors.New("no replica is left to try")

func (r *reader) readFromAnyReplica(p []byte) (int, error) {
	if r.replica != nil && !r.replica.reaches(r.offset) {
		r.closeReplica()
	}
	// A DataNode hangs up on a reader that pauses for long, so one that has served an earlier call gets a second chance.
	hasServed := r.replica != nil
	for {
		if err := r.fs.ctx.Err(); err != nil {
			return 0, err
		}
		if r.replica == nil {
			if err := r.openReplica(); err != nil {
				return 0, err
			}
		}
		n, err := r.replica.readAt(p, r.offset)
		if err == nil {
			r.reportCorruption()
			return n, nil
		}
		if !hasServed || isTimeout(err) || errors.Is(err, errCorrupt) {
			r.noteFailure(r.replica.node, err)
		}
		hasServed = false
		r.closeReplica()
	}
}

func (r *reader) openReplica() error {
	block, end, err := r.blocks.at(r.offset)
	if err != nil {
		return err
	}
	if block.B.GetBlockId() != r.block.GetB().GetBlockId() {
		r.forgetFailures()
	}
	r.block = block
	for _, node := range r.fs.client.suspects.putLast(block.Locs) {
		if r.failed[uuidOf(node)] {
			continue
		}
		r.replica, err = r.fs.openBlock(block, node, r.offset, end)
		if err == nil {
			return nil
		}
		if err := r.fs.ctx.Err(); err != nil {
			return err
		}
		r.noteFailure(node, err)
	}
	return errNoReplica
}

func (r *reader) noteFailure(node *dataNode, err error) {
	r.failed[uuidOf(node)] = true
	r.failures = append(r.failures, r.fs.client.blame(node, err))
	if isTimeout(err) {
		r.fs.client.suspects.add(node)
	}
	if errors.Is(err, errCorrupt) {
		r.corrupt = append(r.corrupt, node)
	}
}

func (r *reader) forgetFailures() {
	clear(r.failed)
	r.failures = nil
	r.corrupt = nil
}

func (r *reader) describeFailures() error {
	if len(r.failures) == 0 {
		return errors.New("the NameNode knows of no replica; `hdfs fsck` tells more")
	}
	return joinFailures(r.failures)
}

// reportCorruption has the NameNode replace corrupt replicas. It is called once another replica has served the same
// bytes, which shows that the fault is not this machine's.
func (r *reader) reportCorruption() {
	if len(r.corrupt) == 0 {
		return
	}
	bad := &hdfspb.LocatedBlockProto{
		B: r.block.B, Offset: r.block.Offset, Locs: r.corrupt, Corrupt: new(false), BlockToken: r.block.BlockToken,
	}
	r.fs.nameNode.callOnce(r.fs.ctx, "reportBadBlocks", &hdfspb.ReportBadBlocksRequestProto{Blocks: []*hdfspb.LocatedBlockProto{bad}})
	r.corrupt = nil
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	err := storage.Seek(&r.offset, r.blocks.size, offset, whence)
	return r.offset, storage.PathError("seek", r.name, err)
}

func (r *reader) Close() error {
	r.closed = true
	r.closeReplica()
	return nil
}

func (r *reader) closeReplica() {
	if r.replica != nil {
		r.replica.conn.close()
		r.replica = nil
	}
}
