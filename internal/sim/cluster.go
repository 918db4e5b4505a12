package sim

import (
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

const nodePort = 8041

// A cluster is the model of the NodeManagers. A node reports a container's exit at once, as both Heddle's and Hadoop's
// do, and a start at its next heartbeat. Its other heartbeats reach the core only in heartbeat mode, where each is a
// scheduling opportunity.
type cluster struct {
	nodes        []*node // in the workload's order; a node's session number is its index plus 1
	byHost       map[string]*node
	byLabel      map[string][]*node
	period       time.Duration // between a node's heartbeats
	reporting    []*node       // those that heartbeat in the next turn
	lastReported []*node       // those that did in the last turn

	// For heartbeat mode.
	byPhase             []*node // in the order of their heartbeats within a period
	heartbeatsScheduled bool    // the next node's heartbeat is in the event queue
	nextNode            int     // its index in byPhase
}

type node struct {
	workload.Node
	phase              time.Duration
	report             core.Input                // made once, and points to heartbeat
	heartbeat          yarn.NodeHeartbeatRequest // its Containers are parallel to containers
	containers         []*container
	exited             []*container // those whose exits the core has yet to process
	exitsReported      int          // how many of exited the last heartbeat carried
	reporting          bool         // it is in cluster.reporting
	heartbeatScheduled bool         // a heartbeat that reports a start is in the event queue
}

// A container is a task or an AM that has been started.
type container struct {
	started time.Duration
	job     *job
	node    *node // nil once the node has dropped it
	slot    int   // in the node's lists
	task    int   // its number in its stage, or amTask
	size    yarn.Resource
	ended   bool
}

const amTask = -1

func (s *Simulation) addNodes(period time.Duration, random workload.Rand) {
	cl := &s.cluster
	cl.period = period
	cl.byHost = map[string]*node{}
	cl.byLabel = map[string][]*node{}
	for i, spec := range s.work.Nodes {
		id := yarn.NodeID{Host: spec.Host, Port: nodePort}
		health := yarn.Health{Healthy: true}
		size := s.sizes[spec.Size]
		n := &node{Node: spec, heartbeat: yarn.NodeHeartbeatRequest{ID: id, Health: health}}
		session := core.Session{Node: id, Number: uint64(i + 1)}
		n.report = core.NodeHeartbeat{Session: session, Heartbeat: &n.heartbeat}
		// The core uses either this label or the stored one, as yarn.node-labels.configuration-type says.
		registration := &yarn.RegisterNodeManagerRequest{ID: id, Size: size, Health: health, Label: &n.Label}
		s.send(core.NodeRegistered{Session: session, Registration: registration, Rack: n.Rack})
		s.result.Size = s.result.Size.Add(size)
		cl.nodes = append(cl.nodes, n)
		cl.byPhase = append(cl.byPhase, n)
		cl.byHost[n.Host] = n
		cl.byLabel[n.Label] = append(cl.byLabel[n.Label], n)
		other := random.Sub(i).Below(i + 1) // a Fisher-Yates shuffle, one node at a time
		cl.byPhase[i] = cl.byPhase[other]
		cl.byPhase[other] = n
	}
	for i, n := range cl.byPhase {
		n.phase = period / time.Duration(len(cl.byPhase)) * time.Duration(i)
	}
}

// startHeartbeats resumes the nodes' regular heartbeats in heartbeat mode. They pause while no job has pending
// containers.
func (cl *cluster) startHeartbeats(s *Simulation) {
	if s.result.HeartbeatMode && !cl.heartbeatsScheduled {
		comparePhase := func(n *node, phase time.Duration) int { return int(n.phase - phase) }
		cl.nextNode, _ = slices.BinarySearchFunc(cl.byPhase, s.now%cl.period+1, comparePhase)
		cl.scheduleNextHeartbeat(s)
	}
}

func (cl *cluster) scheduleNextHeartbeat(s *Simulation) {
	cl.heartbeatsScheduled = true
	cl.nextNode %= len(cl.byPhase)
	s.events.add(nextHeartbeat(s.now, cl.byPhase[cl.nextNode].phase, cl.period), cl)
}

// fire is the regular heartbeat of the next node, in heartbeat mode.
func (cl *cluster) fire(s *Simulation) {
	cl.heartbeatsScheduled = false
	if s.jobsWaiting > 0 {
		cl.byPhase[cl.nextNode].reportNextTurn(cl)
		cl.nextNode++
		cl.scheduleNextHeartbeat(s)
	}
}

// fire is the heartbeat that reports a container's start.
func (n *node) fire(s *Simulation) {
	n.heartbeatScheduled = false
	n.reportNextTurn(&s.cluster)
}

func (n *node) reportNextTurn(cl *cluster) {
	if !n.reporting {
		n.reporting = true
		cl.reporting = append(cl.reporting, n)
	}
}

func (cl *cluster) appendHeartbeats(events []core.Event) []core.Event {
	for _, n := range cl.reporting {
		n.reporting = false
		events = append(events, core.Event{Input: n.report})
	}
	cl.lastReported, cl.reporting = cl.reporting, cl.lastReported[:0]
	for _, n := range cl.lastReported {
		n.exitsReported = len(n.exited)
	}
	return events
}

// dropReportedExits forgets the exits that the core has just processed. A real node keeps them longer, but only in case
// the ResourceManager restarts.
func (cl *cluster) dropReportedExits() {
	for _, n := range cl.lastReported {
		for _, c := range n.exited[:n.exitsReported] {
			n.drop(c)
		}
		n.exited = slices.Delete(n.exited, 0, n.exitsReported)
	}
}

func (s *Simulation) start(j *job, granted *yarn.Container, asked *yarn.Resource, n *node, task int) *container {
	for i, amount := range asked {
		s.result.Uncounted[i] = s.result.Uncounted[i] || granted.Size[i] < amount
	}
	c := &container{job: j, node: n, slot: len(n.containers), task: task, size: granted.Size, started: s.now}
	n.containers = append(n.containers, c)
	n.heartbeat.Containers = append(n.heartbeat.Containers, yarn.ContainerStatus{ID: granted.ID, State: yarn.ContainerRunning})
	j.queue.addUsage(s.now, &c.size, 1)
	if !n.heartbeatScheduled {
		n.heartbeatScheduled = true
		s.events.add(nextHeartbeat(s.now, n.phase, s.cluster.period), n)
	}
	return c
}

// fire is the container's exit.
func (c *container) fire(s *Simulation) {
	if !c.ended {
		c.stop(s)
		c.job.noteProgress(s)
		c.node.heartbeat.Containers[c.slot].State = yarn.ContainerComplete
		c.node.exited = append(c.node.exited, c)
		c.node.reportNextTurn(&s.cluster)
	}
}

func (c *container) stop(s *Simulation) {
	c.ended = true
	c.job.queue.addUsage(s.now, &c.size, -1)
	c.job.outcome.MBSeconds += float64(float64(c.size[yarn.Memory]) * (s.now - c.started).Seconds())
	if c.task != amTask {
		s.busy--
		c.job.callSoon(s)
	}
}

// kill stops a container that the core has ended. The task may have exited in the same turn; its AM still hears that it
// was killed.
func (n *node) kill(s *Simulation, id yarn.ContainerID) {
	slot := slices.IndexFunc(n.heartbeat.Containers, func(status yarn.ContainerStatus) bool { return status.ID == id })
	if slot < 0 {
		return
	}
	c := n.containers[slot]
	exited := c.ended
	if !exited {
		c.stop(s)
	}
	if j := c.job; c.task != amTask && j.stage != nil && j.attempt == id.Attempt {
		j.stage.killed[id.ID] = killedTask{c.task, exited}
	}
	n.drop(c)
}

func (n *node) drop(c *container) {
	if c.node == nil {
		return
	}
	last := len(n.containers) - 1
	n.containers[c.slot] = n.containers[last]
	n.heartbeat.Containers[c.slot] = n.heartbeat.Containers[last]
	n.containers[c.slot].slot = c.slot
	n.containers = n.containers[:last]
	n.heartbeat.Containers = n.heartbeat.Containers[:last]
	c.node = nil
}
