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

// A PartitionUsage is an application's resource usage in one partition.
type PartitionUsage struct {
	Label string
	ResourceUsage
	AM yarn.Resource // the size of its AM, if that is in this partition
}

// UsageByPartition lists the default partition, and then each other that the application has used or asked for.
func (app *App) UsageByPartition() []PartitionUsage {
	usages := make([]PartitionUsage, len(app.accounts))
	for i, a := range app.accounts {
		usages[i] = PartitionUsage{Label: a.Partition.Label, ResourceUsage: a.ResourceUsage}
		if a.Partition == app.AMPartition {
			usages[i].AM = app.AMSize
		}
	}
	return usages
}
