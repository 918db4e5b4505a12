package sched

import (
	"cmp"

	"heddle/internal/yarn"
)

// PendingRequests gives the ResourceRequest for any location (*) of each ask that has pending containers, in the order
// in which they are served.
func (app *App) PendingRequests(lock ReadLock) (requests []yarn.ResourceRequest) {
	for key, k := range app.asks {
		if k.Count > 0 && !key.grows {
			requests = Append(lock, requests, yarn.ResourceRequest{
				ResourceName:    yarn.Anywhere,
				Priority:        key.priority,
				RequestID:       key.id,
				Size:            k.Size,
				Count:           k.Count,
				NoRelaxLocality: k.NoRelaxLocality,
				Label:           k.account.Partition.Label,
			})
		}
		lock.Yield()
	}
	Sort(lock, requests, func(a, b yarn.ResourceRequest) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.RequestID, b.RequestID))
	})
	return requests
}

// Blacklist lists the hosts and racks that the application has blacklisted.
func (app *App) Blacklist(lock ReadLock) (locations []string) {
	for location := range app.blacklist {
		locations = Append(lock, locations, location)
		lock.Yield()
	}
	Sort(lock, locations, cmp.Compare)
	return locations
}
