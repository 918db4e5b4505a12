package store

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// ZooKeeper gets a large commit in several requests, in order of name. A journal's record is named with digits, and so comes
// before the applications' records. If a crash leaves those behind it, catchUpWithJournal brings them up to date.

// In ZooKeeper a commit's charges go in records of at most journalBytes, which need no parts at any size of request. A
// ResourceManager without accounting would take those parts for leftovers, and delete them.
const journalBytes = 7 << 10

// journalKey names a commit's records after its first write. A commit that is tried again thus replaces what it may have written.
func journalKey(epoch int64, write uint64) recordKey {
	return recordKey{kindUsageJournal, fmt.Sprintf("%010d-%020d", epoch, write)}
}

// pendingCharges are the charges of a batch, added up for each application.
type pendingCharges struct {
	firstWrite uint64
	apps       map[yarn.AppID]writtenCharges
}

type writtenCharges struct {
	core.Charges
	write uint64 // the last
}

func (p *pendingCharges) add(write uint64, more *core.Charges) {
	if p.apps == nil {
		p.firstWrite = write
		p.apps = map[yarn.AppID]writtenCharges{}
	}
	sum := writtenCharges{*more, write}
	sum.List = p.apps[more.App].List
	for i := range more.List {
		sum.List = core.AddCharge(sum.List, &more.List[i])
	}
	p.apps[more.App] = sum
}

func (s *Store) appendToJournal(t txn, p *pendingCharges) error {
	if len(p.apps) == 0 {
		return nil
	}
	bodies := []*storepb.UsageJournal{{}}
	size := 0
	for _, id := range slices.SortedFunc(maps.Keys(p.apps), yarn.AppID.Compare) {
		c := p.apps[id]
		app := &storepb.AppCharges{
			ClusterTimestamp: id.Cluster, Number: id.Seq, Write: c.write, User: c.User, Type: c.Type,
			Totals: encodeFigures(&c.Totals), UntilNanoseconds: encodeExactTime(c.Until),
		}
		for i := range c.List {
			charge := &c.List[i]
			app.Charges = append(app.Charges,
				&storepb.Charge{Hour: hourNumber(charge.Hour), Queue: charge.Queue, Figures: encodeFigures(&charge.Figures)})
		}
		if s.db.shared != nil {
			more := proto.Size(app)
			if size > 0 && size+more > journalBytes {
				bodies = append(bodies, new(storepb.UsageJournal))
				size = 0
			}
			size += more
		}
		body := bodies[len(bodies)-1]
		body.Apps = append(body.Apps, app)
	}
	for i, body := range bodies {
		rk := journalKey(s.epoch, p.firstWrite)
		rk.key += fmt.Sprintf("-%05d", i)
		if err := t.put(rk, body); err != nil {
			return err
		}
	}
	return nil
}

// journal yields the charges that have not been folded, oldest first, each with the key of its record. A damaged record
// is logged and left out.
func (s *Store) journal(t txn, index *storepb.UsageIndex) iter.Seq2[string, *storepb.AppCharges] {
	return func(yield func(string, *storepb.AppCharges) bool) {
		for _, r := range t.all(kindUsageJournal) {
			if r.key <= index.FoldedThrough {
				continue
			}
			var body storepb.UsageJournal
			if cause := r.unseal(r.bytes, &body); cause != nil {
				s.logDamagedUsage(r.recordKey, cause)
				continue
			}
			for _, app := range body.Apps {
				if !yield(r.key, app) {
					return
				}
			}
		}
	}
}

func (s *Store) logDamagedUsage(rk recordKey, cause error) {
	_, known := s.damagedUsage.LoadOrStore(rk, nil)
	if !known {
		s.log.Error("a record of usage is damaged, and reports leave it out", "record", rk.String(), "cause", cause, "file", s.path)
	}
}

func chargedApp(app *storepb.AppCharges) yarn.AppID {
	return yarn.AppID{Cluster: app.ClusterTimestamp, Seq: app.Number}
}

func (r rowSums) addCharges(app *storepb.AppCharges) {
	for _, c := range app.Charges {
		charge := core.Charge{Hour: hourAt(c.Hour), Queue: c.Queue, Figures: decodeFigures(c.Figures)}
		r.add(new(charge.Row(app.User, app.Type)))
	}
}

// catchUpWithJournal gives live applications the totals that the journal has for them, where their own records have less.
// Otherwise the core would count the difference a second time.
func (s *Store) catchUpWithJournal(t txn, apps []core.StoredApp) error {
	index, err := t.usageIndex()
	if err != nil {
		return err
	}
	latest := map[yarn.AppID]*storepb.AppCharges{}
	for _, app := range s.journal(t, index) {
		latest[chargedApp(app)] = app
	}
	for i := range apps {
		app := &apps[i].AppRecord
		charged := latest[app.ID]
		totals := decodeFigures(charged.GetTotals())
		if totals.Allocated.MemorySeconds <= app.Usage.MemorySeconds {
			continue
		}
		app.Totals = totals
		app.Usage = totals.Allocated
		app.UsageUntil = decodeExactTime(charged.UntilNanoseconds)
		if err := t.put(appRecordKey(kindLive, app.ID), s.encodeLive(app)); err != nil {
			return err
		}
	}
	return nil
}
