package core

import (
	"errors"
	"fmt"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Check verifies the invariants that doc.go lists for resources and containers: it recomputes the scheduler's resource
// usage from the core's containers, and compares applications and nodes with each other. Tests and the simulation call
// it after every turn.
func (c *Core) Check() error {
	var errs []error
	var live []*sched.Container
	for _, a := range c.apps {
		var held yarn.Resource
		for ct := range a.containers.all() {
			id := ct.ID
			live = append(live, &ct.Container)
			held = held.Add(ct.Size)
			if ct.ended() || ct.node.containers.get(id) != ct || a.schedApp == nil {
				errs = append(errs, fmt.Errorf("%v is %v, and its node or its application has lost track of it", id, ct.state))
			}
		}
		errs = append(errs, a.checkGang())
		if held != a.allocated {
			errs = append(errs, fmt.Errorf("%v counts %v as allocated, and its containers hold %v", a.ID, a.allocated, held))
		}
	}
	for _, n := range c.nodes.byID {
		errs = append(errs, n.check())
	}
	for schedApp := range c.sched.Root().AllApps() {
		if a := c.apps[schedApp.ID]; a == nil || a.schedApp != schedApp {
			errs = append(errs, fmt.Errorf("%v has ended, but is still in its queue", schedApp.ID))
		}
	}
	return errors.Join(append(errs, c.sched.Check(live))...)
}

func (n *node) check() error {
	running := 0
	for ct := range n.containers.all() {
		id := ct.ID
		switch a := ct.app; {
		case ct.state == containerRunning:
			running++
			fallthrough
		case !ct.ended():
			if a.containers.get(id) != ct {
				return fmt.Errorf("%v is on %v, but not in its application", id, n.id)
			}
		case slices.Contains(n.toRemoveFromNM, id):
		case !a.forAM.awaitsAcknowledgement(id):
			return fmt.Errorf("%v has exited, and %v will never be told to stop reporting it", id, n.id)
		}
	}
	if running != n.running {
		return fmt.Errorf("%v counts %d running containers, and has %d", n.id, n.running, running)
	}
	return nil
}

// awaitsAcknowledgement reports whether the AM has yet to get the end of a container, or to acknowledge it.
func (u *amUpdates) awaitsAcknowledgement(id yarn.ContainerID) bool {
	isIt := func(done completion) bool { return done.ID == id }
	return slices.ContainsFunc(u.justFinished, isIt) || slices.ContainsFunc(u.finishedSentToAM, isIt)
}
