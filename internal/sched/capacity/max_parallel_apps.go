package capacity

import (
	"cmp"

	"heddle/internal/sched"
)

// max-parallel-apps limits the runnable applications of a queue, with all beneath it, and of a user across queues. It
// is Capacity's counterpart of the Fair scheduler's maxRunningApps. An application over the limit is accepted, and
// waits as non-runnable until another ends; the oldest goes first. maximum-applications is a different limit, which
// rejects the application (admission.go).
// Hadoop: CSMaxRunningAppsEnforcer.

// atParallelLimit reports whether a's user, its leaf or an ancestor has reached max-parallel-apps. It also returns the
// lowest such queue, or nil if there is none.
func (p *policy) atParallelLimit(a *app) (full bool, of *queue) {
	for q := a.leaf; q != nil; q = q.parent {
		if q.runnableApps >= q.maxParallel {
			return true, q
		}
	}
	return p.runnableByUser[a.User.Name] >= p.config.parallelLimitOf(a.User.Name).limit, nil
}

func (c *Config) parallelLimitOf(user string) userParallelLimit {
	return cmp.Or(c.parallelByUser[user], c.userParallel)
}

func (p *policy) countRunnable(a *app, change int) {
	for q := a.leaf; q != nil; q = q.parent {
		q.runnableApps += change
	}
	p.runnableByUser[a.User.Name] += change
	if p.runnableByUser[a.User.Name] == 0 {
		delete(p.runnableByUser, a.User.Name)
	}
}

// admitNonRunnable makes runnable, oldest first, every application that the limits now allow.
func (p *policy) admitNonRunnable() {
	p.nonRunnable.admit(p.s, func(a *app) bool {
		full, _ := p.atParallelLimit(a)
		return !full
	}, func(a *app) {
		p.makeRunnable(a)
		p.activateApplications(a.user.leaf)
	})
}

// makeRunnable counts an application against max-parallel-apps, and has it wait for the AM limit.
func (p *policy) makeRunnable(a *app) {
	p.countRunnable(a, 1)
	a.stage = awaitingActivation
	a.user.pendingApps++
	a.user.leaf.ams.pending.add(a)
	p.recountUser(a)
}

// parallelAppsWait explains why an application is not runnable.
func (p *policy) parallelAppsWait(a *app) sched.Wait {
	w := sched.Wait{Reason: sched.AppCount}
	if _, q := p.atParallelLimit(a); q != nil {
		w.Queue = q.engine
		w.Count = q.runnableApps
		w.MaxCount = q.maxParallel
		w.Setting = q.limitKeys.parallel
	} else {
		userLimit := p.config.parallelLimitOf(a.User.Name)
		w.User = a.User.Name
		w.Count = p.runnableByUser[a.User.Name]
		w.MaxCount = userLimit.limit
		w.Setting = userLimit.key
	}
	w.Hopeless = w.MaxCount == 0
	return w
}
