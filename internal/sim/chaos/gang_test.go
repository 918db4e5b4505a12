package chaos

import (
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A gangSpec is the work of a job whose containers are of use only together. They run until all of them have run at once
// for long enough, so a gang that is left with a part never ends.
type gangSpec struct {
	members     int
	size        yarn.Resource
	rack        yarn.RackRule
	byRequestID bool // after any loss its AM asks for a new gang; else it asks for replacements, as Spark does
	impossible  bool // no cluster holds it, and its AM gives up once it is told so
}

// makeGang gives the job a gang of at most so many GB.
func (j *job) makeGang(gb int) {
	each := 1 + j.IntN(4)
	g := &gangSpec{members: max(2, gb/each-j.IntN(2)), size: yarn.Size(1024*int64(each), 1), byRequestID: j.oneIn(3)}
	if g.members*each <= 12 {
		g.rack = pick(j.world, yarn.RackAny, yarn.RackAny, yarn.RackPreferred, yarn.RackRequired)
	}
	if j.inFaultPeriod() && j.oneIn(10) {
		g.members = 100
		g.impossible = true
	}
	j.gang = g
	j.tags.Rack = g.rack
	if !g.byRequestID || j.oneIn(2) {
		j.tags.Gang = int32(g.members)
	}
}

// gangProgress is the state of an AM that runs a gang.
type gangProgress struct {
	asked     int // and not yet granted
	resend    bool
	fewest    int                                // that it has asked for since its last grant
	goneSince map[yarn.ContainerID]time.Duration // the members that it holds, and that do not run
	workLeft  time.Duration
	lastSeen  time.Duration // when it last looked at its members
	partSince time.Duration // since when it has held some and asked for others; zero if it does not
}

// noticeAfter is how long an AM takes to give up on a member that does not answer.
const noticeAfter = 2*staleAfter + time.Second

// planGang is plan for a gang.
func (m *am) planGang() {
	g := m.gang
	running := 0
	for _, ct := range slices.Clone(m.held) {
		since, gone := m.goneSince[ct.ID]
		switch p := m.node(ct.Node).find(ct.ID); {
		case p != nil && p.running():
			running++
			delete(m.goneSince, ct.ID)
		case !gone:
			m.goneSince[ct.ID] = m.now
		case m.now-since > noticeAfter && m.tags.TimeLimit > 0: // it may have had its time
			m.left = 0
		case m.now-since > noticeAfter:
			m.release(ct.ID)
		}
	}
	if running >= g.members {
		m.workLeft -= m.now - m.lastSeen
	}
	m.lastSeen = m.now
	if m.workLeft <= 0 || g.impossible && m.toldHopeless() {
		m.left = 0
	}
	if m.left <= 0 {
		return
	}
	ownGang := func(ct yarn.Container) bool { return ct.ID.Attempt == m.id }
	if g.byRequestID && (len(m.held) < g.members || !slices.ContainsFunc(m.held, ownGang)) {
		for _, ct := range slices.Clone(m.held) {
			m.release(ct.ID)
		}
	}
	m.askForMembers(max(g.members-len(m.held), 0))
}

func (m *am) askForMembers(count int) {
	if count == m.asked && !m.resend {
		return
	}
	if m.asked == 0 && count > 0 {
		m.requests++
		m.fewest = count
	}
	m.fewest = min(m.fewest, count)
	m.asked = count
	m.resend = false
	request := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: m.gang.size, Count: int32(count)}
	if m.gang.byRequestID {
		request.RequestID = yarn.FirstGangRequestID + m.requests
	}
	m.toSend.Asks = append(m.toSend.Asks, request)
}

func (m *am) toldHopeless() bool {
	if m.rm == nil {
		return false
	}
	e, _ := m.rm.core.Explain(m.ID, m.user, m.clock(), sched.NoLock)
	if e.Wait.Reason != sched.GangTooLarge || !e.Wait.Hopeless {
		return false
	}
	m.happened("gang can never fit", m.ID)
	return true
}

// useMembers starts the containers of one allocate response.
func (m *am) useMembers(granted []yarn.Container) {
	if len(granted) == 0 {
		return
	}
	m.auditMembers(granted)
	m.asked -= len(granted)
	m.fewest = m.asked
	m.partSince = 0
	for _, ct := range granted {
		m.launch(ct, forever)
	}
}

// memberEnded stands for the peers of a member dropping it, so that it exits even if its node is never told to kill it.
func (m *am) memberEnded(status yarn.ContainerStatus) {
	for _, n := range m.nodes {
		if p := n.find(status.ID); p != nil {
			p.exit(1)
		}
	}
	if status.ExitStatus == yarn.ExitTimeLimit {
		m.left = 0
	}
}

// auditMembers checks that a gang is not split: what the AM has asked for at once comes at once.
func (m *am) auditMembers(granted []yarn.Container) {
	whole := len(granted) == m.gang.members
	elsewhere := func(ct yarn.Container) bool { return m.node(ct.Node).rack != m.node(granted[0].Node).rack }
	fewest := m.fewest
	if !m.gang.byRequestID { // members that it has inherited since it asked fill their places, and what is beyond the gang comes one by one
		fewest = min(fewest, m.gang.members-len(m.held))
	}
	switch {
	case len(granted) > m.asked:
		violated("%v did not ask for %d members", m.id, len(granted))
	case len(granted) < fewest:
		violated("the gang of %v is split: it gets %d of the %d that it has asked for", m.id, len(granted), fewest)
	case whole && m.gang.rack == yarn.RackRequired && slices.ContainsFunc(granted, elsewhere):
		violated("the gang of %v requires one rack, and is granted %v", m.id, granted)
	case whole:
		m.happened("gang granted", m.id)
	case len(m.held) > 0 && m.held[0].ID.Epoch() < m.epoch:
		m.happened("gang completed after a restart", m.id)
	default:
		m.happened("gang members replaced", m.id)
	}
}

// auditHeldPart follows each allocate response. It checks that no gang goes on holding a part while it waits for the rest.
func (m *am) auditHeldPart() {
	waitsWithPart := false
	if m.rm != nil && m.asked > 0 && len(m.held) > 0 {
		e, _ := m.rm.core.Explain(m.ID, m.user, m.clock(), sched.NoLock)
		isHeld := func(r yarn.ContainerReport) bool { return m.holds(r.ID) }
		waitsWithPart = e.Wait.Reason == sched.GangWaiting && slices.ContainsFunc(m.rm.liveContainers(m.job), isHeld)
	}
	switch {
	case !waitsWithPart:
		m.partSince = 0
	case m.partSince == 0:
		m.partSince = m.now
	case m.now-m.partSince > gangReplacement+3*heartbeatInterval:
		violated("%v has held a part of its gang for %v, and waits for %d more", m.id, m.now-m.partSince, m.asked)
	}
}

// auditPreemptedGang checks that no member outlives the turn in which another is preempted.
func (m *resourceManager) auditPreemptedGang(victim yarn.ContainerID) {
	j := m.job(victim.Attempt.App)
	if j.gang == nil || j.am == nil || !j.am.holds(victim) || j.am.id != victim.Attempt {
		return
	}
	m.happened("gang preempted", j.ID)
	for _, r := range m.liveContainers(j) {
		if j.am.holds(r.ID) && r.ID.Attempt == victim.Attempt {
			violated("the gang of %v is split: %v is preempted, and %v is not", j.ID, victim, r.ID)
		}
	}
}
