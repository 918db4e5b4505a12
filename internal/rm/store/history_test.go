package store

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func some[T any](random *rand.Rand, of ...T) []T {
	return slices.DeleteFunc(of, func(T) bool { return random.IntN(3) > 0 })
}

func one[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

func TestListingsAgreeWithTheFilter(t *testing.T) {
	r, random := newRig(t).open(), rand.New(rand.NewPCG(1, 2))
	apps := make([]*core.EndedApp, 3*pageApps)
	for range 2 { // the second round replaces each
		var writes []core.Write
		for n := range apps {
			apps[n] = sampleEnded(n)
			report := &apps[n].Report
			report.Tags, report.User = some(random, "a", "A", "ab", "a"), one(random, "ann", "anne", "")
			report.Type = one(random, "SPARK", "Spark", "ſpark", "flink")
			report.State, report.Finished = one(random, yarn.AppFinished, yarn.AppFailed, yarn.AppKilled), at(random.Int64N(3))
			writes = append(writes, core.Write{Ended: apps[n]})
		}
		r.save(writes...)
	}
	same(t, r.count(bucketByEnd), len(apps))
	for range 300 {
		filter := yarn.AppFilter{
			Tags: some(random, "a", "A", "ab", "b"), Users: some(random, "ann", "anne", ""), Types: some(random, "spark", "FLINK", "tez"),
			States: some(random, yarn.AppRunning, yarn.AppFinished, yarn.AppKilled),
		}
		var want []int
		for n, app := range slices.Backward(apps) {
			if filter.Selects(&app.Report) {
				want = append(want, n)
			}
		}
		same(t, r.list(filter), want)
	}
	same(t, len(r.list(yarn.AppFilter{})), len(apps))
}

func TestUnknownAndLiveApplicationsHaveNotEnded(t *testing.T) {
	r := newRig(t).saveSamples()
	for _, n := range []int{1, 99} {
		app, err := r.Ended(appID(n))
		check(t, err)
		same(t, app, nil)
	}
	check(t, r.Close()) // so that any reading fails
	same(t, r.list(yarn.AppFilter{States: []yarn.AppState{yarn.AppRunning, yarn.AppAccepted}}), nil)
}

func TestListingsRunBesideTheWriter(t *testing.T) {
	r := newRig(t).saveSamples()
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 20 {
				if seqs := r.list(yarn.AppFilter{Tags: []string{"a"}}); seqs[len(seqs)-1] != 3 {
					t.Errorf("the listing ends with %d, want 3", seqs[len(seqs)-1])
				}
			}
		})
	}
	// The file grows meanwhile, which would wait for ever on a listing that held its transaction.
	for _, err := range r.ListEnded(yarn.AppFilter{}) {
		check(t, err)
		for n := range 50 {
			r.save(core.Write{Ended: sampleEnded(10 + n)})
		}
		break
	}
	readers.Wait()
}

func TestPruning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.settings.MaxEnded, r.settings.MaxAge = 3, time.Minute
		var writes []core.Write
		for n := range 2*pruneStep + 10 { // the first to be submitted is the last to end
			app := sampleEnded(n)
			app.Report.Finished = time.Now().Add(-time.Duration(min(n, 5)) * 10 * time.Second)
			writes = append(writes, core.Write{Ended: app})
		}
		r.open().save(writes...).save(writes[:5]...).open().run(nil)
		after := func(d time.Duration) []int {
			time.Sleep(d)
			synctest.Wait()
			return r.list(yarn.AppFilter{})
		}
		same(t, after(pruneInterval), []int{2, 1, 0})
		same(t, after(44*time.Second), []int{1, 0})
		same(t, after(time.Minute), nil)
		same(t, r.count(bucketByTerm)+r.count(bucketByEnd), 0)
		same(t, r.logged.String(), "")
	})
}

func TestDamageInTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.settings.MaxEnded = 2
		r.open().save(core.Write{Ended: sampleEnded(1)}, core.Write{Ended: sampleEnded(2)}, core.Write{Ended: sampleEnded(3)})
		r.overwrite(appRecordKey(kindEnded, appID(2)), []byte("rotten bytes"))
		r.overwrite(historySizeKey, []byte("rotten bytes"))
		same(t, r.open().logged.String(), "") // the history is not read at start

		_, err := r.Ended(appID(2))
		failsWith(t, err, "application_1700000000000_0002", "checksum")
		same(t, yarn.KindOf(err), yarn.ErrInternal)
		same(t, r.list(yarn.AppFilter{}), []int{3, 1})
		r.run(nil)
		time.Sleep(3 * pruneInterval)
		synctest.Wait()
		same(t, r.list(yarn.AppFilter{Users: []string{"ann"}}), []int{3})
		same(t, r.count(bucketDamaged), 2)
		same(t, []int{r.logCount("ended/application_1700000000000_0002"), r.logCount("meta/history-size")}, []int{1, 1})
	})
}
