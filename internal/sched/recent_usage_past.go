package sched

import (
	"time"

	"heddle/internal/yarn"
)

// PastUsage gathers stored usage for the queues that have a half-life. It belongs to no Scheduler, so it can be filled
// outside the event loop.
type PastUsage struct {
	now    time.Time
	groups map[string]*usageGroup
}

// NewPastUsage is for the queues whose half-life is new or has changed since the previous settings, which may be nil. It
// returns nil if there are none.
func NewPastUsage(config, previous Config, now time.Time) *PastUsage {
	_, settings := splitQueueSettings(config)
	_, before := splitQueueSettings(previous)
	p := &PastUsage{now: now, groups: map[string]*usageGroup{}}
	for path, halfLife := range settings.halfLives {
		if halfLife != before.halfLives[path] {
			p.groups[path] = &usageGroup{path: path, halfLife: halfLife}
		}
	}
	if len(p.groups) == 0 {
		return nil
	}
	return p
}

// Since is the earliest time whose usage still counts.
func (p *PastUsage) Since() time.Time {
	var longest time.Duration
	for _, g := range p.groups {
		longest = max(longest, g.halfLife)
	}
	return p.now.Add(-halfLivesKept * longest)
}

// Add counts the resource-seconds that a user had in a leaf between two times. They are taken as spread evenly.
func (p *PastUsage) Add(leaf, user string, from, to time.Time, seconds [yarn.Dimensions]float64) {
	to = yarn.Earliest(to, p.now)
	name := memberName{name: user, isUser: true}
	for path := leaf; path != ""; {
		if g := p.groups[path]; g != nil && p.now.Sub(to) <= halfLivesKept*g.halfLife {
			part := g.decay(p.now.Sub(to))
			if span := to.Sub(from); span > 0 {
				part *= g.heldSeconds(span) / span.Seconds()
			}
			r := g.member(name)
			for i, amount := range seconds {
				r.used[i] += amount * part
			}
		}
		parent, child := yarn.SplitQueuePath(path)
		name = memberName{name: child}
		path = parent
	}
}

// RestoreUsage puts stored usage, which may be nil, in place of what has been counted so far for the same users and queues.
func (s *Scheduler) RestoreUsage(p *PastUsage) {
	o := s.tree.byUsage
	if o == nil || p == nil {
		return
	}
	for _, g := range o.groups {
		stored := p.groups[g.path]
		if stored == nil || stored.halfLife != g.halfLife {
			continue
		}
		for _, past := range stored.members {
			r := g.member(past.memberName)
			r.used = past.used
			r.usedAt = p.now
		}
	}
	s.InvalidateLimits()
}

// CountOutage adds to the recent usage what a recovered container has held since its application's usage was last stored.
func (s *Scheduler) CountOutage(app *App, size yarn.Resource, held time.Duration, now time.Time) {
	if s.tree.byUsage == nil || held <= 0 {
		return
	}
	count := func(r *recentUsage) {
		if r == nil {
			return
		}
		r.advance(now)
		for i, amount := range size {
			r.used[i] += float64(float64(amount) * r.group.heldSeconds(held))
		}
	}
	count(app.User.recent)
	for q := app.Queue; q != nil; q = q.Parent {
		count(q.recent)
	}
}
