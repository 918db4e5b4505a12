package rest

import (
	"net/http"
	"slices"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// SchedulerStatus is the scheduler's present limits and load.
type SchedulerStatus struct {
	MaxSize     yarn.Resource
	MaxPriority int32

	Health          core.SchedulerHealth
	GrantsPerSecond int64
	BusyPercent     int // of the last minute
	Inbox, Priority int // the inputs that wait for the event loop, in its two lanes
}

// schedulerOverview gives Hadoop's SchedulerOverviewInfo.
func (a *api) schedulerOverview(*http.Request) (webapp.Answer, error) {
	status := a.rm.SchedulerStatus()
	types := slices.Concat([]string{yarn.MemoryName + " (unit=Mi)", yarn.VCoresName}, a.Types)
	slices.SortFunc(types, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return webapp.Answer{Root: "scheduler", Body: webapp.Object{
		"schedulerType":                     strings.Replace(a.Scheduler, "Scheduler", " Scheduler", 1),
		"schedulingResourceType":            strings.Join(types, ","),
		"minimumAllocation":                 a.resource(a.MinSize),
		"maximumAllocation":                 a.resource(status.MaxSize),
		"applicationPriority":               status.MaxPriority,
		"schedulerBusy":                     status.BusyPercent,
		"rmDispatcherEventQueueSize":        status.Priority,
		"schedulerDispatcherEventQueueSize": status.Inbox,
	}}, nil
}
