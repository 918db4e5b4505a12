package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// recovery is the state of taking up an earlier ResourceManager's work. Only applications and their AMs were
// stored. Nodes report the containers, and AMs ask again, in any order.
type recovery struct {
	epoch    int64
	resumed  time.Time                   // when grants were last allowed again
	over     bool                        // the scheduling wait has passed
	expected map[yarn.NodeID]*NodeRecord // the nodes that are not back yet; nothing is granted without them
	ams      map[yarn.NodeID][]*attempt  // by the node that should have each one's container
}

func (c *Core) recover(stored Stored) {
	c.recovery = recovery{epoch: stored.Epoch, expected: map[yarn.NodeID]*NodeRecord{}, ams: map[yarn.NodeID][]*attempt{}}
	for _, node := range stored.Nodes {
		c.recovery.expected[node.ID] = &node
		if node.Given != (GivenSize{}) {
			c.nodes.givenSizes[node.ID] = node.Given
		}
	}
	c.sched.Pause(len(stored.Nodes) > 0)
	// Those that had started go first, so that the others find the limits on AMs and applications as they were.
	for _, started := range []bool{true, false} {
		for i := range stored.Apps {
			if stored.Apps[i].started() == started {
				c.recoverApp(&stored.Apps[i])
			}
		}
	}
}

func (s *StoredApp) started() bool {
	if len(s.Attempts) == 0 {
		return false
	}
	last := s.Attempts[len(s.Attempts)-1]
	return last.AM.ID != yarn.ContainerID{} || last.Number > 1 || s.Submission.Unmanaged && s.Usage != ResourceTime{}
}

func (c *Core) recoverApp(stored *StoredApp) {
	submission := stored.Submission // a copy, so that it does not keep all the others alive
	a := &app{core: c, AppRecord: stored.AppRecord, submission: &submission, shown: yarn.AppAccepted}
	a.Attempts = slices.Clone(a.Attempts)
	a.uncounted = stored.uncountedSince(c.now)
	c.hold(a)
	request := a.request()
	request.Priority, request.HasPriority, request.Recovered, request.Started = a.Priority, true, true, stored.started()
	if _, err := a.join(request); err != nil {
		a.conclude(yarn.AppFailed, yarn.StatusFailed, fmt.Sprintf(
			"Application %v could not be taken up after the ResourceManager restarted, because its queue %s is gone or has changed: %v",
			a.ID, a.Queue, err))
		return
	}
	a.fire(appRecovered)
	a.watchLifetime()

	n := len(a.Attempts)
	if n > 0 && a.Attempts[n-1].State == yarn.AttemptScheduled { // it had no AM yet, so its number is free
		a.Attempts, n = a.Attempts[:n-1], n-1
	}
	if n == 0 || attemptEnded(a.Attempts[n-1].State) {
		a.startAttempt()
		return
	}
	t := &attempt{app: a, AttemptRecord: a.Attempts[n-1]}
	a.attempt, a.Attempts = t, a.Attempts[:n-1]
	registered := t.State == yarn.AttemptRunning
	t.State = yarn.AttemptNew
	if t.fire(attemptRecovered); registered {
		a.shown = yarn.AppRunning
		t.fire(attemptRegistered)
		a.fire(appRegistered)
	}
	if !submission.Unmanaged {
		c.recovery.ams[t.AM.Node] = append(c.recovery.ams[t.AM.Node], t)
	}
}

// nodeBack adopts the containers that a node was given before the restart.
func (r *recovery) nodeBack(n *node, registration *yarn.RegisterNodeManagerRequest) {
	for i := range registration.Containers {
		n.inherit(&registration.Containers[i])
	}
	for _, t := range r.ams[n.id] {
		if !t.ended() && t.am == nil {
			t.lose(failure{
				exit: yarn.ExitAborted, neverRan: t.State == yarn.AttemptLaunched,
				diagnostics: fmt.Sprintf("The ResourceManager restarted, and %v came back without the ApplicationMaster of %v.", n.id, t.id()),
			})
		}
	}
	delete(r.ams, n.id)
	if r.expected[n.id] != nil {
		if delete(r.expected, n.id); len(r.expected) == 0 {
			n.core.resume()
		}
	}
}

// adoptLatecomers looks at a node's first heartbeat. Until its registration was answered, the node still honoured the
// tokens of the earlier ResourceManager, so it may have started containers that the registration did not list.
func (n *node) adoptLatecomers(statuses []yarn.ContainerStatus) {
	if n.inherited == nil {
		return
	}
	for _, status := range statuses {
		n.inherit(&yarn.NodeContainer{ContainerStatus: status, Created: n.core.now})
	}
	n.inherited = nil
}

// inherit considers each container from before the restart once, so that none comes back after its release.
func (n *node) inherit(reported *yarn.NodeContainer) {
	if id := reported.ID; n.inherited != nil && id.Epoch() < n.core.recovery.epoch && !n.inherited[id] {
		n.inherited[id] = true
		n.adopt(reported)
	}
}

func (n *node) adopt(reported *yarn.NodeContainer) {
	id := reported.ID
	a := n.core.apps[id.Attempt.App]
	if a == nil || !a.live() && a.end.state != yarn.AppFinished || a.amGone() || n.containers.get(id) != nil || a.containers.get(id) != nil {
		return
	}
	t := a.attempt
	earlier := id.Attempt.Number != t.Number
	if earlier && (!a.submission.KeepContainers || a.wasAM(id)) {
		return
	}
	if n.entry == nil || reported.Size.IsZero() { // it cannot be booked, so it will be killed
		news := completion{ID: id, exit: reported.ExitStatus, diagnostics: reported.Diagnostics}
		if reported.State != yarn.ContainerComplete {
			news.exit, news.diagnostics = yarn.ExitAborted, "Container could not be taken up after the ResourceManager restarted"
		}
		a.completed(news)
		return
	}
	entry := newContainer()
	*entry = sched.Container{
		ID: id, App: a.entry, Node: n.entry, Size: reported.Size, RequestID: reported.RequestID, Priority: reported.Priority,
		AM: id == t.AM.ID, Owner: entry.Owner,
	}
	n.core.sched.Adopt(entry, reported.Label, reported.Tags)
	ct := a.enter(entry, n)
	a.countOutage(reported)
	a.visited.add(n.serial)
	ct.version, ct.created = reported.Version, reported.Created.UnixMilli()
	ct.fire(containerFetched)
	switch {
	case ct.AM:
		t.am = ct
	case a.inbox.released[id]:
		delete(a.inbox.released, id)
		ct.end(containerGivenBack, yarn.ExitAborted, releasedDiagnostics)
	case earlier:
		a.inbox.inherited = append(a.inbox.inherited, ct)
	}
}

func (c *Core) resume() {
	c.recovery.resumed = c.now
	c.sched.Pause(false)
}

// stopWaiting gives up on the nodes that are not back. An AM that has registered may still be alive on one, and
// has its usual time to call. One that has not is started again now, if it may be.
func (c *Core) stopWaiting() {
	r := &c.recovery
	r.over = true
	c.sched.CapToNodes()
	c.resume()
	for _, id := range slices.SortedFunc(maps.Keys(r.expected), yarn.NodeID.Compare) {
		c.note("node not back after the restart", id, "")
		c.write(Write{Node: &NodeRecord{ID: id, Gone: true}})
	}
	r.expected = nil
	for _, id := range slices.SortedFunc(maps.Keys(r.ams), yarn.NodeID.Compare) {
		for _, t := range r.ams[id] {
			if t.State == yarn.AttemptLaunched && t.app.maxAttempts() > 1 {
				t.lose(failure{
					exit:        yarn.ExitAborted,
					diagnostics: fmt.Sprintf("The ResourceManager restarted while launching %v, and %v has not come back.", t.id(), id),
				})
			}
		}
	}
}
