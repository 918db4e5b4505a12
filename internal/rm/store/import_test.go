package store

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

var quiet = slog.New(slog.DiscardHandler)

func sampleImport(live ...int) *Imported {
	in := &Imported{
		Stored: core.Stored{Epoch: 300, Labelling: sampleLabelling}, Ended: []*core.EndedApp{sampleEnded(9)}, AMRMKeys: sampleKeys,
		Mark: HadoopMark{Stamp: []byte("third"), Newest: appID(9)},
	}
	for _, n := range live {
		in.Apps = append(in.Apps, sampleLive(n))
	}
	return in
}

func (r *rig) wantImported(live ...int) {
	r.t.Helper()
	same(r.t, r.liveSeqs(), live)
	same(r.t, r.list(yarn.AppFilter{}), []int{9})
	same(r.t, r.stored.Epoch, 300)
	same(r.t, r.stored.Labelling, sampleLabelling)
	same(r.t, r.AMRMKeys(), sampleKeys)
}

func TestAnImportFollowsOneThatWasKilledAndOverwritesNothing(t *testing.T) {
	r := newRig(t)
	check(t, os.MkdirAll(r.settings.Dir, 0o700))
	check(t, os.WriteFile(filepath.Join(r.settings.Dir, draftName), []byte("half"), 0o600))
	check(t, Import(r.settings, r.types, sampleImport(1, 2), quiet))
	before := r.bytes()
	failsWith(t, Import(r.settings, r.types, sampleImport(3), quiet), r.file(), "never overwrites")
	same(t, r.bytes(), before)

	r.settings.Guard = func(first bool, mark *HadoopMark, _ []core.StoredApp) (*HadoopMark, error) {
		same(t, first, false)
		same(t, *mark, sampleImport().Mark)
		return mark, nil
	}
	r.open().wantImported(1, 2)
}

// failing loses its leadership after some records, as ZooKeeper may within a commit of many requests.
type failing struct {
	*memory
	left int
}

func (f *failing) Commit(changes zookeeper.Records) error {
	if len(changes) <= 3 && f.left < len(changes) { // one request, which is applied whole or not at all
		return zookeeper.ErrLeadershipLost
	}
	for key, value := range changes {
		if f.left == 0 {
			return zookeeper.ErrLeadershipLost
		}
		f.left--
		_ = f.memory.Commit(zookeeper.Records{key: value})
	}
	return nil
}

func TestAnImportIntoZooKeeperMayBeCutShortAnywhere(t *testing.T) {
	for written := 1; ; written++ {
		r := newRig(t)
		m := &memory{records: zookeeper.Records{}}
		err := ImportShared(&failing{m, written}, r.types, sampleImport(1, 2), quiet)
		if err == nil {
			failsWith(t, ImportShared(m, r.types, sampleImport(3), quiet), "never overwrites")
			r.takeOver(m).wantImported(1, 2)
			same(t, written > 10, true)
			return
		}
		failsWith(t, err, "run it again")
		_, _, err = OpenShared(m, r.settings, r.types, quiet)
		failsWith(t, err, "cut short")
		same(t, IsRefusal(err), true)
		check(t, ImportShared(m, r.types, sampleImport(2, 3), quiet))
		r.takeOver(m).wantImported(2, 3)
		r.close()
	}
}

func TestARefusedStartLeavesNoState(t *testing.T) {
	r := newRig(t)
	r.settings.Guard = func(bool, *HadoopMark, []core.StoredApp) (*HadoopMark, error) { return nil, os.ErrExist }
	same(t, IsRefusal(r.tryOpen()), true)
	check(t, r.settings.CheckVacant())

	m := &memory{records: zookeeper.Records{}}
	_, _, err := OpenShared(m, r.settings, r.types, quiet)
	same(t, IsRefusal(err), true)
	same(t, len(m.records), 0)
}
