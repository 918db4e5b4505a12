package hadoopstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"

	"heddle/internal/conf"
	hadoop "heddle/internal/rm/hadoopstore/hadoopstoretest"
	"heddle/internal/rm/zookeeper"
)

func storeOf(settings map[string]string) *Store {
	return ReadSettings(conf.FromMap(settings), zookeeper.Hosts{}, nil)
}

// readUnchanged also checks that nothing under dir is made or changed.
func readUnchanged(t *testing.T, settings map[string]string, dir string) (*State, error) {
	t.Helper()
	list := func() (files []string) {
		check(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			files = append(files, fmt.Sprint(name, info.Size(), info.ModTime()))
			return err
		}))
		return files
	}
	before := list()
	state, err := storeOf(settings).Read(t.Context(), testRules(), slog.New(slog.DiscardHandler))
	same(t, list(), before)
	return state, err
}

func TestTheConfigurationNamesTheStore(t *testing.T) {
	const class = classKey + "=org.apache.hadoop.yarn.server.resourcemanager.recovery."
	for settings, want := range map[string]string{
		"":                             "file:///h/yarn/system/rmstore/FSRMStateRoot",
		"fs.defaultFS=hdfs://nn:8020":  "hdfs://nn:8020/h/yarn/system/rmstore/FSRMStateRoot",
		class + "LeveldbRMStateStore":  "LevelDB at /h/yarn/system/rmstore/yarn-rm-state",
		class + "NullRMStateStore":     "none",
		RecoveryKey + "=false":         "none",
		classKey + "=com.example.Mine": "the store that " + classKey + " selects",

		class + "ZKRMStateStore hadoop.zk.address=zk/yarn " + znodeKey + "=/rm": "ZooKeeper at /yarn/rm/ZKRMStateRoot",
	} {
		values := map[string]string{RecoveryKey: "true", "hadoop.tmp.dir": "/h"}
		for _, setting := range strings.Fields(settings) {
			key, value, _ := strings.Cut(setting, "=")
			values[key] = value
		}
		got := "none"
		if s := storeOf(values); s != nil {
			got = s.String()
		}
		same(t, got, want)
	}
}

func TestAStoreThatIsNotThereIsAbsent(t *testing.T) {
	dir := t.TempDir()
	for _, class := range []string{"FileSystemRMStateStore", "LeveldbRMStateStore"} {
		_, err := readUnchanged(t, map[string]string{RecoveryKey: "true", "hadoop.tmp.dir": dir, classKey: class}, dir)
		if !errors.Is(err, ErrAbsent) {
			t.Errorf("%s: got %v", class, err)
		}
	}
}

func TestFilesAreReadAsHadoopWouldAfterACrash(t *testing.T) {
	dir := t.TempDir()
	s := sample()
	settings := s.WriteFiles(t, dir)
	updated := filepath.Join(dir, s.File(hadoop.AppKey(12345)))
	check(t, os.Rename(updated, updated+".new"))
	check(t, os.WriteFile(updated, []byte("the version before"), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, s.File(hadoop.AttemptKey(12, 1)))+".tmp", []byte("half"), 0o644))
	check(t, os.Mkdir(filepath.Join(dir, "FSRMStateRoot", hadoop.AppKey(13)), 0o755))
	state, err := readUnchanged(t, settings, dir)
	check(t, err)
	wantSample(t, state)
}

func TestAFileIsCheckedAgainstItsChecksums(t *testing.T) {
	dir := t.TempDir()
	s := sample()
	settings := s.WriteFiles(t, dir)
	file := filepath.Join(dir, s.File("EpochNode"))
	sums := binary.BigEndian.AppendUint32([]byte("crc\x00\x00\x00\x02\x00"), crc32.ChecksumIEEE(s["EpochNode"]))
	check(t, os.WriteFile(filepath.Join(filepath.Dir(file), ".EpochNode.crc"), sums, 0o644))
	state, err := readUnchanged(t, settings, dir)
	check(t, err)
	wantSample(t, state)

	s.SetEpoch(2)
	s.WriteFiles(t, dir)
	state, err = readUnchanged(t, settings, dir)
	check(t, err)
	same(t, outline(state), append(slices.Clone(sampleOutline), "fault EpochNode"))
}

// writeLevelDB leaves the applications in a table, and the rest in the journal, whose name it returns.
func writeLevelDB(t *testing.T, s hadoop.Store) (settings map[string]string, dir, journal string) {
	parent := t.TempDir()
	dir = filepath.Join(parent, "yarn-rm-state")
	db, err := leveldb.OpenFile(dir, nil)
	check(t, err)
	for _, apps := range []bool{true, false} {
		for key, data := range s {
			if strings.HasPrefix(key, "RMAppRoot") == apps {
				check(t, db.Put([]byte(key), data, nil))
			}
		}
		if apps {
			check(t, db.CompactRange(util.Range{}))
		}
	}
	check(t, errors.Join(db.Close(), os.Remove(filepath.Join(dir, "LOCK"))))
	journals, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	return map[string]string{RecoveryKey: "true", classKey: "LeveldbRMStateStore", levelDBKey: parent}, dir, journals[len(journals)-1]
}

func TestLevelDBIsReadWithoutAWrite(t *testing.T) {
	settings, dir, journal := writeLevelDB(t, sample())
	data, err := os.ReadFile(journal)
	check(t, err)
	check(t, os.WriteFile(journal, append(data, make([]byte, 70_000)...), 0o644)) // as kill -9 leaves it
	check(t, os.WriteFile(filepath.Join(dir, "000099.log"), nil, 0o644))          // as during a compaction
	state, err := readUnchanged(t, settings, dir)
	check(t, err)
	wantSample(t, state)
}

func TestDamageInLevelDBIsNamed(t *testing.T) {
	settings, dir, journal := writeLevelDB(t, sample())
	flip := func(name string) {
		data, err := os.ReadFile(name)
		check(t, err)
		data[20] ^= 1
		check(t, os.WriteFile(name, data, 0o644))
	}
	flip(journal)
	state, err := readUnchanged(t, settings, dir)
	check(t, err)
	if fault := state.Faults[0]; fault.Record != journal || !fault.MayHideApps {
		t.Errorf("the first fault is %+v", fault)
	}

	tables, _ := filepath.Glob(filepath.Join(dir, "*.ldb"))
	inUse := tables[len(tables)-1] // the library may close before it has deleted the table that it compacted
	flip(inUse)
	if _, err := readUnchanged(t, settings, dir); err == nil || !strings.Contains(err.Error(), filepath.Base(inUse)) {
		t.Errorf("with a damaged table: %v", err)
	}
}

// tree stands in for ZooKeeper.
type tree struct {
	data   map[string][]byte
	failed map[string]error
}

func (tree) HadoopIsActive() (bool, error) { return false, nil }
func (tree) Close()                        {}

func (z tree) Read(znode string) ([]byte, []string, error) {
	children := map[string]bool{}
	for name := range z.data {
		if below, found := strings.CutPrefix(name, znode+"/"); found {
			children[strings.Split(below, "/")[0]] = true
		}
	}
	return z.data[znode], slices.Collect(maps.Keys(children)), z.failed[znode]
}

// asZnodes lays out a store with a split index. Hadoop: ZKRMStateStore.getLeafZnodePath.
func asZnodes(s hadoop.Store, index int) tree {
	z := tree{data: map[string][]byte{}, failed: map[string]error{}}
	split := func(folder, hierarchy, name string) string {
		if index == 0 {
			return path.Join(folder, name)
		}
		return path.Join(folder, hierarchy, fmt.Sprint(index), name[:len(name)-index], name[len(name)-index:])
	}
	for key, data := range s {
		switch parts := strings.Split(key, "/"); {
		case parts[0] == "RMAppRoot":
			key = path.Join(split(parts[0], "HIERARCHIES", parts[1]), path.Join(parts[2:]...))
		case strings.HasPrefix(path.Base(key), keyPrefix):
			key = path.Join(parts[0], "RMDTMasterKeysRoot", parts[1])
		case strings.HasPrefix(path.Base(key), tokenPrefix):
			name := fmt.Sprintf("%s%0*s", tokenPrefix, 4*min(index, 1), strings.TrimPrefix(parts[1], tokenPrefix))
			key = split(parts[0]+"/RMDelegationTokensRoot", "", name)
		}
		z.data["/root/"+key] = data
	}
	return z
}

func TestZooKeeperIsReadInEveryLayout(t *testing.T) {
	for index := range 5 {
		records, err := zkSource{asZnodes(sample(), index), "/root"}.records()
		check(t, err)
		state, err := decode(records, testRules())
		check(t, err)
		wantSample(t, state)
	}
}

func TestOnlyARefusedRecordIsAFaultOfItsOwn(t *testing.T) {
	z := asZnodes(sample(), 0)
	app := "/root/" + hadoop.AppKey(12)
	z.failed[app] = fs.ErrPermission
	records, err := zkSource{z, "/root"}.records()
	check(t, err)
	state, err := decode(records, testRules())
	check(t, err)
	same(t, state.Faults[0].Record, app)

	for znode, cause := range map[string]error{app: errors.New("connection closed"), "/root/RMAppRoot": fs.ErrPermission} {
		z.failed = map[string]error{znode: cause}
		if _, err := (zkSource{z, "/root"}).records(); !errors.Is(err, cause) {
			t.Errorf("with %v at %s: %v", cause, znode, err)
		}
	}
}
