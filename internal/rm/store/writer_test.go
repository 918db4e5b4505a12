package store

import (
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// settled gives the answers so far, once the writer is idle. No time passes.
func settled(answers chan any) (all []any) {
	synctest.Wait()
	for len(answers) > 0 {
		answer := <-answers
		if refusal, ok := answer.(core.WriteRefused); ok {
			answer = refusal.App
		}
		all = append(all, answer)
	}
	return all
}

func moved(n int, queue string) core.Write {
	app := sampleLive(n).AppRecord
	app.Queue = queue
	return core.Write{App: &app}
}

func TestWritesDuringACommitShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, disk := newRig(t).open(), make(chan error)
		answers, stop := r.run(func() error { return <-disk })
		r.send(submit(sampleLive(1)))
		same(t, settled(answers), nil)
		r.send(moved(1, "a"), moved(1, "b"), submit(sampleLive(2)), core.Write{Ended: sampleEnded(2)}, moved(2, "late"),
			submit(sampleLive(3)), moved(3, "c"), moved(4, "never submitted"),
			core.Write{Node: &core.NodeRecord{ID: sampleNodes[0]}}, core.Write{Node: &core.NodeRecord{ID: sampleNodes[0], Gone: true}})
		disk <- nil
		same(t, settled(answers), []any{core.Written{Seq: 1}})
		disk <- nil
		same(t, settled(answers), []any{core.Written{Seq: 11}})
		check(t, stop())

		same(t, r.open().liveSeqs(), []int{1, 3})
		same(t, r.stored.Apps[0].Queue+r.stored.Apps[1].Queue, "bc")
		same(t, r.stored.Nodes, nil)
		same(t, r.list(yarn.AppFilter{}), []int{2})
		same(t, r.logged.String(), "")
	})
}

func TestEndingAndLeavingRemoveLiveRecords(t *testing.T) {
	r := newRig(t).saveSamples()
	r.save(core.Write{Ended: sampleEnded(1)}, core.Write{Node: &core.NodeRecord{ID: sampleNodes[0], Gone: true}}).open()
	same(t, r.liveSeqs(), []int{2})
	same(t, r.stored.Nodes, []core.NodeRecord{{ID: sampleNodes[1]}})
	same(t, r.logged.String(), "")
}

func TestAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).open().save(submit(sampleLive(1)), submit(sampleLive(2)))
		var full atomic.Bool
		var tries atomic.Int32
		full.Store(true)
		r.send(submit(sampleLive(3)), moved(1, "a"))
		answers, stop := r.run(func() error {
			tries.Add(1)
			if full.Load() {
				return syscall.ENOSPC
			}
			return nil
		})
		refusal := (<-answers).(core.WriteRefused)
		same(t, refusal, core.WriteRefused{App: appID(3), Reason: "the ResourceManager cannot write its state in " + r.file() +
			": no space left on device; submit again once its disk has free space or is repaired"})

		time.Sleep(time.Minute)
		r.send(moved(3, "refused already"), submit(sampleLive(4)), core.Write{Ended: sampleEnded(2)})
		same(t, settled(answers), []any{appID(4)})
		if n := tries.Load(); n < 30 || n > 40 {
			t.Errorf("%d tries in a minute, want about one each %v", n, maxBackoff)
		}

		full.Store(false)
		time.Sleep(maxBackoff)
		same(t, settled(answers), []any{core.Written{Seq: 7}})
		r.send(submit(sampleLive(4)))
		same(t, settled(answers), []any{core.Written{Seq: 8}})
		check(t, stop())

		same(t, r.open().liveSeqs(), []int{1, 4})
		same(t, r.stored.Apps[0].Queue, "a")
		same(t, r.list(yarn.AppFilter{}), []int{2})
		same(t, []int{r.logCount("cannot write"), r.logCount("written again"), r.logCount("\n")}, []int{1, 1, 2})
	})
}

func TestARefusedSubmissionThatReachedTheFileIsDeleted(t *testing.T) {
	r := newRig(t).open().save(submit(sampleLive(1)))
	b := newBatch()
	b.add(submit(sampleLive(1)))
	same(t, b.withdrawSubmissions(), []yarn.AppID{appID(1)})
	check(t, r.db.update(func(t txn) error { return r.apply(t, &b) }))
	same(t, r.open().liveSeqs(), nil)
}

func TestStoppingOnAFullDiskSaysSo(t *testing.T) {
	r := newRig(t).saveSamples()
	answers, stop := r.run(func() error { return syscall.ENOSPC })
	r.send(moved(1, "a"))
	failsWith(t, stop(), "could not be saved", "no space left")
	same(t, len(answers), 0)
}
