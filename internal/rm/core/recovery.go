package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// recovery is the state of a work-preserving restart. The store has applications, their attempts and the nodes' ids, but
// no tasks and no requests. NodeManagers report their containers as they register, and AMs register and ask again, in
// any order.
type recovery struct {
	epoch            int64                       // containers whose ids have a lower one are from before the restart
	resumed          time.Time                   // when grants were last allowed again
	waitOver         bool                        // Settings.SchedulingWait has passed
	awaitedNodes     map[yarn.NodeID]*NodeRecord // stored, and not registered yet; nothing is granted while there are any
	attemptsByAMNode map[yarn.NodeID][]*attempt  // by the node that should report each one's AM

	// endedApps are the stored applications that have ended since, and whose containers a late node may yet report. It is nil
	// once every stored node is back, or lateNodeWait has passed.
	endedApps map[yarn.AppID]*app
}

// recover loads the stored nodes and applications. Hadoop: RMAppManager.recover.
func (c *Core) recover(stored Stored) {
	c.recovery = recovery{epoch: stored.Epoch, awaitedNodes: map[yarn.NodeID]*NodeRecord{}, attemptsByAMNode: map[yarn.NodeID][]*attempt{}}
	for _, node := range stored.Nodes {
		c.recovery.awaitedNodes[node.ID] = &node
		if node.Given != (SizeOverride{}) {
			c.nodes.sizeOverrides[node.ID] = node.Given
		}
	}
	c.sched.Pause(len(stored.Nodes) > 0)
	if len(stored.Nodes) > 0 {
		c.recovery.endedApps = map[yarn.AppID]*app{}
	}
	// Those that had started go first, so that the others find the limits on AMs and applications as they were.
	for _, started := range []bool{true, false} {
		for i := range stored.Apps {
			if stored.Apps[i].started() == started {
				c.recoverApp(&stored.Apps[i])
			}
		}
	}
}

// started reports whether the application had been activated in its queue before the restart.
func (s *StoredApp) started() bool {
	if len(s.Attempts) == 0 {
		return false
	}
	last := s.Attempts[len(s.Attempts)-1]
	return last.AM.ID != yarn.ContainerID{} || last.Number > 1 || s.Submission.Unmanaged && s.Usage != ResourceTime{}
}

// recoverApp puts a stored application back in its queue. It resumes the last attempt if that may have an AM, and else
// starts one.
func (c *Core) recoverApp(stored *StoredApp) {
	submission := stored.Submission // a copy, so that it does not keep all the others alive
	a := &app{core: c, AppRecord: stored.AppRecord, submission: &submission, reportedState: yarn.AppAccepted}
	a.Attempts = slices.Clone(a.Attempts)
	a.tags, _ = yarn.ParseTags(submission.Tags) // a ResourceManager that ignores these tags may have accepted a malformed one
	a.Gang.Members = slices.Clone(a.Gang.Members)
	a.gang.fetched = a.Gang.Granted
	a.usageGapStart = stored.uncountedSince(c.now)
	a.usageCharged = a.Usage
	c.addApp(a)
	a.announceAccepted()
	request := a.schedSubmission()
	request.Priority = a.Priority
	request.HasPriority = true
	request.Recovered = true
	request.Started = stored.started()
	if _, err := a.addToScheduler(request); err != nil {
		a.endWith(yarn.AppFailed, yarn.StatusFailed, fmt.Sprintf(
			"Application %v could not be recovered after the ResourceManager restarted, because its queue %s is gone or has changed: %v",
			a.ID, a.Queue, err))
		return
	}
	a.fire(appRecovered)
	a.watchLifetime()

	n := len(a.Attempts)
	if n > 0 && a.Attempts[n-1].State == yarn.AttemptScheduled { // it had no AM yet, so its number is free
		n--
		a.Attempts = a.Attempts[:n]
	}
	if n == 0 || attemptEnded(a.Attempts[n-1].State) {
		a.startAttempt()
		return
	}
	t := &attempt{app: a, AttemptRecord: a.Attempts[n-1]}
	a.attempt = t
	if a.ClientToAMKey == nil { // Kerberos may have been turned on since
		a.newClientToAMKey()
	}
	a.Attempts = a.Attempts[:n-1]
	registered := t.State == yarn.AttemptRunning
	t.State = yarn.AttemptNew
	t.fire(attemptRecovered)
	if registered {
		a.reportedState = yarn.AppRunning
		t.fire(attemptRegistered)
		a.fire(appRegistered)
	}
	if !submission.Unmanaged {
		c.recovery.attemptsByAMNode[t.AM.Node] = append(c.recovery.attemptsByAMNode[t.AM.Node], t)
	}
}

// nodeRegistered recovers the containers that a node was given before the restart, and fails the attempts whose AM it
// should have had. Hadoop: AbstractYarnScheduler.recoverContainersOnNode.
func (r *recovery) nodeRegistered(n *node, registration *yarn.RegisterNodeManagerRequest) {
	for i := range registration.Containers {
		n.recoverOnce(&registration.Containers[i])
	}
	for _, t := range r.attemptsByAMNode[n.id] {
		if !t.ended() && t.am == nil {
			t.amLost(amFailure{
				exit: yarn.ExitAborted, neverRan: t.State == yarn.AttemptLaunched,
				diagnostics: fmt.Sprintf("The ResourceManager restarted, and %v came back without the ApplicationMaster of %v.", n.id, t.id()),
			})
		}
	}
	delete(r.attemptsByAMNode, n.id)
	if r.awaitedNodes[n.id] != nil {
		delete(r.awaitedNodes, n.id)
		if len(r.awaitedNodes) == 0 {
			r.endedApps = nil
			n.core.resumeScheduling()
		}
	}
}

// recoverFromFirstHeartbeat looks at a node's first heartbeat. Until its registration was answered, the node still honoured the
// tokens of the earlier ResourceManager, so it may have started containers that the registration did not list.
func (n *node) recoverFromFirstHeartbeat(statuses []yarn.ContainerStatus) {
	if n.recoverySeen == nil {
		return
	}
	for _, status := range statuses {
		n.recoverOnce(&yarn.NodeContainer{ContainerStatus: status, Created: n.core.now})
	}
	n.recoverySeen = nil
}

// recoverOnce considers each container from before the restart only once, so that none comes back after its release.
func (n *node) recoverOnce(reported *yarn.NodeContainer) {
	if id := reported.ID; n.recoverySeen != nil && id.Epoch() < n.core.recovery.epoch && !n.recoverySeen[id] {
		n.recoverySeen[id] = true
		n.recoverContainer(reported)
	}
}

// recoverContainer makes a reported container one of its application's again. If it does not, reconcileContainers finds
// the container unknown, and has it killed.
func (n *node) recoverContainer(reported *yarn.NodeContainer) {
	id := reported.ID
	a := cmp.Or(n.core.apps[id.Attempt.App], n.core.recovery.endedApps[id.Attempt.App])
	if a == nil {
		return
	}
	if !a.live() && a.outcome.state != yarn.AppFinished || a.amGone() {
		a.countOutageAfterEnd(reported)
		return
	}
	if n.containers.get(id) != nil || a.containers.get(id) != nil {
		return
	}
	a.countOutage(reported)
	t := a.attempt
	earlier := id.Attempt.Number != t.Number
	if earlier && (!a.submission.KeepContainers || a.wasAM(id)) {
		return
	}
	if n.schedNode == nil || reported.Size.IsZero() { // the scheduler cannot count it, so it will be killed
		done := completion{ID: id, exit: reported.ExitStatus, diagnostics: reported.Diagnostics}
		if reported.State != yarn.ContainerComplete {
			done.exit = yarn.ExitAborted
			done.diagnostics = "Container could not be recovered after the ResourceManager restarted"
		}
		a.containerFinished(done)
		return
	}
	recovered := newContainer()
	*recovered = sched.Container{
		ID: id, App: a.schedApp, Node: n.schedNode, Size: reported.Size, RequestID: reported.RequestID, Priority: reported.Priority,
		AM: id == t.AM.ID, Owner: recovered.Owner,
	}
	if !recovered.AM {
		recovered.Member = a.recoverMember(reported)
		recovered.Granted = yarn.Earliest(reported.Created, n.core.now).UnixNano()
	}
	n.core.sched.RecoverContainer(recovered, reported.Label, reported.Tags)
	ct := a.addContainer(recovered, n)
	a.nodesWithFiles.add(n.serial)
	ct.version = reported.Version
	ct.created = reported.Created.UnixMilli()
	if reported.Use != nil && !reported.Finished.IsZero() {
		ct.chargeUseOfOutage(reported.Use, yarn.Earliest(reported.Finished, n.core.now))
	}
	ct.fire(containerAcquire)
	switch {
	case ct.AM:
		t.am = ct
	case a.forAM.pendingRelease[id]:
		delete(a.forAM.pendingRelease, id)
		ct.end(containerRelease, yarn.ExitAborted, releasedDiagnostics)
	case earlier:
		a.forAM.fromPreviousAttempts = append(a.forAM.fromPreviousAttempts, ct)
	}
}

func (c *Core) resumeScheduling() {
	c.recovery.resumed = c.now
	c.sched.Pause(false)
}

// endSchedulingWait gives up on the nodes that have not registered again. An AM that has registered may still be alive
// on one, and has its usual time to call. One that has not gets a new attempt now, if its application may have more
// than one.
func (c *Core) endSchedulingWait() {
	r := &c.recovery
	r.waitOver = true
	c.sched.CapToNodes()
	c.resumeScheduling()
	for _, id := range slices.SortedFunc(maps.Keys(r.awaitedNodes), yarn.NodeID.Compare) {
		c.logEvent("node not back after the restart", id, "")
		c.write(Write{Node: &NodeRecord{ID: id, Gone: true}})
	}
	r.awaitedNodes = nil
	for _, id := range slices.SortedFunc(maps.Keys(r.attemptsByAMNode), yarn.NodeID.Compare) {
		for _, t := range r.attemptsByAMNode[id] {
			if t.State == yarn.AttemptLaunched && t.app.maxAttempts() > 1 {
				t.amLost(amFailure{
					exit:        yarn.ExitAborted,
					diagnostics: fmt.Sprintf("The ResourceManager restarted while launching %v, and %v has not come back.", t.id(), id),
				})
			}
		}
	}
}
