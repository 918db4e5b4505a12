package sched

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// RecentUsage is the figures by which a queue is ordered among its siblings, or a user in a leaf.
type RecentUsage struct {
	Queue    string // the one that has the half-life
	Name     string // of its child, or its user
	IsUser   bool
	HalfLife time.Duration

	Seconds [yarn.Dimensions]float64 // of each resource, decayed
	Share   float64                  // of the usage of all the members, each over its weight
	Penalty time.Duration            // it counts as having begun to wait so much later than it did

	// Only Advice has these.
	Waited     time.Duration // since its last grant; for a gang, since that was asked for
	LeastShare float64       // among the members that wait
}

// IsOf reports whether the usage is that user's alone.
func (u RecentUsage) IsOf(user string) bool { return u.IsUser && u.Name == user }

// UsedIn is the path of the user's leaf, or of the child.
func (u RecentUsage) UsedIn() string {
	if u.IsUser {
		return u.Queue
	}
	return u.Queue + "." + u.Name
}

// recentUsageOf is nil for a queue or a user that is not ordered by recent usage.
func recentUsageOf(a *Account) *RecentUsage {
	r := a.recent()
	if r == nil {
		return nil
	}
	g := r.group
	share := min(g.share(r.weighted), 1)
	return &RecentUsage{
		Queue: g.path, Name: r.name, IsUser: r.isUser, HalfLife: g.halfLife,
		Seconds: r.ranked, Share: share, Penalty: time.Duration(share * float64(g.halfLife)).Round(time.Second),
	}
}

// explainUsage lists, from the root down, the recent usage that decides an ask's turn. It is empty for a wait that no
// order would shorten.
func (o *usageOrder) explainUsage(k *Ask, w Wait, now time.Time) (levels []RecentUsage) {
	byOrder := []Reason{AppCount, AMLimit, QueueMaxCapacity, ClusterFull, BehindOthers, GangWaiting, SavedForOther}
	if w.Hopeless || w.Saving || !slices.Contains(byOrder, w.Reason) {
		return nil
	}
	var limited *Queue // only the order within it counts
	if w.Reason == AppCount || w.Reason == AMLimit || w.Reason == QueueMaxCapacity {
		if w.User != "" {
			return nil
		}
		limited = w.Queue
	}
	for a := k.user(); a != nil && (a.User != nil || a.Queue != limited); a = a.Parent {
		r := a.recent()
		if r == nil || !o.isBeyondGuarantee(a) {
			continue
		}
		level := recentUsageOf(a)
		level.Waited = max(now.Sub(o.waitStart(r, k.account)), 0).Round(time.Second)
		level.LeastShare = min(r.group.share(r.group.leastWaiting), level.Share)
		levels = append(levels, *level)
	}
	slices.Reverse(levels)
	return levels
}

func (o *usageOrder) isBeyondGuarantee(member *Account) bool {
	if member.User != nil {
		return true
	}
	_, byUsage := o.policy.RankByUsage(member, 0)
	return byUsage
}

func (u RecentUsage) sentence() string {
	who := "Queue " + u.UsedIn()
	if u.IsUser {
		who = "User " + u.Name
	}
	text := fmt.Sprintf(" %s has %.1f%% of the recent usage in %s (half-life %s)", who, 100*u.Share, u.Queue, formatHalfLife(u.HalfLife))
	if u.LeastShare >= u.Share {
		return text + ", and nobody who waits there has less."
	}
	return text + fmt.Sprintf(", and the lightest who waits has %.1f%%. So it counts as having asked %v later than it did, and has waited %v.",
		100*u.LeastShare, u.Penalty, u.Waited)
}
