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
	nodeHealthy nodeEvent = iota
	nodeUnhealthy
	nodeExpired
	nodeUnregistered
	nodeExcluded
	nodeRecommissioned
	nodeDrained
)

func (e nodeEvent) String() string {
	return [...]string{"healthy", "unhealthy", "silent too long", "unregistered", "excluded", "included again", "idle, or out of time"}[e]
}

var nodeMachine *fsm.Machine[yarn.NodeState, nodeEvent, *node]

func init() {
	type states = []yarn.NodeState
	nodeMachine = fsm.New(fsm.Table[yarn.NodeState, nodeEvent, *node]{
		{From: yarn.NodeNew, Also: states{yarn.NodeUnhealthy}, On: nodeHealthy, To: yarn.NodeRunning, Do: (*node).addToScheduler},
		{From: yarn.NodeNew, Also: states{yarn.NodeRunning}, On: nodeUnhealthy, To: yarn.NodeUnhealthy, Do: (*node).removeFromScheduler},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeExpired, To: yarn.NodeLost, Do: (*node).deactivate},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy, yarn.NodeDecommissioning}, On: nodeUnregistered, To: yarn.NodeShutdown, Do: (*node).deactivate},
		{From: yarn.NodeRunning, Also: states{yarn.NodeUnhealthy}, On: nodeExcluded, To: yarn.NodeDecommissioning, Do: (*node).startDecommissioning},
		{From: yarn.NodeDecommissioning, On: nodeRecommissioned, To: yarn.NodeRunning, Do: (*node).recommission},
		{From: yarn.NodeDecommissioning, On: nodeDrained, To: yarn.NodeDecommissioned, Do: (*node).decommission},
		{From: yarn.NodeDecommissioning, On: nodeExcluded, Ignore: true},
		{From: yarn.NodeRunning, Also: states{yarn.NodeDecommissioning}, On: nodeHealthy, Ignore: true},
		{From: yarn.NodeUnhealthy, Also: states{yarn.NodeDecommissioning}, On: nodeUnhealthy, Ignore: true},
	})
}

// keptNodeUpdates bounds both the nodes that are listed after they have gone, and the changes that wait for slow AMs.
const keptNodeUpdates = 4096

type nodeTable struct {
	byID                map[yarn.NodeID]*node
	bySerial            map[int]*node // those that have not gone
	serials             serialPool
	watching            map[int]*node // those that are decommissioning, or have containers to shed or to confirm
	sizeOverrides       map[yarn.NodeID]GivenSize
	inactive            []*node                      // oldest first
	counts              [yarn.NodeShutdown + 1]int32 // by state
	updates             []yarn.NodeReport            // the last changes that AMs should hear of
	updateCount         uint64
	lastUnhealthyReport string // the last report of an unhealthy node, for explanations
}

func newNodeTable() nodeTable {
	return nodeTable{
		byID:          map[yarn.NodeID]*node{},
		bySerial:      map[int]*node{},
		watching:      map[int]*node{},
		sizeOverrides: map[yarn.NodeID]GivenSize{},
	}
}

type node struct {
	core                 *Core
	id                   yarn.NodeID
	serial               int
	session              uint64
	state                yarn.NodeState
	countedState         yarn.NodeState // as in nodeTable.counts
	stale                bool           // it has missed its last heartbeats
	reportedUnusable     bool           // AMs have been told that it is unusable, so they hear when it is usable again
	http                 string
	rack                 string
	label                string
	ownLabel             string // as the node says
	size                 yarn.Resource
	health               yarn.Health
	schedNode            *sched.Node // nil unless it is running, or was when it began to decommission
	decommissionDeadline time.Time   // while it is decommissioning; zero for no limit
	overcommitDeadline   time.Time   // after it has shrunk, when containers that do not fit are ended

	containers       containerSet              // live ones, and those that have exited until an AM has seen it
	recoverySeen     map[yarn.ContainerID]bool // those from before the restart that it has listed; nil once it can start no more
	amsAwaitingWrite []yarn.ContainerID        // AMs that have exited, and are to be forgotten after a write; oldest first
	toRemoveFromNM   []yarn.ContainerID        // until the next flushForgotten
	running          int
	reportCount      uint32
	hasResponse      bool // it has orders from this turn
	nextResponse     HeartbeatResponse

	ownSize         yarn.Resource // as the node says
	stored          *NodeRecord   // as last written, or nil
	unconfirmed     []*container  // fetched before it last registered, and not seen by then
	confirmDeadline time.Duration // of Core.uptime
}

func (n *node) fire(e nodeEvent) {
	counts, before := &n.core.nodes.counts, n.state
	must(nodeMachine.Fire(n, &n.state, e))
	if n.state != before {
		n.core.logEvent("node "+n.state.String(), n.id, n.health.Report)
	}
	counts[n.countedState]--
	n.countedState = n.state // a move may have made another
	counts[n.countedState]++
}

func (n *node) setHealth(health yarn.Health) {
	if n.health = health; health.Healthy {
		n.fire(nodeHealthy)
	} else {
		n.core.nodes.lastUnhealthyReport = n.id.String() + ": " + health.Report
		n.fire(nodeUnhealthy)
	}
}

func (n *node) isInactive() bool {
	return n.state == yarn.NodeLost || n.state == yarn.NodeShutdown || n.state == yarn.NodeDecommissioned
}

func (n *node) addToScheduler() {
	n.schedNode = n.core.sched.AddNode(n.id, n.rack, n.label, n.size)
	n.schedNode.Owner = n
	if n.reportedUnusable {
		n.core.nodes.addUpdate(n)
	}
}

func (n *node) removeFromScheduler() {
	for _, ct := range n.containers.sorted() {
		if !ct.ended() { // the end of one may have ended others
			ct.end(containerKill, yarn.ExitAborted, "Container released on a *lost* node")
		}
	}
	if n.schedNode != nil {
		n.core.sched.RemoveNode(n.schedNode)
		n.schedNode = nil
	}
	n.reportedUnusable = true
	n.core.nodes.addUpdate(n)
}

func (n *node) deactivate() {
	n.removeFromScheduler()
	t := &n.core.nodes
	delete(t.bySerial, n.serial)
	delete(t.watching, n.serial)
	t.serials.retire(n.serial)
	n.containers = containerSet{}
	n.core.write(Write{Node: &NodeRecord{ID: n.id, Gone: true}})
	if t.inactive = append(t.inactive, n); len(t.inactive) > keptNodeUpdates {
		t.remove(t.inactive[0])
		t.inactive = slices.Delete(t.inactive, 0, 1)
	}
}

func (t *nodeTable) remove(n *node) {
	if t.byID[n.id] == n {
		delete(t.byID, n.id)
		t.counts[n.state]--
	}
}

func (t *nodeTable) addUpdate(n *node) {
	if len(t.updates) == 2*keptNodeUpdates {
		t.updates = slices.Clone(t.updates[keptNodeUpdates:])
	}
	t.updates = append(t.updates, n.report())
	t.updateCount++
}

// updatesSince shares the table's own slice, whose elements never change.
func (t *nodeTable) updatesSince(seen uint64) []yarn.NodeReport {
	if seen == t.updateCount {
		return nil
	}
	return slices.Clip(t.updates[len(t.updates)-int(min(t.updateCount-seen, uint64(len(t.updates)))):])
}

// response returns the node's orders of this turn, to add to.
func (n *node) response() *HeartbeatResponse {
	if !n.hasResponse {
		n.hasResponse = true
		n.core.nodesWithResponse = append(n.core.nodesWithResponse, n)
	}
	return &n.nextResponse
}

func (c *Core) flushHeartbeatResponses() {
	for _, n := range c.nodesWithResponse {
		if !n.isInactive() || n.nextResponse.Shutdown {
			n.nextResponse.Session = Session{n.id, n.session}
			c.effects.HeartbeatResponses = append(c.effects.HeartbeatResponses, n.nextResponse)
		}
		n.nextResponse, n.hasResponse = HeartbeatResponse{}, false
	}
	c.nodesWithResponse = emptied(c.nodesWithResponse)
}

// nodeOfSession finds the node of a session that still stands, or returns nil.
func (c *Core) nodeOfSession(s Session) *node {
	if n := c.nodes.byID[s.Node]; n != nil && n.session == s.Number && !n.isInactive() {
		return n
	}
	return nil
}

func (in NodeJoined) apply(c *Core, ticket Ticket) {
	r, t := in.Registration, &c.nodes
	if in.Excluded != nil && !c.wasLeavingGracefully(r.ID) {
		if n := t.byID[r.ID]; n != nil && !n.isInactive() && n.session < in.Session.Number {
			n.exclude(c.now) // its earlier session has been replaced, so nothing would ever expire it
		}
		c.reply(ticket, nil, ErrExcluded(r.ID))
		return
	}
	n := t.byID[r.ID]
	switch {
	case n != nil && n.session > in.Session.Number:
		c.reply(ticket, t.sizeOverrides[r.ID].Size, nil)
		return
	case n == nil || n.isInactive():
		n = c.addNode(r.ID, in.Rack, n)
	}
	n.setStale(false)
	n.setRegisteredSize(r.Size)
	c.reply(ticket, t.sizeOverrides[r.ID].Size, nil)
	n.ownLabel = *cmp.Or(r.Label, new(string))
	n.relabel()
	n.session, n.http = in.Session.Number, net.JoinHostPort(r.ID.Host, strconv.Itoa(int(r.HTTPPort)))
	n.setHealth(r.Health)
	c.recovery.nodeRegistered(n, r)

	statuses := make([]yarn.ContainerStatus, len(r.Containers))
	for i, reported := range r.Containers {
		statuses[i] = reported.ContainerStatus
	}
	n.reconcileContainers(statuses)
	if !hasKeptState(r) {
		n.watchUnconfirmed()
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
	record := NodeRecord{ID: n.id, Given: n.core.nodes.sizeOverrides[n.id], FitBy: n.overcommitDeadline}
	if n.state == yarn.NodeDecommissioning {
		record.Decommissioning = true
		record.LeaveBy = n.decommissionDeadline
	}
	if n.isInactive() || n.stored != nil && *n.stored == record {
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
		core: c, id: id, serial: c.newSerial(), state: yarn.NodeNew, countedState: yarn.NodeNew, reportedUnusable: earlier != nil, rack: rack,
	}
	if earlier != nil {
		n.recoverySeen = earlier.recoverySeen // what was written off with it stays so
	} else if c.recovery.epoch > 0 {
		n.recoverySeen = map[yarn.ContainerID]bool{}
	}
	t.counts[yarn.NodeNew]++
	t.byID[id], t.bySerial[n.serial] = n, n
	n.stored = c.recovery.awaitedNodes[id]
	if n.stored != nil && !n.stored.FitBy.IsZero() {
		n.overcommitDeadline = n.stored.FitBy
		t.watch(n)
	}
	return n
}

// holdsFilesOf makes sure that the node hears of the application's end: now, or when it comes.
func (n *node) holdsFilesOf(id yarn.AppID) {
	if a := n.core.apps[id]; a != nil {
		a.nodesWithFiles.add(n.serial)
	} else if response := n.response(); !slices.Contains(response.ApplicationsToCleanup, id) {
		response.ApplicationsToCleanup = append(response.ApplicationsToCleanup, id)
	}
}

func (in NodeReported) apply(c *Core, _ Ticket) {
	n := c.nodeOfSession(in.Session)
	if n == nil {
		return
	}
	n.recoverFromFirstHeartbeat(in.Heartbeat.Containers)
	n.reconcileContainers(in.Heartbeat.Containers)
	n.handleLogReports(in.Heartbeat.Logs)
	n.setOwnLabel(in.Heartbeat.Label)
	n.setStale(false)
	if n.setHealth(in.Heartbeat.Health); n.state == yarn.NodeRunning {
		c.addGrants(c.sched.Heartbeat(n.schedNode, c.now))
	}
}

// reconcileContainers squares the books with a node's complete list of its containers.
func (n *node) reconcileContainers(statuses []yarn.ContainerStatus) {
	n.prefetchReported(statuses)
	n.reportCount++
	seen, amExited := 0, false // an AM's exit may end tasks that have been counted
	for i := range statuses {
		status := &statuses[i]
		switch ct := n.containers.get(status.ID); {
		case ct == nil:
			n.handleUnknownContainer(status)
		case ct.ended(), ct.state == containerAllocated, ct.lastReport == n.reportCount:
		case status.State == yarn.ContainerComplete:
			ct.notePeak(status)
			ct.end(containerFinish, status.ExitStatus, status.Diagnostics)
			amExited = amExited || ct.AM
		default:
			if ct.state == containerAcquired {
				ct.fire(containerLaunch)
			}
			ct.notePeak(status)
			ct.lastReport = n.reportCount
			seen++
		}
	}
	if seen == n.running && !amExited {
		return
	}
	for _, ct := range n.containers.sorted() {
		if ct.state == containerRunning && ct.lastReport != n.reportCount {
			ct.end(containerKill, yarn.ExitAborted, "Container is no longer reported by its node")
		}
	}
}

// hasKeptState reports whether a node that registers still knows of every container that it has started.
func hasKeptState(r *yarn.RegisterNodeManagerRequest) bool {
	return len(r.Containers) > 0 || r.Recovery != nil && *r.Recovery
}

// watchUnconfirmed comes after a registration. The node may have restarted, and lost a container that it had started
// and not yet reported. That looks the same as one that its AM is about to start, so each gets a short time to appear.
func (n *node) watchUnconfirmed() {
	n.unconfirmed = slices.DeleteFunc(n.containers.sorted(), func(ct *container) bool { return ct.state != containerAcquired })
	n.confirmDeadline = n.core.uptime() + n.core.settings.RejoinExpiry
	if len(n.unconfirmed) > 0 {
		n.core.nodes.watch(n)
	}
}

func (n *node) expireUnconfirmed() {
	if n.core.uptime() < n.confirmDeadline {
		return
	}
	for _, ct := range n.unconfirmed {
		if ct.state == containerAcquired {
			ct.end(containerKill, yarn.ExitAborted, "Container is not on its node, which has restarted or registered again")
		}
	}
	n.unconfirmed = nil
}

// handleUnknownContainer deals with a container that is on no ledger: released, expired, or of an application that has ended.
func (n *node) handleUnknownContainer(status *yarn.ContainerStatus) {
	if status.State == yarn.ContainerComplete {
		n.removeFromNM(status.ID, n.core.apps[status.ID.Attempt.App])
	} else {
		response := n.response()
		response.ContainersToCleanup = append(response.ContainersToCleanup, status.ID)
	}
	n.holdsFilesOf(status.ID.Attempt.App)
}

func (in NodeStale) apply(c *Core, _ Ticket) {
	if n := c.nodeOfSession(in.Session); n != nil {
		n.setStale(true)
	}
}

// setStale notes whether the node is heard. A decommissioning one is closed in the engine either way.
func (n *node) setStale(stale bool) {
	if n.stale = stale; n.schedNode != nil {
		n.core.sched.SetStale(n.schedNode, stale || n.state == yarn.NodeDecommissioning)
	}
}

func (in NodeLeft) apply(c *Core, ticket Ticket) {
	event := nodeExpired
	if !in.Lost {
		event = nodeUnregistered
		c.reply(ticket, nil, nil)
	}
	if n := c.nodeOfSession(in.Session); n != nil {
		n.fire(event)
	}
}
