package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func TestSettings(t *testing.T) {
	r := conf.FromMap(map[string]string{"hadoop.tmp.dir": "file:///var/a%20b"}).Reader()
	same(t, ReadSettings(r), Settings{
		Dir: "/var/a b/heddle-rm-state", Durable: true, MaxEnded: 100_000, MaxAge: 30 * day, UsageMaxAge: 397 * day, UsageMaxBytes: 512 << 20,
	})
	same(t, ReadSharedSettings(r).UsageMaxBytes, 32<<20)
	check(t, r.Err())

	r = conf.FromMap(map[string]string{keyDir: " /s\n", keyRecovery: "false", keyMaxEnded: "2", keyMaxAge: "1"}).Reader()
	same(t, ReadSettings(r), Settings{Dir: "/s", MaxEnded: 2, MaxAge: 24 * time.Hour, UsageMaxAge: 397 * day, UsageMaxBytes: 512 << 20})

	shared := ReadSharedSettings(conf.FromMap(map[string]string{keyUsageMaxAge: "2", keyUsageMaxSize: "3"}).Reader())
	same(t, []any{shared.UsageMaxAge, shared.UsageMaxBytes}, []any{2 * day, int64(3 << 20)})

	r = conf.FromMap(map[string]string{keyRecovery: "false", "yarn.resourcemanager.max-completed-applications": "7"}).Reader()
	same(t, []int{ReadSharedSettings(r).MaxEnded, len(r.Warnings())}, []int{7, 1})

	r = conf.FromMap(map[string]string{keyDir: "hdfs://nn/s", keyMaxEnded: "0"}).Reader()
	ReadSettings(r)
	failsWith(t, r.Err(), "is not a local directory", keyMaxEnded)
}

func TestEachStartIsLaterThoughTheClockStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).open()
		keys := r.AMRMKeys()
		same(t, keys.Current.IsZero(), false)
		for epoch := range int64(3) {
			same(t, r.stored, core.Stored{Epoch: epoch, Cluster: time.Now().UnixMilli() + epoch})
			same(t, r.open().AMRMKeys(), keys)
		}
	})
}

func TestOnlyTheOwnerMayRead(t *testing.T) {
	mode := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		check(t, err)
		return info.Mode().Perm()
	}
	r := newRig(t).open()
	same(t, mode(r.settings.Dir), 0o700)
	same(t, mode(r.file()), 0o600)
	check(t, os.Chmod(r.file(), 0o644))
	same(t, mode(r.open().file()), 0o600)
}

func TestASecondDaemonIsRefused(t *testing.T) {
	first := newRig(t).open()
	second := rigAt(t, first.settings.Dir)
	failsWith(t, second.tryOpen(), first.settings.Dir+" is in use", fmt.Sprintf("process %d", os.Getpid()), keyDir)
	first.close()
	same(t, second.open().stored.Epoch, 1)
}

func TestADirectoryThatCannotBeMade(t *testing.T) {
	r := rigAt(t, filepath.Join(newRig(t).open().file(), "below"))
	failsWith(t, r.tryOpen(), "not a directory", keyDir)
}

func TestALinkToNowhereIsNoFirstStart(t *testing.T) {
	r := rigAt(t, t.TempDir())
	check(t, os.Symlink(filepath.Join(r.settings.Dir, "unmounted", stateName), r.file()))
	failsWith(t, r.tryOpen(), r.file(), "no such file")
}

func TestWithoutRecoveryNothingHasAName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	r := rigAt(t, filepath.Join(dir, "state"))
	r.settings.Durable = false
	same(t, r.saveSamples().list(yarn.AppFilter{}), []int{3})
	names, err := os.ReadDir(dir)
	check(t, err)
	same(t, len(names), 0)
	r.open()
	same(t, r.stored, core.Stored{Cluster: r.stored.Cluster})
}

func TestAFirstStartThatWasKilled(t *testing.T) {
	intact := newRig(t).open().bytes()
	for _, size := range []int{0, 100, 8192, len(intact)} {
		r := rigAt(t, t.TempDir())
		check(t, os.WriteFile(filepath.Join(r.settings.Dir, draftName), intact[:size], 0o600))
		same(t, r.open().stored.Epoch, 0)
		same(t, r.logged.String(), "")
	}
}

func (r *rig) overwrite(p recordKey, record []byte) {
	check(r.t, r.db.update(func(t txn) error { return t.bucket(p.kind).Put([]byte(p.key), record) }))
}

// refuses checks that Open fails, and leaves the file as it was.
func (r *rig) refuses(data []byte, parts ...string) {
	r.t.Helper()
	r.close()
	check(r.t, os.WriteFile(r.file(), data, 0o600))
	failsWith(r.t, r.tryOpen(), append(parts, r.file())...)
	same(r.t, bytes.Equal(r.bytes(), data), true)
}

func TestANewerFormatIsRefused(t *testing.T) {
	for _, p := range []recordKey{startKeys[0], amrmKeysKey, appRecordKey(kindLive, appID(1))} {
		r := newRig(t).saveSamples()
		r.overwrite(p, frame(p, format+1, []byte("who knows")))
		r.refuses(r.bytes(), "newer Heddle, in format 2", "run that version")
	}
}

func TestADamagedRecordIsSetAside(t *testing.T) {
	for _, test := range []struct {
		place              recordKey
		name               string
		live, nodes, aside int
	}{
		{appRecordKey(kindSubmission, appID(1)), "submissions/application_1700000000000_0001", 1, 2, 2},
		{appRecordKey(kindLive, appID(2)), "live/application_1700000000000_0002", 1, 2, 2},
		{appRecordKey(kindLive, appID(9)), "live/application_1700000000000_0009", 2, 2, 1},
		{nodeRecordKey(sampleNodes[1]), "nodes/n1.example:45454", 2, 1, 1},
		{startKeys[0], "meta/start", 2, 2, 1},
		{startKeys[1], "meta/start-copy", 2, 2, 1},
		{amrmKeysKey, "meta/amrm-keys", 2, 2, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t).saveSamples()
			r.overwrite(test.place, []byte("rotten bytes"))
			r.open().open()
			same(t, r.logCount("record="+test.name+" "), 1)
			same(t, []int{len(r.stored.Apps), len(r.stored.Nodes), r.count(bucketDamaged)}, []int{test.live, test.nodes, test.aside})
			same(t, r.stored.Epoch, 2)
			same(t, r.AMRMKeys().Current.IsZero(), false)
			check(t, r.db.view(func(tx txn) error {
				_, kept := tx.bucket(bucketDamaged).Cursor().Seek([]byte(test.name))
				same(t, string(kept), "rotten bytes")
				return nil
			}))
		})
	}
}

func TestALostEpochIsNotGuessed(t *testing.T) {
	r := newRig(t).saveSamples()
	for _, p := range startKeys {
		r.overwrite(p, []byte("rotten bytes"))
	}
	r.refuses(r.bytes(), "epoch", "restore it from a backup")
}

// crowded gives a file with many pages, cut to those in use.
func (r *rig) crowded() []byte {
	var writes []core.Write
	for n := range 60 {
		writes = append(writes, submit(sampleLive(n)), core.Write{Ended: sampleEnded(100 + n)})
	}
	r.open().save(writes...).open().open()
	var used int64
	check(r.t, r.db.view(func(t txn) error { used = t.Size(); return nil }))
	r.close()
	return r.bytes()[:used]
}

func TestATruncatedFileIsRefused(t *testing.T) {
	r := newRig(t)
	intact := r.crowded()
	for size := 0; size < len(intact); size += 2048 {
		r.refuses(intact[:size], "cut short", "restore it from a backup")
	}
	r.refuses(intact[:len(intact)-1], "cut short")
	check(t, os.WriteFile(r.file(), intact, 0o600))
	same(t, len(r.open().stored.Apps), 60)
}

func TestGarbageIsRefused(t *testing.T) {
	r := newRig(t)
	intact := r.crowded()
	noise := make([]byte, len(intact))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	header := 2 * os.Getpagesize()
	for _, filler := range [][]byte{noise, make([]byte, len(intact))} {
		r.refuses(filler, "damaged", "restore it from a backup")
		r.refuses(append(intact[:header:header], filler[header:]...), "damaged", "restore it from a backup")
	}
}

// Whichever page is lost, nothing crashes, and whatever goes missing is reported.
func TestEachPageGarbled(t *testing.T) {
	intact, size := newRig(t).crowded(), os.Getpagesize()
	for start := 0; start < len(intact); start += size {
		r, data := rigAt(t, t.TempDir()), bytes.Clone(intact)
		_, _ = rand.NewChaCha8([32]byte{byte(start / size)}).Read(data[start : start+size])
		check(t, os.WriteFile(r.file(), data, 0o600))
		if err := r.tryOpen(); err != nil {
			failsWith(t, err, "restore it from a backup")
			continue
		}
		found, reported := len(r.stored.Apps), false
		for _, err := range r.ListEnded(yarn.AppFilter{Users: []string{"ann"}}) {
			found, reported = found+1, err != nil
		}
		if found != 120 && !reported && r.logCount("damaged record") == 0 {
			t.Errorf("without page %d there are %d applications of 120, and no word of it", start/size, found)
		}
		r.close()
	}
}

func TestALostCommitIsReportedAndRepeatsNoEpoch(t *testing.T) {
	for page := range 2 {
		r := newRig(t).saveSamples().open()
		r.close()
		data := r.bytes()
		data[page*os.Getpagesize()+50] ^= 1
		check(t, os.WriteFile(r.file(), data, 0o600))
		if epoch := r.open().stored.Epoch; epoch < 2 {
			t.Errorf("epoch %d was used before", epoch)
		}
		r.open().checkSamples()
		same(t, r.logCount("last commit may be lost"), 1)
	}
}

func TestTruncationWhileRunning(t *testing.T) {
	r := newRig(t).saveSamples()
	check(t, os.Truncate(r.file(), 0))
	_, err := r.Ended(appID(3))
	failsWith(t, err, "cut short")
	failsWith(t, r.SaveAMRMKeys(sampleKeys.Activate()), "cut short")
	same(t, r.AMRMKeys(), sampleKeys)
}
