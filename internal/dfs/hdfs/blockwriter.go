package hdfs

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/hdfspb"
	"heddle/internal/pb/ipcpb"
)

type stage = hdfspb.OpWriteBlockProto_BlockConstructionStage

const (
	stageCreate           = hdfspb.OpWriteBlockProto_PIPELINE_SETUP_CREATE
	stageRecoverStreaming = hdfspb.OpWriteBlockProto_PIPELINE_SETUP_STREAMING_RECOVERY
	stageRecoverClose     = hdfspb.OpWriteBlockProto_PIPELINE_CLOSE_RECOVERY
)

// A blockWriter sends one block. Hadoop: DataStreamer.
type blockWriter struct {
	file     *newFile
	block    *hdfspb.ExtendedBlockProto // its length is what has been acknowledged
	token    *ipcpb.TokenProto
	targets  targets
	pipeline *pipeline

	unacked   []*packet
	sent      int64 // bytes
	nextSeqno int64

	failed     []*dataNode // those that have been dropped from the pipeline
	failures   []error
	recoveries int // since the last acknowledgement
}

// writeBlock takes packets until the block is full or there are no more. It returns once every DataNode that is left in the
// pipeline has finalized its replica.
func (f *newFile) writeBlock(
	ctx context.Context, previous *hdfspb.ExtendedBlockProto, first *packet, more <-chan *packet,
) (*hdfspb.ExtendedBlockProto, error) {
	b := &blockWriter{file: f}
	if err := b.allocate(ctx, previous); err != nil {
		return nil, err
	}
	defer func() { b.pipeline.close() }() // recovery replaces it
	b.send(first)
	if err := b.stream(ctx, more); err != nil {
		return nil, err
	}
	return b.block, b.finalize(ctx)
}

// allocate gives a block back if its pipeline cannot be built, and asks for another without the DataNode that failed.
// Hadoop: DataStreamer.setupPipelineForCreate.
func (b *blockWriter) allocate(ctx context.Context, previous *hdfspb.ExtendedBlockProto) error {
	var failures []error
	for len(failures) <= b.file.client.settings.blockRetries {
		located, err := b.file.addBlock(ctx, previous)
		if err != nil && failures != nil {
			return fmt.Errorf("%w; then %w", joinFailures(failures), err)
		}
		if err != nil {
			return err
		}
		b.block = located.B
		b.block.NumBytes = new(uint64(0))
		b.token = located.BlockToken
		b.targets = targetsOf(located)
		failure := b.connect(ctx, stageCreate, 0)
		if failure == nil {
			return nil
		}
		bad := b.targets[failure.index].node
		b.file.exclude(bad)
		failures = append(failures, b.file.client.blame(bad, failure.err))
		if err := b.file.abandonBlock(ctx, b.block); err != nil {
			return err
		}
	}
	return fmt.Errorf("no pipeline could be built, and dfs.client.block.write.retries allows no more tries: %w", joinFailures(failures))
}

func (b *blockWriter) connect(ctx context.Context, stage stage, newGenerationStamp uint64) *pipelineFailure {
	whole := proto.CloneOf(b.block)
	whole.NumBytes = new(uint64(b.file.blockSize)) // a DataNode reserves this much
	p, failure := b.file.openPipeline(ctx, b.targets, &hdfspb.OpWriteBlockProto{
		Header:                operationHeader(whole, b.token, b.file.holder),
		Stage:                 &stage,
		MinBytesRcvd:          new(b.block.GetNumBytes()),
		MaxBytesRcvd:          new(uint64(b.sent)),
		LatestGenerationStamp: &newGenerationStamp,
	})
	if failure == nil {
		b.pipeline = p
	}
	return failure
}

func (b *blockWriter) send(p *packet) {
	p.offset = b.sent
	p.seqno = b.nextSeqno
	b.sent += int64(len(p.data))
	b.nextSeqno++
	b.unacked = append(b.unacked, p)
	b.pipeline.send(p.seqno, p.offset, p.data, false)
}

// stream returns once all of the block's data is acknowledged.
func (b *blockWriter) stream(ctx context.Context, more <-chan *packet) error {
	settings := &b.file.client.settings
	heartbeat := time.NewTicker(settings.socketTimeout / 2)
	defer heartbeat.Stop()
	for {
		if b.sent == b.file.blockSize {
			more = nil
		}
		if more == nil && len(b.unacked) == 0 {
			return nil
		}
		next := more
		if len(b.unacked) >= settings.packetsInFlight {
			next = nil
		}
		select {
		case p, ok := <-next:
			if ok {
				b.send(p)
			} else {
				more = nil
			}
		case <-heartbeat.C:
			b.pipeline.send(heartbeatSeqno, 0, nil, false)
		case seqno, ok := <-b.pipeline.acks: // the end of ctx closes it
			if failure := b.acknowledge(seqno, ok); failure != nil {
				if err := b.resume(ctx, failure); err != nil {
					return err
				}
			}
		}
	}
}

// acknowledge takes what was received from the pipeline's acks.
func (b *blockWriter) acknowledge(seqno int64, ok bool) *pipelineFailure {
	if !ok {
		return b.pipeline.cause()
	}
	if len(b.unacked) == 0 || b.unacked[0].seqno != seqno {
		return unexpectedAck(seqno)
	}
	p := b.unacked[0]
	b.unacked = b.unacked[1:]
	*b.block.NumBytes += uint64(len(p.data))
	b.recoveries = 0
	packetPool.Put(p)
	return nil
}

func unexpectedAck(seqno int64) *pipelineFailure {
	return &pipelineFailure{0, fmt.Errorf("it acknowledged packet %d out of turn", seqno)}
}

// resume builds the pipeline again, and repeats what was not acknowledged.
func (b *blockWriter) resume(ctx context.Context, failure *pipelineFailure) error {
	if err := b.recoverPipeline(ctx, stageRecoverStreaming, failure); err != nil {
		return err
	}
	for _, p := range b.unacked {
		b.pipeline.send(p.seqno, p.offset, p.data, false)
	}
	return nil
}

// finalize sends the last packet. If that fails, the recovery itself finalizes the replicas.
func (b *blockWriter) finalize(ctx context.Context) error {
	b.pipeline.send(b.nextSeqno, b.sent, nil, true)
	seqno, ok := <-b.pipeline.acks
	switch {
	case !ok:
		return b.recoverPipeline(ctx, stageRecoverClose, b.pipeline.cause())
	case seqno != b.nextSeqno:
		return b.recoverPipeline(ctx, stageRecoverClose, unexpectedAck(seqno))
	}
	return nil
}
