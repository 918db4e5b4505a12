package fair

import (
	"errors"
	"fmt"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// recoveryQueue takes a recovered application whose leaf has become a parent, or would now be beneath another leaf.
const recoveryQueue = "recovery"

// Place implements sched.AdmissionPolicy. Hadoop: FairScheduler.addApplication.
func (p *policy) Place(r sched.AppSubmission) (sched.QueuePlacement, error) {
	find := p.leafFor
	if r.Recovered {
		find = p.recoveredLeaf
	}
	q, err := find(&r)
	if err != nil {
		return sched.QueuePlacement{}, err
	}
	return sched.QueuePlacement{Queue: q.engine, Lifetime: r.Lifetime}, nil
}

// recoveredLeaf returns an application to the leaf that it had before a restart. No rule or ACL applies.
func (p *policy) recoveredLeaf(r *sched.AppSubmission) (*queue, error) {
	q := p.leafAt(fullPath(r.Queue))
	for path := fullPath(recoveryQueue); q == nil; path += "." + recoveryQueue {
		q = p.leafAt(path)
	}
	return q, nil
}

func reject(format string, args ...any) error {
	return &sched.Rejection{Reason: fmt.Sprintf(format, args...)}
}

// leafFor chooses the leaf of a new application.
func (p *policy) leafFor(r *sched.AppSubmission) (*queue, error) {
	path, err := p.pathFor(r)
	if err != nil {
		return nil, err
	}
	q, err := p.admitTo(path, r)
	if rejection, rejected := errors.AsType[*sched.Rejection](err); rejected {
		rejection.Queue = path
	}
	return q, err
}

// admitTo checks the ACLs and the maximum of the leaf at a path, and creates it if need be.
func (p *policy) admitTo(path string, r *sched.AppSubmission) (*queue, error) {
	// A dynamic queue has only the ACLs that it inherits, so they can be checked before it is created.
	existing := p.nearest(path)
	if !existing.maySubmit(r.User) {
		denial := fmt.Sprintf("User %s does not have permission to submit %v to queue %s: that takes %s",
			r.User.Name, r.ID, path, p.config.setting("aclSubmitApps", "queue "+existing.path))
		if p.s.Settings().ACLs {
			return nil, yarn.ErrRefused.Errorf("%s", denial)
		}
		return nil, reject("%s", denial) // Hadoop's scheduler checks even when its ResourceManager does not
	}
	q := p.leafAt(path)
	switch {
	case q == nil && existing.leaf:
		return nil, reject("%s is not a leaf queue, and cannot be made, since %s is one; submit to that", path, existing.path)
	case q == nil:
		return nil, reject("%s is not a leaf queue; submit to a queue beneath it", path)
	}
	for i, amount := range r.AMSize.Max(p.s.Settings().MinSize) {
		if amount > 0 && !r.Unmanaged && q.allowsNone(i) {
			return nil, reject("Cannot submit %v to queue %s, which may hold no %s; choose another, or raise %s",
				r.ID, path, p.config.types.Name(i), q.max.setting)
		}
	}
	return q, nil
}

// QueueFor implements sched.PlacementRules.
func (p *policy) QueueFor(r sched.AppSubmission) string {
	path, err := p.pathFor(&r)
	if err != nil {
		return ""
	}
	if q := p.nearest(path); q.leaf != (q.path == path) { // it is a parent, or lies beneath a leaf
		return ""
	}
	return path
}

// NamedInRules implements sched.PlacementRules. Fair's rules name nobody, but some look for a declared queue that has the
// name of a user or a group.
func (p *policy) NamedInRules() (named []sched.Submitter) {
	var byUser, byGroup bool
	for _, r := range p.config.rules {
		for ; r != nil; r = r.parent {
			byUser = byUser || !r.create && (r.name == userRule || r.name == nestedRule)
			byGroup = byGroup || !r.create && r.name == primaryRule || r.name == secondaryRule
		}
	}
	for _, s := range p.config.declared {
		if byUser && s.leaf {
			named = append(named, sched.Submitter{User: s.name})
		}
		if byGroup && s != p.config.root {
			named = append(named, sched.Submitter{Group: s.name})
		}
	}
	return named
}

// pathFor returns the path that the first deciding placement rule chooses.
func (p *policy) pathFor(r *sched.AppSubmission) (string, error) {
	for _, rule := range p.config.rules {
		if rule.name == rejectRule {
			break
		}
		path, err := p.choose(rule, r)
		if path != "" {
			err = checkPath(path)
		}
		if err != nil {
			return "", yarn.ErrRefused.Errorf("Cannot place %v: %v", r.ID, err)
		}
		if path != "" {
			return path, nil
		}
	}
	return "", reject("%v of user %s, for queue %.80q, is rejected by placement rules; name a declared queue, or change %s",
		r.ID, r.User.Name, r.Queue, p.config.setting("queuePlacementPolicy", ""))
}

// CheckMove implements sched.AdmissionPolicy. Hadoop: FairScheduler.verifyMoveDoesNotViolateConstraints.
func (p *policy) CheckMove(app *sched.App, name string, by acl.User) (*sched.Queue, error) {
	entry := p.Queue(name)
	switch {
	case entry == nil || !queueOf(entry).leaf:
		return nil, yarn.ErrRefused.Errorf("Target queue %.80q not found or is not a leaf queue", name)
	case p.s.Settings().ACLs && !queueOf(entry).maySubmit(by):
		return nil, yarn.ErrRefused.Errorf("User %s cannot submit applications to target queue %s: that takes %s",
			by.Name, entry.Path, p.config.setting("aclSubmitApps", "queue "+entry.Path))
	case entry == app.Queue:
		return entry, nil
	}
	// Limits are checked only in the queues that do not hold the application already.
	for q := queueOf(entry); app.Active() && !holds(q.engine, app); q = q.parent {
		if q.counter.full() {
			return nil, yarn.ErrRefused.Errorf("Cannot move %v: queue %s already runs %d applications; raise %s",
				app.ID, q.path, q.counter.running, q.maxApps.setting)
		}
		if used := app.Account().Used; !p.s.Fits(used, q.engine.Account().Available()) {
			return nil, yarn.ErrRefused.Errorf("Cannot move %v: it holds %s, which would take queue %s past its maximum; raise %s",
				app.ID, p.config.types.Format(used), q.path, q.max.setting)
		}
	}
	p.move = move{app: app}
	return entry, nil
}

// holds reports whether an application is in q or beneath it.
func holds(q *sched.Queue, app *sched.App) bool {
	above := app.Queue
	for above != nil && above != q {
		above = above.Parent
	}
	return above != nil
}

// Priority implements sched.AdmissionPolicy. Fair has no priorities among applications, so it is always 0.
func (*policy) Priority(*sched.App, int32, acl.User) (int32, error) { return 0, nil }

func (*policy) Rights(entry *sched.Queue, user acl.User) (submit, administer bool) {
	q := queueOf(entry)
	return q.submit.Allows(user), q.administer.Allows(user)
}

func (*policy) MaxSize(q *sched.Queue) yarn.Resource   { return queueOf(q).maxAllocation }
func (*policy) MaxLifetime(*sched.Queue) time.Duration { return 0 }
