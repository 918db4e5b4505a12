package fair

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var _ sched.Adviser = (*policy)(nil)

const (
	// maxAdvisedAMShare is the highest AM limit that is advised, in percent. With more, AMs could fill the queue and leave
	// nothing for their tasks.
	maxAdvisedAMShare = 75
	advisedTimeout    = "60" // seconds
)

// RaiseAppLimit implements sched.Adviser. It raises each maxRunningApps that is reached, and the AM limit if that is next.
func (p *policy) RaiseAppLimit(app *sched.App) (changes []sched.Change) {
	wanted := map[string]int{} // several queues may take their limit from one default
	for _, counter := range waitListOf(app).counters {
		if !counter.full() {
			continue
		}
		apps := p.users[app.User.Name].apps
		if counter.queue != nil {
			apps = counter.queue.Apps
		}
		if wanted[counter.setting] == 0 {
			changes = append(changes, sched.Change{Setting: counter.setting})
		}
		wanted[counter.setting] = max(wanted[counter.setting], apps)
	}
	for i := range changes {
		changes[i].Value = strconv.Itoa(wanted[changes[i].Setting])
	}
	return append(changes, p.RaiseAMLimit(app)...)
}

// RaiseAMLimit implements sched.Adviser. It takes the AMs that wait to be of this one's size. If the leaf's first AM is
// too large for any share, it advises no limit, since nothing else would let the leaf run anything.
func (p *policy) RaiseAMLimit(app *sched.App) []sched.Change {
	q := queueOf(app.Queue)
	leaf := app.Queue.Account()
	competing := app.Queue.Apps
	if app.Active() {
		competing = app.Queue.ActiveApps
	}
	need := leaf.AMUsed.Add(app.AMSize.Times(int64(max(competing-app.Queue.StartedApps, 1))))
	share, free := p.fairShare(q), p.free()
	if !app.AMSize.FitsIn(free) { // the limit depends on what is free, so it is judged for when there is room
		free = p.cluster
	}
	if app.Unmanaged || share.IsZero() && !app.Active() || q.maxAMShare.fraction == noAMLimit ||
		need.FitsIn(q.amLimit(share, leaf.MaxCapacity, free)) {
		return nil
	}
	var trial spec
	percent := sort.Search(maxAdvisedAMShare+1, func(percent int) bool {
		trial.maxAMShare.fraction = float64(percent) / 100
		return need.FitsIn(trial.amLimit(share, leaf.MaxCapacity, free))
	})
	switch {
	case percent <= maxAdvisedAMShare:
		return []sched.Change{{Setting: q.maxAMShare.setting, Value: strconv.FormatFloat(float64(percent)/100, 'f', -1, 64)}}
	case leaf.AMUsed.IsZero() && app.Active():
		return []sched.Change{{Setting: q.maxAMShare.setting, Value: strconv.Itoa(noAMLimit)}}
	}
	return nil
}

// RaiseUserLimit implements sched.Adviser. Fair has no such limit.
func (*policy) RaiseUserLimit(*sched.Account, yarn.Resource) []sched.Change { return nil }

// RaiseMaxCapacity implements sched.Adviser.
func (p *policy) RaiseMaxCapacity(account *sched.Account, need yarn.Resource) []sched.Change {
	if need.FitsIn(account.MaxCapacity) {
		return nil
	}
	need = need.Max(account.MaxCapacity.Min(p.cluster))
	var amounts []string
	for i := range p.config.types.Len() {
		amounts = append(amounts, fmt.Sprintf("%s=%d", p.config.types.Name(i), need[i]))
	}
	return []sched.Change{{Setting: queueOf(account.Queue).max.setting, Value: strings.Join(amounts, ",")}}
}

// Share implements sched.Adviser. It is the instantaneous fair share.
func (p *policy) Share(leaf *sched.Account) yarn.Resource { return p.fairShare(queueOf(leaf.Queue)) }

// Reclaim implements sched.Adviser, by the rules of starvationSelector. A victim must keep its fair share, and the
// borrower's containers are taken to be of its mean size.
func (p *policy) Reclaim(k *sched.Ask, size yarn.Resource, borrower *sched.Account) (changes []sched.Change, possible bool) {
	to, from := queueOf(k.App.Queue), queueOf(borrower.Queue)
	held, share := p.magnitude(to, k.Account().Used), p.appFairShare(k.App)
	wanted := p.magnitude(to, k.Account().Used.Add(size))
	lent := p.magnitude(from, borrower.Used)
	if wanted > share || lent-lent/float64(borrower.Containers) < p.magnitude(from, p.fairShare(from)) {
		return nil, false
	}
	set := func(needed bool, setting, value string) {
		if needed {
			changes = append(changes, sched.Change{Setting: setting, Value: value})
		}
	}
	c := &p.config.preemption
	set(!c.enabled, preemptionKey, "true")
	set(p.utilization() <= c.utilizationThreshold, preemptionKey+".cluster-utilization-threshold", "0")
	belowMinimum := p.magnitude(to, k.App.Queue.Account().Used.Add(size)) <= p.magnitude(to, to.min)
	if !p.usageAllowsTaking(k.App, borrower.Queue) {
		if !belowMinimum {
			return nil, false
		}
		set(to.preemption.minShareTimeout == never, p.inheritedSetting("minSharePreemptionTimeout", to), advisedTimeout)
	} else if !belowMinimum || to.preemption.minShareTimeout == never {
		set(to.preemption.fairShareTimeout == never, p.inheritedSetting("fairSharePreemptionTimeout", to), advisedTimeout)
		threshold := to.preemption.fairShareThreshold * share
		isGang := size != k.Size // all of which must be within the threshold
		set(held >= threshold || isGang && wanted > threshold, p.inheritedSetting("fairSharePreemptionThreshold", to), "1")
	}
	for q := from; q != nil; q = q.parent {
		set(q.preemption.refusesHere, p.config.setting("allowPreemptionFrom", "queue "+q.path), "true")
	}
	return changes, true
}

// inheritedSetting names an element of a queue or, if the queue is dynamic, of the nearest declared queue above it.
func (p *policy) inheritedSetting(name string, q *queue) string {
	for q.parent != nil && p.config.declared[q.path] == nil {
		q = q.parent
	}
	return p.config.setting(name, "queue "+q.path)
}
