package chaos

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A node is a model NodeManager.
type node struct {
	*world
	id   yarn.NodeID
	rack string
	size yarn.Resource

	life                      int // rises when it dies, so that answers to the old process are dropped
	down                      bool
	hungUntil, unhealthyUntil time.Duration
	tokenEpoch                int64 // it accepts only the containers of this epoch
	registered                bool
	responseID                int32
	processes                 []*process
	files                     []yarn.AppID
}

// A process is a container on its node, from its start until a heartbeat response lets the node remove it.
type process struct {
	yarn.NodeContainer
	clock func() time.Time // nil if its node, like Hadoop's, does not say when a container ended
}

const forever = time.Duration(-1)

func (p *process) running() bool { return p.State == yarn.ContainerRunning }

func (p *process) exit(status int32) {
	if p.running() {
		p.State = yarn.ContainerComplete
		p.ExitStatus = status
		if p.clock != nil {
			p.Finished = p.clock()
		}
	}
}

func (w *world) addNode(i int) {
	n := &node{world: w, id: yarn.NodeID{Host: fmt.Sprint("n", i), Port: 1}, rack: fmt.Sprint("/r", i%2), down: true}
	w.nodes = append(w.nodes, n)
	w.after(w.upTo(2*time.Second), n.boot)
}

func (w *world) node(id yarn.NodeID) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.id == id })]
}

// boot makes a node large enough for every job's AM and one more container, so that no seed has a deadlock that is not a bug.
func (n *node) boot() {
	gb := int64(10 + n.IntN(4))
	n.size = yarn.Size(gb*1024, gb)
	n.down = false
	n.registered = false
	n.tokenEpoch = -1
	n.report()
}

func (n *node) die() {
	if n.down {
		return
	}
	n.happened("node died", n.id)
	if n.oneIn(2) {
		n.call(func(m *resourceManager, respond callback) { m.unregisterNode(n.id, respond) }, func(any, error) {})
	}
	for _, p := range n.processes {
		p.exit(yarn.ExitAborted)
		g := n.history.grants[p.ID]
		g.markKillable(p.ID.Epoch())
		g.vanished = true
	}
	n.life++
	n.down = true
	n.processes = nil
	n.files = nil
	n.after(2*time.Second+n.upTo(2*nodeExpiry), n.boot)
}

// hang cuts the node off from the ResourceManager. Its containers go on.
func (n *node) hang() {
	n.hungUntil = n.now + n.upTo(2*nodeExpiry)
	n.happened("node hung", n.id)
}

func (n *node) becomeUnhealthy() {
	n.unhealthyUntil = n.now + n.upTo(nodeExpiry)
	n.happened("node unhealthy", n.id)
}

// relabel puts the node in the other partition for a while.
func (n *node) relabel() {
	if !n.labelled() {
		return
	}
	own := label
	other := ""
	if slices.Contains(n.unlabelled, n) {
		own, other = other, own
	}
	give := func(label string, then func()) {
		change := core.ChangeLabels{LabelChange: yarn.LabelChange{Replace: []yarn.NodeLabel{{Node: n.id, Label: label}}}}
		n.callUntilAnswered(func(m *resourceManager, respond callback) { m.callCore(change, respond) }, func(_ any, err error) {
			if err != nil {
				violated("%v cannot be labelled: %v", n.id, err)
			}
			n.happened("node relabelled", n.id)
			then()
		})
	}
	give(other, func() { n.after(n.upTo(nodeExpiry), func() { give(own, func() {}) }) })
}

func (n *node) find(id yarn.ContainerID) *process {
	if i := slices.IndexFunc(n.processes, func(p *process) bool { return p.ID == id }); i >= 0 {
		return n.processes[i]
	}
	return nil
}

// start returns nil if the node is down, or does not take the container's token.
func (n *node) start(ct yarn.Container, runFor time.Duration) *process {
	if n.down || ct.ID.Epoch() != n.tokenEpoch {
		return nil
	}
	n.log("%v starts %v", n.id, ct.ID)
	p := &process{NodeContainer: yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{ID: ct.ID, State: yarn.ContainerRunning, Size: ct.Size},
		Priority:        ct.Priority, RequestID: ct.RequestID, Created: n.clock(), Label: ct.Label, Tags: ct.Tags,
	}}
	if n != n.nodes[0] {
		p.clock = n.clock
	}
	n.processes = append(n.processes, p)
	if !slices.Contains(n.files, ct.ID.Attempt.App) {
		n.files = append(n.files, ct.ID.Attempt.App)
	}
	if runFor != forever {
		n.after(runFor, func() { p.exit(0) })
	}
	return p
}

// report makes the node's next call, and plans the one after.
func (n *node) report() {
	life := n.life
	again := func() {
		n.after(heartbeatInterval, func() {
			if n.life == life {
				n.report()
			}
		})
	}
	if n.now < n.hungUntil {
		again()
		return
	}
	next := n.registration
	if n.registered {
		next = n.heartbeat
	}
	serve, got := next()
	n.call(serve, func(value any, err error) {
		if n.life == life {
			got(value, err)
			again()
		}
	})
}

func (n *node) health() yarn.Health { return yarn.Health{Healthy: n.now >= n.unhealthyUntil} }

func (n *node) registration() (func(*resourceManager, callback), callback) {
	r := &yarn.RegisterNodeManagerRequest{ID: n.id, Size: n.size, Health: n.health(), Apps: slices.Clone(n.files)}
	for _, p := range n.processes {
		r.Containers = append(r.Containers, p.NodeContainer)
	}
	return func(m *resourceManager, respond callback) { m.registerNode(r, n.rack, respond) }, func(epoch any, err error) {
		if err == nil {
			n.registered = true
			n.tokenEpoch = epoch.(int64)
			n.responseID = 0
		}
	}
}

func (n *node) heartbeat() (func(*resourceManager, callback), callback) {
	h := &yarn.NodeHeartbeatRequest{ID: n.id, ResponseID: n.responseID, Health: n.health()}
	for _, p := range n.processes {
		h.Containers = append(h.Containers, p.ContainerStatus)
	}
	return func(m *resourceManager, respond callback) { m.heartbeat(h, respond) }, func(value any, err error) {
		if err != nil {
			return
		}
		response := value.(yarn.NodeHeartbeatResponse)
		if response.Action == yarn.NodeActionResync {
			n.happened("node resyncs", n.id)
			n.registered = false
			return
		}
		n.responseID = response.ResponseID
		n.apply(&response)
	}
}

func (n *node) apply(response *yarn.NodeHeartbeatResponse) {
	for _, ct := range response.Resized {
		if p := n.find(ct.ID); p != nil {
			p.Size = ct.Size
			p.Version = ct.Version
		}
	}
	n.processes = slices.DeleteFunc(n.processes, func(p *process) bool {
		if slices.Contains(response.ApplicationsToCleanup, p.ID.Attempt.App) || slices.Contains(response.ContainersToCleanup, p.ID) {
			p.exit(yarn.ExitKilledByRM)
		}
		return !p.running() && slices.Contains(response.ContainersToBeRemovedFromNM, p.ID)
	})
	n.files = slices.DeleteFunc(n.files, func(id yarn.AppID) bool { return slices.Contains(response.ApplicationsToCleanup, id) })
}
