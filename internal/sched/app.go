package sched

import (
	"cmp"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// An App is an application in a leaf queue, from its submission to its end, across all its attempts.
// Hadoop: SchedulerApplication, SchedulerApplicationAttempt and AppSchedulingInfo.
type App struct {
	ID          yarn.AppID
	Queue       *Queue
	User        *User
	Priority    int32
	Unmanaged   bool
	AMSize      yarn.Resource // rounded; the minimum allocation for an unmanaged AM
	AMPartition *Partition
	Label       string // for those of its asks that have none
	Tags        []string
	// Started means that an AM has been placed, or that an unmanaged one is active. Such an application must be
	// activated as soon as it joins a queue, after a restart or a move, whatever the limits say.
	Started bool
	Policy  any // the policy's own data
	Owner   any // the caller's own data

	nodes           *nodeTracker
	active          bool
	timed           bool       // it has had a deadline or a time limit, so its containers have leases
	hasGangRequests bool       // some ask of this attempt has had the id of one
	gangMissing     int32      // see SetGang
	accounts        []*Account // one for each partition that it uses
	attempt         yarn.AttemptID
	sequence        int64 // the number of its attempt's last container
	asks            map[schedulerRequestKey]*Ask
	blacklist       map[string]bool
	unfetched       []*Container // the grants since the AM's last allocate response, oldest first
	am              *Container

	marked      map[*Container]bool     // its containers that are marked for preemption
	constraints []yarn.TaggedConstraint // those that its AM registered with
	cachedWait  *cachedWait             // see explainer.explainLongSearch

	gang       *gang // the one that waits, or nil
	rack       yarn.RackRule
	members    map[int64][]*Container // of its gangs that run, by gangID
	exemptFrom map[*hold]bool
	timing

	// The first of accounts, and its demand, are held by value so that a release follows one pointer and not four.
	defaultAccount Account
	defaultDemand  demand
}

// Account is the application's account in the default partition.
func (app *App) Account() *Account { return &app.defaultAccount }

// Active reports whether the policy has let the application have containers.
func (app *App) Active() bool { return app.active }

// AddApp puts a submission in a leaf queue. An error is as for AdmissionPolicy.Place.
func (s *Scheduler) AddApp(r AppSubmission) (*App, QueuePlacement, error) {
	placement, err := s.Policy().Place(r)
	if err != nil {
		return nil, QueuePlacement{}, err
	}
	s.ensureLimits() // Place may have made the queue
	amPartition, err := s.amPartition(r, placement.Queue)
	if err != nil {
		return nil, QueuePlacement{}, err
	}
	amSize, err := s.amSize(r, placement.Queue)
	if err != nil {
		return nil, QueuePlacement{}, err
	}
	app := &App{
		ID: r.ID, Priority: placement.Priority, Label: r.Label, Tags: r.Tags,
		Unmanaged: r.Unmanaged, Started: r.Started, AMSize: amSize, AMPartition: amPartition,
		nodes: &s.nodes, rack: r.Rack,
	}
	app.timeLimit = r.TimeLimit
	if r.TimeLimit > 0 {
		s.holds.addTimed(app)
	} else {
		s.holds.unlimitedApps++
	}
	app.initAccounts(s.partitions[0])
	s.joinQueue(app, placement.Queue, r.User.Name)
	for q := app.Queue; q != nil; q = q.Parent {
		q.Submitted++
	}
	return app, placement, nil
}

// initAccounts gives an application its accounts in the default partition and in its AM's. They have no parents yet.
func (app *App) initAccounts(defaultPartition *Partition) {
	app.defaultAccount.init(defaultPartition, nil, nil, nil, app)
	app.defaultAccount.demand = &app.defaultDemand
	app.defaultDemand.open = app.defaultDemand.inline[:0]
	app.accounts = []*Account{&app.defaultAccount}
	if app.AMPartition != defaultPartition {
		a := newAccount(app.AMPartition, nil, nil, nil, app)
		a.demand = &demand{}
		app.accounts = append(app.accounts, a)
	}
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

// amSize checks and rounds the size of a submission's AM. After a restart, it may be above the maximum allocation.
func (s *Scheduler) amSize(r AppSubmission, leaf *Queue) (yarn.Resource, error) {
	switch {
	case r.Unmanaged:
		return s.calc.roundUp(s.settings.MinSize, s.settings.MaxSize), nil
	case r.Recovered:
		return s.calc.roundUp(r.AMSize, s.settings.MaxSize.Max(r.AMSize)), nil
	}
	return s.normalize(r.AMSize, leaf)
}

// RemoveApp takes out an application whose containers have all been released.
func (s *Scheduler) RemoveApp(app *App, end yarn.AppState) {
	s.EndAttempt(app)
	if app.timed {
		s.holds.removeTimed(app)
	}
	if app.timeLimit == 0 {
		s.holds.unlimitedApps--
	}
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
	s.leaveQueue(app)
}

// Move takes an application, and all that it holds, to another leaf queue.
func (s *Scheduler) Move(app *App, queue string, by acl.User) error {
	to, err := s.Policy().CheckMove(app, queue, by)
	if err != nil || to == app.Queue {
		return err
	}
	s.ensureLimits()
	for _, p := range s.partitions[1:] {
		uses := p == app.AMPartition || p.Label == app.Label || app.In(p) != nil && app.In(p).PendingContainers > 0
		if uses && !s.policy.(Partitioner).MayUse(to, p.Label) {
			return yarn.ErrRefused.Errorf("%v uses the label %q, which is not among the accessible-node-labels of queue %s",
				app.ID, p.Label, to.Path)
		}
	}
	userName := app.User.Name
	s.holds.endAllOf(app)
	s.holds.reshape()
	s.leaveQueue(app)
	s.joinQueue(app, to, userName)
	return nil
}

// SetPriority changes an application's priority within its leaf queue.
func (s *Scheduler) SetPriority(app *App, wanted int32, by acl.User) error {
	priority, err := s.Policy().Priority(app, wanted, by)
	if err != nil {
		return err
	}
	app.Priority = priority
	s.gangs.reconsider(app.gang)
	s.tree.wakeApp(app)
	return nil
}

// Activate lets an application have containers, until it leaves its queue. The policy calls it once its limits on
// running applications, and under Capacity the AM limit, allow.
func (s *Scheduler) Activate(app *App) {
	app.addToQueueCounts(-1)
	app.active = true
	s.tree.changes++
	app.Started = app.Started || app.Unmanaged
	app.addToQueueCounts(1)
	s.tree.wakeApp(app)
	s.gangs.reconsider(app.gang)
}

// addToQueueCounts adds the application, in its present state, to the counts of its queues, or with -1 takes it out.
func (app *App) addToQueueCounts(sign int) {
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

// joinQueue attaches an application's accounts, with whatever they hold, under its user in a leaf.
func (s *Scheduler) joinQueue(app *App, leaf *Queue, userName string) {
	user := leaf.ensureUser(userName)
	user.Apps++
	app.Queue = leaf
	app.User = user
	app.addToQueueCounts(1)
	for _, a := range app.accounts {
		a.Queue = leaf
		a.User = user
		a.attach(user.accountIn(a.Partition))
		s.demand.updateAllBits(a) // the right to reserve may depend on the leaf
		s.tree.addUsage(a.Parent, &a.ResourceUsage, 1)
	}
	s.policy.AppAdded(app)
	s.blockedAMs.unblockAll()
}

// leaveQueue undoes joinQueue. The user leaves with their last application.
func (s *Scheduler) leaveQueue(app *App) {
	s.ensureLimits()
	for _, a := range app.accounts {
		s.tree.detach(a)
	}
	app.addToQueueCounts(-1)
	app.User.Apps--
	if app.User.Apps == 0 {
		for _, a := range app.User.accounts {
			s.tree.detach(a)
		}
		delete(app.Queue.users, app.User.Name)
	}
	s.policy.AppRemoved(app)
	app.active = false
	s.triggers.changed = true
	s.blockedAMs.unblockAll()
}

// StartAttempt begins an attempt with no asks, and then enters the requests for its AM's container, if there are any.
func (s *Scheduler) StartAttempt(app *App, id yarn.AttemptID, amRequests []yarn.ResourceRequest) {
	app.attempt = id
	app.sequence = 0
	s.applyResourceRequests(app, amRequests, true)
}

// EndAttempt drops the attempt's asks, gang, reservations and blacklist. Its containers stay until they are released.
func (s *Scheduler) EndAttempt(app *App) {
	for _, a := range app.accounts {
		for len(a.demand.open) > 0 {
			s.dropAsk(a.demand.open[len(a.demand.open)-1])
		}
		for len(a.demand.reserved) > 0 {
			s.reservations.unreserve(a.demand.reserved[0])
		}
	}
	for _, c := range app.unfetched {
		c.ask = nil
	}
	app.asks = nil
	app.blacklist = nil
	app.unfetched = nil
	app.constraints = nil
	app.gangMissing = 0
	app.hasGangRequests = false
	if app.am == nil { // one that has unregistered may run on, and a hold may count on its end
		app.forgetAMEnd()
	}
	s.gangs.refreshIfAny(app)
}

// Headroom is what the application might still get, as its allocate responses report it.
func (s *Scheduler) Headroom(app *App) yarn.Resource {
	return s.Policy().Headroom(app).Max(yarn.Resource{})
}
