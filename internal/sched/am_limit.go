package sched

import "time"

// The AM limit caps what ApplicationMasters hold in a leaf queue, so that they cannot fill it and leave nothing for
// their tasks. The policy computes it, and applies it at one of two points:
//
//   - Capacity (maximum-am-resource-percent) delays Scheduler.Activate until the AM fits under the limit. An inactive
//     application is never a candidate. Hadoop: AbstractLeafQueue.activateApplications.
//   - Fair (maxAMShare) answers false to Policy.MayStartAM, which is asked just before an AM is placed. Such an
//     application waits in blockedAMs. Hadoop: FSLeafQueue.canRunAppAM.

// blockedAMs holds the applications whose AM the policy would not start. They are not candidates until its answer may
// have changed: when an application joins or leaves a queue, an AM ends, or the interval has passed.
type blockedAMs struct {
	tree      *accountTree
	interval  time.Duration // the heartbeat interval
	apps      []*Account
	nextCheck time.Time

	fastForwarded bool // FastForward.Wake, and not Schedule, says when to recheck
}

func (b *blockedAMs) block(app *Account) {
	b.apps = append(b.apps, app)
	b.tree.block(app)
}

func (b *blockedAMs) unblockAll() {
	for _, app := range b.apps {
		if app.blocked {
			b.tree.wake(app)
		}
	}
	clear(b.apps)
	b.apps = b.apps[:0]
}

// recheck unblocks them all once in each interval, since the policy's answer may depend on what is free in the whole
// cluster.
func (b *blockedAMs) recheck(now time.Time) {
	if len(b.apps) == 0 || !now.Before(b.nextCheck) {
		changes := b.tree.changes
		b.unblockAll()
		b.tree.changes = changes // to look again is no change
		b.nextCheck = now.Add(b.interval)
	}
}
