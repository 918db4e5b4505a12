package rm

import (
	"context"
	"net/http"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (p *pageBackend) Node(ctx context.Context, id yarn.NodeID) (detail core.NodeDetail, err error) {
	viewer, err := callerUser(ctx, p.reader.users)
	if err != nil {
		return detail, err
	}
	var known bool
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { detail, known = c.NodeDetail(id, viewer, lock) })
	if !known {
		return detail, webapp.Errorf(http.StatusNotFound, "the ResourceManager knows no node %.300s", id)
	}
	reports := []yarn.NodeReport{detail.Report}
	p.reader.nodeSessions.CompleteReports(reports)
	detail.Report = reports[0]
	return detail, nil
}

func (p *pageBackend) Waiting() (waits map[yarn.AppID]core.BriefWait) {
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { waits = c.BriefWaits(time.Now(), lock) })
	return waits
}
