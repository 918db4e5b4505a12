package hadoopstore

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"heddle/internal/paths"
	"heddle/internal/rm/zookeeper"
)

// A zkStore has a znode for each record, with an application's attempts below it. Hadoop: ZKRMStateStore.
//
// With a split index of N, the last N digits of an application's or a token's name are a znode below the rest, in a folder
// named N. A store may hold all five layouts at once, whatever the index is now.
//
//	RMAppRoot/application_1700000000000_0012
//	RMAppRoot/HIERARCHIES/2/application_1700000000000_00/12
//	RMDTSecretManagerRoot/RMDelegationTokensRoot/RMDelegationToken_7
//	RMDTSecretManagerRoot/RMDelegationTokensRoot/3/RMDelegationToken_0/007
type zkStore struct {
	ensemble zookeeper.Settings
	root     string
}

func (s zkStore) String() string { return "ZooKeeper at " + s.root }

func (s zkStore) contains(_, znode string) bool { return paths.Within(znode, s.root) }

func (s zkStore) open(ctx context.Context, log *slog.Logger) (source, error) {
	if err := s.ensemble.LogIn(ctx, log); err != nil {
		return nil, err
	}
	reader, err := zookeeper.NewReader(ctx, s.ensemble, log)
	return zkSource{reader, s.root}, err
}

// znodes is a *zookeeper.Reader.
type znodes interface {
	Read(znode string) (data []byte, children []string, err error)
	HadoopIsActive() (bool, error)
	Close()
}

type zkSource struct {
	znodes znodes
	root   string
}

func (s zkSource) close()               { s.znodes.Close() }
func (s zkSource) inUse() (bool, error) { return s.znodes.HadoopIsActive() }

func (s zkSource) stamp() ([]byte, error) {
	if _, _, err := s.znodes.Read(s.root); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrAbsent
	} else if err != nil {
		return nil, err
	}
	stamp, _, _ := s.znodes.Read(path.Join(s.root, epochName)) // records says what is wrong with it
	return stamp, nil
}

// maxDepth is that of an attempt of an application whose name is split.
const maxDepth = 6

// records reads the tree one level at a time.
func (s zkSource) records() (records []record, err error) {
	level := []string{s.root}
	for range maxDepth + 1 {
		found := make([]record, len(level))
		children := make([][]string, len(level))
		var readers errgroup.Group
		readers.SetLimit(maxInFlight)
		for i, znode := range level {
			readers.Go(func() (err error) {
				found[i], children[i], err = s.read(znode)
				return err
			})
		}
		if err := readers.Wait(); err != nil {
			return nil, err
		}
		level = nil
		for i, r := range found {
			if r.name != "" {
				records = append(records, r)
			}
			for _, child := range children[i] {
				level = append(level, path.Join(r.place, child))
			}
		}
	}
	return records, nil
}

// read gives a record without a name for a znode that holds none. An ACL that hides one record is that record's error,
// and one that hides a folder is the store's.
func (s zkSource) read(znode string) (r record, children []string, err error) {
	r = record{name: recordName(strings.TrimPrefix(znode, s.root)), place: znode}
	r.data, children, err = s.znodes.Read(znode)
	switch {
	case errors.Is(err, fs.ErrNotExist): // as when a dry run reads beside a ResourceManager
		return record{}, nil, nil
	case errors.Is(err, fs.ErrPermission) && r.name != "":
		r.err = err
	case err != nil:
		return r, nil, &fs.PathError{Op: "reading", Path: znode, Err: err}
	}
	return r, children, nil
}

// recordName is empty for a znode that only holds others. Its argument is the path below the store's root.
func recordName(znode string) string {
	name := path.Base(znode)
	parent := path.Dir(znode)
	switch {
	case isSplitFolder(parent):
		return ""
	case isSplitFolder(path.Dir(parent)):
		return path.Base(parent) + name
	case name == versionName, name == epochName, name == amrmKeysName, name == sequenceName:
		return name
	}
	for _, prefix := range []string{appPrefix, attemptPrefix, keyPrefix, tokenPrefix} {
		if strings.HasPrefix(name, prefix) {
			return name
		}
	}
	return ""
}

func isSplitFolder(znode string) bool {
	parent, index := path.Split(znode)
	inHierarchy := parent == "/RMAppRoot/HIERARCHIES/" || parent == "/RMDTSecretManagerRoot/RMDelegationTokensRoot/"
	return inHierarchy && len(index) == 1
}
