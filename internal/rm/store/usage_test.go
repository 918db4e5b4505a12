package store

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

const day = 24 * time.Hour

func held(memorySeconds float64) core.Figures {
	return core.Figures{Allocated: core.ResourceTime{MemorySeconds: memorySeconds}}
}

// charged is the write of an application whose memory-seconds have grown by more, to total.
func charged(n int, hour time.Time, more, total float64) core.Write {
	app := sampleLive(n).AppRecord
	app.Totals = held(total)
	app.Usage = app.Totals.Allocated
	app.UsageUntil = hour.Add(time.Duration(total) * time.Second)
	return core.Write{App: &app, Charges: &core.Charges{
		App: app.ID, User: "ann", Type: "spark", Totals: app.Totals, Until: app.UsageUntil,
		List: []core.Charge{{Hour: hour, Queue: "root.a", Figures: held(more)}},
	}}
}

func thisHour() time.Time { return time.Now().UTC().Truncate(time.Hour) }

// usage gives one row for each key, in order.
func (r *rig) usage(since, until time.Time, unsaved func() core.UnsavedUsage) []core.UsageRow {
	r.t.Helper()
	sums := rowSums{}
	for page, err := range r.Usage(since, until, unsaved) {
		check(r.t, err)
		sums.addAll(page)
	}
	return slices.SortedFunc(slices.Values(sums.rows()), func(a, b core.UsageRow) int {
		return cmp.Or(a.Start.Compare(b.Start), compareOwners(a.UsageKey, b.UsageKey))
	})
}

func (r *rig) allUsage() []core.UsageRow { return r.usage(time.Time{}, time.Time{}, nil) }

func memorySeconds(rows []core.UsageRow) (sum float64) {
	for i := range rows {
		sum += rows[i].Allocated.MemorySeconds
	}
	return sum
}

// compact folds the journal, and takes every step of compaction that is due.
func (r *rig) compact() *writer {
	w := &writer{Store: r.Store, update: r.db.update}
	w.compactUsage()
	for w.compacting {
		w.compactUsage()
	}
	return w
}

func (r *rig) usageIndex() (index *storepb.UsageIndex) {
	check(r.t, r.db.view(func(t txn) (err error) {
		index, err = t.usageIndex()
		return err
	}))
	return index
}

// addDays gives each of so many users 1 MB-second in every hour of the days before today.
func (r *rig) addDays(days, users int) {
	today := time.Now().UTC().Truncate(day)
	var rows []core.UsageRow
	for hour := today.Add(-time.Duration(days) * day); hour.Before(today); hour = hour.Add(time.Hour) {
		for user := range users {
			charge := core.Charge{Hour: hour, Queue: "root.a", Figures: held(1)}
			rows = append(rows, charge.Row(fmt.Sprint("user", user), "spark"))
		}
	}
	check(r.t, r.AddUsage(rows))
}

// checkUsageBeginsNow is for state from before accounting, whose applications have used something already.
func (r *rig) checkUsageBeginsNow() {
	r.t.Helper()
	same(r.t, r.allUsage(), nil)
	r.save(charged(1, thisHour(), 10, 27.5)).compact()
	same(r.t, memorySeconds(r.allUsage()), 10)
}

// inBothStores runs a test in fake time. restart opens the store again.
func inBothStores(t *testing.T, test func(t *testing.T, r *rig, restart func() *rig)) {
	t.Run("file", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t).open()
			test(t, r, r.open)
		})
	})
	t.Run("ZooKeeper", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := &memory{records: zookeeper.Records{}}
			r := newRig(t).takeOver(m)
			test(t, r, func() *rig { return r.takeOver(m) })
		})
	})
}

func TestUsageSurvivesRestartsFoldsAndItsApplication(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *rig, restart func() *rig) {
		hour := thisHour()
		last := charged(1, hour.Add(time.Hour), 0, 30)
		last.Charges.List[0].Figures = sampleFigures(1.5)
		r.save(submit(sampleLive(1)), charged(1, hour, 10, 10), charged(1, hour, 20, 30))
		r.save(core.Write{Ended: sampleEnded(1), Charges: last.Charges})
		key := core.UsageKey{Start: hour, Span: time.Hour, User: "ann", Queue: "root.a", Type: "spark"}
		want := []core.UsageRow{{UsageKey: key, Figures: held(30)}, last.Charges.List[0].Row("ann", "spark")}
		same(t, restart().allUsage(), want)

		r.compact()
		same(t, r.count(kindUsageJournal), 0)
		r.Store.settings.MaxEnded = 0
		(&writer{Store: r.Store, update: r.db.update}).prune()
		same(t, restart().list(yarn.AppFilter{}), nil)
		same(t, r.allUsage(), want)
		same(t, r.usage(hour, hour.Add(time.Hour), nil), want[:1])
		same(t, r.usage(hour.Add(time.Hour), time.Time{}, nil), want[1:])
		same(t, r.logged.String(), "")
	})
}

func TestAWriteDuringAReadIsCountedOnce(t *testing.T) {
	r := newRig(t).open()
	hour := thisHour()
	r.save(submit(sampleLive(1)), charged(1, hour, 1, 1)).open().seq = 0
	r.save(charged(1, hour, 10, 11))
	rows := r.usage(time.Time{}, time.Time{}, func() core.UnsavedUsage {
		next := charged(1, hour, 100, 111)
		unsaved := core.UnsavedUsage{
			Rows: []core.UsageRow{next.Charges.List[0].Row("ann", "spark")}, LastWrites: map[yarn.AppID]uint64{appID(1): r.seq},
		}
		r.save(next).compact()
		return unsaved
	})
	same(t, memorySeconds(rows), 111)
	same(t, memorySeconds(r.allUsage()), 111)
}

// cutShort applies commits in order of name, as ZooKeeper does, and stops after so many names.
type cutShort struct {
	*memory
	left int
}

func (c *cutShort) Commit(changes zookeeper.Records) error {
	byName := map[string]zookeeper.Records{}
	for key, value := range changes {
		if byName[key.Name] == nil {
			byName[key.Name] = zookeeper.Records{}
		}
		byName[key.Name][key] = value
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if c.left == 0 {
			return zookeeper.ErrLeadershipLost
		}
		c.left--
		_ = c.memory.Commit(byName[name])
	}
	return nil
}

func TestUsageAddsUpWhereverZooKeeperIsCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for names, whole := 0, false; !whole; names++ {
			m := &memory{records: zookeeper.Records{}}
			r := newRig(t).takeOver(m)
			hour := thisHour().Add(-2 * day)
			r.save(submit(sampleLive(1)), submit(sampleLive(2)), charged(1, hour, 100, 100), charged(2, hour, 200, 200)).compact()

			cut := &cutShort{m, names}
			r.db.shared = cut
			w := &writer{Store: r.Store, update: r.db.update, pending: newBatch(), written: func(core.Written) {}}
			r.send(charged(1, hour, 10, 110), charged(2, hour, 20, 220))
			w.collect()
			w.commit()
			for i := 0; i < 10 && w.fatal == nil; i++ { // a fold, a merge, and the deletion of what that has replaced
				w.compactUsage()
				time.Sleep(time.Minute)
			}
			whole = w.fatal == nil

			for range 2 {
				apps := r.takeOver(m).stored.Apps
				same(t, memorySeconds(r.allUsage()), apps[0].Usage.MemorySeconds+apps[1].Usage.MemorySeconds)
				same(t, apps[0].UsageUntil.Sub(hour).Seconds(), apps[0].Usage.MemorySeconds)
				r.compact()
			}
			same(t, r.logged.String(), "")
			if whole {
				same(t, []float64{memorySeconds(r.allUsage()), float64(len(r.usageIndex().Segments))}, []float64{330, 1})
			}
		}
	})
}

func TestOldUsageLosesDetailBeforeItIsLost(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *rig, restart func() *rig) {
		const days, users = 100, 10
		r.addDays(days, users)
		spansUnder := func(limit int64) (spans map[time.Duration]bool, total float64) {
			r.settings.UsageMaxBytes = limit
			restart().compact()
			time.Sleep(keepReplaced)
			r.compact()
			var size, chunks int64
			for _, segment := range r.usageIndex().Segments {
				size += segment.Bytes
				chunks += segment.Chunks
			}
			same(t, size <= limit, true)
			same(t, r.chunksStored(), int(chunks))
			spans = map[time.Duration]bool{}
			rows := r.allUsage()
			for _, row := range rows {
				spans[min(row.Span, 28*day)] = true
			}
			return spans, memorySeconds(rows)
		}
		for _, step := range []struct {
			limit int64
			spans map[time.Duration]bool
		}{
			{math.MaxInt64, map[time.Duration]bool{time.Hour: true}},
			{60_000, map[time.Duration]bool{time.Hour: true, day: true}},
			{15_000, map[time.Duration]bool{day: true, 28 * day: true}},
		} {
			spans, total := spansUnder(step.limit)
			same(t, spans, step.spans)
			same(t, total, days*24*users)
		}
		midOctober := time.Date(1999, 10, 15, 0, 0, 0, 0, time.UTC)
		same(t, memorySeconds(r.usage(midOctober, midOctober.Add(day), nil)), 31*24*users)
		same(t, r.logged.String(), "")

		_, total := spansUnder(500) // fake time starts on 1 January, so that only December is left
		same(t, total, 31*24*users)
		same(t, r.logCount(keyUsageMaxSize), 3)
	})
}

func (r *rig) chunksStored() int {
	if m, shared := r.db.shared.(*memory); shared {
		return len(slices.DeleteFunc(m.names(), func(name string) bool { return !strings.HasPrefix(name, "archive/") }))
	}
	return r.count(kindArchive)
}

func TestUsageIsKeptForItsAge(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *rig, restart func() *rig) {
		r.addDays(10, 1)
		r.settings.UsageMaxAge = 3 * day
		w := restart().compact()
		same(t, memorySeconds(r.allUsage()), 9*24) // in case the clock is wrong, a day goes each hour
		for range 10 * time.Hour / time.Minute {
			time.Sleep(time.Minute)
			w.compactUsage()
		}
		same(t, memorySeconds(r.allUsage()), 3*24)
	})
}

func TestTheWriterKeepsTheJournalAndTheSegmentsFew(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *rig, _ func() *rig) {
		const writes = 30
		r.save(submit(sampleLive(1)))
		_, stop := r.run(nil)
		for i := range writes {
			r.send(charged(1, thisHour(), 1, float64(i)))
			time.Sleep(foldInterval + time.Minute)
		}
		check(t, stop())
		same(t, memorySeconds(r.allUsage()), writes)
		same(t, r.count(kindUsageJournal), 0)
		same(t, len(r.usageIndex().Segments) < mergeCount, true)
	})
}

func TestEveryChunkFitsInASmallZnode(t *testing.T) {
	m := &memory{records: zookeeper.Records{}}
	r := newRig(t).takeOver(m)
	var rows []core.UsageRow
	for i := range 24 * 50 {
		long := fmt.Sprint(i/24) + strings.Repeat("x", 50_000)
		charge := core.Charge{Hour: hourAt(int64(i % 24)), Queue: long, Figures: sampleFigures(1e15)}
		rows = append(rows, charge.Row(long, long))
	}
	check(t, r.AddUsage(rows))
	for key, value := range m.records {
		if len(value) > 30_000 {
			t.Errorf("%v has %d bytes", key, len(value))
		}
	}
	same(t, len(r.allUsage()), len(rows))
	same(t, r.count(kindArchive), 0)
}

func TestDamageToUsageCostsOnlyItsOwnRecord(t *testing.T) {
	m := &memory{records: zookeeper.Records{}}
	r := newRig(t).takeOver(m)
	r.addDays(3, 1)
	m.records[usageIndexKeys[0].sharedKey()][9]++
	m.records[chunkKey(0).sharedKey()][9]++
	r.takeOver(m).allUsage()
	same(t, memorySeconds(r.allUsage()), 2*24)
	same(t, []int{r.logCount("record=meta/usage"), r.logCount("record=archive/000000000000")}, []int{1, 1})
}

// FuzzUsageChunk gives the decoder bodies that have passed their checksum.
func FuzzUsageChunk(f *testing.F) {
	rk := chunkKey(0)
	charge := core.Charge{Hour: hourAt(1), Queue: "root.a", Figures: sampleFigures(1)}
	sums := rowSums{}
	sums.add(new(charge.Row("ann", "spark")))
	segment := &storepb.UsageSegment{Hours: hoursPerDay}
	sealed, err := rk.seal(&storepb.UsageChunk{Series: encodeSeries(segment, sums)})
	check(f, err)
	f.Add(sealed[5:])
	f.Fuzz(func(t *testing.T, body []byte) {
		var chunk storepb.UsageChunk
		if rk.unseal(frame(rk, format, body), &chunk) != nil {
			return
		}
		hours := 0
		for _, series := range chunk.Series {
			hours += len(series.Hours)
		}
		same(t, len(appendRows(nil, segment, &chunk)), hours)
	})
}
