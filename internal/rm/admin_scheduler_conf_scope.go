package rm

import (
	"errors"
	"fmt"
	"slices"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/rm/schedconf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// These checks keep a change by a queue's administrator, who is not one of the cluster, within that queue. They need s.mu.

func errOutOfScope(cause error) error {
	return yarn.ErrAccessDenied.Errorf("User is not admin of all modified queues.\n%v", cause)
}

// administeredBy asks the running queue at a path, or else its nearest ancestor. An ACL that admits everyone, as root's does by
// default, names no administrator.
func (s *schedulerConf) administeredBy(by author) func(path string) bool {
	return func(path string) (administers bool) {
		s.loop.read(func(c *core.Core) {
			for ; path != ""; path, _ = yarn.SplitQueuePath(path) {
				if rights := c.RightsIn(path, by.User); rights.Queue == path {
					administers = rights.Administer && !c.RightsIn(path, acl.User{}).Administer
					return
				}
			}
		})
		return administers
	}
}

// checkNamedQueues comes first, so that a refusal tells a stranger nothing of the configuration.
func (s *schedulerConf) checkNamedQueues(update *schedconf.Update, by author) error {
	paths := update.Paths()
	if len(update.Global) > 0 || len(paths) == 0 {
		return errOutOfScope(errors.New("only those in yarn.admin.acl may change the whole scheduler; name a queue"))
	}
	administers := s.administeredBy(by)
	for _, path := range paths {
		if len(path) > schedconf.MaxKeyBytes || !administers(path) {
			return errOutOfScope(fmt.Errorf("%s does not administer %.200q; name them in its acl_administer_queue, "+
				"and see that neither it nor a queue above it has * there, which is root's default", by.Name, path))
		}
	}
	return nil
}

// checkNoCapture refuses a new queue to which the mapping rules would send the applications of whoever has its name.
func (s *schedulerConf) checkNoCapture(p *proposedConf) error {
	added := schedconf.Added(s.current.Load().Values, p.values)
	if len(added) == 0 {
		return nil
	}
	diff := sched.ComparePlacement(s.sched, s.queues, p.queues, func(user string) []string { return []string{user, user} })
	for _, path := range added {
		_, name := yarn.SplitQueuePath(path)
		diff.Try(sched.AppSubmission{User: acl.User{Name: name}, Name: name})
	}
	for _, change := range diff.Changes() {
		if slices.Contains(added, change.To) {
			return errOutOfScope(fmt.Errorf("the mapping rules would send others' applications to %s; choose another name", change.To))
		}
	}
	return nil
}
