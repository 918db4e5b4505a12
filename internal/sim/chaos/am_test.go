package chaos

import (
	"errors"
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// An am is a model of an ApplicationMaster that uses AMRMClient. It never gives up on an ask. It gives up on a container only
// if a restart of the ResourceManager may have lost that container's end. So whatever the core forgets shows as a job that
// does not end.
type am struct {
	*job
	id        yarn.AttemptID
	process   *process
	hungUntil time.Duration

	registered bool
	responseID int32
	unanswered *yarn.AllocateRequest // to be sent again as it is

	left      int // tasks that have yet to succeed
	stages    []*stage
	held      []yarn.Container
	released  []yarn.ContainerID // and not yet reported as ended
	toSend    yarn.AllocateRequest
	blacklist []string
	requests  int64

	gangProgress
}

// A stage is the requests under one priority.
type stage struct {
	priority           int32
	size               yarn.Resource
	local              bool
	noRelaxLocality    bool
	label              string
	antiAffinity       bool                     // each request is a SchedulingRequest, for a node without another of the stage's tag
	schedulingRequests []yarn.SchedulingRequest // those that are not yet granted
	wanted             []*node                  // one for each request; nil if it names no host
	changed            map[string]bool          // the resource names whose requests are to be sent
}

func (j *job) startAM(id yarn.AttemptID, p *process) {
	m := &am{job: j, id: id, process: p, left: 1 + j.IntN(16)}
	j.am = m
	m.next()
	if j.gang != nil {
		m.gangProgress = gangProgress{goneSince: map[yarn.ContainerID]time.Duration{}, workLeft: time.Second + j.upTo(10*time.Second)}
		return
	}
	if !j.undisturbed && j.oneIn(5) {
		m.blacklist = []string{pick(j.world, j.unlabelled...).id.Host}
	}
	for priority := range 1 + j.Int32N(2) {
		s := &stage{priority: priority, size: yarn.Size(1024*(1+j.Int64N(4)), 1), local: j.oneIn(3), changed: map[string]bool{}}
		if s.local && m.blacklist == nil && j.oneIn(3) {
			s.noRelaxLocality = true
			s.size = yarn.Size(1024, 1)
		}
		if !s.local && j.labelled() && j.oneIn(3) {
			s.label = label
		} else if !s.local && j.oneIn(4) {
			s.antiAffinity = true
		}
		m.stages = append(m.stages, s)
	}
}

func (m *am) next() { m.after(heartbeatInterval/2+m.upTo(heartbeatInterval), m.act) }

func (m *am) act() {
	switch {
	case !m.process.running():
	case m.now < m.hungUntil:
		m.next()
	case !m.registered:
		m.send(func(rm *resourceManager, respond callback) { rm.registerAM(m.id, respond) }, m.onRegistered)
	case m.left <= 0 && m.unanswered == nil:
		m.send(func(rm *resourceManager, respond callback) { rm.unregisterAM(m.id, yarn.StatusSucceeded, respond) }, m.onFinished)
	default:
		if m.unanswered == nil {
			m.plan()
			m.unanswered = m.request()
		}
		request := m.unanswered
		m.send(func(rm *resourceManager, respond callback) { rm.allocate(m.id, request, respond) }, m.onAllocated)
	}
}

func (m *am) send(serve func(*resourceManager, callback), got func(any)) {
	m.call(serve, func(value any, err error) {
		switch {
		case !m.process.running():
		case err == nil:
			got(value)
		case errors.Is(err, errNetwork):
		case errors.Is(err, yarn.ErrNotRegistered):
			m.happened("AM registers again", m.id)
			m.registered = false
		case errors.Is(err, yarn.ErrInvalidAMRequest) && !m.registered: // the response to its first try was lost
			m.happened("AM already registered", m.id)
			if m.gang != nil && m.KeepContainers && m.id.Number > 1 { // it cannot learn which members it has
				m.process.exit(1)
			}
			got(yarn.RegisterAMResponse{})
		case errors.Is(err, yarn.ErrAttemptNotFound):
			m.process.exit(1)
		default:
			violated("%v is refused: %v", m.id, err)
		}
		m.next()
	})
}

// onRegistered starts from responseId 0, so all asks, releases and the blacklist go out again.
func (m *am) onRegistered(value any) {
	m.auditRegistration()
	m.registered = true
	m.responseID = 0
	m.unanswered = nil
	m.resend = true
	m.partSince = 0
	m.toSend = yarn.AllocateRequest{Releases: slices.Clone(m.released), Blacklist: m.blacklist}
	for _, s := range m.stages {
		m.toSend.SchedulingRequests = append(m.toSend.SchedulingRequests, s.schedulingRequests...)
		for _, n := range s.wanted {
			s.markChanged(n)
		}
	}
	m.inherit(value.(yarn.RegisterAMResponse).Previous)
}

func (m *am) onFinished(any) {
	m.hungUntil = faultPeriod + 2*finishTimeout
	if m.inFaultPeriod() && m.oneIn(4) && !m.Unmanaged {
		m.happened("AM lingers", m.id)
	} else {
		m.process.exit(0)
	}
}

// inherit takes the containers of previous attempts, and releases those that were never started.
func (m *am) inherit(containers []yarn.Container) {
	for _, ct := range containers {
		if m.holds(ct.ID) || slices.Contains(m.released, ct.ID) {
			continue
		}
		m.happened("container inherited", ct.ID)
		m.held = append(m.held, ct)
		if m.gang == nil && m.node(ct.Node).find(ct.ID) == nil {
			m.release(ct.ID)
		}
	}
}

func (m *am) holds(id yarn.ContainerID) bool {
	return slices.ContainsFunc(m.held, func(ct yarn.Container) bool { return ct.ID == id })
}

func (m *am) drop(id yarn.ContainerID) {
	m.held = slices.DeleteFunc(m.held, func(ct yarn.Container) bool { return ct.ID == id })
}

func (m *am) release(id yarn.ContainerID) {
	if m.holds(id) {
		m.drop(id)
		m.released = append(m.released, id)
		m.toSend.Releases = append(m.toSend.Releases, id)
		m.history.grants[id].released = true
	}
}

// plan asks for what the work still needs. In the fault period it also releases and resizes containers, and withdraws asks.
func (m *am) plan() {
	if m.gang != nil {
		m.planGang()
		return
	}
	for _, ct := range slices.Clone(m.held) {
		switch {
		case m.history.grants[ct.ID].killableIn < m.epoch, m.inFaultPeriod() && m.oneIn(25):
			m.release(ct.ID)
		case m.inFaultPeriod() && m.oneIn(12):
			kind := yarn.ResizeIncrease
			size := ct.Size.Add(yarn.Size(1024, 0))
			if m.oneIn(3) {
				kind = yarn.ResizeDecrease
				size = yarn.Size(1024, 1)
			}
			m.toSend.Resizes = append(m.toSend.Resizes, yarn.Resize{ID: ct.ID, Version: ct.Version, Kind: kind, Size: size})
		}
	}
	missing := m.left - len(m.held)
	for _, s := range m.stages {
		missing -= len(s.wanted) + len(s.schedulingRequests)
	}
	for range missing {
		s := pick(m.world, m.stages...)
		if s.antiAffinity {
			m.askWithAntiAffinity(s)
			continue
		}
		var n *node
		if s.local {
			n = pick(m.world, m.unlabelled...)
		}
		s.wanted = append(s.wanted, n)
		s.markChanged(n)
	}
	if s := pick(m.world, m.stages...); m.inFaultPeriod() && m.oneIn(6) {
		for range m.IntN(len(s.wanted) + 1) {
			s.remove(0)
		}
	}
}

func (m *am) askWithAntiAffinity(s *stage) {
	m.requests++
	tags := []string{"apart"}
	r := yarn.SchedulingRequest{
		Priority: s.priority, RequestID: m.requests, Size: s.size, Count: 1, Tags: tags,
		Constraint: &yarn.Constraint{Scope: yarn.ScopeNode, Targets: []yarn.TagTarget{{Tags: tags}}},
	}
	s.schedulingRequests = append(s.schedulingRequests, r)
	m.toSend.SchedulingRequests = append(m.toSend.SchedulingRequests, r)
}

func (s *stage) markChanged(n *node) {
	s.changed[yarn.Anywhere] = true
	if n != nil {
		s.changed[n.id.Host] = true
		s.changed[n.rack] = true
	}
}

func (s *stage) remove(i int) {
	s.markChanged(s.wanted[i])
	s.wanted = slices.Delete(s.wanted, i, i+1)
}

// request has the ResourceRequests that have changed, each with its whole count.
func (m *am) request() *yarn.AllocateRequest {
	r := m.toSend
	m.toSend = yarn.AllocateRequest{}
	r.ResponseID = m.responseID
	for _, s := range m.stages {
		for _, resourceName := range slices.Sorted(maps.Keys(s.changed)) {
			row := yarn.ResourceRequest{Priority: s.priority, ResourceName: resourceName, Size: s.size}
			row.NoRelaxLocality = s.noRelaxLocality && (resourceName == yarn.Anywhere || resourceName[0] == '/')
			if resourceName == yarn.Anywhere {
				row.Label = s.label
			}
			for _, n := range s.wanted {
				if resourceName == yarn.Anywhere || resourceName == n.rack || resourceName == n.id.Host {
					row.Count++
				}
			}
			r.Asks = append(r.Asks, row)
		}
		clear(s.changed)
	}
	return &r
}

func (m *am) onAllocated(value any) {
	r := value.(*yarn.AllocateResponse)
	m.responseID = r.ResponseID
	m.unanswered = nil
	m.inherit(r.Previous)
	if r.Preemption != nil {
		m.happened("AM gets a PreemptionMessage", m.id)
	}
	for _, resized := range r.Resized {
		m.happened("container resized", resized.Container.ID)
		if m.holds(resized.Container.ID) {
			m.drop(resized.Container.ID)
			m.held = append(m.held, resized.Container)
		}
	}
	for _, status := range r.Completed {
		if status.ExitStatus == yarn.ExitTimeLimit {
			m.happened("killed at its time limit", status.ID)
		}
		if m.gang != nil {
			m.memberEnded(status)
		} else if m.holds(status.ID) && (status.ExitStatus == 0 || status.ExitStatus == yarn.ExitTimeLimit) {
			m.left--
		}
		m.drop(status.ID)
		m.released = slices.DeleteFunc(m.released, func(id yarn.ContainerID) bool { return id == status.ID })
	}
	if m.gang != nil {
		m.useMembers(r.Allocated)
		m.auditHeldPart()
		return
	}
	for _, ct := range r.Allocated {
		m.use(ct)
	}
}

// use matches a grant to a request, and starts its task. Replayed responses make the counts exact even when messages
// are lost, so there is never a grant without a request.
func (m *am) use(ct yarn.Container) {
	s := m.stages[ct.Priority]
	n := m.node(ct.Node)
	requestIndex := slices.IndexFunc(s.schedulingRequests, func(r yarn.SchedulingRequest) bool { return r.RequestID == ct.RequestID })
	if len(s.wanted) == 0 && requestIndex < 0 || ct.Size != s.size || slices.Contains(m.blacklist, n.id.Host) {
		violated("%v did not ask for %v, of %v on %v", m.id, ct.ID, ct.Size, n.id)
	}
	if s.antiAffinity {
		s.schedulingRequests = slices.Delete(s.schedulingRequests, requestIndex, requestIndex+1)
		m.auditAntiAffinity(ct)
	} else {
		s.remove(max(slices.Index(s.wanted, n), 0))
	}
	if m.overruns {
		m.launch(ct, forever)
	} else {
		m.launch(ct, m.upTo(m.taskTime))
	}
}

func (m *am) launch(ct yarn.Container, runFor time.Duration) {
	m.noteBackfill(m.job)
	m.held = append(m.held, ct)
	delay := m.latency()
	if m.inFaultPeriod() && m.oneIn(12) {
		delay = m.upTo(2 * containerExpiry)
	}
	m.after(delay, func() {
		if m.gang != nil && !m.holds(ct.ID) { // as the SDK does, since a member that its peers have dropped would never end
			return
		}
		if m.process.running() && m.node(ct.Node).start(ct, runFor) == nil {
			m.release(ct.ID)
		}
	})
}
