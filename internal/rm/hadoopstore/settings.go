package hadoopstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strings"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/rm/zookeeper"
)

const (
	prefix = "yarn.resourcemanager."

	// RecoveryKey switches Hadoop's store on.
	RecoveryKey = prefix + "recovery.enabled"

	classKey      = prefix + "store.class"
	fileSystemKey = prefix + "fs.state-store.uri"
	levelDBKey    = prefix + "leveldb-state-store.path"
	znodeKey      = prefix + "zk-state-store.parent-path"

	defaultPath = "${hadoop.tmp.dir}/yarn/system/rmstore"
)

// A Store is Hadoop's, as the configuration names it.
type Store struct {
	backend
	err error // a mistake in its settings, which matters only once it is read
}

// A backend is one of Hadoop's ways to keep records.
type backend interface {
	// String says where the store is.
	String() string
	// contains reports whether a local directory or a znode, either of which may be empty, lies within the store.
	contains(dir, znode string) bool
	open(ctx context.Context, log *slog.Logger) (source, error)
}

// A source is an open store. Its methods return ErrAbsent if Hadoop has never written there.
type source interface {
	// stamp is cheap to read, and changes each time that Hadoop's ResourceManager starts.
	stamp() ([]byte, error)
	// records gives those that cannot be read too. An error is one that concerns the whole store.
	records() ([]record, error)
	// inUse is false if the store does not show whether a ResourceManager has it open.
	inUse() (bool, error)
	close()
}

// ErrAbsent says that there is no store where the configuration puts it.
var ErrAbsent = errors.New("there is no such store")

// ReadSettings gives nil if Hadoop's ResourceManager would store nothing. login is nil without Kerberos.
func ReadSettings(c *conf.Config, hosts zookeeper.Hosts, login *kerberos.Login) *Store {
	r := c.Reader()
	if !r.Bool(RecoveryKey, false) {
		return nil
	}
	var s Store
	class := r.String(classKey, "FileSystemRMStateStore")
	switch class[strings.LastIndexByte(class, '.')+1:] {
	case "NullRMStateStore", "MemoryRMStateStore":
		return nil
	case "ZKRMStateStore":
		ensemble := zookeeper.ReadEnsemble(r, hosts)
		s.backend = zkStore{ensemble, ensemble.Path(path.Join(r.String(znodeKey, "/rmstore"), "ZKRMStateRoot"))}
	case "LeveldbRMStateStore":
		s.backend = levelDBStore(path.Join(r.String(levelDBKey, defaultPath), "yarn-rm-state"))
	case "FileSystemRMStateStore":
		s.backend = readFileSystem(r, login)
	default:
		r.Fail(classKey, "this is none of Hadoop's stores in ZooKeeper, on a file system or in LevelDB", "")
	}
	s.err = r.Err()
	return &s
}

func readFileSystem(r *conf.Reader, login *kerberos.Login) backend {
	s := locateFolder(r, fileSystemKey, defaultPath, login)
	if s.root.Path == "" {
		return nil
	}
	s.root.Path = path.Join(s.root.Path, "FSRMStateRoot")
	return s
}

// locateFolder gives the folder that a setting names. After a mistake, which it notes in r, that has no path.
func locateFolder(r *conf.Reader, key, def string, login *kerberos.Login) fileSystemStore {
	withHDFS, err := r.Config().With("hdfs-site.xml")
	if err != nil {
		r.Fail(key, err.Error(), "correct that file")
		return fileSystemStore{}
	}
	files := dfs.ReadSettings(withHDFS.Reader())
	root, err := files.LocatePath(r.String(key, def))
	if err != nil || !path.IsAbs(root.Path) {
		r.Fail(key, "it is not an absolute path or URL", "write it as hdfs://host:8020/path or file:///path")
		return fileSystemStore{}
	}
	return fileSystemStore{root: root, files: files, login: login}
}

// String says where the store is.
func (s *Store) String() string {
	if s.backend == nil {
		return "the store that " + classKey + " selects"
	}
	return s.backend.String()
}

// CheckApart fails if Heddle's own directory or root znode, either of which may be empty, lies within the store.
func (s *Store) CheckApart(dir, znode string) error {
	if s.backend != nil && s.contains(dir, znode) {
		return fmt.Errorf("the state would be in %s%s, inside Hadoop's store at %v, which must stay as it is; "+
			"choose another place with heddle.resourcemanager.state-dir, or with failover heddle.resourcemanager.zk-root", dir, znode, s)
	}
	return nil
}
