package sched

import (
	"cmp"
	"slices"

	"heddle/internal/yarn"
)

// A Holder is an application that has part of what another waits for.
type Holder struct {
	App   *App
	Holds yarn.Resource
}

// Holders lists the applications that hold most of what w is about. It visits every application that w's limit covers.
func (s *Scheduler) Holders(w Wait, lock ReadLock) (holders []Holder) {
	if w.Queue == nil && w.User == "" {
		return nil
	}
	p := cmp.Or(s.Partition(cmp.Or(w.NonExclusiveLabel, w.Label)), s.partitions[0])
	if w.Reason == AppCount {
		p = s.partitions[0] // where every application has an account
	}
	cmp.Or(w.Queue, s.root).In(p).ReadApps(lock, func(app *App) {
		holds := s.Allocated(app.In(p))
		if w.Reason == AMLimit && app.active {
			holds = app.In(p).AMUsed
			if app.Unmanaged && !s.rules.UnmanagedAMExempt {
				holds = app.AMSize
			}
		}
		if (w.User == "" || w.User == app.User.Name) && (!holds.IsZero() || w.Reason == AppCount && app.active) {
			holders = keepLargest(holders, Holder{app, holds})
		}
	})
	return holders
}

// keepLargest adds a holder to a list of those few that hold most.
func keepLargest(holders []Holder, h Holder) []Holder {
	holders = slices.DeleteFunc(holders, func(seen Holder) bool { return seen.App == h.App }) // ReadApps may repeat one
	at, _ := slices.BinarySearchFunc(holders, h, func(a, b Holder) int {
		return cmp.Or(slices.Compare(b.Holds[:], a.Holds[:]), a.App.ID.Compare(b.App.ID))
	})
	holders = slices.Insert(holders, at, h)
	return holders[:min(len(holders), maxExamples)]
}
