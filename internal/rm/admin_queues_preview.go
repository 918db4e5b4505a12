package rm

import (
	"context"
	"errors"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity/mapping"
	"heddle/internal/yarn"
)

// previewRefresh says what RefreshQueues would change, or why it would fail. It changes nothing. If readCandidate is not
// nil, its file is tried in place of the queue file. It is called only for an administrator.
func (a *adminService) previewRefresh(ctx context.Context, readCandidate internalapi.CandidateReader) (internalapi.Preview, error) {
	var preview internalapi.Preview
	if err := a.checkAdmin(ctx, "refreshQueues"); err != nil {
		return preview, err
	}
	if a.mutable != nil && !a.mutable.current.Load().FollowsFile {
		return preview, errMutable
	}
	var candidate conf.Candidate
	if readCandidate != nil {
		var err error
		candidate, err = readCandidate()
		if err != nil {
			return preview, err
		}
	}
	var settings sched.Settings
	var current, next sched.Config
	err := a.reload(func(c *conf.Config) (err error) {
		if readCandidate != nil {
			c, err = withCandidate(c, candidate)
			if err != nil {
				return err
			}
		}
		var warnings []*conf.Error
		next, warnings, err = a.loadNextQueues(c)
		for _, warning := range warnings {
			preview.Warnings = append(preview.Warnings, warning.Error())
		}
		settings = a.sched
		current = a.queues
		if err == nil {
			a.loop.scan(func(c *core.Core, lock sched.ReadLock) { err = c.Compatible(next, lock) })
		}
		return err
	})
	if err != nil {
		return preview, err
	}
	a.compare(&preview, settings, current, next)
	return preview, nil
}

// compare adds to a preview whom a change affects. It must not hold a.mu.
func (a *adminService) compare(preview *internalapi.Preview, settings sched.Settings, current, next sched.Config) {
	var size yarn.Resource
	a.loop.read(func(c *core.Core) { size = c.DefaultPartitionSize() })
	preview.Queues = a.compareQueues(current.Describe(size), next.Describe(size))
	preview.Placement = a.comparePlacement(settings, current, next)
}

// QueueFile is the path of the file that holds the queues, which need not exist. It is "" if there can be none.
func QueueFile(c *conf.Config) string {
	if _, name := schedulerClass(c); name == sched.CapacityScheduler {
		return c.Path(CapacityFile)
	}
	return allocationFile(c)
}

// withCandidate puts a candidate in the place of the queue file.
func withCandidate(c *conf.Config, candidate conf.Candidate) (*conf.Config, error) {
	path := QueueFile(c)
	top := "configuration"
	if allocationFile(c) != "" {
		top = "allocations"
	}
	if path == "" {
		return nil, errors.New("the ResourceManager reads no queue file for the candidate to replace; try it with `heddle check`")
	}
	return c.WithCandidate(path, candidate, top, ClassKey, mapping.JSONFileKey)
}

// comparePlacement lists whose applications would be placed differently. It may look up groups, so it must not hold a.mu.
func (a *adminService) comparePlacement(settings sched.Settings, current, next sched.Config) []internalapi.PlacementChange {
	var live []sched.AppSubmission
	a.loop.scan(func(c *core.Core, lock sched.ReadLock) { live = c.Submissions(lock) })
	diff := sched.ComparePlacement(settings, current, next, a.users.Groups)
	for _, submission := range live {
		diff.Try(submission)
	}
	return internalapi.PlacementChanges(diff)
}

// PlacementChangesFrom lists whose applications s would place differently from before. It looks up no groups.
func (s Settings) PlacementChangesFrom(before Settings) []internalapi.PlacementChange {
	return internalapi.PlacementChanges(sched.ComparePlacement(s.core.Sched, before.queues, s.queues, nil))
}

// compareQueues lists the queues that differ, each with the live applications in it.
func (a *adminService) compareQueues(before, after []sched.QueueSummary) []internalapi.QueueChange {
	changes := internalapi.Compare(before, after)
	for i := range changes {
		var ids []yarn.AppID
		a.loop.scan(func(c *core.Core, lock sched.ReadLock) { ids = c.AppsIn(changes[i].Path, lock) })
		for _, id := range ids {
			changes[i].Applications = append(changes[i].Applications, id.String())
		}
	}
	return changes
}
