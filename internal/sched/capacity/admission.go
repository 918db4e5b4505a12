package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func rejection(r sched.AppSubmission, mapped, why string) error {
	return &sched.Rejection{Reason: fmt.Sprintf("Application %v of user %s is rejected: %s", r.ID, r.User.Name, why), Queue: mapped}
}

// Place implements sched.AdmissionPolicy. As in Hadoop, a mapping rule or an ACL refuses the submission call, and every
// other problem lets the application exist and fails it.
// Hadoop: CapacityScheduler.addApplication.
func (p *policy) Place(r sched.AppSubmission) (sched.QueuePlacement, error) {
	r.Queue = cmp.Or(strings.TrimSpace(r.Queue), yarn.DefaultQueue)
	if r.Recovered {
		return p.placeRecovered(r)
	}
	mapped, err := p.config.mappings.Place(r, p.classify)
	if err != nil {
		return sched.QueuePlacement{}, err
	}
	q, why := p.findLeaf(cmp.Or(mapped, r.Queue), mapped != "")
	if q == nil {
		return sched.QueuePlacement{}, rejection(r, mapped, why)
	}
	if err := p.maySubmit(q, r.User); err != nil {
		return sched.QueuePlacement{}, err
	}
	var wanted *int32
	if r.HasPriority {
		wanted = &r.Priority
	}
	priority, err := p.checkPriority(q, r.User, wanted)
	if err != nil {
		return sched.QueuePlacement{}, err
	}
	why = cmp.Or(q.whyStopped(), p.whyClusterFull(), p.whyCannotCreate(q))
	if why == "" {
		q = p.createDraft(q)
		why = q.whyFull(r.User.Name)
	}
	if why != "" {
		return sched.QueuePlacement{}, rejection(r, mapped, why)
	}
	placement := sched.QueuePlacement{Queue: q.engine, Priority: priority, Lifetime: q.lifetime}
	if r.Lifetime > 0 {
		placement.Lifetime = q.capLifetime(r.Lifetime)
	}
	return placement, nil
}

// QueueFor implements sched.PlacementRules.
func (p *policy) QueueFor(r sched.AppSubmission) string {
	r.Queue = cmp.Or(strings.TrimSpace(r.Queue), yarn.DefaultQueue)
	mapped, err := p.config.mappings.Place(r, p.classify)
	if err != nil {
		return ""
	}
	if q, _ := p.findLeaf(cmp.Or(mapped, r.Queue), mapped != ""); q != nil {
		return q.path
	}
	return ""
}

// NamedInRules implements sched.PlacementRules.
func (p *policy) NamedInRules() []sched.Submitter { return p.config.mappings.Named() }

// placeRecovered returns an application to the leaf that it had before a restart. No rule, ACL, state or count applies.
func (p *policy) placeRecovered(r sched.AppSubmission) (sched.QueuePlacement, error) {
	q, why := p.findLeaf(r.Queue, true)
	if q == nil {
		return sched.QueuePlacement{}, rejection(r, "", "after the restart, "+why)
	}
	p.recovered = r.ID
	return sched.QueuePlacement{Queue: p.createDraft(q).engine, Priority: r.Priority, Lifetime: r.Lifetime}, nil
}

// findLeaf finds a leaf by name, or drafts one that could be auto-created; or else it says why there is none. mapped
// says that a mapping rule chose the name, which a managed parent requires.
func (p *policy) findLeaf(name string, mapped bool) (q *queue, why string) {
	path := p.fullPath(name)
	if path == "" {
		first, _, _ := strings.Cut(name, ".")
		named := p.byName[first]
		return nil, fmt.Sprintf("ambiguous queue: %s could mean %s or %s; give the full path", first, named[0].path, named[1].path)
	}
	q, missing := p.nearest(path)
	switch {
	case q != nil && len(missing) == 0 && q.leaf:
		return q, ""
	case q != nil && len(missing) == 0:
		return nil, path + " is a non-leaf queue, and runs no applications; " + leavesUnder(q)
	case q == nil || !q.managed && !q.flexible:
		return nil, fmt.Sprintf("unknown queue: %.200s; %s", name, leavesUnder(p.root))
	case q.managed && !mapped:
		why = "only a mapping rule makes queues under " + q.path
	}
	why = cmp.Or(why, q.whyCannotAutoCreate(missing))
	if why != "" {
		return nil, fmt.Sprintf("unknown queue: %.200s cannot be made, since %s", name, why)
	}
	return p.draftQueues(q, missing), ""
}

// leavesUnder suggests some leaves, for an error message.
func leavesUnder(top *queue) string {
	const examples = 5
	var paths []string
	for q := range top.all() {
		if q.leaf && len(paths) <= examples {
			paths = append(paths, q.path)
		}
	}
	if len(paths) == 0 {
		return "name a new queue under " + top.path
	}
	if len(paths) > examples {
		paths = slices.Replace(paths, examples, len(paths), "...")
	}
	return "the leaves are " + strings.Join(paths, ", ")
}

func (p *policy) maySubmit(q *queue, user acl.User) error {
	if !p.s.Settings().ACLs || q.submit.Allows(user) {
		return nil
	}
	return yarn.ErrRefused.Errorf("User %s does not have permission to submit to queue %s; an administrator can add them to %s",
		user.Name, q.path, q.key(submitKey))
}

func (q *queue) whyStopped() string {
	if !q.stopped {
		return ""
	}
	top := q
	for top.parent != nil && top.parent.stopped {
		top = top.parent
	}
	return fmt.Sprintf("queue %s is STOPPED; use another, or set %s to RUNNING", q.path, top.key(stateKey))
}

func (p *policy) whyClusterFull() string {
	if apps := p.root.engine.Apps; apps >= p.config.maxApps {
		return fmt.Sprintf("the cluster already has %d applications; try later, or raise %s", apps, clusterAppsKey)
	}
	return ""
}

// whyFull says which maximum-applications, the leaf's or that for each of its users, has been reached, or returns "".
// Hadoop: AbstractLeafQueue.validateSubmitApplication.
func (q *queue) whyFull(user string) string {
	userApps := 0
	if u := q.engine.User(user); u != nil {
		userApps = u.Apps
	}
	switch {
	case q.engine.Apps >= q.maxApps:
		return fmt.Sprintf("queue %s already has %d applications, and takes %d; raise %s", q.path, q.engine.Apps, q.maxApps, q.key(maxAppsKey))
	case userApps >= q.maxAppsPerUser:
		return fmt.Sprintf("queue %s already has %d applications from user %s, and takes %d from each; raise %s or %s",
			q.path, userApps, user, q.maxAppsPerUser, q.key(maxAppsKey), q.limitKeys.userLimitFactor)
	}
	return ""
}

// CheckMove implements sched.AdmissionPolicy. As in Hadoop, a move never auto-creates a queue.
func (p *policy) CheckMove(app *sched.App, name string, by acl.User) (*sched.Queue, error) {
	name = cmp.Or(strings.TrimSpace(name), yarn.DefaultQueue)
	q, why := p.findLeaf(name, true)
	switch {
	case q == nil:
	case q.engine == nil:
		why = fmt.Sprintf("queue %s does not exist, and only a submission makes it", q.path)
	case q.engine == app.Queue:
		return q.engine, nil
	default:
		if err := p.maySubmit(q, by); err != nil {
			return nil, err
		}
		why = cmp.Or(q.whyStopped(), q.whyFull(app.User.Name))
	}
	if why != "" {
		return nil, yarn.ErrRefused.Errorf("Application %v cannot move: %s", app.ID, why)
	}
	return q.engine, nil
}
