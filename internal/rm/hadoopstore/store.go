// Package hadoopstore reads the state store of Hadoop's ResourceManager, and converts it to Heddle's records.
// It never writes, creates or locks anything in that store.
//
// Hadoop has three stores, with the same records under different names. A backend for each (filesystem.go, leveldb.go,
// zookeeper.go) lists them under one set of names. apps.go and tokens.go decode them into a State. See docs/migration.md.
// The queues that were changed by API are in a store of their own, which scheduler_conf.go reads.
//
// Hadoop: RMStateStore.loadState, in FileSystemRMStateStore, LeveldbRMStateStore and ZKRMStateStore.
package hadoopstore

import (
	"context"
	"fmt"
	"log/slog"
)

// The names of records, and how those of which there are many begin.
const (
	versionName  = "RMVersionNode"
	epochName    = "EpochNode"
	amrmKeysName = "AMRMTokenSecretManagerRoot"
	sequenceName = "RMDTSequentialNumber"

	appPrefix     = "application_"
	attemptPrefix = "appattempt_"
	keyPrefix     = "DelegationKey_"
	tokenPrefix   = "RMDelegationToken_"
)

const (
	maxRecord   = 64 << 20 // bytes; a launch context has at most 8 MiB
	maxInFlight = 16       // requests to a server
)

// A record is one value of the store.
type record struct {
	name  string // the same in every store; empty for a damaged file that holds many
	place string // its file, key or znode
	data  []byte
	err   error // why it has no data
}

func use[T any](ctx context.Context, s *Store, log *slog.Logger, read func(source) (T, error)) (result T, err error) {
	err = s.err
	var src source
	if err == nil {
		src, err = s.open(ctx, log)
	}
	if err == nil {
		defer src.close()
		result, err = read(src)
	}
	if err != nil {
		err = fmt.Errorf("cannot read Hadoop's state in %v: %w", s, err)
	}
	return result, err
}

// Stamp gives bytes that change each time that Hadoop's ResourceManager starts on the store. It reads one record.
func (s *Store) Stamp(ctx context.Context, log *slog.Logger) ([]byte, error) {
	return use(ctx, s, log, source.stamp)
}

// InUse reports whether the store shows that a ResourceManager of Hadoop's is active. One on a file system never does.
func (s *Store) InUse(ctx context.Context, log *slog.Logger) (bool, error) {
	return use(ctx, s, log, source.inUse)
}

// Read gives all that the store holds. A record that cannot be read is one of the State's Faults, and no error.
func (s *Store) Read(ctx context.Context, rules Rules, log *slog.Logger) (*State, error) {
	return use(ctx, s, log, func(src source) (*State, error) {
		stamp, err := src.stamp()
		if err != nil {
			return nil, err
		}
		records, err := src.records()
		if err != nil {
			return nil, err
		}
		state, err := decode(records, rules)
		if err != nil {
			return nil, err
		}
		state.Stamp = stamp
		return state, nil
	})
}
