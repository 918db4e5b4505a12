package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
)

func TestOneUsersNamesDoNotPushOutOlderUsage(t *testing.T) {
	const apps = 5000
	for name, named := range map[string]func(n int) (queue, appType string){
		"types":  func(n int) (string, string) { return "root.a", fmt.Sprint("type", n) },
		"queues": func(n int) (string, string) { return fmt.Sprint("root.q", n), "spark" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.settings.UsageMaxBytes = 60_000
			r.open().addDays(3, 1)
			var rows []core.UsageRow
			for n := range apps {
				queue, appType := named(n)
				charge := core.Charge{Hour: thisHour(), Queue: queue, Figures: held(float64(n + 1))}
				rows = append(rows, charge.Row("ann", appType))
			}
			check(t, r.AddUsage(rows))
			r.compact()

			same(t, len(r.usage(time.Time{}, thisHour(), nil)), 3*24)
			kept := r.usage(thisHour(), time.Time{}, nil)
			same(t, memorySeconds(kept), apps*(apps+1)/2)
			same(t, kept[len(kept)-1], rows[apps-1]) // the largest keeps its names
			same(t, r.logged.String(), "")
		})
	}
}

// With thousands of users and queues busy at once, a few minutes make a large segment, and each has the same rows.
func TestLargeSegmentsOfOneDayAreMerged(t *testing.T) {
	now := time.Now()
	var segments []*storepb.UsageSegment
	add := func(count int, size int64) compaction {
		for range count {
			segments = append(segments, &storepb.UsageSegment{StartHour: dayOf(hourNumber(now)), Hours: hoursPerDay, Bytes: size})
		}
		return planCompaction(segments, Settings{}, now)
	}
	same(t, len(add(mergeCount, largeBytes).inputs), 0)
	same(t, len(add(mediumCount-1, smallBytes).inputs), 0)
	same(t, len(add(1, smallBytes).inputs), mediumCount)
}

func TestReadsThatOverlapDoNotKeepTheJournalFromBeingFolded(t *testing.T) {
	r := newRig(t).open()
	r.save(submit(sampleLive(1)), charged(1, thisHour(), 1, 1))
	rows := r.usage(time.Time{}, time.Time{}, func() core.UnsavedUsage {
		r.save(charged(1, thisHour(), 10, 11)).compact()
		same(t, r.count(kindUsageJournal), 1) // only what was written during this read
		return core.UnsavedUsage{}
	})
	same(t, memorySeconds(rows), 11)
}

// A ResourceManager without accounting deletes the parts of any record that it does not read.
func TestNoRecordOfTheJournalNeedsPartsInZooKeeper(t *testing.T) {
	const apps = 500
	m := &memory{records: zookeeper.Records{}}
	r := newRig(t).takeOver(m)
	var writes []core.Write
	for n := 1; n <= apps; n++ {
		writes = append(writes, submit(sampleLive(n)), charged(n, thisHour(), 1, 1))
	}
	r.save(writes...)
	for key, value := range m.records {
		if strings.HasPrefix(key.Folder, "usage") && len(value) > 8<<10 {
			t.Errorf("%v has %d bytes", key, len(value))
		}
	}
	same(t, memorySeconds(r.takeOver(m).allUsage()), apps)
	r.compact()
	same(t, memorySeconds(r.allUsage()), apps)
	same(t, r.count(kindUsageJournal), 0)
}
