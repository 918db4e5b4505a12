package hadoopstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/syndtr/goleveldb/leveldb/opt"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/zookeeper"
)

const confPrefix = "yarn.scheduler.configuration."

// A ConfStore is where Hadoop keeps the Capacity Scheduler's mutable configuration. Hadoop: YarnConfigurationStore.
type ConfStore struct {
	place fmt.Stringer
	read  func(ctx context.Context, log *slog.Logger) (schedconf.Revision, error)
	err   error // a mistake in its settings, which matters only once it is read
}

// ReadConfSettings gives nil for a store in memory. login is nil without Kerberos.
func ReadConfSettings(c *conf.Config, kind string, hosts zookeeper.Hosts, login *kerberos.Login) *ConfStore {
	r := c.Reader()
	var s ConfStore
	switch kind {
	case schedconf.InLevelDB:
		dir := levelDBStore(r.String(confPrefix+"leveldb-store.path", "${hadoop.tmp.dir}/yarn/system/confstore"))
		s = ConfStore{place: dir, read: dir.readConf}
	case schedconf.InZooKeeper:
		ensemble := zookeeper.ReadEnsemble(r, hosts)
		znode := zkStore{ensemble, ensemble.Path(r.String(confPrefix+"zk-store.parent-path", "/confstore"))}
		s = ConfStore{place: znode, read: znode.readConf}
	case schedconf.InFileSystem:
		folder := locateFolder(r, confPrefix+"fs.path", "file://${hadoop.tmp.dir}/yarn/system/schedconf", login)
		s = ConfStore{place: folder, read: folder.readConf}
	default:
		return nil
	}
	s.err = r.Err()
	return &s
}

// String says where the store is.
func (s *ConfStore) String() string {
	if s.err != nil {
		return "the store that " + schedconf.StoreKey + " selects"
	}
	return s.place.String()
}

// Read gives the last confirmed configuration, with Hadoop's number for it. Its error may be ErrAbsent.
func (s *ConfStore) Read(ctx context.Context, log *slog.Logger) (schedconf.Revision, error) {
	var stored schedconf.Revision
	err := s.err
	if err == nil {
		stored, err = s.read(ctx, log)
	}
	if err != nil {
		return schedconf.Revision{}, fmt.Errorf("cannot read Hadoop's queues in %v: %w", s, err)
	}
	maps.DeleteFunc(stored.Values, func(_, value string) bool { return value == "" })
	stored.Version = max(stored.Version, 1)
	stored.HadoopDigest = stored.Values.Digest()
	return stored, nil
}

// parseVersion gives 0 for a number that cannot be read, since the queues are of use without it.
func parseVersion(text []byte) int64 {
	version, _ := strconv.ParseInt(string(text), 10, 32)
	return version
}

// lastKeys are the two keys of the LevelDB store that are not properties, and which sort after all that are.
var lastKeys = []string{"log", "version"}

// confKeyOrder is the comparator of that store. The library checks its name, and searches tables by its order.
type confKeyOrder struct{}

func (confKeyOrder) Name() string                    { return "keyComparator" }
func (confKeyOrder) Separator(_, _, _ []byte) []byte { return nil }
func (confKeyOrder) Successor(_, _ []byte) []byte    { return nil }

func (confKeyOrder) Compare(a, b []byte) int {
	return cmp.Or(cmp.Compare(slices.Index(lastKeys, string(a)), slices.Index(lastKeys, string(b))), bytes.Compare(a, b))
}

// readConf reads two databases: one of the properties, and one of their version. Hadoop: LeveldbConfigurationStore.
func (s levelDBStore) readConf(context.Context, *slog.Logger) (schedconf.Revision, error) {
	stored := schedconf.Revision{Values: schedconf.Values{}}
	records, err := levelDBStore(s.file("yarn-conf-store")).recordsWith(&opt.Options{Comparer: confKeyOrder{}})
	if err != nil {
		return stored, err
	}
	for _, r := range records {
		if r.err != nil {
			return stored, fmt.Errorf("%s is damaged: %w", r.place, r.err)
		}
		if !slices.Contains(lastKeys, r.place) {
			stored.Values[r.place] = string(r.data)
		}
	}
	versions, _ := levelDBStore(s.file("conf-version-store")).records() // see parseVersion
	for _, r := range versions {
		if r.place == "conf-version" {
			stored.Version = parseVersion(r.data)
		}
	}
	return stored, nil
}

// readConf reads a serialized HashMap. Hadoop: ZKConfigurationStore.
func (s zkStore) readConf(ctx context.Context, log *slog.Logger) (stored schedconf.Revision, err error) {
	opened, err := s.open(ctx, log)
	if err != nil {
		return stored, err
	}
	defer opened.close()
	znodes := opened.(zkSource).znodes
	data, _, err := znodes.Read(path.Join(s.root, "CONF_STORE"))
	if errors.Is(err, fs.ErrNotExist) {
		return stored, ErrAbsent
	}
	if err != nil {
		return stored, err
	}
	version, _, _ := znodes.Read(path.Join(s.root, "CONF_VERSION")) // see parseVersion
	stored.Version = parseVersion(version)
	stored.Values, err = decodeJavaMap(data)
	return stored, err
}

// readConf reads the last of the files, whose names end in their times. Hadoop: FSSchedulerConfigurationStore.
func (s fileSystemStore) readConf(ctx context.Context, log *slog.Logger) (stored schedconf.Revision, err error) {
	opened, err := s.open(ctx, log)
	if err != nil {
		return stored, err
	}
	defer opened.close()
	folder := opened.(fileSystemSource)
	entries, err := folder.list(folder.root)
	if err != nil {
		return stored, err
	}
	last := ""
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "capacity-scheduler.xml") && !strings.HasSuffix(name, ".tmp") {
			last = max(last, name)
		}
	}
	if last == "" {
		return stored, ErrAbsent
	}
	text, err := folder.readFile(path.Join(folder.root, last))
	if err == nil {
		err = folder.verify(text, path.Join(folder.root, "."+last+".crc"))
	}
	if err != nil {
		return stored, fmt.Errorf("%s: %w", last, err)
	}
	if version, _ := folder.readFile(path.Join(folder.root, "ConfigVersion")); len(version) == 8 {
		stored.Version = int64(int32(binary.BigEndian.Uint64(version)))
	}
	stored.Values, err = conf.ParseValues(last, text)
	return stored, err
}
