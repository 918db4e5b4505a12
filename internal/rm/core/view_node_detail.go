package core

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// listedOnNode bounds the containers in a NodeDetail.
const listedOnNode = 500

// A NodeDetail is what the web pages show of one node.
type NodeDetail struct {
	Report         yarn.NodeReport
	Stale          bool
	Decommissions  time.Time       // the end of a graceful decommissioning, if it has a timeout
	Containers     []NodeContainer // the live ones that the viewer may view, by id
	Unlisted       int             // the other live ones
	Reserved, Held NodeBooking     // see sched.Node.Bookings
}

// An AppName identifies an application to a reader.
type AppName struct {
	ID                yarn.AppID
	Name, User, Queue string
}

// A NodeContainer is a live container, with its application.
type NodeContainer struct {
	ContainerRecord
	App    AppName
	Member bool // of a gang
}

// A NodeBooking is what a node keeps for a waiting application. App is zero if that is hidden from the viewer.
type NodeBooking struct {
	App  AppName
	Size yarn.Resource
}

// NodeDetail describes one node, and reports whether it is known.
func (c *Core) NodeDetail(id yarn.NodeID, viewer acl.User, lock sched.ReadLock) (NodeDetail, bool) {
	n := c.nodes.byID[id]
	if n == nil {
		return NodeDetail{}, false
	}
	d := NodeDetail{Report: n.report(), Stale: n.stale && n.state == yarn.NodeRunning}
	if n.state == yarn.NodeDecommissioning {
		d.Decommissions = n.decommissionDeadline
	}
	if n.schedNode != nil {
		reserved, held := n.schedNode.Bookings()
		d.Reserved = c.viewBooking(reserved, viewer)
		d.Held = c.viewBooking(held, viewer)
	}
	for _, ct := range n.containers.read(lock) {
		switch {
		case ct.ended(): // the node has yet to forget it
		case len(d.Containers) < listedOnNode && ct.app.visibleTo(viewer):
			d.Containers = append(d.Containers, NodeContainer{ct.record(), ct.app.appName(), ct.Member})
		default:
			d.Unlisted++
		}
		lock.Yield()
	}
	return d, true
}

func (c *Core) viewBooking(b sched.Booking, viewer acl.User) NodeBooking {
	view := NodeBooking{Size: b.Size}
	if b.App == nil {
		return view
	}
	if a := c.nameable(b.App.ID, &viewer); a != nil {
		view.App = a.appName()
	}
	return view
}

func (a *app) appName() AppName { return AppName{a.ID, a.submission.Name, a.User, a.Queue} }
