package engine

import (
	"fmt"
	"time"

	"heddle/bench/load"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Requests is a kind of request, by what it costs to place.
type Requests string

// The kinds of request.
const (
	Plain Requests = "plain requests"
	// Constrained requests need a node with one of 100 values of an attribute, which has no container of their application yet.
	Constrained Requests = "placement constraints"
	// GangsOnRacks are gangs of gangSize that must fit in one rack.
	GangsOnRacks Requests = "gangs on racks"
)

const (
	gangSize     = 32
	nodesPerRack = 40
	zones        = 100
)

var zoneKey = yarn.ParseAttributeKey("zone")

// A Placement is a cluster with room to spare, whose applications in turn get containers of one kind. Their oldest end.
type Placement struct {
	*Rig
	requests Requests
	apps     []*sched.App
	turn     int
}

// NewPlacement starts with a quarter of each node in use.
func NewPlacement(requests Requests, proposers int, shape load.Shape) (*Placement, error) {
	site := map[string]string{
		"heddle.scheduler.proposers":                         fmt.Sprint(proposers),
		"yarn.resourcemanager.placement-constraints.handler": "scheduler",
	}
	r, err := newRig(site, load.CapacityQueues(shape.Queues), load.Shape{Queues: shape.Queues})
	if err != nil {
		return nil, err
	}
	for i := range shape.Nodes {
		n := r.s.AddNode(yarn.NodeID{Host: host(i)}, fmt.Sprint(rack, i/nodesPerRack), "", containerSize.Times(int64(shape.Slots)))
		r.s.SetAttributes(n, yarn.NodeAttributes{{Key: zoneKey, Value: fmt.Sprint(i % zones)}})
		r.nodes = append(r.nodes, n)
	}
	p := &Placement{Rig: r, requests: requests}
	for i := range shape.Queues {
		app, err := r.addApp(i, int32(shape.Nodes*shape.Slots/4/shape.Queues))
		if err != nil {
			return nil, err
		}
		p.apps = append(p.apps, app)
	}
	r.offer(r.nodes[0])
	r.running = nil // these stay
	return p, nil
}

// step has the next application ask for gangSize containers, and returns how many are granted.
func (p *Placement) step() int {
	const kept = 100 * gangSize
	p.now = p.now.Add(time.Second) // so that planning for gangs stays within its budget
	p.turn++
	app := p.apps[p.turn%len(p.apps)]
	request := sched.Update{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: containerSize, Count: gangSize}}}
	switch p.requests {
	case GangsOnRacks:
		p.s.SetGang(app, gangSize)
	case Constrained:
		request = constrained(p.turn % 10) // a few zones are in demand, so theirs are the fuller nodes
	case Plain:
	}
	p.s.Apply(app, request)
	granted := len(p.offer(p.nodes[0]))
	for len(p.running) > kept {
		p.s.Release(p.running[0])
		p.running = p.running[1:]
	}
	return granted
}

func constrained(zone int) sched.Update {
	tags := []string{"worker"}
	inZone := yarn.Constraint{Attributes: []yarn.AttributeTarget{{Key: zoneKey, Values: []string{fmt.Sprint(zone)}}}}
	apart := yarn.Constraint{Scope: yarn.ScopeNode, Targets: []yarn.TagTarget{{Tags: tags}}}
	return sched.Update{SchedulingRequests: []yarn.SchedulingRequest{{
		Priority: 1, Size: containerSize, Count: gangSize, Tags: tags, Constraint: &yarn.Constraint{All: []yarn.Constraint{apart, inZone}},
	}}}
}

// Rate takes steps for d, and returns the containers granted in a second of wall time. It fails if any request is left waiting.
func (p *Placement) Rate(d time.Duration) (float64, error) {
	granted := 0
	start := time.Now()
	for granted == 0 || time.Since(start) < d {
		if n := p.step(); n != gangSize {
			return 0, fmt.Errorf("%s: %d of %d containers were granted", p.requests, n, gangSize)
		}
		granted += gangSize
	}
	return float64(granted) / time.Since(start).Seconds(), nil
}
