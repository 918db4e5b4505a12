package store

import (
	"log/slog"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"heddle/internal/core"
	"heddle/internal/yarn"
	"heddle/internal/zookeeper"
)

// memory stands in for ZooKeeper.
type memory struct {
	records zookeeper.Records
	deposed bool
}

func (m *memory) Load(...string) (zookeeper.Records, error) { return maps.Clone(m.records), nil }

func (m *memory) Commit(changes zookeeper.Records) error {
	if m.deposed {
		return zookeeper.ErrDeposed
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
	check(t, r.SaveMasterKeys(sampleKeys))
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
	m.records[appPlace(kindLive, appID(1)).sharedKey()][9]++
	m.records[zookeeper.Key{Folder: "live", Name: "notes"}] = []byte("by hand")
	same(t, r.takeOver(m).takeOver(m).liveSeqs(), []int{2})
	same(t, []int{r.logCount("setting aside"), r.count(bucketDamaged), r.logCount("name=notes")}, []int{1, 2, 2})
}

// A refusal would be a lie if the write had got through, and the successor ran the application.
func TestADeposedWriterSaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := sharedSamples(t)
		m.deposed = true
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
