package chaos

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A history remembers what every ResourceManager has given out, across their crashes.
type history struct {
	grants   map[yarn.ContainerID]*grant
	launched map[yarn.AttemptID]bool
}

func newHistory() history {
	return history{grants: map[yarn.ContainerID]*grant{}, launched: map[yarn.AttemptID]bool{}}
}

type grant struct {
	node       yarn.NodeID
	at         time.Duration
	am         bool
	reported   bool          // its node has listed it
	released   bool          // by its AM
	vanished   bool          // its node has died
	rejoined   time.Duration // when its node first registered again after the grant, or 0
	killableIn int64         // the first epoch in which the core had a cause to kill it, or never
}

const never = math.MaxInt64

func (g *grant) markKillable(epoch int64) { g.killableIn = min(g.killableIn, epoch) }

// noteInputs records the causes for which the core may take containers away.
func (m *resourceManager) noteInputs(events []core.Event) {
	for _, e := range events {
		switch in := e.Input.(type) {
		case core.NodeRegistered:
			delete(m.awaited, in.Session.Node)
			m.noteRejoin(in.Session.Node)
			m.noteHealth(in.Session.Node, in.Registration.Health.Healthy)
		case core.NodeHeartbeat:
			m.noteHealth(in.Session.Node, in.Heartbeat.Health.Healthy)
		case core.NodeRemoved:
			m.noteHealth(in.Session.Node, false)
		}
	}
}

func (m *resourceManager) noteRejoin(id yarn.NodeID) {
	for _, g := range m.history.grants {
		if g.node == id && g.rejoined == 0 {
			g.rejoined = m.now
		}
	}
}

func (m *resourceManager) noteHealth(id yarn.NodeID, usable bool) {
	if usable {
		return
	}
	for _, g := range m.history.grants {
		if g.node == id {
			g.markKillable(m.epoch)
		}
	}
}

// noteReports comes after the turn, since a container may expire at the start of the turn that reports it.
func (m *resourceManager) noteReports(events []core.Event) {
	for _, e := range events {
		if in, is := e.Input.(core.NodeHeartbeat); is {
			for _, status := range in.Heartbeat.Containers {
				m.history.grants[status.ID].reported = true
			}
		}
	}
}

func (m *resourceManager) auditGrant(ct yarn.Container, am bool) {
	switch {
	case m.history.grants[ct.ID] != nil:
		violated("%v is granted twice", ct.ID)
	case len(m.awaited) > 0 && m.now < m.started+schedulingWait:
		violated("%v is granted before the nodes are back", ct.ID)
	}
	m.history.grants[ct.ID] = &grant{node: ct.Node, at: m.now, am: am, killableIn: never}
}

func (m *resourceManager) auditLaunch(l core.Launch) {
	id := l.Container.ID
	if m.history.launched[id.Attempt] {
		violated("a second ApplicationMaster is launched under %v", id.Attempt)
	}
	m.history.launched[id.Attempt] = true
	stored := slices.ContainsFunc(m.disk.live[id.Attempt.App].Attempts, func(r core.AttemptRecord) bool { return r.AM.ID == id })
	if !stored && m.disk.ended[id.Attempt.App] == nil {
		violated("%v is launched before it is stored", id)
	}
	m.auditGrant(l.Container, true)
}

// auditRegistration checks that a job with one attempt runs its AM once, unless the only record of the first run
// was lost with its node.
func (m *am) auditRegistration() {
	if earlier := m.ran; m.MaxAttempts == 1 && earlier != nil && earlier != m.process && !m.history.grants[earlier.ID].vanished {
		violated("%v allows one attempt, and runs again as %v", m.ID, m.id)
	}
	m.ran = m.process
}

// auditHeartbeatResponse checks that every container to clean up has a cause. A restart of the ResourceManager is not one.
func (m *resourceManager) auditHeartbeatResponse(response core.HeartbeatResponsePart) {
	for _, id := range response.ApplicationsToCleanup {
		if m.disk.ended[id] == nil {
			violated("%v is told that %v is over, before that is stored", response.Session.Node, id)
		}
	}
	for _, id := range response.ContainersToCleanup {
		g := m.history.grants[id]
		app := id.Attempt.App
		switch {
		case g == nil: // an AM's, which was never launched
			continue
		case g.released, g.killableIn != never, m.ending[app], m.disk.ended[app] != nil:
		case !m.openAMs[id.Attempt] && (g.am || !m.job(app).KeepContainers):
		case !g.am && m.job(app).tags.TimeLimit > 0 && m.killedAtTimeLimit(id):
		case !g.reported && id.Epoch() == m.epoch && (g.am || m.now >= g.at+containerExpiry):
			m.happened("container expired", id)
		case !g.reported && id.Epoch() == m.epoch && g.rejoined > 0 && m.now >= g.rejoined+rejoinExpiry:
			m.happened("container not confirmed", id)
		default:
			violated("%v is killed for no reason", id)
		}
		g.markKillable(m.epoch)
	}
}

// killedAtTimeLimit reports whether the core gives that as the reason for a container's end, and enough time has passed.
func (m *resourceManager) killedAtTimeLimit(id yarn.ContainerID) bool {
	j := m.job(id.Attempt.App)
	detail, _ := m.core.AppDetail(j.ID, id, j.user, m.clock(), sched.NoLock)
	record, _ := detail.Container(id)
	return record.ExitStatus == yarn.ExitTimeLimit && m.clock().Sub(record.Created) >= j.tags.TimeLimit
}

// auditAntiAffinity leaves out the containers from before a restart, which are forgotten if they had not started.
func (m *am) auditAntiAffinity(ct yarn.Container) {
	m.happened("placed with anti-affinity", ct.ID)
	for _, other := range m.held {
		if other.Node == ct.Node && len(other.Tags) > 0 && other.ID.Epoch() == ct.ID.Epoch() {
			violated("%v and %v were to be apart, and are both on %v", other.ID, ct.ID, ct.Node)
		}
	}
}

var beneficiary = regexp.MustCompile(`room on (\S+) for application_1_(\d+) `)

// auditLogRecords notes the containers that the core has taken away, and checks each preemption.
func (m *resourceManager) auditLogRecords(records []core.LogRecord) {
	for _, record := range records {
		if strings.Contains(record.Detail, "the longest wait") {
			m.happened("waited too long", record.Subject)
		}
		if record.Event != "container preempted" && record.Event != "gang member released" {
			continue
		}
		victim := record.Subject.(yarn.ContainerID)
		if g := m.history.grants[victim]; g != nil {
			g.markKillable(m.epoch)
		}
		switch {
		case record.Event == "gang member released":
			m.happened(record.Event, victim)
		case strings.Contains(record.Detail, "cannot start beside"):
			m.happened("AM preempted against a deadlock", victim)
		case strings.Contains(record.Detail, "was backfilled"):
			m.happened("backfilled AM preempted", victim)
		default:
			m.happened(record.Event, victim)
			m.auditPreemption(victim, record.Detail)
		}
	}
}

// auditPreemption checks that the application which a preemption names gets a container in the same turn. That is on the
// victim's node, unless either is a gang.
func (m *resourceManager) auditPreemption(victim yarn.ContainerID, diagnostics string) {
	m.auditPreemptedGang(victim)
	named := beneficiary.FindStringSubmatch(diagnostics)
	seq, _ := strconv.Atoi(named[2])
	j := m.jobs[seq-1]
	anyNode := j.gang != nil || m.job(victim.Attempt.App).gang != nil
	if !slices.ContainsFunc(m.liveContainers(j), func(r yarn.ContainerReport) bool {
		return (anyNode || r.Node.String() == named[1]) && r.Created.Equal(m.clock())
	}) {
		violated("%v is killed for %v, which gets nothing on that node", victim, j.ID)
	}
}

func (m *resourceManager) liveContainers(j *job) (live []yarn.ContainerReport) {
	view, _ := m.core.App(j.ID, j.user, m.clock())
	if pages, err := m.core.Containers(view.Attempt, j.user, sched.NoLock); err == nil {
		for page := range pages {
			live = append(live, page...)
		}
	}
	return slices.DeleteFunc(live, func(r yarn.ContainerReport) bool { return !r.Finished.IsZero() })
}

// auditState checks the core's own invariants, and that a client is shown no state before it is stored.
func (m *resourceManager) auditState() {
	if err := m.core.Check(); err != nil {
		violated("the resource usage is wrong: %v", err)
	}
	if len(m.jobs) == 0 {
		return
	}
	j := pick(m.world, m.jobs...)
	e, err := m.core.Explain(j.ID, j.user, m.clock(), sched.NoLock)
	switch state := e.Report.State; {
	case err != nil && m.disk.live[j.ID].ID == j.ID:
		violated("%v is stored as live, and the core does not have it", j.ID)
	case state >= yarn.AppAccepted && !m.disk.has(j.ID), state.Ended() && m.disk.ended[j.ID] == nil:
		violated("%v is shown as %v before that is stored", j.ID, state)
	}
}

// leftover names something that keeps the cluster from being idle, whole and empty.
func (w *world) leftover() error {
	m := w.rm
	if m == nil {
		return errors.New("the ResourceManager is down")
	}
	for _, j := range w.jobs {
		if !j.submitted || w.disk.ended[j.ID] == nil || m.core.HasApp(j.ID) {
			return unfinished{j}
		}
	}
	for _, n := range w.nodes {
		switch {
		case n.down || !n.registered || n.tokenEpoch != w.epoch || w.now < max(n.hungUntil, n.unhealthyUntil):
			return fmt.Errorf("%v is not back", n.id)
		case len(n.processes)+len(n.files) > 0:
			return fmt.Errorf("%v still has %d containers, and files of %v", n.id, len(n.processes), n.files)
		}
	}
	root := m.core.Queue(yarn.QueueQuery{Name: "root"}, sched.NoLock).Stats
	switch {
	case int(m.core.Metrics().Active) != len(w.nodes):
		return fmt.Errorf("the nodes are counted as %+v", m.core.Metrics())
	case root.AppsRunning+root.AppsPending > 0:
		return fmt.Errorf("the root queue still counts %+v", root)
	case len(m.calls)+len(m.openAMs) > 0:
		return fmt.Errorf("%d calls have no answer, and %d ApplicationMasters have a session", len(m.calls), len(m.openAMs))
	}
	return nil
}

// An unfinished job is an error whose text is made only if it is read, since most are not.
type unfinished struct{ *job }

func (u unfinished) Error() string {
	e, _ := u.rm.core.Explain(u.ID, u.user, u.clock(), sched.NoLock)
	text := fmt.Sprintf("%v is still %v in %s. %s", u.ID, e.Report.State, e.Report.Queue, e.Sentence)
	if m := u.am; m != nil {
		text += fmt.Sprintf(" Its ApplicationMaster has %d tasks left, and waits to hear of %d containers.", m.left, len(m.held))
	}
	return text
}
