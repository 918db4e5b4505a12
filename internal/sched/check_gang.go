package sched

import (
	"fmt"
	"slices"

	"heddle/internal/yarn"
)

// verify checks that a single grant takes nothing that a hold has booked, unless the hold admits it. Only preemption may.
func (t *holdTable) verify(k *Ask, n *Node) error {
	for _, h := range t.inTheWay(k, n) {
		if h != k.hold && !t.letsIn(h, k) {
			return fmt.Errorf("%v was granted %v on %v, which may delay %v", k.App.ID, k.Size, n.ID, h.gang.app.ID)
		}
	}
	return nil
}

// checkGangs checks the members and leases against the containers, and the waiting gangs against the asks.
func (c *checker) checkGangs(containers []*Container) {
	gs := &c.s.gangs
	var members, leased int
	var leasedTaskMemory int64
	for _, ct := range containers {
		if ct.Member {
			members++
			if list := ct.unit(); int(ct.memberSlot) >= len(list) || list[ct.memberSlot] != ct {
				c.fail("%v is a member of a gang, and is not listed as one", ct.ID)
			}
		}
		l := ct.lease
		if (l != nil) != ct.App.timed || l != nil && (l.containers[ct.leaseSlot] != ct || gs.holds.leases[l.slot] != l) {
			c.fail("%v is not in a lease exactly if its application has a time limit", ct.ID)
		}
		if l != nil && !ct.AM {
			leasedTaskMemory += ct.Size[yarn.Memory]
		}
		if l != nil {
			leased++
		}
	}
	for _, l := range gs.holds.leases {
		leased -= len(l.containers)
	}
	if members != gs.runningMembers || leased != 0 || leasedTaskMemory != gs.holds.leasedTaskMemory {
		c.fail("a container that has ended is still counted in a gang or a lease")
	}
	waiting := 0
	for app := range c.s.root.AllApps() {
		if app.gang != nil {
			waiting++
		}
		c.checkWaitingGang(app)
	}
	if waiting != len(gs.waiting) {
		c.fail("%d gangs wait, and %d are listed", waiting, len(gs.waiting))
	}
	c.checkHolds(containers)
}

func (c *checker) checkWaitingGang(app *App) {
	parts, waits := app.nextGang()
	if g := app.gang; waits != (g != nil) || waits && (!slices.Equal(parts, g.parts) || c.s.gangs.waiting[g.slot] != g) {
		c.fail("the gang of %v does not match its asks", app.ID)
	}
	for _, k := range app.gangAsks() {
		if k.bits != 0 || k.Reservations > 0 || k.hold != nil {
			c.fail("%v could be served a part of its gang", app.ID)
		}
	}
}

// checkHolds checks that the pins and the held limits are those of the holds, and count the short containers.
func (c *checker) checkHolds(containers []*Container) {
	t := &c.s.holds
	short := map[*Node]yarn.Resource{}
	for _, ct := range containers {
		if pin := ct.Node.pin; pin != nil && pin.hold.short[ct.lease] {
			short[ct.Node] = short[ct.Node].Add(ct.Size)
		}
	}
	withheld := make([]yarn.Resource, len(c.s.partitions))
	for _, n := range c.s.nodes.all {
		pin := n.pin
		if indexed := pin != nil && c.s.calc.fitsMinimum(n.idle()); indexed != (n.links[inHeld].bucket != nil) {
			c.fail("%v is misplaced in the index of pinned nodes", n.ID)
		}
		if pin == nil {
			continue
		}
		withheld[n.partition.Index] = withheld[n.partition.Index].Add(pin.withheld)
		if pin.hold != n.partition.hold || n.stale || n.isReserved() || pin.short != short[n] {
			c.fail("%v has a pin that does not match its hold or its containers", n.ID)
		}
	}
	for i, p := range c.s.partitions {
		if withheld[i] != p.withheld || p.hold != nil && !slices.Contains(t.list, p.hold) {
			c.fail("the partition %q does not match its hold", p.Label)
		}
	}
	heldLimits := 0
	for _, h := range t.list {
		g := h.gang
		if g.hold != h || g.parts == nil || g.parts[0].ask.Count < g.parts[0].count || !g.largeAsk && g.app.gang != g {
			c.fail("%v has a hold that it cannot use", g.app.ID)
		}
		for _, l := range h.limits {
			heldLimits++
			if l.account.held != l {
				c.fail("two holds have one limit in %s", l.account.Queue.Path)
			}
		}
	}
	if heldLimits != t.heldLimits {
		c.fail("%d limits are held, and %d are counted", heldLimits, t.heldLimits)
	}
}
