package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"heddle/internal/pb/hdfspb"
	"heddle/internal/service"
)

const (
	flagCreate = 1 // Hadoop: CreateFlag.CREATE

	// leaseInterval is half of a lease's soft limit. Hadoop: LeaseRenewer.
	leaseInterval = 30 * time.Second

	firstPoll   = 5 * time.Millisecond
	longestPoll = 2 * time.Second
)

// A newFile is the NameNode's side of a file that is being written.
type newFile struct {
	client   *Client
	nameNode *nameNode
	name     string
	id       uint64
	holder   string // of its lease; each file has its own, so the lease of an abandoned file runs out

	blockSize   int64
	replication int
	checksum    checksum

	excluded []exclusion
}

// An exclusion keeps a DataNode out of a file's new pipelines for a time.
type exclusion struct {
	node  *dataNode
	until time.Time
}

func (f *fileSystem) create(name string, perm fs.FileMode) (*newFile, error) {
	defaults, err := f.transferDefaults()
	if err != nil {
		return nil, err
	}
	file := &newFile{
		client:      f.client,
		nameNode:    f.nameNode,
		name:        name,
		holder:      newClientName(),
		blockSize:   int64(defaults.GetBlockSize()),
		replication: int(defaults.GetReplication()),
	}
	file.checksum, err = newChecksum(defaults.GetChecksumType(), defaults.GetBytesPerChecksum())
	if err != nil {
		return nil, fmt.Errorf("the NameNode's defaults cannot be used: %w", err)
	}
	var reply hdfspb.CreateResponseProto
	err = f.nameNode.call(f.ctx, "create", &hdfspb.CreateRequestProto{
		Src:          &name,
		Masked:       permissionOf(perm),
		ClientName:   &file.holder,
		CreateFlag:   new(uint32(flagCreate)),
		CreateParent: new(false),
		Replication:  defaults.Replication,
		BlockSize:    defaults.BlockSize,
	}, &reply)
	switch {
	case classOf(err) == classUnknownCrypto: // the request offers no encryption, so no file is made in a zone
		return nil, f.encryptionZoneError(path.Dir(name))
	case err != nil:
		return nil, err
	case reply.Fs.GetEcPolicy() != nil:
		f.removeTemporary(name)
		return nil, erasureCodedError(reply.Fs.EcPolicy)
	}
	file.id = reply.Fs.GetFileId()
	return file, nil
}

// renewLease returns when ctx ends.
func (f *newFile) renewLease(ctx context.Context) {
	for service.Sleep(ctx, leaseInterval) == nil {
		// If the lease is lost, the writer's next call says so.
		_ = f.nameNode.call(ctx, "renewLease", &hdfspb.RenewLeaseRequestProto{ClientName: &f.holder}, new(hdfspb.Empty))
	}
}

func (f *newFile) exclude(node *dataNode) {
	f.excluded = append(f.excluded, exclusion{node, time.Now().Add(f.client.settings.exclusionTime)})
}

// addBlock ends the previous block, if any, and starts another. A NameNode answers a repeat with the same block.
func (f *newFile) addBlock(ctx context.Context, previous *hdfspb.ExtendedBlockProto) (*hdfspb.LocatedBlockProto, error) {
	request := &hdfspb.AddBlockRequestProto{Src: &f.name, ClientName: &f.holder, Previous: previous, FileId: &f.id}
	for _, e := range f.excluded {
		if time.Now().Before(e.until) {
			request.ExcludeNodes = append(request.ExcludeNodes, e.node)
		}
	}
	var reply hdfspb.AddBlockResponseProto
	err := f.awaitReplication(ctx, func() (done bool, err error) {
		err = f.nameNode.call(ctx, "addBlock", request, &reply)
		if classOf(err) == classNotReplicated {
			return false, nil
		}
		return true, err
	})
	if err == nil && len(reply.Block.Locs) == 0 {
		return nil, errors.New("the NameNode chose no DataNode")
	}
	return reply.Block, err
}

func (f *newFile) abandonBlock(ctx context.Context, block *hdfspb.ExtendedBlockProto) error {
	request := &hdfspb.AbandonBlockRequestProto{B: block, Src: &f.name, Holder: &f.holder, FileId: &f.id}
	return f.nameNode.call(ctx, "abandonBlock", request, new(hdfspb.Empty))
}

// complete closes the file. A NameNode answers a repeat with success.
func (f *newFile) complete(ctx context.Context, last *hdfspb.ExtendedBlockProto) error {
	request := &hdfspb.CompleteRequestProto{Src: &f.name, ClientName: &f.holder, Last: last, FileId: &f.id}
	return f.awaitReplication(ctx, func() (done bool, err error) {
		var reply hdfspb.CompleteResponseProto
		err = f.nameNode.call(ctx, "complete", request, &reply)
		return reply.GetResult(), err
	})
}

// awaitReplication repeats a call that needs the NameNode to have heard of a block from its DataNodes. Only the pauses count
// against the limit, so a failover does not use it up.
func (f *newFile) awaitReplication(ctx context.Context, call func() (done bool, err error)) error {
	limit := f.client.settings.replicationWait
	var waited time.Duration
	for pause := firstPoll; ; pause = min(2*pause, longestPoll) {
		if done, err := call(); done || err != nil {
			return err
		}
		if waited >= limit {
			return fmt.Errorf("too few DataNodes have reported a block to the NameNode within %v; "+
				"dfs.client.block.write.locateFollowingBlock.retries allows more", limit)
		}
		if err := service.Sleep(ctx, pause); err != nil {
			return err
		}
		waited += pause
	}
}
