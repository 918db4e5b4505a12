package store

import (
	"errors"
	"maps"
	"slices"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A batch is the net effect of the writes that are not yet durable. It grows with the applications and nodes that
// they touch, not with their number, so it stays small however long the disk is full.
type batch struct {
	seq        uint64 // of the last write
	apps       map[yarn.AppID]appChange
	nodes      map[yarn.NodeID]*core.NodeRecord
	labelling  *yarn.Labelling
	attributes *[]yarn.HostAttributes
	charges    pendingCharges
	submitted  []yarn.AppID // the submissions to refuse if the commit fails
}

// An appChange is applied in the order of its fields.
type appChange struct {
	ended      *core.EndedApp
	dropLive   bool
	submission *yarn.Submission
	live       *core.AppRecord
}

func newBatch() batch {
	return batch{apps: map[yarn.AppID]appChange{}, nodes: map[yarn.NodeID]*core.NodeRecord{}}
}

func (b *batch) empty() bool {
	return len(b.apps) == 0 && len(b.nodes) == 0 && b.labelling == nil && b.attributes == nil
}

func (b *batch) add(w core.Write) {
	b.seq = w.Seq
	if w.App != nil {
		change := b.apps[w.App.ID]
		change.live = w.App
		if w.Submission != nil {
			change.submission = w.Submission
			b.submitted = append(b.submitted, w.App.ID)
		}
		b.apps[w.App.ID] = change
	}
	if w.Ended != nil {
		b.apps[w.Ended.Report.ID] = appChange{ended: w.Ended, dropLive: true}
	}
	if w.Charges != nil {
		b.charges.add(w.Seq, w.Charges)
	}
	if w.Node != nil {
		b.nodes[w.Node.ID] = w.Node
	}
	if w.Labelling != nil {
		b.labelling = w.Labelling
	}
	if w.Attributes != nil {
		b.attributes = w.Attributes
	}
}

// withdrawSubmissions takes the submissions out of the batch after a failed commit. A commit that failed only in its
// last sync may be in the file all the same, so the next one deletes them.
func (b *batch) withdrawSubmissions() (withdrawn []yarn.AppID) {
	withdrawn = b.submitted
	b.submitted = nil
	for _, id := range withdrawn {
		b.apps[id] = appChange{ended: b.apps[id].ended, dropLive: true}
	}
	return withdrawn
}

// apply writes a batch, in order of key, which is cheapest for bbolt.
func (s *Store) apply(t txn, b *batch) error {
	var ended []*core.EndedApp
	for _, id := range slices.SortedFunc(maps.Keys(b.apps), yarn.AppID.Compare) {
		change := b.apps[id]
		if change.ended != nil {
			ended = append(ended, change.ended)
		}
		if err := s.applyLive(t, id, change); err != nil {
			return err
		}
	}
	for _, node := range b.nodes {
		if err := s.applyNode(t, node); err != nil {
			return err
		}
	}
	if b.labelling != nil {
		if err := t.put(labelsKey, encodeLabelling(b.labelling)); err != nil {
			return err
		}
	}
	if b.attributes != nil {
		if err := t.put(attributesKey, encodeAttributes(*b.attributes)); err != nil {
			return err
		}
	}
	return errors.Join(s.appendToJournal(t, &b.charges), s.putEnded(t, ended))
}

func (s *Store) applyLive(t txn, id yarn.AppID, change appChange) error {
	submission := appRecordKey(kindSubmission, id)
	live := appRecordKey(kindLive, id)
	switch {
	case change.submission != nil:
		return errors.Join(t.put(submission, s.encodeSubmission(change.submission)), t.put(live, s.encodeLive(change.live)))
	case change.dropLive:
		return errors.Join(t.delete(submission), t.delete(live))
	case t.raw(submission) == nil: // it was refused, and the core wrote again before it learnt that
		return nil
	}
	return t.put(live, s.encodeLive(change.live))
}

func (s *Store) applyNode(t txn, node *core.NodeRecord) error {
	if node.Gone {
		return t.delete(nodeRecordKey(node.ID))
	}
	return t.put(nodeRecordKey(node.ID), s.encodeKnownNode(node))
}
