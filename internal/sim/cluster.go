package sim

import (
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

const nodePort = 8041

// cluster are the cluster's nodes. A node reports an exit at once, as both kinds of NodeManager do, and a start at
// its next heartbeat. Its other heartbeats reach the core only in heartbeat mode, where they are offers.
type cluster struct {
	nodes        []*node // in the workload's order; a session's number is its place here, from 1
	byHost       map[string]*node
	byLabel      map[string][]*node
	period       time.Duration
	reporting    []*node // in the next turn
	lastReported []*node // in the last

	byPhase             []*node // in the order of their heartbeats
	heartbeatsScheduled bool    // the rota is on the agenda
	nextNode            int     // the place in it that is next
}

type node struct {
	workload.Node
	phase              time.Duration
	report             core.Input                // made once, and points to beat
	heartbeat          yarn.NodeHeartbeatRequest // its Containers are in the order of containers
	containers         []*container
	exited             []*container // for the next report to tell of
	exitsReported      int          // how many of those the last one did
	reporting          bool
	heartbeatScheduled bool // it is on the agenda
}

// A container is a task or an AM that has been started.
type container struct {
	job   *job
	node  *node // nil once the node has dropped it
	slot  int   // in the node's lists
	task  int   // its number in its stage, or theMaster
	size  yarn.Resource
	ended bool
}

const amTask = -1

func (s *Simulation) addNodes(period time.Duration, random workload.Rand) {
	m := &s.cluster
	m.period, m.byHost, m.byLabel = period, map[string]*node{}, map[string][]*node{}
	for i, spec := range s.work.Nodes {
		id, health, size := yarn.NodeID{Host: spec.Host, Port: nodePort}, yarn.Health{Healthy: true}, s.sizes[spec.Size]
		n, session := &node{Node: spec, heartbeat: yarn.NodeHeartbeatRequest{ID: id, Health: health}}, core.Session{Node: id, Number: uint64(i + 1)}
		n.report = core.NodeReported{Session: session, Heartbeat: &n.heartbeat}
		// The core believes either this label or the stored one, as the configuration says.
		s.send(core.NodeJoined{Session: session, Registration: &yarn.RegisterNodeManagerRequest{ID: id, Size: size, Health: health, Label: &n.Label}, Rack: n.Rack})
		s.result.Size = s.result.Size.Add(size)
		m.nodes, m.byPhase, m.byHost[n.Host], m.byLabel[n.Label] = append(m.nodes, n), append(m.byPhase, n), n, append(m.byLabel[n.Label], n)
		other := random.Sub(i).Below(i + 1)
		m.byPhase[i], m.byPhase[other] = m.byPhase[other], n
	}
	for i, n := range m.byPhase {
		n.phase = period / time.Duration(len(m.byPhase)) * time.Duration(i)
	}
}

// startHeartbeats starts the round of heartbeats of heartbeat mode, which pauses while nobody wants anything.
func (m *cluster) startHeartbeats(s *Simulation) {
	if s.result.HeartbeatMode && !m.heartbeatsScheduled {
		m.nextNode, _ = slices.BinarySearchFunc(m.byPhase, s.now%m.period+1, func(n *node, phase time.Duration) int { return int(n.phase - phase) })
		m.scheduleNextHeartbeat(s)
	}
}

func (m *cluster) scheduleNextHeartbeat(s *Simulation) {
	m.heartbeatsScheduled, m.nextNode = true, m.nextNode%len(m.byPhase)
	s.events.add(nextHeartbeat(s.now, m.byPhase[m.nextNode].phase, m.period), m)
}

func (m *cluster) fire(s *Simulation) {
	if m.heartbeatsScheduled = false; s.jobsWaiting > 0 {
		m.byPhase[m.nextNode].reportNextTurn(m)
		m.nextNode++
		m.scheduleNextHeartbeat(s)
	}
}

func (n *node) fire(s *Simulation) {
	n.heartbeatScheduled = false
	n.reportNextTurn(&s.cluster)
}

func (n *node) reportNextTurn(m *cluster) {
	if !n.reporting {
		n.reporting, m.reporting = true, append(m.reporting, n)
	}
}

func (m *cluster) appendHeartbeats(events []core.Event) []core.Event {
	for _, n := range m.reporting {
		n.reporting, events = false, append(events, core.Event{Input: n.report})
	}
	m.lastReported, m.reporting = m.reporting, m.lastReported[:0]
	for _, n := range m.lastReported {
		n.exitsReported = len(n.exited)
	}
	return events
}

// dropReportedExits drops the exits that the core has just heard of. A node keeps them longer only in case of a restart.
func (m *cluster) dropReportedExits() {
	for _, n := range m.lastReported {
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
	c := &container{job: j, node: n, slot: len(n.containers), task: task, size: granted.Size}
	n.containers = append(n.containers, c)
	n.heartbeat.Containers = append(n.heartbeat.Containers, yarn.ContainerStatus{ID: granted.ID, State: yarn.ContainerRunning})
	j.queue.addUsage(s.now, &c.size, 1)
	if !n.heartbeatScheduled {
		n.heartbeatScheduled = true
		s.events.add(nextHeartbeat(s.now, n.phase, s.cluster.period), n)
	}
	return c
}

// act is the container's exit.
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
	if c.task != amTask {
		s.busy--
		c.job.callSoon(s)
	}
}

// kill also meets a task that exited in the turn that took it away. Its AM hears that it was taken.
func (n *node) kill(s *Simulation, id yarn.ContainerID) {
	slot := slices.IndexFunc(n.heartbeat.Containers, func(status yarn.ContainerStatus) bool { return status.ID == id })
	if slot < 0 {
		return
	}
	c := n.containers[slot]
	if !c.ended {
		c.stop(s)
	}
	if j := c.job; c.task != amTask && j.stage != nil && j.attempt == id.Attempt {
		j.stage.preempted[id.ID] = c.task
	}
	n.drop(c)
}

func (n *node) drop(c *container) {
	if c.node == nil {
		return
	}
	last := len(n.containers) - 1
	n.containers[c.slot], n.heartbeat.Containers[c.slot] = n.containers[last], n.heartbeat.Containers[last]
	n.containers[c.slot].slot = c.slot
	n.containers, n.heartbeat.Containers, c.node = n.containers[:last], n.heartbeat.Containers[:last], nil
}
