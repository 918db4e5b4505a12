package sched

import (
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Only the gang that has a partition's hold is promised a start. Those behind it are given an estimate, for explanations
// alone. It plays them in their present order, by sums, with each container running to its limit.
const (
	forecastGangs    = 32
	forecastInterval = time.Second
)

// forecast renews the estimates, if the last are old enough.
func (gs *gangScheduler) forecast(partitions []*Partition) {
	now := gs.holds.now
	if len(gs.waiting) == 0 || now.Before(gs.nextForecast) || gs.isOverBudget() {
		return
	}
	gs.nextForecast = now.Add(forecastInterval)
	gs.tree.rankPendingQueues()
	for _, g := range gs.waiting {
		g.estimate = time.Time{}
	}
	for _, p := range partitions {
		if p.hold != nil && !p.hold.start.IsZero() && p.hold.gang.partitions[0] == p {
			gs.forecastBehind(p.hold, gs.firstInLine(p))
		}
	}
}

// firstInLine lists, in order, the first gangs of a partition that wait for its hold.
func (gs *gangScheduler) firstInLine(p *Partition) (line []*gang) {
	for _, g := range gs.waiting {
		if !g.isReady() || g.partitions[0] != p || g == p.hold.gang || !gs.isAssessed(g) || !g.fitsAlone() || g.passedOver {
			continue
		}
		at := len(line)
		for at > 0 && gs.before(g.account(), line[at-1].account()) {
			at--
		}
		if at < forecastGangs {
			line = slices.Insert(line[:min(len(line), forecastGangs-1)], at, g)
		}
	}
	return line
}

// An ending is resources that an account is due to give back.
type ending struct {
	at      time.Time
	account *Account
	amount  yarn.Resource
}

func compareEndings(a, b ending) int { return a.at.Compare(b.at) }

func (gs *gangScheduler) forecastBehind(h *hold, line []*gang) {
	if len(line) == 0 {
		return
	}
	endings := gs.listEndings()
	freed := map[*Account]yarn.Resource{}
	free := func(a *Account, amount yarn.Resource) {
		for ; a != nil; a = a.Parent {
			freed[a] = freed[a].Add(amount)
		}
	}
	isShort := func(l limit) bool { return !gs.calc.fits(l.need, gs.available(&l).Add(freed[l.account])) }
	at := yarn.Latest(h.start, gs.holds.now)
	for _, g := range slices.Insert(line, 0, h.gang) {
		for ; slices.ContainsFunc(g.limits, isShort); endings = endings[1:] {
			if len(endings) == 0 {
				return
			}
			at = yarn.Latest(at, endings[0].at)
			free(endings[0].account, endings[0].amount)
		}
		g.estimate = at
		for _, p := range g.parts {
			free(p.account, p.size.Times(-int64(p.count)))
		}
		for _, e := range g.endingsFrom(at) {
			i, _ := slices.BinarySearchFunc(endings, e, compareEndings)
			endings = slices.Insert(endings, i, e)
		}
	}
}

// listEndings gives those of the running containers, soonest first. The AM of a waiting gang is left out.
func (gs *gangScheduler) listEndings() (endings []ending) {
	for _, l := range gs.holds.leases {
		l.update(gs.holds.now, true)
		if l.due.IsZero() || l.am && l.app.gang != nil {
			continue
		}
		gs.budget.visits += len(l.containers)
		for i, c := range l.containers {
			if i == 0 || c.account != l.containers[i-1].account {
				endings = append(endings, ending{at: l.due, account: c.account})
			}
			last := &endings[len(endings)-1]
			last.amount = last.amount.Add(c.Size)
		}
	}
	slices.SortStableFunc(endings, compareEndings)
	return endings
}

// endingsFrom gives those of a gang and its AM, if it starts at a time and has a limit.
func (g *gang) endingsFrom(start time.Time) (endings []ending) {
	end := g.app.deadline
	if g.app.timeLimit > 0 {
		end = yarn.Earliest(end, start.Add(g.app.timeLimit))
	}
	if end.IsZero() {
		return nil
	}
	for _, p := range g.parts {
		endings = append(endings, ending{end, p.account, p.size.Times(int64(p.count))})
	}
	if am := g.app.am; am != nil && !g.largeAsk {
		endings = append(endings, ending{yarn.Earliest(g.app.deadline, end.Add(amExitTime)), am.account, am.Size})
	}
	return endings
}
