package nm

import (
	"errors"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/nm/localize"
	"heddle/internal/pb/nodepb"
	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// This file stores what a launched container needs to be launched again. It is all in the container's one record, so a crash
// never leaves half of a change.

// encodeLaunch returns nil for a container that has not been launched. The caller holds the lock.
func encodeLaunch(c *container) *nodepb.Launch {
	if c.launchRecord == nil || c.relaunch.lostContext {
		return c.launchRecord
	}
	stored := proto.CloneOf(c.launchRecord)
	stored.Cached = c.lease.Dirs()
	stored.StaleLinks = c.relaunch.staleLinks
	stored.RelaunchAt = yarn.EpochMillis(c.relaunch.at)
	stored.Retries = c.relaunch.retries
	stored.Notes = c.relaunch.notes
	stored.FailedResources = maps.Clone(c.late.failed)
	for _, at := range c.relaunch.retryTimes {
		stored.RetryTimes = append(stored.RetryTimes, at.UnixMilli())
	}
	stored.Context = encodeContext(c.localizedContext)
	if previous := c.relaunch.rollback; previous != nil {
		stored.Rollback = encodeContext(*previous)
		stored.Rollback.Cached = previous.lease.Dirs()
	}
	// These messages have no required field, so marshalling cannot fail.
	if request := c.late.reinitialization; request != nil {
		stored.Reinitialization, _ = wire.ReInitialize.Request.Marshal(nil, *request)
	}
	if len(c.late.pending) > 0 {
		stored.Localization, _ = wire.Localize.Request.Marshal(nil, yarn.LocalizationRequest{ID: c.ID, Resources: c.late.pending})
	}
	return stored
}

func encodeContext(l localizedContext) *nodepb.LaunchContext {
	encoded, _ := wire.LaunchContext.Marshal(nil, l.launchContext) // it has no required field
	return &nodepb.LaunchContext{Context: encoded, Links: l.lease.Paths}
}

// restoreLaunch undoes encodeLaunch, and takes leases on the resources. After an error the container can be adopted, but not
// launched again. The caller holds the lock.
func (c *container) restoreLaunch() (err error) {
	stored := c.launchRecord
	c.workDir = stored.WorkDir
	c.logDir = stored.LogDir
	c.logDirs = stored.LogDirs
	c.bundle = stored.Bundle
	c.gpus = stored.Gpus
	c.noNetwork = stored.NoNetwork
	c.relaunch.hasStarted = true
	c.lease = c.m.inherit(stored.Cached, stored.Context.GetLinks())

	current, currentErr := wire.LaunchContext.Unmarshal(nil, stored.Context.GetContext())
	previous, previousErr := wire.LaunchContext.Unmarshal(nil, stored.Rollback.GetContext())
	late, lateErr := decodeLate(stored)
	err = errors.Join(currentErr, previousErr, lateErr)
	if err != nil || stored.Context == nil {
		c.relaunch.lostContext = true
		return err
	}
	c.launchRecord = &nodepb.Launch{ // the part that changes only with a launch
		WorkDir: stored.WorkDir, RecordDir: stored.RecordDir, LogDir: stored.LogDir, LogDirs: stored.LogDirs,
		Gpus: stored.Gpus, Bundle: stored.Bundle, NoNetwork: stored.NoNetwork,
	}
	c.launchContext = current
	c.late = late
	c.relaunch.retries = stored.Retries
	c.relaunch.staleLinks = stored.StaleLinks
	c.relaunch.notes = stored.Notes
	if stored.RelaunchAt != 0 {
		c.relaunch.at = time.UnixMilli(stored.RelaunchAt)
	}
	for _, at := range stored.RetryTimes {
		c.relaunch.retryTimes = append(c.relaunch.retryTimes, time.UnixMilli(at))
	}
	if stored.Rollback != nil {
		c.relaunch.rollback = &localizedContext{launchContext: previous, lease: c.m.inherit(stored.Rollback.Cached, stored.Rollback.Links)}
	}
	return nil
}

func decodeLate(stored *nodepb.Launch) (late lateLocalization, err error) {
	late.failed = stored.FailedResources
	if len(stored.Reinitialization) > 0 {
		request, err := wire.ReInitialize.Request.Unmarshal(nil, stored.Reinitialization)
		if err != nil {
			return late, err
		}
		late.reinitialization = &request
	}
	if len(stored.Localization) > 0 {
		request, err := wire.Localize.Request.Unmarshal(nil, stored.Localization)
		if err != nil {
			return late, err
		}
		late.pending = request.Resources
	}
	return late, nil
}

func (m *containerManager) inherit(dirs []string, links map[string]string) *localize.Lease {
	lease := m.cache.Inherit(dirs)
	lease.Paths = links
	return lease
}
