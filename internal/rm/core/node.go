package core

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"time"

	"heddle/internal/fsm"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type nodeEvent uint8

const (
	nodeWell nodeEvent = iota
	nodeIll
	nodeSilent
	nodeStopped
	nodeExcluded
	nodeIncluded
	nodeDrained
)

func (e nodeEvent) String() string {
	return [...]string{"healthy", "unhealthy", "silent too long", "unregistered", "excluded", "included again", "idle, or out of time"}[e]
}

var nodeMachine *fsm.Machine[yarn.NodeState, nodeEvent, *node]

func init() {
	type states = []yarn.NodeState
	nodeMachine = fsm.New(fsm.Table[yarn.NodeState, nodeEvent, *node]{
		{From: yarn.NodeNew, Also: states{yarn.NodeUnhealthy}, On: nodeWell, To: yarn.NodeRunning, Do: (*node).open},
		{From: yarn.NodeNew, Also: states{yarn.NodeRunning}, On: nodeIll, To: yarn.NodeUnhealthy, Do: (*node).close},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeSilent, To: yarn.NodeLost, Do: (*node).retire},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeStopped, To: yarn.NodeShutdown, Do: (*node).retire},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy}, On: nodeExcluded, To: yarn.NodeDecommissioning, Do: (*node).startDraining},
		{From: yarn.NodeDecommissioning, On: nodeIncluded, To: yarn.NodeRunning, Do: (*node).recommission},
		{From: yarn.NodeDecommissioning, On: nodeDrained, To: yarn.NodeDecommissioned, Do: (*node).sendAway},
		{From: yarn.NodeDecommissioning, On: nodeExcluded, Ignore: true},
		{From: yarn.NodeRunning, Also: states{yarn.NodeDecommissioning}, On: nodeWell, Ignore: true},
		{From: yarn.NodeUnhealthy, Also: states{yarn.NodeDecommissioning}, On: nodeIll, Ignore: true},
	})
}

// keptNodeNews bounds both the nodes that are listed after they have gone, and the changes that wait for slow AMs.
const keptNodeNews = 4096

type nodeTable struct {
	byID       map[yarn.NodeID]*node
	bySerial   map[int]*node // those that have not gone
	serials    serialPool
	watching   map[int]*node // those that are decommissioning, or have containers to shed or to confirm
	givenSizes map[yarn.NodeID]GivenSize
	gone       []*node                      // oldest first
	counts     [yarn.NodeShutdown + 1]int32 // by state
	news       []yarn.NodeReport            // the last changes that AMs should hear of
	newsCount  uint64
	illness    string // the last report of an unhealthy node, for explanations
}

func newNodeTable() nodeTable {
	return nodeTable{
		byID:       map[yarn.NodeID]*node{},
		bySerial:   map[int]*node{},
		watching:   map[int]*node{},
		givenSizes: map[yarn.NodeID]GivenSize{},
	}
}

type node struct {
	core     *Core
	id       yarn.NodeID
	serial   int
	session  uint64
	state    yarn.NodeState
	counted  yarn.NodeState // as in nodeTable.counts
	quiet    bool           // it has missed its last heartbeats
	known    bool           // AMs have been told that it is unusable, so they hear when it is usable again
	http     string
	rack     string
	label    string
	ownLabel string // as the node says
	size     yarn.Resource
	health   yarn.Health
	entry    *sched.Node // nil unless it is running, or was when it began to decommission
	leaveBy  time.Time   // while it is decommissioning; zero for no limit
	fitBy    time.Time   // after it has shrunk, when containers that do not fit are ended

	containers containerSet              // live ones, and those that have exited until an AM has seen it
	inherited  map[yarn.ContainerID]bool // those from before the restart that it has listed; nil once it can start no more
	withheld   []yarn.ContainerID        // AMs that have exited, and are to be forgotten after a write; oldest first
	forgotten  []yarn.ContainerID        // until the next flushForgotten
	running    int
	reports    uint32
	ordered    bool // it has orders from this turn
	orders     HeartbeatResponse

	ownSize     yarn.Resource // as the node says
	stored      *NodeRecord   // as last written, or nil
	unconfirmed []*container  // fetched before it last registered, and not seen by then
	confirmBy   time.Duration // of Core.uptime
}

func (n *node) fire(e nodeEvent) {
	counts, before := &n.core.nodes.counts, n.state
	must(nodeMachine.Fire(n, &n.state, e))
	if n.state != before {
		n.core.note("node "+n.state.String(), n.id, n.health.Report)
	}
	counts[n.counted]--
	n.counted = n.state // a move may have made another
	counts[n.counted]++
}

func (n *node) setHealth(health yarn.Health) {
	if n.health = health; health.Healthy {
		n.fire(nodeWell)
	} else {
		n.core.nodes.illness = n.id.String() + ": " + health.Report
		n.fire(nodeIll)
	}
}

func (n *node) isGone() bool {
	return n.state == yarn.NodeLost || n.state == yarn.NodeShutdown || n.state == yarn.NodeDecommissioned
}

func (n *node) open() {
	n.entry = n.core.sched.AddNode(n.id, n.rack, n.label, n.size)
	n.entry.Owner = n
	if n.known {
		n.core.nodes.announce(n)
	}
}

func (n *node) close() {
	for _, ct := range n.containers.sorted() {
		if !ct.ended() { // the end of one may have ended others
			ct.end(containerTaken, yarn.ExitAborted, "Container released on a *lost* node")
		}
	}
	if n.entry != nil {
		n.core.sched.RemoveNode(n.entry)
		n.entry = nil
	}
	n.known = true
	n.core.nodes.announce(n)
}

func (n *node) retire() {
	n.close()
	t := &n.core.nodes
	delete(t.bySerial, n.serial)
	delete(t.watching, n.serial)
	t.serials.retire(n.serial)
	n.containers = containerSet{}
	n.core.write(Write{Node: &NodeRecord{ID: n.id, Gone: true}})
	if t.gone = append(t.gone, n); len(t.gone) > keptNodeNews {
		t.remove(t.gone[0])
		t.gone = slices.Delete(t.gone, 0, 1)
	}
}

func (t *nodeTable) remove(n *node) {
	if t.byID[n.id] == n {
		delete(t.byID, n.id)
		t.counts[n.state]--
	}
}

func (t *nodeTable) announce(n *node) {
	if len(t.news) == 2*keptNodeNews {
		t.news = slices.Clone(t.news[keptNodeNews:])
	}
	t.news = append(t.news, n.report())
	t.newsCount++
}

// newsSince shares the table's own slice, whose elements never change.
func (t *nodeTable) newsSince(seen uint64) []yarn.NodeReport {
	if seen == t.newsCount {
		return nil
	}
	return slices.Clip(t.news[len(t.news)-int(min(t.newsCount-seen, uint64(len(t.news)))):])
}

// order returns the node's orders of this turn, to add to.
func (n *node) order() *HeartbeatResponse {
	if !n.ordered {
		n.ordered = true
		n.core.ordered = append(n.core.ordered, n)
	}
	return &n.orders
}

func (c *Core) flushOrders() {
	for _, n := range c.ordered {
		if !n.isGone() || n.orders.Shutdown {
			n.orders.Session = Session{n.id, n.session}
			c.out.HeartbeatResponses = append(c.out.HeartbeatResponses, n.orders)
		}
		n.orders, n.ordered = HeartbeatResponse{}, false
	}
	c.ordered = emptied(c.ordered)
}

// node finds the node of a session that still stands, or returns nil.
func (c *Core) node(s Session) *node {
	if n := c.nodes.byID[s.Node]; n != nil && n.session == s.Number && !n.isGone() {
		return n
	}
	return nil
}

func (in NodeJoined) apply(c *Core, ticket Ticket) {
	r, t := in.Registration, &c.nodes
	if in.Excluded != nil && !c.mayRejoin(r.ID) {
		if n := t.byID[r.ID]; n != nil && !n.isGone() && n.session < in.Session.Number {
			n.exclude(c.now) // its earlier session has been replaced, so nothing would ever expire it
		}
		c.reply(ticket, nil, ErrExcluded(r.ID))
		return
	}
	n := t.byID[r.ID]
	switch {
	case n != nil && n.session > in.Session.Number:
		c.reply(ticket, t.givenSizes[r.ID].Size, nil)
		return
	case n == nil || n.isGone():
		n = c.addNode(r.ID, in.Rack, n)
	}
	n.setQuiet(false)
	n.hearSize(r.Size)
	c.reply(ticket, t.givenSizes[r.ID].Size, nil)
	n.ownLabel = *cmp.Or(r.Label, new(string))
	n.relabel()
	n.session, n.http = in.Session.Number, net.JoinHostPort(r.ID.Host, strconv.Itoa(int(r.HTTPPort)))
	n.setHealth(r.Health)
	c.recovery.nodeBack(n, r)

	statuses := make([]yarn.ContainerStatus, len(r.Containers))
	for i, reported := range r.Containers {
		statuses[i] = reported.ContainerStatus
	}
	n.reconcile(statuses)
	if !hasKeptState(r) {
		n.noteUnconfirmed()
	}
	for _, id := range r.Apps {
		n.holdsFilesOf(id)
	}
	if in.Excluded != nil && n.state != yarn.NodeDecommissioning {
		n.excludeAfterRestart(in.Excluded)
	}
	n.save()
}

// save writes the node's record, if that has changed.
func (n *node) save() {
	record := NodeRecord{ID: n.id, Given: n.core.nodes.givenSizes[n.id], FitBy: n.fitBy}
	if n.state == yarn.NodeDecommissioning {
		record.Decommissioning = true
		record.LeaveBy = n.leaveBy
	}
	if n.isGone() || n.stored != nil && *n.stored == record {
		return
	}
	n.stored = &record
	n.core.write(Write{Node: n.stored})
}

func (c *Core) addNode(id yarn.NodeID, rack string, earlier *node) *node {
	t := &c.nodes
	if earlier != nil {
		t.remove(earlier)
	}
	n := &node{
		core: c, id: id, serial: c.newSerial(), state: yarn.NodeNew, counted: yarn.NodeNew, known: earlier != nil, rack: rack,
	}
	if earlier != nil {
		n.inherited = earlier.inherited // what was written off with it stays so
	} else if c.recovery.epoch > 0 {
		n.inherited = map[yarn.ContainerID]bool{}
	}
	t.counts[yarn.NodeNew]++
	t.byID[id], t.bySerial[n.serial] = n, n
	n.stored = c.recovery.expected[id]
	if n.stored != nil && !n.stored.FitBy.IsZero() {
		n.fitBy = n.stored.FitBy
		t.watch(n)
	}
	return n
}

// holdsFilesOf makes sure that the node hears of the application's end: now, or when it comes.
func (n *node) holdsFilesOf(id yarn.AppID) {
	if a := n.core.apps[id]; a != nil {
		a.visited.add(n.serial)
	} else if orders := n.order(); !slices.Contains(orders.ApplicationsToCleanup, id) {
		orders.ApplicationsToCleanup = append(orders.ApplicationsToCleanup, id)
	}
}

func (in NodeReported) apply(c *Core, _ Ticket) {
	n := c.node(in.Session)
	if n == nil {
		return
	}
	n.adoptLatecomers(in.Heartbeat.Containers)
	n.reconcile(in.Heartbeat.Containers)
	n.hearLogs(in.Heartbeat.Logs)
	n.hearLabel(in.Heartbeat.Label)
	n.setQuiet(false)
	if n.setHealth(in.Heartbeat.Health); n.state == yarn.NodeRunning {
		c.take(c.sched.Heartbeat(n.entry, c.now))
	}
}

// reconcile squares the books with a node's complete list of its containers.
func (n *node) reconcile(statuses []yarn.ContainerStatus) {
	n.prefetchReported(statuses)
	n.reports++
	seen, amExited := 0, false // an AM's exit may end tasks that have been counted
	for i := range statuses {
		status := &statuses[i]
		switch ct := n.containers.get(status.ID); {
		case ct == nil:
			n.disown(status)
		case ct.ended(), ct.state == containerAllocated, ct.seenIn == n.reports:
		case status.State == yarn.ContainerComplete:
			ct.notePeak(status)
			ct.end(containerExited, status.ExitStatus, status.Diagnostics)
			amExited = amExited || ct.AM
		default:
			if ct.state == containerAcquired {
				ct.fire(containerSeen)
			}
			ct.notePeak(status)
			ct.seenIn = n.reports
			seen++
		}
	}
	if seen == n.running && !amExited {
		return
	}
	for _, ct := range n.containers.sorted() {
		if ct.state == containerRunning && ct.seenIn != n.reports {
			ct.end(containerTaken, yarn.ExitAborted, "Container is no longer reported by its node")
		}
	}
}

// hasKeptState reports whether a node that registers still knows of every container that it has started.
func hasKeptState(r *yarn.RegisterNodeManagerRequest) bool {
	return len(r.Containers) > 0 || r.Recovery != nil && *r.Recovery
}

// noteUnconfirmed comes after a registration. The node may have restarted, and lost a container that it had started
// and not yet reported. That looks the same as one that its AM is about to start, so each gets a short time to appear.
func (n *node) noteUnconfirmed() {
	n.unconfirmed = slices.DeleteFunc(n.containers.sorted(), func(ct *container) bool { return ct.state != containerAcquired })
	n.confirmBy = n.core.uptime() + n.core.settings.RejoinExpiry
	if len(n.unconfirmed) > 0 {
		n.core.nodes.watch(n)
	}
}

func (n *node) expireUnconfirmed() {
	if n.core.uptime() < n.confirmBy {
		return
	}
	for _, ct := range n.unconfirmed {
		if ct.state == containerAcquired {
			ct.end(containerTaken, yarn.ExitAborted, "Container is not on its node, which has restarted or registered again")
		}
	}
	n.unconfirmed = nil
}

// disown deals with a container that is on no ledger: released, expired, or of an application that has ended.
func (n *node) disown(status *yarn.ContainerStatus) {
	if status.State == yarn.ContainerComplete {
		n.forget(status.ID, n.core.apps[status.ID.Attempt.App])
	} else {
		orders := n.order()
		orders.ContainersToCleanup = append(orders.ContainersToCleanup, status.ID)
	}
	n.holdsFilesOf(status.ID.Attempt.App)
}

func (in NodeStale) apply(c *Core, _ Ticket) {
	if n := c.node(in.Session); n != nil {
		n.setQuiet(true)
	}
}

// setQuiet notes whether the node is heard. A decommissioning one is closed in the engine either way.
func (n *node) setQuiet(quiet bool) {
	if n.quiet = quiet; n.entry != nil {
		n.core.sched.SetStale(n.entry, quiet || n.state == yarn.NodeDecommissioning)
	}
}

func (in NodeLeft) apply(c *Core, ticket Ticket) {
	event := nodeSilent
	if !in.Lost {
		event = nodeStopped
		c.reply(ticket, nil, nil)
	}
	if n := c.node(in.Session); n != nil {
		n.fire(event)
	}
}
