package sim

import (
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

const nodePort = 8041

// machines are the cluster's nodes. A node reports an exit at once, as both kinds of NodeManager do, and a start at
// its next heartbeat. Its other heartbeats reach the core only in heartbeat mode, where they are offers.
type machines struct {
	nodes     []*node // in the workload's order; a session's number is its place here, from 1
	byHost    map[string]*node
	byLabel   map[string][]*node
	period    time.Duration
	reporting []*node // in the next turn
	told      []*node // in the last

	rota     []*node // in the order of their heartbeats
	offering bool    // the rota is on the agenda
	due      int     // the place in it that is next
}

type node struct {
	workload.Node
	phase      time.Duration
	report     core.Input                // made once, and points to beat
	beat       yarn.NodeHeartbeatRequest // its Containers are in the order of containers
	containers []*container
	exited     []*container // for the next report to tell of
	told       int          // how many of those the last one did
	reporting  bool
	beating    bool // it is on the agenda
}

// A container is a task or an AM that has been started.
type container struct {
	job  *job
	node *node // nil once the node has dropped it
	slot int   // in the node's lists
	task int   // its number in its stage, or theMaster
	size yarn.Resource
	over bool
}

const theAM = -1

func (s *Simulation) addNodes(period time.Duration, dice workload.Rand) {
	m := &s.machines
	m.period, m.byHost, m.byLabel = period, map[string]*node{}, map[string][]*node{}
	for i, spec := range s.work.Nodes {
		id, health, size := yarn.NodeID{Host: spec.Host, Port: nodePort}, yarn.Health{Healthy: true}, s.sizes[spec.Size]
		n, session := &node{Node: spec, beat: yarn.NodeHeartbeatRequest{ID: id, Health: health}}, core.Session{Node: id, Number: uint64(i + 1)}
		n.report = core.NodeReported{Session: session, Heartbeat: &n.beat}
		// The core believes either this label or the stored one, as the configuration says.
		s.tell(core.NodeJoined{Session: session, Registration: &yarn.RegisterNodeManagerRequest{ID: id, Size: size, Health: health, Label: &n.Label}, Rack: n.Rack})
		s.result.Size = s.result.Size.Add(size)
		m.nodes, m.rota, m.byHost[n.Host], m.byLabel[n.Label] = append(m.nodes, n), append(m.rota, n), n, append(m.byLabel[n.Label], n)
		other := dice.Sub(i).Below(i + 1)
		m.rota[i], m.rota[other] = m.rota[other], n
	}
	for i, n := range m.rota {
		n.phase = period / time.Duration(len(m.rota)) * time.Duration(i)
	}
}

// offer starts the round of heartbeats of heartbeat mode, which pauses while nobody wants anything.
func (m *machines) offer(s *Simulation) {
	if s.result.HeartbeatMode && !m.offering {
		m.due, _ = slices.BinarySearchFunc(m.rota, s.now%m.period+1, func(n *node, phase time.Duration) int { return int(n.phase - phase) })
		m.planOffer(s)
	}
}

func (m *machines) planOffer(s *Simulation) {
	m.offering, m.due = true, m.due%len(m.rota)
	s.agenda.add(nextBeat(s.now, m.rota[m.due].phase, m.period), m)
}

func (m *machines) act(s *Simulation) {
	if m.offering = false; s.wanting > 0 {
		m.rota[m.due].speak(m)
		m.due++
		m.planOffer(s)
	}
}

func (n *node) act(s *Simulation) {
	n.beating = false
	n.speak(&s.machines)
}

func (n *node) speak(m *machines) {
	if !n.reporting {
		n.reporting, m.reporting = true, append(m.reporting, n)
	}
}

func (m *machines) reports(events []core.Event) []core.Event {
	for _, n := range m.reporting {
		n.reporting, events = false, append(events, core.Event{Input: n.report})
	}
	m.told, m.reporting = m.reporting, m.told[:0]
	for _, n := range m.told {
		n.told = len(n.exited)
	}
	return events
}

// reported drops the exits that the core has just heard of. A node keeps them longer only in case of a restart.
func (m *machines) reported() {
	for _, n := range m.told {
		for _, c := range n.exited[:n.told] {
			n.drop(c)
		}
		n.exited = slices.Delete(n.exited, 0, n.told)
	}
}

func (s *Simulation) start(j *job, granted *yarn.Container, asked *yarn.Resource, n *node, task int) *container {
	for i, amount := range asked {
		s.result.Uncounted[i] = s.result.Uncounted[i] || granted.Size[i] < amount
	}
	c := &container{job: j, node: n, slot: len(n.containers), task: task, size: granted.Size}
	n.containers = append(n.containers, c)
	n.beat.Containers = append(n.beat.Containers, yarn.ContainerStatus{ID: granted.ID, State: yarn.ContainerRunning})
	j.queue.hold(s.now, &c.size, 1)
	if !n.beating {
		n.beating = true
		s.agenda.add(nextBeat(s.now, n.phase, s.machines.period), n)
	}
	return c
}

// act is the container's exit.
func (c *container) act(s *Simulation) {
	if !c.over {
		c.stop(s)
		c.job.advance(s)
		c.node.beat.Containers[c.slot].State = yarn.ContainerComplete
		c.node.exited = append(c.node.exited, c)
		c.node.speak(&s.machines)
	}
}

func (c *container) stop(s *Simulation) {
	c.over = true
	c.job.queue.hold(s.now, &c.size, -1)
	if c.task != theAM {
		s.busy--
		c.job.callSoon(s)
	}
}

// kill also meets a task that exited in the turn that took it away. Its AM hears that it was taken.
func (n *node) kill(s *Simulation, id yarn.ContainerID) {
	slot := slices.IndexFunc(n.beat.Containers, func(status yarn.ContainerStatus) bool { return status.ID == id })
	if slot < 0 {
		return
	}
	c := n.containers[slot]
	if !c.over {
		c.stop(s)
	}
	if j := c.job; c.task != theAM && j.stage != nil && j.attempt == id.Attempt {
		j.stage.taken[id.ID] = c.task
	}
	n.drop(c)
}

func (n *node) drop(c *container) {
	if c.node == nil {
		return
	}
	last := len(n.containers) - 1
	n.containers[c.slot], n.beat.Containers[c.slot] = n.containers[last], n.beat.Containers[last]
	n.containers[c.slot].slot = c.slot
	n.containers, n.beat.Containers, c.node = n.containers[:last], n.beat.Containers[:last], nil
}
