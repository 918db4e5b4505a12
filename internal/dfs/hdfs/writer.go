package hdfs

import (
	"context"
	"io/fs"
	"sync"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
)

// packetDataSize is the default of dfs.client-write-packet-size.
const packetDataSize = 64 << 10

// A packet is data on its way to a pipeline.
type packet struct {
	data   []byte
	offset int64 // in its block
	seqno  int64
}

var packetPool = sync.Pool{New: func() any { return &packet{data: make([]byte, 0, packetDataSize)} }}

// A writer cuts a file into packets, none of which spans two blocks. A goroutine sends them, so that the pipeline stays
// alive while the caller has nothing to write. Hadoop: DFSOutputStream.
type writer struct {
	name    string // for errors
	file    *newFile
	written int64
	filling *packet
	packets chan *packet
	closed  bool

	cancel  context.CancelFunc
	running sync.WaitGroup
	sent    chan struct{} // closed once the file is complete, or err is set
	err     error
}

// startWriter returns a writer that must be aborted in the end, even if it was closed.
func startWriter(ctx context.Context, name string, file *newFile) *writer {
	ctx, cancel := context.WithCancel(ctx)
	w := &writer{name: name, file: file, packets: make(chan *packet), cancel: cancel, sent: make(chan struct{})}
	w.running.Go(func() { file.renewLease(ctx) })
	w.running.Go(func() {
		defer close(w.sent)
		err := w.sendBlocks(ctx)
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
		w.err = storage.PathError("write", name, err)
	})
	return w
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.closed {
		return 0, storage.PathError("write", w.name, fs.ErrClosed)
	}
	chunkSize := w.file.checksum.chunkSize
	fullSize := max(packetDataSize/chunkSize, 1) * chunkSize // only a block's last packet may end within a chunk
	for n < len(p) {
		if w.filling == nil {
			w.filling = packetPool.Get().(*packet)
			w.filling.data = w.filling.data[:0]
		}
		room := int(min(int64(fullSize-len(w.filling.data)), w.file.blockSize-w.written%w.file.blockSize))
		taken := min(room, len(p)-n)
		w.filling.data = append(w.filling.data, p[n:n+taken]...)
		w.written += int64(taken)
		n += taken
		if taken == room {
			if err := w.handOver(); err != nil {
				return n, err
			}
		}
	}
	return n, nil
}

func (w *writer) handOver() error {
	full := w.filling
	w.filling = nil
	select {
	case w.packets <- full:
		return nil
	case <-w.sent:
		return w.err
	}
}

// close returns once the file is complete.
func (w *writer) close() error {
	if w.filling != nil {
		if err := w.handOver(); err != nil {
			return err
		}
	}
	close(w.packets)
	<-w.sent
	return w.err
}

// abort ends the goroutines.
func (w *writer) abort() {
	w.closed = true
	w.cancel()
	w.running.Wait()
}

func (w *writer) sendBlocks(ctx context.Context) error {
	var last *hdfspb.ExtendedBlockProto
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, ok := <-w.packets:
			if !ok {
				return w.file.complete(ctx, last)
			}
			block, err := w.file.writeBlock(ctx, last, first, w.packets)
			if err != nil {
				return err
			}
			last = block
		}
	}
}
