package store

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// memory stands in for ZooKeeper.
type memory struct {
	records        zookeeper.Records
	leadershipLost bool
}

func (m *memory) Load(folders ...string) (zookeeper.Records, error) {
	loaded := maps.Clone(m.records)
	maps.DeleteFunc(loaded, func(k zookeeper.Key, _ []byte) bool { return !slices.Contains(folders, k.Folder) })
	return loaded, nil
}

func (m *memory) Read(k zookeeper.Key) ([]byte, error) { return m.records[k], nil }

func (m *memory) Commit(changes zookeeper.Records) error {
	if m.leadershipLost {
		return zookeeper.ErrLeadershipLost
	}
	maps.Copy(m.records, changes)
	maps.DeleteFunc(m.records, func(_ zookeeper.Key, value []byte) bool { return value == nil })
	return nil
}

func (m *memory) names() (names []string) {
	for k := range m.records {
		names = append(names, k.Folder+"/"+k.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func (r *rig) takeOver(m *memory) *rig {
	r.t.Helper()
	r.close()
	var err error
	r.settings.MaxEnded = 2
	r.Store, r.stored, err = OpenShared(m, r.settings, r.types, slog.New(slog.NewTextHandler(rigLog{r}, nil)))
	check(r.t, err)
	return r
}

func sharedSamples(t *testing.T) (*rig, *memory) {
	m := &memory{records: zookeeper.Records{}}
	r := newRig(t).takeOver(m)
	check(t, r.SaveAMRMKeys(sampleKeys))
	return r.save(sampleWrites()...), m
}

// These names are part of the format.
func TestASuccessorFindsEverything(t *testing.T) {
	r, m := sharedSamples(t)
	r.save(core.Write{Labelling: &sampleLabelling}).takeOver(m).checkSamples()
	same(t, r.stored.Labelling, sampleLabelling)
	same(t, r.stored.Epoch, 1)
	same(t, r.logged.String(), "")
	const app = "/application_1700000000000_000"
	same(t, m.names(), []string{
		"ended" + app + "3", "live" + app + "1", "live" + app + "2", "meta/amrm-keys", "meta/labels", "meta/start", "meta/start-copy",
		"nodes/%3A%3A1%3A8041", "nodes/n1.example%3A45454", "submissions" + app + "1", "submissions" + app + "2",
	})
}

// A sharedFixture has records by folder and name.
type sharedFixture map[string][]byte

func TestSharedFormat1Opens(t *testing.T) {
	if *newFixture {
		writeSharedFixture(t)
	}
	text, err := os.ReadFile("testdata/zookeeper-1.json")
	check(t, err)
	var fixture sharedFixture
	check(t, json.Unmarshal(text, &fixture))
	m := &memory{records: zookeeper.Records{}}
	for path, value := range fixture {
		folder, name, _ := strings.Cut(path, "/")
		m.records[zookeeper.Key{Folder: folder, Name: name}] = value
	}
	r := newRig(t).takeOver(m)
	r.checkSamples()
	same(t, r.stored.Labelling, sampleLabelling)
	same(t, []int64{r.stored.Epoch, r.stored.Cluster}, []int64{42, fixtureCluster + 1})
	r.checkUsageBeginsNow()
	same(t, r.logged.String(), "")
}

func writeSharedFixture(t *testing.T) {
	r, m := sharedSamples(t)
	r.save(core.Write{Labelling: &sampleLabelling}).setFixtureStart()
	fixture := sharedFixture{}
	for k, value := range m.records {
		fixture[k.Folder+"/"+k.Name] = value
	}
	text, err := json.MarshalIndent(fixture, "", " ")
	check(t, err)
	createFixture(t, fmt.Sprintf("zookeeper-%d.json", format), append(text, '\n'))
}

func TestANewerSharedFormatIsLeftAlone(t *testing.T) {
	r, m := sharedSamples(t)
	m.records[startKeys[0].sharedKey()] = frame(startKeys[0], format+1, nil)
	before := maps.Clone(m.records)
	_, _, err := OpenShared(m, r.settings, r.types, slog.New(slog.DiscardHandler))
	failsWith(t, err, "newer Heddle", "run that version")
	same(t, m.records, before)
}

func TestFailoverLeavesNoApplicationBehind(t *testing.T) {
	r := newRig(t)
	check(t, CheckNoneLeftBehind(r.settings))
	failsWith(t, CheckNoneLeftBehind(r.saveSamples().settings), "in use by a ResourceManager")
	r.close()
	failsWith(t, CheckNoneLeftBehind(r.settings), "would lose the live applications in "+r.file()+" (2)")
	r.open().save(core.Write{Ended: sampleEnded(1)}, core.Write{Ended: sampleEnded(2)}).close()
	check(t, CheckNoneLeftBehind(r.settings))
	check(t, os.Truncate(r.file(), 100))
	failsWith(t, CheckNoneLeftBehind(r.settings), "cannot tell", "move it away")
}

func TestHadoopsLimitsBoundTheSharedHistory(t *testing.T) {
	for value, want := range map[string][]int{"5000": {1000, 0}, "7": {7, 0}, "0": {1000, 1}} {
		r := conf.FromMap(map[string]string{keyMaxStored: value, keyDir: "/state"}).Reader()
		same(t, []int{ReadSharedSettings(r).MaxEnded, len(r.Warnings()) - 1}, want) // one is for the directory
		check(t, r.Err())
	}
}

func TestOnlyTheLastEndedAreShared(t *testing.T) {
	r, m := sharedSamples(t)
	for n := 4; n <= 6; n++ {
		ended := sampleEnded(n)
		ended.Report.Finished = at(int64(100 + n))
		r.save(core.Write{Ended: ended})
	}
	(&writer{Store: r.takeOver(m).Store, update: r.db.update}).prune()
	same(t, r.takeOver(m).list(yarn.AppFilter{}), []int{6, 5})
}

func TestADamagedSharedRecordIsSetAsideOnce(t *testing.T) {
	r, m := sharedSamples(t)
	m.records[appRecordKey(kindLive, appID(1)).sharedKey()][9]++
	m.records[zookeeper.Key{Folder: "live", Name: "notes"}] = []byte("by hand")
	same(t, r.takeOver(m).takeOver(m).liveSeqs(), []int{2})
	same(t, []int{r.logCount("setting aside"), r.count(bucketDamaged), r.logCount("name=notes")}, []int{1, 2, 2})
}

// A refusal would be a lie if the write had got through, and the successor ran the application.
func TestAWriterThatHasLostLeadershipSaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := sharedSamples(t)
		m.leadershipLost = true
		answers, stop := r.run(nil)
		for _, w := range []core.Write{submit(sampleLive(7)), {Ended: sampleEnded(8)}, submit(sampleLive(9))} {
			r.send(w)
			synctest.Wait()
		}
		check(t, stop())
		same(t, len(answers), 0)
		same(t, r.list(yarn.AppFilter{}), []int{3})
	})
}

func TestAWriterWhoseCopyFailsStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := sharedSamples(t)
		answers, stop := r.run(func() error { return syscall.ENOSPC })
		r.send(submit(sampleLive(7)))
		synctest.Wait()
		failsWith(t, stop(), "cannot write the state", "no space")
		same(t, len(answers), 0)
	})
}
