package chaos

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/rm/session"
	"heddle/internal/yarn"
)

// A resourceManager is one run of the daemon, from its start to its crash: the real core and sessions, and a model of
// the event loop, the store and the AM launcher.
type resourceManager struct {
	*world
	core        *core.Core
	preempts    bool // under its present queues
	started     time.Duration
	inbox       []core.Event
	turnDue     bool
	wake        time.Time
	tickets     core.Ticket
	calls       map[core.Ticket]callback
	connections []callback // of every call so far, to fail at a crash
	unwritten   []core.Write
	writing     bool

	nodeSessions *session.Nodes
	amSessions   *session.AMs

	// These are for the audits.
	openAMs map[yarn.AttemptID]bool // the attempts that have a session
	awaited map[yarn.NodeID]bool    // stored nodes that have not registered again
	ending  map[yarn.AppID]bool     // the core has decided their end, which may not be stored yet

	storedAtStart map[yarn.AppID]time.Duration // see usageAudit.storedTimes
}

func (w *world) startRM() {
	w.epoch++
	stored := w.disk.load(w)
	m := &resourceManager{
		world:      w,
		started:    w.now,
		calls:      map[core.Ticket]callback{},
		amSessions: session.NewAMs(amExpiry),
		openAMs:    map[yarn.AttemptID]bool{},
		awaited:    map[yarn.NodeID]bool{},
		ending:     map[yarn.AppID]bool{},
	}
	m.storedAtStart = w.usage.storedTimes()
	for _, node := range stored.Nodes {
		m.awaited[node.ID] = true
	}
	version := w.IntN(len(w.queues))
	w.log("ResourceManager starts: epoch %d, queues %d", w.epoch, version)
	m.core = core.New(w.settings, acl.Rules{}, w.queues[version].Config, stored, w.clock())
	m.preempts = w.queues[version].preempts
	m.nodeSessions = session.NewNodes(session.NodeSettings{
		HeartbeatInterval: heartbeatInterval,
		StaleAfter:        staleAfter,
		Expiry:            nodeExpiry,
		HeartbeatMode:     m.core.HeartbeatMode(),
	}, stored.Nodes)
	w.rm = m
	m.turn()
	m.monitorLiveness()
}

// crashRM keeps some of the writes that were under way, as a real disk may.
func (w *world) crashRM() {
	m := w.rm
	if m == nil {
		return
	}
	kept := w.IntN(len(m.unwritten) + 1)
	w.happened("crash", w.epoch)
	if kept < len(m.unwritten) {
		w.happened("writes lost", len(m.unwritten)-kept)
	}
	for _, write := range m.unwritten[:kept] {
		w.disk.apply(write)
	}
	m.closeUsage()
	for _, respond := range m.connections {
		respond(nil, errNetwork)
	}
	w.rm = nil
	w.after(w.upTo(3*time.Second), w.startRM)
}

func (w *world) refreshQueues() {
	version := w.IntN(len(w.queues))
	w.call(func(m *resourceManager, respond callback) {
		m.callCore(core.Reconfigure{Queues: w.queues[version].Config}, func(value any, err error) {
			if err == nil {
				m.preempts = w.queues[version].preempts
			}
			respond(value, err)
		})
	}, func(_ any, err error) {
		if err == nil {
			w.happened("queues refreshed", version)
		}
	})
}

// later is after, for work that is dropped if this ResourceManager has crashed by then.
func (m *resourceManager) later(d time.Duration, do func()) {
	m.after(d, func() {
		if m.rm == m {
			do()
		}
	})
}

func (m *resourceManager) notify(input core.Input) { m.enqueue(core.Event{Input: input}) }

func (m *resourceManager) callCore(input core.Input, respond callback) {
	m.tickets++
	m.calls[m.tickets] = respond
	m.enqueue(core.Event{Ticket: m.tickets, Input: input})
}

// enqueue lets inputs gather, so that turns have any mix of them.
func (m *resourceManager) enqueue(e core.Event) {
	m.inbox = append(m.inbox, e)
	if !m.turnDue {
		m.turnDue = true
		m.later(m.upTo(400*time.Millisecond), func() {
			m.turnDue = false
			m.turn()
		})
	}
}

func (m *resourceManager) turn() {
	events := m.inbox
	m.inbox = nil
	m.traceInputs(events)
	m.noteInputs(events)
	effects := m.core.Turn(m.clock(), events)
	m.traceEffects(effects)

	m.noteUsage(events, effects.Writes)
	m.auditLogRecords(effects.LogRecords)
	m.store(effects.Writes)
	for _, change := range effects.AMChanges {
		m.changeAM(change)
	}
	for _, launch := range effects.Launches {
		m.launch(launch)
	}
	for _, response := range effects.HeartbeatResponseParts {
		m.auditHeartbeatResponse(response)
	}
	m.nodeSessions.Deliver(effects.HeartbeatResponseParts)
	for _, reply := range effects.Replies {
		respond := m.calls[reply.Ticket]
		if respond == nil {
			violated("call %d is answered twice, or was never made", reply.Ticket)
		}
		delete(m.calls, reply.Ticket)
		value, _ := core.ValueOf[any](reply) // the simulated network carries any value
		respond(value, reply.Err)
	}
	m.noteReports(events)
	m.auditState()
	m.auditWaitingGangs()
	m.wakeAt(effects.Wake)
}

func (m *resourceManager) wakeAt(at time.Time) {
	if at.IsZero() || at.Equal(m.wake) {
		return
	}
	m.wake = at
	m.later(max(at.Sub(m.clock()), time.Millisecond), func() {
		if m.wake.Equal(at) {
			m.wake = time.Time{}
			m.turn()
		}
	})
}

func (m *resourceManager) store(writes []core.Write) {
	for _, write := range writes {
		if write.Ended != nil {
			m.ending[write.Ended.Report.ID] = true
		}
	}
	m.unwritten = append(m.unwritten, writes...)
	if m.writing || len(m.unwritten) == 0 {
		return
	}
	m.writing = true
	batch := len(m.unwritten)
	m.later(max(m.disk.stalledUntil-m.now, m.latency()), func() {
		for _, write := range m.unwritten[:batch] {
			if write.Submission != nil && m.inFaultPeriod() && m.oneIn(8) {
				m.happened("write refused", write.App.ID)
				m.notify(core.WriteRefused{App: write.App.ID, Reason: "the disk is full"})
			} else {
				m.disk.apply(write)
			}
		}
		m.notify(core.Written{Seq: m.unwritten[batch-1].Seq})
		m.unwritten = m.unwritten[batch:]
		m.writing = false
		m.store(nil)
	})
}

// launch may reach its node after this ResourceManager has crashed.
func (m *resourceManager) launch(l core.Launch) {
	m.auditLaunch(l)
	m.after(m.latency(), func() {
		launched := core.Launched{Attempt: l.Container.ID.Attempt, Failure: m.startAMContainer(l.Container)}
		m.later(m.latency(), func() { m.notify(launched) })
	})
}

// startAMContainer returns the failure that the launcher sees, or "". An AM whose launch seems to have failed may be running.
func (w *world) startAMContainer(ct yarn.Container) (failure string) {
	if w.drops() {
		return "the node did not answer"
	}
	p := w.node(ct.Node).start(ct, forever)
	if p == nil {
		return "the node refused"
	}
	w.job(ct.ID.Attempt.App).startAM(ct.ID.Attempt, p)
	if w.drops() {
		return "the node's answer was lost"
	}
	return ""
}
