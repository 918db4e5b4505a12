package rm

import (
	"errors"
	"net/netip"
	"time"

	"heddle/internal/conf"
	"heddle/internal/core"
	"heddle/internal/rm/web"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// backend is the daemon as its web port sees it.
type backend struct{ *daemon }

func (b backend) Explain(id yarn.AppID, user string) (e core.Explanation, err error) {
	viewer, err := b.users.User(user, "", netip.Addr{})
	if err != nil {
		return e, err
	}
	b.loop.read(func(c *core.Core) { e, err = c.Explain(id, viewer, time.Now()) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return e, err
	}
	ended, err := b.viewableEnded(id, viewer)
	if err != nil {
		return e, err
	}
	return ended.Explain(), nil
}

func (b backend) PreviewRefresh(user string) (preview web.Preview, err error) {
	by, err := b.users.User(user, "", netip.Addr{})
	if err == nil {
		err = b.checkAdmin(by, "refreshQueues")
	}
	if err != nil {
		return preview, err
	}
	err = b.admin.reload(func(c *conf.Config) error {
		next, warnings, err := b.admin.nextQueues(c)
		if err != nil {
			return err
		}
		var size yarn.Resource
		b.loop.read(func(c *core.Core) { size, err = c.Size(), c.Compatible(next) })
		for _, warning := range warnings {
			preview.Warnings = append(preview.Warnings, warning.Error())
		}
		preview.Queues = b.compare(b.admin.queues.Describe(size), next.Describe(size))
		return err
	})
	return preview, err
}

// compare lists the queues that differ, each with the live applications in it.
func (b backend) compare(before, after []sched.QueueSummary) []web.QueueChange {
	changes := web.Compare(before, after)
	b.loop.read(func(c *core.Core) {
		for i := range changes {
			for _, id := range c.AppsIn(changes[i].Path) {
				changes[i].Applications = append(changes[i].Applications, id.String())
			}
		}
	})
	return changes
}
