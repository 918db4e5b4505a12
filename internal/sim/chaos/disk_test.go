package chaos

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A disk is the store: all that a crash leaves.
type disk struct {
	live         map[yarn.AppID]core.StoredApp
	ended        map[yarn.AppID]*core.EndedApp
	nodes        map[yarn.NodeID]core.NodeRecord
	labelling    yarn.Labelling
	everIn       map[placement]bool
	stalledUntil time.Duration
	usage        *usageAudit
}

type placement struct {
	app   yarn.AppID
	queue string
}

func newDisk() disk {
	return disk{
		live: map[yarn.AppID]core.StoredApp{}, ended: map[yarn.AppID]*core.EndedApp{}, nodes: map[yarn.NodeID]core.NodeRecord{},
		everIn: map[placement]bool{},
	}
}

func (d *disk) stall(w *world) {
	d.stalledUntil = w.now + w.upTo(10*time.Second)
	w.happened("disk stalled", d.stalledUntil)
}

func (d *disk) has(id yarn.AppID) bool { return d.live[id].ID == id || d.ended[id] != nil }

func (d *disk) apply(write core.Write) {
	d.usage.noteStored(&write)
	switch {
	case write.Labelling != nil:
		d.labelling = *write.Labelling
	case write.Node != nil && write.Node.Gone:
		delete(d.nodes, write.Node.ID)
	case write.Node != nil:
		d.nodes[write.Node.ID] = *write.Node
	case write.Ended != nil:
		now := &write.Ended.Report
		if old := d.ended[now.ID]; old != nil && (old.Report.State != now.State || old.Report.FinalStatus != now.FinalStatus) {
			violated("%v had ended %v, and is written as %v", now.ID, old.Report.State, now.State)
		}
		d.ended[now.ID] = write.Ended
		delete(d.live, now.ID)
	case write.Submission != nil:
		if d.has(write.App.ID) {
			violated("%v is stored twice", write.App.ID)
		}
		d.live[write.App.ID] = core.StoredApp{Submission: *write.Submission, AppRecord: *write.App}
	default:
		stored, live := d.live[write.App.ID]
		if !live {
			violated("%v is written as live, and is not", write.App.ID)
		}
		stored.AppRecord = *write.App
		d.live[write.App.ID] = stored
		d.everIn[placement{stored.ID, stored.Queue}] = true
	}
}

func (d *disk) load(w *world) core.Stored {
	stored := core.Stored{Cluster: w.clock().UnixMilli(), Epoch: w.epoch, Labelling: d.labelling}
	for _, id := range slices.SortedFunc(maps.Keys(d.nodes), yarn.NodeID.Compare) {
		stored.Nodes = append(stored.Nodes, d.nodes[id])
	}
	for _, id := range slices.SortedFunc(maps.Keys(d.live), yarn.AppID.Compare) {
		stored.Apps = append(stored.Apps, d.live[id])
	}
	return stored
}
