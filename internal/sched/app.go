package sched

import (
	"cmp"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// An App is an application in a leaf, from its submission to its end, across all its attempts.
type App struct {
	ID          yarn.AppID
	Queue       *Queue
	User        *User
	Priority    int32
	Unmanaged   bool
	AMSize      yarn.Resource // rounded; the smallest container for an unmanaged AM
	AMPartition *Partition
	Label       string // for those of its asks that have none
	Tags        []string
	// Started means that an AM has been placed, or that an unmanaged one is active. Such an application must be
	// activated as soon as it joins a queue, after a restart or a move, whatever the limits say.
	Started bool
	Policy  any // the policy's own notes
	Owner   any // and the caller's

	s         *Scheduler
	active    bool
	accounts  []*Account
	attempt   yarn.AttemptID
	sequence  int64 // of its attempt's last container
	asks      map[askKey]*Ask
	blacklist map[string]bool
	unfetched []*Container
	am        *Container

	warned      map[*Container]bool
	constraints []yarn.TaggedConstraint
	searched    *searchedWait // by the last Explain in a turn, if its search was long

	// The first of accounts, and its demand, lie here so that a release follows one pointer and not four.
	home   Account
	demand demand
}

// Account is the application's standing in the default partition.
func (app *App) Account() *Account { return &app.home }

// Active reports whether the policy has let the application have containers.
func (app *App) Active() bool { return app.active }

// AddApp places a submission. An error is as for Admission.Place.
func (s *Scheduler) AddApp(r AppSubmission) (*App, QueuePlacement, error) {
	placement, err := s.Policy().Place(r)
	if err != nil {
		return nil, QueuePlacement{}, err
	}
	s.settle() // Place may have made the queue
	app := &App{s: s, ID: r.ID, Priority: placement.Priority, Unmanaged: r.Unmanaged, Started: r.Started, Label: r.Label, Tags: r.Tags}
	if app.AMPartition, err = s.amPartition(r, placement.Queue); err != nil {
		return nil, QueuePlacement{}, err
	}
	size := r.AMSize
	switch {
	case r.Unmanaged:
		app.AMSize = s.round(s.settings.MinSize, s.settings.MaxSize)
	case r.Recovered:
		app.AMSize = s.round(size, s.settings.MaxSize.Max(size))
	default:
		if app.AMSize, err = s.normalize(size, placement.Queue); err != nil {
			return nil, QueuePlacement{}, err
		}
	}
	app.accounts = []*Account{app.home.open(s.partitions[0], nil, nil, nil, app)}
	app.home.demand, app.demand.open = &app.demand, app.demand.few[:0]
	if app.AMPartition.Index > 0 {
		app.accounts = append(app.accounts, new(Account).open(app.AMPartition, nil, nil, nil, app))
		app.accounts[1].demand = &demand{}
	}
	s.join(app, placement.Queue, r.User.Name)
	for q := app.Queue; q != nil; q = q.Parent {
		q.Submitted++
	}
	return app, placement, nil
}

// amPartition checks a submission's labels. After a restart, a label that has gone does not end the application.
func (s *Scheduler) amPartition(r AppSubmission, leaf *Queue) (*Partition, error) {
	label := cmp.Or(r.AMLabel, r.Label)
	if s.settings.Labels {
		label = cmp.Or(label, s.settings.AMLabel, s.defaultLabel(leaf))
	}
	if r.Recovered {
		return cmp.Or(s.Partition(label), s.partitions[0]), nil
	}
	if _, err := s.partitionFor(leaf, r.Label); err != nil {
		return nil, err
	}
	return s.partitionFor(leaf, label)
}

// RemoveApp takes out an application whose containers have all been released.
func (s *Scheduler) RemoveApp(app *App, end yarn.AppState) {
	s.EndAttempt(app)
	for q := app.Queue; q != nil; q = q.Parent {
		switch end {
		case yarn.AppFinished:
			q.Completed++
		case yarn.AppKilled:
			q.Killed++
		default:
			q.Failed++
		}
	}
	s.leave(app)
}

// Move takes an application, and all that it holds, to another leaf.
func (s *Scheduler) Move(app *App, queue string, by acl.User) error {
	to, err := s.Policy().Destination(app, queue, by)
	if err != nil || to == app.Queue {
		return err
	}
	s.settle()
	for _, p := range s.partitions[1:] {
		uses := p == app.AMPartition || p.Label == app.Label || app.In(p) != nil && app.In(p).PendingContainers > 0
		if uses && !s.policy.(Partitioner).MayUse(to, p.Label) {
			return yarn.ErrRefused.Errorf("%v uses the label %q, which is not among the accessible-node-labels of queue %s", app.ID, p.Label, to.Path)
		}
	}
	name := app.User.Name
	s.leave(app)
	s.join(app, to, name)
	return nil
}

// SetPriority changes an application's place in its leaf.
func (s *Scheduler) SetPriority(app *App, wanted int32, by acl.User) error {
	priority, err := s.Policy().Priority(app, wanted, by)
	if err != nil {
		return err
	}
	app.Priority = priority
	s.wakeApp(app)
	return nil
}

// Activate lets an application have containers, until it leaves its queue.
func (s *Scheduler) Activate(app *App) {
	app.count(-1)
	app.active = true
	app.Started = app.Started || app.Unmanaged
	app.count(1)
	s.wakeApp(app)
}

// count adds the application, as it stands, to the counts of its queues, or takes it out.
func (app *App) count(sign int) {
	for q := app.Queue; q != nil; q = q.Parent {
		q.Apps += sign
		if app.active {
			q.ActiveApps += sign
		}
		if app.Started {
			q.StartedApps += sign
		}
	}
}

func (s *Scheduler) wakeApp(app *App) {
	for _, a := range app.accounts {
		s.wake(a)
	}
}

func (s *Scheduler) join(app *App, leaf *Queue, name string) {
	user := leaf.users[name]
	if user == nil {
		user = &User{Name: name}
		user.accounts = []*Account{user.home.open(s.partitions[0], leaf.Account(), leaf, user, nil)}
		user.home.members.tree = user.few[:]
		if leaf.users == nil {
			leaf.users = map[string]*User{}
		}
		leaf.users[name] = user
	}
	app.Queue, app.User = leaf, user
	user.Apps++
	app.count(1)
	for _, a := range app.accounts {
		a.Queue, a.User = leaf, user
		a.attach(user.accountIn(a.Partition))
		s.reviewAsks(a) // the right to reserve may depend on the leaf
		s.post(a.Parent, &a.ResourceUsage, 1)
	}
	s.policy.Joined(app)
	s.releaseAMs()
}

func (s *Scheduler) leave(app *App) {
	s.settle()
	for _, a := range app.accounts {
		s.detach(a)
	}
	app.count(-1)
	if app.User.Apps--; app.User.Apps == 0 {
		for _, a := range app.User.accounts {
			s.detach(a)
		}
		delete(app.Queue.users, app.User.Name)
	}
	s.policy.Left(app)
	app.active, s.changed = false, true
	s.releaseAMs()
}

// StartAttempt begins an attempt with an empty ask table, and asks for its AM unless rows is empty.
func (s *Scheduler) StartAttempt(app *App, id yarn.AttemptID, rows []yarn.ResourceRequest) {
	app.attempt, app.sequence = id, 0
	s.applyAsks(app, rows, func(yarn.ResourceRequest) yarn.Resource { return app.AMSize }, true)
}

// EndAttempt drops the attempt's asks, reservations and blacklist. Its containers stay until they are released.
func (s *Scheduler) EndAttempt(app *App) {
	for _, a := range app.accounts {
		for len(a.demand.open) > 0 {
			s.dropAsk(a.demand.open[len(a.demand.open)-1])
		}
		for len(a.demand.reserved) > 0 {
			s.unreserve(a.demand.reserved[0])
		}
	}
	for _, c := range app.unfetched {
		c.ask = nil
	}
	app.asks, app.blacklist, app.unfetched, app.constraints = nil, nil, nil, nil
}

// holdAM keeps an application out of the running until the policy's answer may have changed.
func (s *Scheduler) holdAM(a *Account) {
	a.parked = true
	s.heldAMs = append(s.heldAMs, a)
	s.publishUp(a)
}

func (s *Scheduler) releaseAMs() {
	for _, a := range s.heldAMs {
		if a.parked {
			s.wake(a)
		}
	}
	clear(s.heldAMs)
	s.heldAMs = s.heldAMs[:0]
}

// Headroom is what the application might still get.
func (s *Scheduler) Headroom(app *App) yarn.Resource {
	return s.Policy().Headroom(app).Max(yarn.Resource{})
}
