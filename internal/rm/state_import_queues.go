package rm

import (
	"net/netip"
	"strings"

	"heddle/internal/auth/identity"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// completeQueues finds the parent of each auto-created queue that Hadoop has stored by its leaf name only, as it does when
// the user has asked for the queue by that name. The mapping rules are applied again, and count if they give that name.
// Hadoop: CSMappingPlacementRule.getPlacementForApp.
func (i *Import) completeQueues() {
	s := i.settings
	declared := map[string]bool{}
	for q := range sched.New(s.core.Sched, s.queues, 0).Root().All() {
		declared[q.Name] = true
	}
	var users *identity.Resolver
	for n := range i.Apps {
		app := &i.Apps[n]
		if declared[app.Queue] || strings.Contains(app.Queue, ".") {
			continue
		}
		if users == nil {
			_ = s.identity.Load() // without the groups no rule may match, and rehearse then names the application
			users = identity.New(s.identity, i.log)
		}
		if user, err := users.User(app.User, "", netip.Addr{}); err == nil {
			app.Queue = s.mappedQueue(sched.AppSubmission{ID: app.ID, User: user, Name: app.Submission.Name}, app.Queue)
		}
	}
}

// mappedQueue gives the path of the queue that a new submission would get, if that has the given name, or else the name.
func (s Settings) mappedQueue(r sched.AppSubmission, name string) string {
	settings := s.core.Sched
	settings.ACLs = false // Hadoop has admitted it
	for _, asked := range []string{yarn.DefaultQueue, name} {
		r.Queue = asked
		placement, err := sched.New(settings, s.queues, 0).Policy().Place(r) // a new one, since this may create the queue
		if err == nil && placement.Queue.Name == name {
			return placement.Queue.Path
		}
	}
	return name
}
