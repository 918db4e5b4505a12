package capacity

import (
	"fmt"
	"math"
	"sort"
	"strconv"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var _ sched.Adviser = (*policy)(nil)

// maxAdvisedAMPercent is the highest AM limit that is advised, in percent. With more, AMs could fill the queue and leave
// nothing for their tasks.
const maxAdvisedAMPercent = 75

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// RaiseAppLimit implements sched.Adviser. It raises each max-parallel-apps that is reached, and the AM limit if that is next.
func (p *policy) RaiseAppLimit(entry *sched.App) (changes []sched.Change) {
	wanted := map[string]int{} // several queues may take their limit from one key
	raise := func(key string, apps int) {
		if wanted[key] == 0 {
			changes = append(changes, sched.Change{Setting: key})
		}
		wanted[key] = max(wanted[key], apps)
	}
	for q := appOf(entry).leaf; q != nil; q = q.parent {
		if q.runnableApps >= q.maxParallel {
			raise(q.limitKeys.parallel, q.engine.Apps)
		}
	}
	name := entry.User.Name
	if limit := p.config.parallelLimitOf(name); p.runnableByUser[name] >= limit.limit {
		raise(prefix+"user."+name+"."+parallelKey, p.runnableByUser[name]+p.nonRunnable.users[name])
	}
	for i := range changes {
		changes[i].Value = strconv.Itoa(wanted[changes[i].Setting])
	}
	return append(changes, p.RaiseAMLimit(entry)...)
}

// RaiseAMLimit implements sched.Adviser. It tries whole percentages on a copy of the leaf. The applications that are
// not runnable yet are taken to have AMs of this one's size.
func (p *policy) RaiseAMLimit(entry *sched.App) []sched.Change {
	user := appOf(entry).user
	q := user.leaf
	var notRunnable int
	if a := appOf(entry); a.stage == nonRunnable {
		notRunnable = entry.Queue.Apps - a.leaf.runnableApps
	}
	queueNeeds := q.ams.used.Add(entry.AMSize.Times(int64(notRunnable)))
	for size, apps := range q.ams.pending.sizes {
		queueNeeds = queueNeeds.Add(size.Times(int64(apps)))
	}
	userNeeds := user.amUsed.Add(entry.AMSize.Times(int64(user.pendingApps + min(notRunnable, entry.User.Apps))))
	trial, trialSpec := *q, *q.spec
	trial.spec = &trialSpec
	currentLimit := q.currentLimit()
	percent := sort.Search(maxAdvisedAMPercent+1, func(percent int) bool {
		trialSpec.maxAMPercent = float32(percent) / 100
		limit := trial.amLimit(currentLimit)
		return p.s.Fits(queueNeeds, limit) && p.s.Fits(userNeeds, trial.userAMLimit(limit, user.weight.value, q.users.usersForAMLimit()))
	})
	if percent > maxAdvisedAMPercent || float32(percent)/100 <= q.maxAMPercent {
		return nil
	}
	return []sched.Change{{Setting: q.limitKeys.maxAMPercent, Value: formatNumber(float64(percent) / 100)}}
}

// RaiseUserLimit implements sched.Adviser. Where no user-limit-factor applies, the cap is the maximum capacity, which the
// engine raises by itself.
func (p *policy) RaiseUserLimit(account *sched.Account, need yarn.Resource) (changes []sched.Change) {
	user := userOf(account)
	q := user.leaf
	if user.weight.value < 1 {
		changes = append(changes, sched.Change{Setting: user.weight.key, Value: "1"})
	}
	over, _ := p.OverUserLimit(account)
	if over && q.minUserLimitPercent < 100 && q.calc.less(user.userLimit(), user.maxLimit()) {
		for _, weight := range q.userWeights {
			if weight.value > 1 { // Hadoop allows no weight above 100 / minimum-user-limit-percent
				return nil
			}
		}
		changes = append(changes, sched.Change{Setting: q.limitKeys.minUserLimitPercent, Value: "100"})
	}
	if _, factor := q.calc.dominantShare(need, q.nonZeroGuaranteed); q.factorApplies() && factor > float64(q.userLimitFactor) {
		changes = append(changes, sched.Change{Setting: q.limitKeys.userLimitFactor, Value: formatNumber(math.Ceil(factor*10) / 10)})
	}
	return changes
}

// RaiseMaxCapacity implements sched.Adviser. The value is an amount if the present one is, and else a percentage.
func (p *policy) RaiseMaxCapacity(account *sched.Account, need yarn.Resource) []sched.Change {
	q := p.queueIn(account)
	change := sched.Change{Setting: q.limitKeys.maxCapacity}
	if q.configuredMax.unit() == absolute {
		need = need.Max(q.maxCapacity)
		amounts := []string{fmt.Sprintf("memory=%d,vcores=%d", need[yarn.Memory], need[yarn.VCores])}
		for i, name := range p.config.settings.Types {
			amounts = append(amounts, fmt.Sprintf("%s=%d", name, need[yarn.FirstCustom+i]))
		}
		change.Value = "[" + strings.Join(amounts, ",") + "]"
		return []sched.Change{change}
	}
	_, share := q.calc.dominantShare(need, q.parent.maxCapacity)
	// Fractions of a partition are truncated, so a percentage that is exactly enough may come out one short.
	value := min(math.Floor(100*share)+1, 100)
	if value <= float64(q.configuredMax.value()) {
		return nil
	}
	change.Value = formatNumber(value)
	return []sched.Change{change}
}

// Share implements sched.Adviser.
func (p *policy) Share(leaf *sched.Account) yarn.Resource { return p.Guaranteed(leaf) }

// Reclaim implements sched.Adviser, by the rules of the interQueueSelector for guaranteed capacity.
func (p *policy) Reclaim(k *sched.Ask, size yarn.Resource, borrower *sched.Account) (changes []sched.Change, possible bool) {
	to, from := leafOf(k.Account()), p.queueIn(borrower)
	held := p.s.Allocated(borrower)
	onlyAMs := held == borrower.AMUsed && !from.calc.less(times(from.guaranteed, from.maxAMPercent), held)
	if onlyAMs || !p.s.Fits(p.s.Allocated(to.account).Add(size), to.guaranteed) {
		return nil, false
	}
	for q := from; to.ancestorUnder(q.parent) == nil; q = q.parent {
		if p.s.Fits(p.s.Allocated(q.parent.account), q.parent.guaranteed) {
			return nil, false // it has borrowed within its own branch
		}
	}
	set := func(needed bool, key, value string) {
		if needed {
			changes = append(changes, sched.Change{Setting: key, Value: value})
		}
	}
	c := &p.config.preemption
	set(!c.monitors, monitorKey, "true")
	set(!c.listed, policiesKey, proportionalPolicyClass)
	set(c.observeOnly, preemptionPrefix+"observe_only", "false")
	set(p.s.Fits(held, times(from.guaranteed, float32(1+c.deadZone))), preemptionPrefix+"max_ignored_over_capacity", "0")
	set(from.preemptionDisabled, from.keyPrefix+disablePreemptionKey, "false")
	return changes, true
}
