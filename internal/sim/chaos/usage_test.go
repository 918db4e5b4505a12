package chaos

import (
	"maps"
	"math"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A usageAudit counts memory-seconds by itself, from the containers that are on the nodes after each turn, and compares the
// stored charges with that. For an application that no crash has met they must be equal, queue by queue. For the others the
// charges must not exceed its containers' lives, and may lack only what followed its last stored write before each crash.
type usageAudit struct {
	lives   map[yarn.ContainerID]*life
	stints  []*stint                    // of the running ResourceManager
	open    map[yarn.ContainerID]*stint // those that have not ended
	apps    map[yarn.AppID]*appUsage
	writeAt map[uint64]time.Duration // when each Write of the running ResourceManager was asked for
}

// A life runs from a container's grant to the last moment at which a ResourceManager or its node said that it was there.
type life struct {
	from, to  time.Duration
	largestMB int64
}

// A stint is a time in which one ResourceManager has had a container at one size in one queue.
type stint struct {
	app      yarn.AppID
	queue    string
	memoryMB int64
	from, to time.Duration
	// countedFrom is earlier than from if the container is recovered: the outage is owed too.
	countedFrom time.Duration
}

type appUsage struct {
	held, charged map[string]float64 // by queue
	owed          float64            // the least that must be charged
	crashed       bool

	writtenAt, storedAt time.Duration // when its last write was asked for, and the last that has reached the disk

	// The core ends an hour at its next tick, so it may charge a little more to it.
	heldInFirstHour, heldUntilTick, chargedInFirstHour float64
}

func newUsageAudit() usageAudit {
	return usageAudit{
		lives: map[yarn.ContainerID]*life{}, open: map[yarn.ContainerID]*stint{}, apps: map[yarn.AppID]*appUsage{},
		writeAt: map[uint64]time.Duration{},
	}
}

func (u *usageAudit) app(id yarn.AppID) *appUsage {
	if u.apps[id] == nil {
		u.apps[id] = &appUsage{held: map[string]float64{}, charged: map[string]float64{}}
	}
	return u.apps[id]
}

func writtenApp(w *core.Write) (id yarn.AppID, found bool) {
	switch {
	case w.App != nil:
		return w.App.ID, true
	case w.Ended != nil:
		return w.Ended.Report.ID, true
	}
	return id, false
}

// noteUsage follows each turn.
func (m *resourceManager) noteUsage(events []core.Event, writes []core.Write) {
	u := &m.usage
	for i := range writes {
		if id, found := writtenApp(&writes[i]); found {
			u.writeAt[writes[i].Seq] = m.now
			u.app(id).writtenAt = m.now
		}
	}
	registered := m.noteRegisteredContainers(events)
	before := u.open
	u.open = make(map[yarn.ContainerID]*stint, len(before))
	for id, s := range before {
		s.to = m.now
		u.lives[id].to = m.now
	}
	for _, n := range m.nodes {
		detail, _ := m.core.NodeDetail(n.id, acl.User{}, sched.NoLock)
		for i := range detail.Containers {
			ct := &detail.Containers[i]
			s := before[ct.ID]
			if s == nil || s.queue != ct.App.Queue || s.memoryMB != ct.Size[yarn.Memory] {
				recovered := registered[ct.ID]
				if s != nil {
					recovered = nil
				}
				s = m.beginStint(ct, recovered)
			}
			u.open[ct.ID] = s
		}
	}
}

// noteRegisteredContainers extends the lives of the containers from before a crash to what their nodes say.
func (m *resourceManager) noteRegisteredContainers(events []core.Event) map[yarn.ContainerID]*yarn.NodeContainer {
	registered := map[yarn.ContainerID]*yarn.NodeContainer{}
	for _, e := range events {
		in, is := e.Input.(core.NodeRegistered)
		if !is {
			continue
		}
		for i := range in.Registration.Containers {
			reported := &in.Registration.Containers[i]
			l := m.usage.lives[reported.ID]
			switch {
			case reported.ID.Epoch() == m.epoch:
			case reported.State != yarn.ContainerComplete:
				l.to = m.now
				registered[reported.ID] = reported
			case !reported.Finished.IsZero():
				l.to = max(l.to, reported.Finished.Sub(origin))
			}
		}
	}
	return registered
}

func (m *resourceManager) beginStint(ct *core.NodeContainer, recovered *yarn.NodeContainer) *stint {
	u := &m.usage
	s := &stint{app: ct.App.ID, queue: ct.App.Queue, memoryMB: ct.Size[yarn.Memory], from: m.now, to: m.now, countedFrom: m.now}
	if recovered != nil {
		s.countedFrom = max(m.storedAtStart[s.app], recovered.Created.Sub(origin))
		m.happened("outage counted", ct.ID)
	}
	u.stints = append(u.stints, s)
	if u.lives[ct.ID] == nil {
		u.lives[ct.ID] = &life{from: m.now}
	}
	l := u.lives[ct.ID]
	l.to = m.now
	l.largestMB = max(l.largestMB, s.memoryMB)
	return s
}

// noteStored follows each write that reaches the disk.
func (u *usageAudit) noteStored(w *core.Write) {
	id, found := writtenApp(w)
	if !found {
		return
	}
	a := u.app(id)
	a.storedAt = u.writeAt[w.Seq]
	if w.Charges == nil {
		return
	}
	for _, c := range w.Charges.List {
		a.charged[c.Queue] += c.Allocated.MemorySeconds
		if c.Hour.Before(origin) {
			a.chargedInFirstHour += c.Allocated.MemorySeconds
		}
	}
}

// storedTimes says, for each application, when its stored record was made.
func (u *usageAudit) storedTimes() map[yarn.AppID]time.Duration {
	times := map[yarn.AppID]time.Duration{}
	for id, a := range u.apps {
		times[id] = a.storedAt
	}
	return times
}

// closeUsage adds up the running ResourceManager's stints, at its crash or at the end of the seed.
func (m *resourceManager) closeUsage() {
	u := &m.usage
	for _, s := range u.stints {
		a := u.app(s.app)
		memory := float64(s.memoryMB)
		a.held[s.queue] += memory * (s.to - s.from).Seconds()
		a.heldInFirstHour += memory * max(min(s.to, firstHourEnd)-s.from, 0).Seconds()
		a.heldUntilTick += memory * max(min(s.to, firstHourEnd+time.Second)-s.from, 0).Seconds()
		if a.storedAt > s.from { // a write in the turn that began it may have come first
			a.owed += memory * (min(s.to, a.storedAt) - s.countedFrom).Seconds()
		}
		if unwritten := s.to - max(s.from, a.writtenAt); unwritten > usageInterval+2*time.Second {
			violated("the usage of %v has not been written for %v", s.app, unwritten)
		}
	}
	for id, a := range u.apps {
		a.crashed = a.crashed || m.core.HasApp(id)
	}
	u.stints = nil
	clear(u.open)
}

// auditUsage comes when every application has ended.
func (w *world) auditUsage() {
	w.rm.closeUsage()
	most := map[yarn.AppID]float64{}
	for id, l := range w.usage.lives {
		most[id.Attempt.App] += float64(l.largestMB) * (l.to - l.from).Seconds()
	}
	const rounding = 0.01
	for _, j := range w.jobs {
		a := w.usage.app(j.ID)
		var charged float64
		for _, queue := range slices.Sorted(maps.Keys(a.charged)) {
			charged += a.charged[queue]
			if !a.crashed && math.Abs(a.charged[queue]-a.held[queue]) > rounding {
				violated("%v is charged %.0f MB-seconds in %s, and has held %.0f", j.ID, a.charged[queue], queue, a.held[queue])
			}
		}
		reported := float64(w.disk.ended[j.ID].Report.Usage.MemorySeconds)
		switch {
		case charged > most[j.ID]+rounding:
			violated("%v is charged twice: %.0f MB-seconds, and its containers have lived for %.0f", j.ID, charged, most[j.ID])
		case charged < a.owed-rounding:
			violated("usage is lost: %v is charged %.0f MB-seconds, and owes %.0f", j.ID, charged, a.owed)
		case math.Abs(charged-reported) > 1+rounding:
			violated("%v is charged %.0f MB-seconds, and its report says %.0f", j.ID, charged, reported)
		case !a.crashed && (a.chargedInFirstHour < a.heldInFirstHour-rounding || a.chargedInFirstHour > a.heldUntilTick+rounding):
			violated("%v is charged %.0f MB-seconds in the first hour, and has held %.0f", j.ID, a.chargedInFirstHour, a.heldInFirstHour)
		}
	}
}
