package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The scheduler grants a gang in one step. This file keeps it whole after that: it tells the scheduler how many members are
// missing, and releases a part that cannot be completed. Most of it concerns the gang that an application's tag declares.
// One that is asked for by its request id has no replacements: its AM asks for another.

// gangState is what the core knows of an application's gangs beyond its GangRecord.
type gangState struct {
	live     int32  // members of the tag's gang that have not ended
	fetched  bool   // an AM may have been told of some of them
	savedSeq uint64 // of the Write that has the latest of them
	grew     bool   // members have been granted since the last review
	shrank   bool   // members have ended for good since the last review
	broken   bool   // a member of any gang has ended before its AM was told of it
	queued   bool   // the application is in Core.gangsToReview

	// Members that have succeeded or had their time, and whose ends the AM has not acknowledged. The stored size still counts
	// them: after a restart their nodes report them again, and what the AM is told then decides whether they are replaced.
	overUnsent, overSent int32

	replaceBy time.Duration // in Core.uptime: the end of the wait for missing members; zero if there is no such wait
	wake      time.Time     // of the deadline that was last added for replaceBy
}

// maxMemberRanges bounds the record of a gang whose members are replaced for ever.
const maxMemberRanges = 1000

const gangReplacementKey = "heddle.gang.replacement-timeout-ms"

func (r ContainerRange) has(id yarn.ContainerID) bool {
	return id.Attempt == r.First.Attempt && id.ID >= r.First.ID && id.ID < r.First.ID+r.Count
}

func (g *GangRecord) addMember(id yarn.ContainerID) {
	if n := len(g.Members); n > 0 {
		last := &g.Members[n-1]
		if id.Attempt == last.First.Attempt && id.ID == last.First.ID+last.Count {
			last.Count++
			return
		}
	}
	g.Members = append(g.Members, ContainerRange{id, 1})
	g.Members = g.Members[max(len(g.Members)-maxMemberRanges, 0):]
}

func (ct *container) inTaggedGang() bool { return ct.Member && !yarn.IsGangRequest(ct.RequestID) }

// restartGang is for a new attempt, which forms the gang again. Members that are kept across attempts remain members.
func (a *app) restartGang() {
	switch {
	case !a.Gang.Granted:
	case !a.submission.KeepContainers:
		a.Gang = GangRecord{}
		a.gang.fetched = false
	case a.gang.live == 0:
		a.Gang.Size = a.tags.Gang
	default:
		a.Gang.Size += a.gang.overUnsent + a.gang.overSent
	}
	a.gang.overUnsent = 0
	a.gang.overSent = 0
	a.gang.replaceBy = 0
}

func (a *app) memberGranted(ct *container) {
	switch {
	case ct.inTaggedGang():
		a.gang.live++
		a.Gang.addMember(ct.ID)
		a.Gang.Size = max(a.Gang.Size, a.gang.live)
	case a.tags.Gang == 0 || a.Gang.Granted:
		return
	default: // a gang by request id stands for the one that the tag declares
	}
	a.Gang.Granted = true
	a.gang.grew = true
	a.queueGangReview()
}

// memberEnded keeps a member's place open for a replacement, unless its work is over: it has succeeded, has had its time, or
// was released while it ran. An AM may give up on a silent node long before the node expires, so a release there is a loss.
func (a *app) memberEnded(ct *container, was containerState, exit int32) {
	a.gang.broken = a.gang.broken || was == containerAllocated
	if ct.inTaggedGang() {
		a.gang.live--
		dismissed := ct.state == containerReleased && was == containerRunning && !ct.node.stale
		switch {
		case a.attempt.State != yarn.AttemptRunning || len(a.forAM.fromPreviousAttempts) > 0: // a new AM will ask for it, not knowing of it
		case dismissed:
			a.Gang.Size--
			a.gang.shrank = true
		case (exit == 0 || exit == yarn.ExitTimeLimit) && was != containerAllocated:
			a.Gang.Size--
			a.gang.overUnsent++
		}
	}
	a.queueGangReview()
}

// memberEndsSent follows an allocate response, which has all the ends so far.
func (g *gangState) memberEndsSent() {
	g.overSent += g.overUnsent
	g.overUnsent = 0
}

// memberEndsAcknowledged stores the smaller size, since the nodes are about to forget the members that have ended.
func (a *app) memberEndsAcknowledged() {
	if a.gang.overSent > 0 {
		a.gang.overSent = 0
		a.gang.shrank = true
		a.queueGangReview()
	}
}

// applyWithReleases releases containers and applies an update. An AM that releases running members and asks for more in the
// same call is replacing them, as when their node has died and is not yet stale. So their places stay open.
func (a *app) applyWithReleases(releases []yarn.ContainerID, update sched.Update) (unwanted []*sched.Container) {
	size := a.Gang.Size
	for _, id := range releases {
		a.release(id)
	}
	dismissed := size - a.Gang.Size
	if dismissed == 0 {
		return a.core.sched.Apply(a.schedApp, update)
	}
	askedBefore := a.askedForUpTo(math.MaxInt32)
	unwanted = a.core.sched.Apply(a.schedApp, update)
	missing := a.Gang.Size - a.gang.live
	more := a.askedForUpTo(math.MaxInt32) - max(askedBefore, missing)
	a.Gang.Size += min(max(more, 0), dismissed)
	return unwanted
}

// recoverMember reports whether a container from before the restart is a member of a gang.
func (a *app) recoverMember(reported *yarn.NodeContainer) bool {
	if a.tags.Gang > 0 {
		a.queueGangReview()
		// No task is handed out before its gang is stored. So this one is from a ResourceManager that ignored the tag, and
		// the AM will not ask for a whole gang.
		a.Gang.Granted = a.Gang.Granted || reported.ID.Attempt == a.attempt.id()
		a.gang.fetched = a.Gang.Granted
	}
	if yarn.IsGangRequest(reported.RequestID) {
		return true
	}
	if !slices.ContainsFunc(a.Gang.Members, func(r ContainerRange) bool { return r.has(reported.ID) }) {
		return false
	}
	a.gang.live++
	a.Gang.Size = max(a.Gang.Size, a.gang.live)
	return true
}

// gangUnsaved reports whether the AM must not be told of its new containers yet, since a restart would not know them as members.
func (a *app) gangUnsaved() bool { return a.gang.savedSeq > a.core.durableSeq }

// queueGangReview puts off the consequences of a change, since it may happen in the middle of the scheduler's work.
func (a *app) queueGangReview() {
	if !a.gang.queued {
		a.gang.queued = true
		a.core.gangsToReview = append(a.core.gangsToReview, a)
	}
}

// reviewGangs comes before the scheduler grants, and before AMs are told of grants. It reports whether there was any to review.
func (c *Core) reviewGangs() bool {
	if len(c.gangsToReview) == 0 {
		return false
	}
	for _, a := range c.gangsToReview {
		if a.live() && !a.amGone() {
			a.reviewGang()
		}
		a.gang.queued = false
	}
	c.gangsToReview = emptied(c.gangsToReview)
	return true
}

func (a *app) reviewGang() {
	g := &a.gang
	if g.broken {
		a.takeBackUnfetchedMembers()
	}
	if g.grew || g.shrank {
		a.save()
	}
	if g.grew {
		g.savedSeq = a.lastWriteSeq
		g.replaceBy = 0
		if f := a.core.fastForward; f != nil {
			a.core.onceWritten(func() { f.granted = append(f.granted, a.ID) })
		}
	}
	g.grew = false
	g.shrank = false
	if a.tags.Gang == 0 {
		return
	}
	if wanted := a.membersToGrant(); wanted != a.schedApp.GangMissing() {
		a.core.sched.SetGang(a.schedApp, wanted)
	}
}

// takeBackUnfetchedMembers sees to it that an AM is never handed a part of a gang. The scheduler asks for them again.
func (a *app) takeBackUnfetchedMembers() {
	for _, ct := range a.forAM.newlyAllocated {
		if ct.Member && !ct.ended() {
			ct.end(containerKill, yarn.ExitAborted, "")
		}
	}
	a.gang.broken = false
	if a.Gang.Granted && !a.gang.fetched {
		a.Gang = GangRecord{}
		a.gang.shrank = true
	}
}

// membersToGrant is how many containers the application must get in one step, before it gets any other.
//
// Missing members are granted together, as many as the AM asks for. If they have not come by replaceBy, the others are
// released, since two parts could wait for each other for ever. With no member left the AM has as long again to ask for all.
func (a *app) membersToGrant() int32 {
	g := &a.gang
	if !a.Gang.Granted {
		return a.tags.Gang
	}
	missing := a.Gang.Size - g.live
	asked := int32(0)
	if missing > 0 {
		asked = a.askedForUpTo(missing)
	}
	if asked == 0 || g.live == 0 && asked == missing || len(a.core.recovery.awaitedNodes) > 0 {
		g.replaceBy = 0
		return missing
	}
	overdue := a.awaitReplacements()
	switch {
	case overdue && g.live > 0:
		a.releaseMembers(missing)
		g.replaceBy = 0
		return a.membersToGrant()
	case overdue || g.live > 0:
		return asked
	}
	return missing
}

// askedForUpTo counts the pending containers that could be members of the tag's gang.
func (a *app) askedForUpTo(most int32) int32 {
	if a.attempt.State != yarn.AttemptRunning || a.schedApp.Total().PendingContainers == 0 {
		return 0
	}
	var count int64
	for _, r := range a.schedApp.PendingRequests(sched.NoLock) {
		if !yarn.IsGangRequest(r.RequestID) {
			count += int64(r.Count)
		}
	}
	return int32(min(count, int64(most)))
}

// awaitReplacements starts the wait for missing members unless it has begun, and reports whether it is over.
func (a *app) awaitReplacements() (overdue bool) {
	c := a.core
	g := &a.gang
	if g.replaceBy == 0 {
		g.replaceBy = c.uptime() + c.settings.GangReplacement
	}
	if c.uptime() >= g.replaceBy {
		return true
	}
	if !g.wake.After(c.now) {
		g.wake = c.timeAt(g.replaceBy)
		c.deadlines.add(g.wake, a.ID)
	}
	return false
}

func (a *app) releaseMembers(missing int32) {
	diagnostics := fmt.Sprintf("Container released because %d of the %d members of its gang could not be replaced within %v, "+
		"the limit set by %s. The gang will be granted again as a whole.",
		missing, a.Gang.Size, a.core.settings.GangReplacement, gangReplacementKey)
	for _, ct := range a.containers.sorted() {
		if ct.inTaggedGang() {
			a.core.logEvent("gang member released", ct.ID, diagnostics)
			ct.end(containerKill, yarn.ExitAborted, diagnostics)
		}
	}
	a.gang.broken = false
}

// replacementSentence adds to the explanation of a wait what will happen to a gang that is missing members.
func (a *app) replacementSentence(now time.Time) string {
	g := &a.gang
	if g.replaceBy == 0 {
		return ""
	}
	left := max(a.core.timeAt(g.replaceBy).Sub(now), 0).Round(time.Second)
	switch {
	case g.live > 0:
		return fmt.Sprintf(" Its gang has lost %d of %d members. Unless they are replaced within %v, the others are released too.",
			a.Gang.Size-g.live, a.Gang.Size, left)
	case left > 0:
		return fmt.Sprintf(" Its gang has lost all its members. In %v it will be as many as are asked for.", left)
	}
	return ""
}

// checkGang verifies the count of members.
func (a *app) checkGang() error {
	var live int32
	for ct := range a.containers.all() {
		if ct.inTaggedGang() {
			live++
		}
	}
	if live != a.gang.live || live > a.Gang.Size {
		return fmt.Errorf("%v counts %d members in a gang of %d, and has %d", a.ID, a.gang.live, a.Gang.Size, live)
	}
	return nil
}
