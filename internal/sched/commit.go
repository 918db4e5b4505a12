package sched

import (
	"fmt"

	"heddle/internal/yarn"
)

// A Container is a grant's entry in the ledger.
type Container struct {
	ID           yarn.ContainerID
	App          *App
	Node         *Node
	Size         yarn.Resource
	RequestID    int64
	Priority     int32
	Locality     Locality
	AM           bool
	NonExclusive bool // it was asked for without a label, and its node has one
	Owner        any  // the caller's own notes

	account   *Account
	placement *placement

	// Until the AM fetches the grant: the ask and the rows that it came out of.
	ask  *Ask
	rows [OffSwitch]*row

	growth *Ask // its last request to grow
}

// Label is what the container was asked for with.
func (c *Container) Label() string {
	if c.NonExclusive {
		return ""
	}
	return c.account.Partition.Label
}

// A Grant is a new container, or one that has grown to the size that its AM asked for.
type Grant struct {
	Container *Container
	Grew      bool
}

// settle cuts the ties between a grant and its ask.
func (c *Container) settle() {
	c.ask.unfetched--
	for _, r := range c.rows {
		if r != nil {
			r.unfetched--
		}
	}
	c.ask, c.rows = nil, [OffSwitch]*row{}
}

// commit grants room that came free by itself. If containers were warned for the ask, that spares some.
func (s *Scheduler) commit(k *Ask, n *Node, level Locality) {
	s.grant(k, n, level)
	s.trimClaims(k, len(k.claims)-1)
}

// grant is the one path by which room is granted, in either mode.
func (s *Scheduler) grant(k *Ask, n *Node, level Locality) {
	if s.settings.Checked && s.breach == nil {
		s.breach = s.verify(k, n)
	}
	change := s.setCount(k, k.Size, k.Count-1)
	c := k.grows
	if c != nil {
		c.Size = c.Size.Add(k.Size)
		delete(k.App.asks, k.key)
	} else {
		c = s.newContainer(k, n, level)
		s.postApart(k, c, &change)
		change.Containers = 1
		n.Containers++
	}
	s.charge(c, k.Size, &change)
	s.grants = append(s.grants, Grant{Container: c, Grew: k.grows != nil})
	if k.Reservations > int(k.Count) || level != OffSwitch || k.placement != nil {
		s.trimReservations(k)
	}
}

func (s *Scheduler) newContainer(k *Ask, n *Node, level Locality) *Container {
	app := k.App
	app.sequence++
	c := s.settings.NewContainer()
	*c = Container{
		ID: yarn.NewContainerID(app.attempt, s.epoch, app.sequence), App: app, Node: n, Size: k.Size,
		RequestID: k.key.id, Priority: k.key.priority, Locality: level, AM: k.AM, ask: k,
		account: k.account, placement: k.placement, Owner: c.Owner,
	}
	if n.partition != k.account.Partition {
		c.account, c.NonExclusive = s.accountIn(app, n.partition), true
	}
	if c.placement != nil {
		s.countTags(c, 1)
	}
	if level == NodeLocal {
		c.rows[NodeLocal] = k.rows[n.ID.Host]
	}
	if level != OffSwitch {
		c.rows[RackLocal] = k.rows[n.Rack]
	}
	for _, r := range c.rows {
		if r != nil {
			k.setRow(r, r.count-1, r.count == 1)
			r.unfetched++
		}
	}
	k.unfetched++
	app.unfetched = append(app.unfetched, c)
	if k.AM {
		app.count(-1)
		app.Started, app.am = true, c
		app.count(1)
		c.settle()
		delete(app.asks, k.key) // so that its rows do not mix with the AM's own
	}
	return c
}

// postApart posts a change in an ask's demand by itself, if it is not in the same account as its container.
func (s *Scheduler) postApart(k *Ask, c *Container, change *ResourceUsage) {
	if k.account != c.account {
		s.post(k.account, change, 1)
		*change = ResourceUsage{}
	}
}

// charge books amount, which may be negative, to a container's node and accounts, along with change.
func (s *Scheduler) charge(c *Container, amount yarn.Resource, change *ResourceUsage) {
	change.Used = amount
	if c.AM {
		change.AMUsed = amount
	}
	for i := range amount {
		c.Node.Used[i] += amount[i]
	}
	s.post(c.account, change, 1)
	if c.Node.clearing != nil {
		s.vacate(c, change.Containers < 0)
	}
	if amount.FitsIn(yarn.Resource{}) {
		s.gainRoom(c.Node)
	} else {
		s.reindex(c.Node)
	}
}

// verify repeats, from the ledger alone, the checks that led to a grant.
func (s *Scheduler) verify(k *Ask, n *Node) error {
	_, allowed := k.Level(n)
	switch {
	case !k.App.active, k.Count <= 0:
		return fmt.Errorf("%v was granted what it may not have, or did not ask for", k.App.ID)
	case n.gone, n.held.ask != nil, n.quiet && !s.rules.HeartbeatMode, !s.Fits(k.Size, n.Size.Sub(n.Used)):
		return fmt.Errorf("%v was granted %v on %v, which is closed or has only %v free", k.App.ID, k.Size, n.ID, n.Free())
	case k.grows == nil && (!allowed || k.App.Blacklists(n) || !s.mayUse(k, n.partition)):
		return fmt.Errorf("%v was granted %v, which it had ruled out", k.App.ID, n.ID)
	}
	if q := s.ceilingFor(k); q != nil && q.Partition == n.partition {
		return fmt.Errorf("%v was granted %v, which takes %s past its ceiling", k.App.ID, k.Size, q.Queue.Path)
	}
	return nil
}

// ceilingFor returns the lowest queue whose ceiling has no room for the ask, or nil.
func (s *Scheduler) ceilingFor(k *Ask) *Account {
	for q := k.account.Parent.Parent; q != nil; q = q.Parent {
		if !s.Fits(k.Size, q.Available()) {
			return q
		}
	}
	return nil
}

// Release frees a container's room. If its AM has not fetched it, it is asked for again.
func (s *Scheduler) Release(c *Container) {
	s.cancelGrowth(c)
	var change ResourceUsage
	if k := c.ask; k != nil {
		for _, r := range c.rows {
			if r != nil {
				k.setRow(r, r.count+1, false)
			}
		}
		c.settle()
		change = s.setCount(k, k.Size, k.Count+1)
		s.postApart(k, c, &change)
	}
	if c.placement != nil {
		s.countTags(c, -1)
	}
	change.Containers = -1
	c.Node.Containers--
	s.charge(c, c.Size.Times(-1), &change)
	if c.AM {
		c.App.am = nil
		s.releaseAMs()
	}
}

// Adopt books a container that was granted before a restart, whatever the limits say.
func (s *Scheduler) Adopt(c *Container, label string, tags []string) {
	c.account, c.NonExclusive = s.accountIn(c.App, c.Node.partition), label == "" && c.Node.partition.Index > 0
	if len(tags) > 0 {
		c.placement = &placement{tags: tags}
		s.countTags(c, 1)
	}
	if c.AM {
		c.App.am = c
	}
	c.Node.Containers++
	s.charge(c, c.Size, &ResourceUsage{Containers: 1})
}

// Resize shrinks a container at once, or asks for it to grow; that comes as a Grant, after the application's other
// asks. It reports whether the change is already made.
func (s *Scheduler) Resize(c *Container, size yarn.Resource, grow bool) (done bool, err error) {
	s.settle()
	if size, err = s.normalize(size, c.App.Queue); err != nil {
		return false, err
	}
	if grow && !c.Size.FitsIn(size) || !grow && !size.FitsIn(c.Size) {
		return false, yarn.ErrInvalidResourceRequest.Errorf("%v cannot become %v by the kind of change that was asked for", c.Size, size)
	}
	s.cancelGrowth(c)
	if extra := size.Sub(c.Size); !grow || extra.IsZero() {
		c.Size = size
		s.charge(c, extra, &ResourceUsage{})
		return true, nil
	}
	c.growth = c.App.ask(askKey{grows: true, priority: c.ID.Attempt.Number, id: c.ID.ID})
	c.growth.grows, c.growth.account = c, c.account
	s.setDemand(c.growth, size.Sub(c.Size), 1)
	return false, nil
}

func (s *Scheduler) cancelGrowth(c *Container) {
	if k := c.growth; k != nil && k.Count > 0 {
		s.dropAsk(k)
	}
	c.growth = nil
}
