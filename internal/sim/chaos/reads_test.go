package chaos

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A script gives a core random inputs. Unlike a world, it has many equal nodes and many turns to a tick, so that ties
// are common, and whatever a read leaves behind has a chance to break one.
type script struct {
	*rand.Rand
	policy policy
	core   *core.Core
	now    time.Time

	written   uint64
	nodes     []core.Session
	apps      []yarn.AppID
	held      map[yarn.AppID][]yarn.ContainerID
	decisions []string
}

var scriptUsers = []acl.User{{Name: "ann"}, {Name: "bob"}, {Name: "cy"}}

func newScript(seed uint64, p policy, mode string) *script {
	s := &script{Rand: rand.New(rand.NewPCG(seed, 0)), policy: p, now: origin, held: map[yarn.AppID][]yarn.ContainerID{}}
	settings := core.Settings{Sched: schedSettings, AMExpiry: time.Hour, ContainerExpiry: time.Hour}
	settings.Sched.Mode = mode
	stored := core.Stored{Labelling: yarn.Labelling{Labels: []yarn.Label{{Name: label}}}}
	s.core = core.New(settings, acl.Rules{}, p.versions[s.IntN(len(p.versions))].Config, stored, s.now)
	s.core.Turn(s.now, nil)
	return s
}

func among[T any](s *script, values ...T) T { return values[s.IntN(len(values))] }

func (s *script) turn() {
	events := []core.Event{{Input: core.Written{Seq: s.written}}}
	for range 1 + s.IntN(4) {
		for _, input := range s.inputs() {
			events = append(events, core.Event{Ticket: core.Ticket(len(events)), Input: input})
		}
	}
	s.now = s.now.Add(time.Duration(s.IntN(20)) * time.Millisecond)
	effects := s.core.Turn(s.now, events)
	for _, write := range effects.Writes {
		s.written = write.Seq
	}
	for _, reply := range effects.Replies {
		answer, _ := core.ValueOf[*yarn.AllocateResponse](reply)
		if answer == nil {
			continue
		}
		for _, ct := range answer.Allocated {
			s.held[ct.ID.Attempt.App] = append(s.held[ct.ID.Attempt.App], ct.ID)
			s.decisions = append(s.decisions, fmt.Sprintf("%v on %v", ct.ID, ct.Node))
		}
	}
	// The overhead sets the length of the next turn, and shows any work that a read has taken over from a turn.
	s.decisions = append(s.decisions, fmt.Sprint(effects.LogRecords, effects.Overhead, effects.Wake))
}

func (s *script) inputs() []core.Input {
	switch n := s.IntN(100); {
	case len(s.nodes) == 0, n < 5 && len(s.nodes) < 12:
		return []core.Input{s.newNode()}
	case len(s.apps) == 0, n < 12:
		return []core.Input{s.newApp()}
	case n < 15:
		return []core.Input{core.Kill{App: among(s, s.apps...), By: scriptUsers[0]}}
	case n < 17:
		return []core.Input{core.Move{App: among(s, s.apps...), By: scriptUsers[0], Queue: among(s, "a", "b")}}
	case n < 18:
		return []core.Input{core.Reconfigure{Queues: among(s, s.policy.versions...).Config}}
	case n < 21:
		given := yarn.NodeLabel{Node: among(s, s.nodes...).Node, Label: among(s, "", "", label)}
		return []core.Input{core.ChangeLabels{LabelChange: yarn.LabelChange{Replace: []yarn.NodeLabel{given}}}}
	case n < 23:
		return []core.Input{core.ChangeLabels{LabelChange: s.temporaryLabel()}}
	case n < 24:
		return []core.Input{core.NodeRemoved{Session: among(s, s.nodes...), Lost: true}}
	case n < 27:
		return []core.Input{s.join(&s.nodes[s.IntN(len(s.nodes))])}
	case n < 50:
		request := &yarn.NodeHeartbeatRequest{Health: yarn.Health{Healthy: s.IntN(10) > 0}}
		return []core.Input{core.NodeHeartbeat{Session: among(s, s.nodes...), Heartbeat: request}}
	}
	return s.amCalls(among(s, s.apps[max(len(s.apps)-8, 0):]...))
}

func (s *script) newNode() core.Input {
	s.nodes = append(s.nodes, core.Session{Node: yarn.NodeID{Host: fmt.Sprint("n", len(s.nodes)), Port: 1}})
	return s.join(&s.nodes[len(s.nodes)-1])
}

// temporaryLabels are named by no queue, so they can come and go.
var temporaryLabels = []string{"p", "q", "r"}

func (s *script) temporaryLabel() yarn.LabelChange {
	name := among(s, temporaryLabels...)
	if s.IntN(2) == 0 {
		return yarn.LabelChange{Remove: []string{name}}
	}
	return yarn.LabelChange{Add: []yarn.Label{{Name: name}}, Replace: []yarn.NodeLabel{{Node: among(s, s.nodes...).Node, Label: name}}}
}

func (s *script) join(session *core.Session) core.Input {
	session.Number++
	registration := &yarn.RegisterNodeManagerRequest{ID: session.Node, Size: yarn.Size(4096, 4), Health: yarn.Health{Healthy: true}}
	return core.NodeRegistered{Session: *session, Registration: registration, Rack: among(s, "/r0", "/r1", "/r2")}
}

func (s *script) newApp() core.Input {
	id := yarn.AppID{Cluster: 1, Seq: int32(len(s.apps) + 1)}
	s.apps = append(s.apps, id)
	return core.Submit{Submission: &yarn.Submission{ID: id, Queue: among(s, "a", "b", "c"), Unmanaged: true}, By: among(s, scriptUsers...)}
}

// amCalls registers each time, since a second registration is only refused.
func (s *script) amCalls(app yarn.AppID) []core.Input {
	request := &yarn.AllocateRequest{}
	switch s.IntN(4) {
	case 0:
		request.Releases = s.held[app]
		delete(s.held, app)
	case 1:
		size := yarn.Size(among[int64](s, 1024, 4096), 1)
		ask := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: size, Count: 1 + s.Int32N(4), Priority: s.Int32N(2)}
		request.Asks = append(request.Asks, ask)
		if s.IntN(4) == 0 {
			ask.ResourceName = among(s, "/r0", "/r1", "/r2")
			request.Asks = append(request.Asks, ask)
		}
	}
	attempt := yarn.AttemptID{App: app, Number: 1}
	return []core.Input{core.Register{Attempt: attempt}, core.Allocate{Attempt: attempt, Request: request}}
}

func TestReadsChangeNoDecision(t *testing.T) {
	const turns = 150
	for _, p := range loadPolicies(t) {
		for _, mode := range []string{"global", "heartbeat"} {
			t.Run(p.name+" "+mode, func(t *testing.T) {
				grants := 0
				for seed := range *seeds / 3 {
					unread := newScript(seed, p, mode)
					read := newScript(seed, p, mode)
					for range turns {
						unread.turn()
					}
					reader := &interruptedReader{script: read, rand: rand.New(rand.NewPCG(seed, 1)), turns: turns}
					for reader.turns > 0 {
						reader.readEverything()
						reader.takeTurn()
					}
					if diff := cmp.Diff(unread.decisions, read.decisions); diff != "" {
						t.Fatalf("seed %d: reads changed the decisions (-without +with):\n%s", seed, diff)
					}
					grants += len(unread.held)
				}
				if grants == 0 {
					t.Error("no script got a container")
				}
			})
		}
	}
}

// An interruptedReader is a sched.ReadLock that has the script take some of its turns in the middle of reads.
type interruptedReader struct {
	*script
	rand  *rand.Rand // apart from the script's, which must not notice the reader
	turns int        // left to take
}

func (r *interruptedReader) takeTurn() {
	if r.turns > 0 {
		r.turns--
		r.turn()
	}
}

func (r *interruptedReader) Yield() {
	if r.rand.IntN(100) == 0 {
		r.takeTurn()
	}
}

func (r *interruptedReader) Without(f func()) {
	r.Yield()
	f()
}

func (r *interruptedReader) readEverything() {
	c := r.core
	viewer := scriptUsers[0]
	c.Summary(r)
	c.Partitions(r)
	c.NodeLabels(r)
	c.QueueRights(viewer, r)
	c.WaitingApps(viewer, yarn.NodeID{}, r.now, r)
	c.Demands(viewer, r)
	c.Queue(yarn.QueueQuery{Name: "root", Children: true, Recursive: true}, r)
	labels := append([]string{label}, temporaryLabels...)
	labels = append(labels, "")
	for _, name := range labels {
		c.QueueTree(name, r.now, r)
	}
	_ = c.Compatible(r.policy.versions[r.rand.IntN(len(r.policy.versions))].Config, r) // only its side effects would matter
	for range c.Nodes(nil, r) {
		r.Yield()
	}
	everything := sched.ViewScope{
		Stats: true, TotalCapacity: true, Children: true, Labels: labels, AMLimits: true, Users: true, ChildDetails: true,
	}
	for _, path := range []string{"root", "root.a", "root.b", "root.c", "root.default"} {
		c.ViewQueue(path, everything, &sched.QueueView{}, r)
		c.AppsIn(path, r)
	}
	for _, id := range c.AppIDs(&yarn.AppFilter{}, r) { // any of these fails if the application has ended since
		_, _ = c.AppDetail(id, yarn.ContainerID{}, viewer, r.now, r)
		_, _ = c.InspectApp(id, viewer, r)
		if pages, err := c.Containers(yarn.AttemptID{App: id, Number: 1}, viewer, r); err == nil {
			for range pages {
				r.Yield()
			}
		}
	}
}
