package chaos

import (
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
)

// A contention is a period without faults, in which gangs arrive on a full cluster, and other jobs keep arriving for as
// long as a gang waits. So a gang starts only if resources are saved up for it. Tasks with a time limit or a lifetime often
// run until they are killed, so a promised start holds only if backfill has judged each of them rightly.
type contention struct {
	waiting   []*waitingGang
	newcomers []*job
}

type waitingGang struct {
	*job
	since    time.Duration
	promises []promise // in the order in which they were made
}

// A promise is an expected start that rests on no estimate, as `heddle why` shows it.
type promise struct{ madeAt, start time.Duration }

const starvedAfter = 8 * time.Minute

func (w *world) contend(p policy) {
	w.log("contention begins")
	c := &w.contention
	limited := !w.oneIn(3)
	for range 3 + w.IntN(2) {
		w.addJob(func(j *job) {
			j.taskTime = 20 * time.Second
			if limited {
				j.Lifetime = 15*time.Second + w.upTo(20*time.Second)
				j.overruns = w.oneIn(2)
			}
		})
	}
	w.runFor(2*time.Second + w.upTo(3*time.Second))
	for range 1 + w.IntN(3) {
		j := w.addJob(func(j *job) {
			j.makeGang(p.gangGB[j.Queue])
			w.limitAtRandom(j)
		})
		c.waiting = append(c.waiting, &waitingGang{job: j, since: w.now})
	}
	for len(c.waiting) > 0 {
		c.newcomers = slices.DeleteFunc(c.newcomers, func(j *job) bool { return w.disk.ended[j.ID] != nil })
		if len(c.newcomers) < 6 {
			c.newcomers = append(c.newcomers, w.addJob(w.limitAtRandom))
		}
		if j := pick(w, c.newcomers...); j.Lifetime > 0 && w.oneIn(2) {
			j.extend()
		}
		w.runFor(time.Second)
	}
	w.runFor(3 * heartbeatInterval)
	for _, j := range c.newcomers {
		j.change("killed", core.Kill{App: j.ID, By: j.user}, func(any) bool { return true })
	}
}

// limitAtRandom gives a job a lifetime, a time limit or neither.
func (w *world) limitAtRandom(j *job) {
	switch w.IntN(3) {
	case 0:
		j.Lifetime = 4*time.Second + w.upTo(30*time.Second)
		j.overruns = true
		if j.gang != nil {
			j.Lifetime += time.Minute
		}
	case 1:
		j.tags.TimeLimit = time.Duration(2+w.IntN(20)) * time.Second
		j.overruns = true
	}
}

// extend asks for a longer lifetime. That may delay a start which was promised while the job held containers already, but not
// one that was promised before it was given any.
func (j *job) extend() {
	m := j.rm
	view, _ := m.core.App(j.ID, j.user, j.clock())
	if view.Expires.IsZero() || view.Expires.Sub(view.Submitted) > j.Lifetime {
		return
	}
	m.callCore(core.SetExpiry{App: j.ID, By: j.user, At: view.Expires.Add(j.upTo(20 * time.Second))}, func(_ any, err error) {
		if err != nil {
			j.happened("extension refused", j.ID)
			return
		}
		j.happened("lifetime extended", j.ID)
		for _, r := range m.liveContainers(j) {
			for _, g := range j.contention.waiting {
				g.promises = slices.DeleteFunc(g.promises, func(p promise) bool { return p.madeAt >= r.Created.Sub(origin) })
			}
		}
	})
}

// auditWaitingGangs notes the starts that are promised, and checks that each gang starts by those, and at all.
func (m *resourceManager) auditWaitingGangs() {
	c := &m.contention
	c.waiting = slices.DeleteFunc(c.waiting, func(g *waitingGang) bool {
		e, _ := m.core.Explain(g.ID, g.user, m.clock(), sched.NoLock)
		switch {
		case int(e.Report.Usage.Containers) >= g.gang.members, m.ending[g.ID]:
			m.auditPromises(g)
			return true
		case e.Wait.Hopeless:
			violated("%v can fit, and is told: %s", g.ID, e.Sentence)
		case m.now-g.since > starvedAfter:
			violated("the gang of %v is starved, and has waited for %v. %s", g.ID, starvedAfter, e.Sentence)
		case e.Wait.Promised && !m.preempts: // preemption may give what is saved up to a queue that is entitled to it
			p := promise{m.now, e.Wait.Start.Sub(origin)}
			if n := len(g.promises); n == 0 || g.promises[n-1].start != p.start {
				m.log("%v is promised a start by %v", g.ID, p.start)
				g.promises = append(g.promises, p)
			}
		}
		return false
	})
}

// auditPromises follows the end of a gang's wait.
func (m *resourceManager) auditPromises(g *waitingGang) {
	const slack = 10 * time.Millisecond
	for _, p := range g.promises {
		if m.now > p.start+slack {
			violated("%v was promised at %v that it would start by %v, and is delayed until now", g.ID, p.madeAt, p.start)
		}
		m.seen["promise kept"]++
	}
}

// noteBackfill counts the grants that go to a job with a limit while a gang that was there first waits for its promised start.
func (w *world) noteBackfill(j *job) {
	promised := func(g *waitingGang) bool { return len(g.promises) > 0 && g.ID.Seq < j.ID.Seq }
	if (j.Lifetime > 0 || j.tags.TimeLimit > 0) && slices.ContainsFunc(w.contention.waiting, promised) {
		w.seen["granted before a promised start"]++
	}
}
