package core_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/sched/fair"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// A story is a file in testdata. Each block is a list of commands, one to a line, and then what they bring about.
// A command is one turn, or shares the next one's if it ends in "&". Writes finish at once, unless the disk is held.
// Applications are a1, a2; attempts a1.1; containers a1.1.2, or a1.1.2e1 if granted after one restart.
//
// A story in testdata/any must read the same under every policy.
func TestStories(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if filepath.Base(filepath.Dir(path)) != "any" {
			datadriven.RunTest(t, path, (&story{policy: "capacity"}).run)
			return
		}
		for _, policy := range []string{"fifo", "fair", "capacity"} {
			t.Run(policy, func(t *testing.T) { datadriven.RunTest(t, path, (&story{policy: policy}).run) })
		}
	})
}

var origin = time.Unix(1_700_000_000, 0).UTC()

// A story plays the daemon around the core, with its store, and the nodes.
type story struct {
	t      *testing.T
	out    strings.Builder
	policy string
	core   *core.Core
	epoch  int64
	now    time.Time
	wake   time.Time

	inbox     []core.Event
	calls     []string // by ticket: the command, until it is answered
	held      bool
	pending   []core.Write
	live      map[yarn.AppID]core.StoredApp
	ended     map[yarn.AppID]*core.EndedApp
	known     map[yarn.NodeID]core.NodeRecord
	labelling yarn.Labelling

	sessions uint64
	nodes    map[string]*node
	granted  map[yarn.ContainerID]yarn.Container
}

type node struct {
	session    core.Session
	containers []yarn.NodeContainer
}

func (s *story) run(t *testing.T, d *datadriven.TestData) string {
	s.t = t
	s.out.Reset()
	first := d.Cmd
	for _, arg := range d.CmdArgs {
		first += " " + strings.ReplaceAll(arg.String(), ", ", ",")
	}
	for line := range strings.Lines(first + "\n" + d.Input) {
		line, shared := strings.CutSuffix(strings.TrimSpace(line), " &")
		c := parse(t, line)
		if s.show(c) {
			continue
		}
		s.do(c)
		if !shared {
			s.turn()
		}
	}
	return s.out.String()
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

func (s *story) tell(input core.Input) { s.inbox = append(s.inbox, core.Event{Input: input}) }

func (s *story) call(c command, input core.Input) {
	s.calls = append(s.calls, strings.Join(append([]string{c.verb}, c.words...), " "))
	s.inbox = append(s.inbox, core.Event{Ticket: core.Ticket(len(s.calls)), Input: input})
}

// turn goes on for as long as finished writes lead to more.
func (s *story) turn() {
	for {
		effects := s.core.Turn(s.now, s.inbox)
		if err := s.core.Check(); err != nil {
			s.t.Fatalf("%s\nan invariant is broken: %v", &s.out, err)
		}
		s.inbox = nil
		s.wake = effects.Wake
		s.pending = append(s.pending, effects.Writes...)
		s.sayEffects(effects)
		if s.held || len(s.pending) == 0 {
			return
		}
		s.flush(yarn.AppID{})
	}
}

// flush finishes the pending writes, but refuses one application's submission.
func (s *story) flush(refused yarn.AppID) {
	for _, w := range s.pending {
		switch {
		case w.Labelling != nil:
			s.labelling = *w.Labelling
		case w.Node != nil:
			s.known[w.Node.ID] = *w.Node
		case w.Ended != nil:
			s.storeEnded(w.Ended)
		case w.Submission == nil:
			s.live[w.App.ID] = core.StoredApp{Submission: s.live[w.App.ID].Submission, AppRecord: *w.App}
		case w.App.ID == refused:
			s.tell(core.WriteRefused{App: refused, Reason: "no space left on device"})
		default:
			s.live[w.App.ID] = core.StoredApp{Submission: *w.Submission, AppRecord: *w.App}
		}
	}
	s.tell(core.Written{Seq: s.pending[len(s.pending)-1].Seq})
	s.pending = nil
}

// storeEnded says nothing of a write that only brings the usage up to date.
func (s *story) storeEnded(app *core.EndedApp) {
	id := app.Report.ID
	if earlier := s.ended[id]; earlier == nil || !reflect.DeepEqual(earlier.Attempts, app.Attempts) {
		s.say("stored: %s %v", name(id), app.Report.State)
	}
	s.ended[id] = app
	delete(s.live, id)
}

// start begins on an empty cluster, or with restart on what is stored, after= so long an outage. Pending writes are lost.
func (s *story) start(c command, restart bool) {
	s.epoch++
	if !restart {
		s.epoch = 0
		s.now = origin
		s.nodes = map[string]*node{}
		s.granted = map[yarn.ContainerID]yarn.Container{}
		s.live = map[yarn.AppID]core.StoredApp{}
		s.ended = map[yarn.AppID]*core.EndedApp{}
		s.known = map[yarn.NodeID]core.NodeRecord{}
		s.labelling = yarn.Labelling{}
	}
	s.now = s.now.Add(c.duration(c.text("after", "0")))
	stored := core.Stored{Epoch: s.epoch, Labelling: s.labelling}
	for _, id := range slices.SortedFunc(maps.Keys(s.known), yarn.NodeID.Compare) {
		if !s.known[id].Gone {
			stored.Nodes = append(stored.Nodes, s.known[id])
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(s.live), yarn.AppID.Compare) {
		stored.Apps = append(stored.Apps, s.live[id])
	}
	r := conf.FromMap(map[string]string{
		"heddle.scheduler.mode": c.text("mode", "global"), "yarn.acl.enable": fmt.Sprint(c.has("acls")), "yarn.admin.acl": "admin",
		"yarn.cluster.max-application-priority": "5", "yarn.resourcemanager.am.global.max-attempts": "3",
		"yarn.node-labels.enabled": fmt.Sprint(c.has("labels")), "yarn.node-labels.configuration-type": c.text("labels", "centralized"),
	}).Reader()
	settings := core.ParseSettings(r, nil)
	rules := acl.ReadRules(r, "yarn")
	s.must(r.Err())
	settings.Sched.Checked = true
	settings.WebAddress = "rm:8088"
	settings.RemoveFromNMDelay = 0
	s.policy = c.text("policy", s.policy)
	s.held = false
	s.pending = nil
	s.core = core.New(settings, rules, s.queues(c, settings.Sched), stored, s.now)
}

// queues builds equal queues that may each take the whole cluster, and run as many applications as apps= allows.
// Words that start with "root." are Capacity's own properties, and with preempt=yes Fair preempts for fair share at once.
func (s *story) queues(c command, settings sched.Settings) sched.Config {
	return sched.WithQueueSettings(s.policyQueues(c, settings), conf.FromMap(c.options).Reader())
}

func (s *story) policyQueues(c command, settings sched.Settings) sched.Config {
	names := c.list("queues", "default")
	apps := c.text("apps", "100")
	switch s.policy {
	case "fifo":
		return fifo.Config{MinSize: settings.MinSize}
	case "fair":
		xml := "<queueMaxAMShareDefault>-1</queueMaxAMShareDefault><defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout>" +
			`<queuePlacementPolicy><rule name="specified" create="false"/><rule name="default"/></queuePlacementPolicy>`
		for _, name := range names {
			xml += fmt.Sprintf("<queue name=%q><maxRunningApps>%s</maxRunningApps></queue>", name, apps)
		}
		file := filepath.Join(s.t.TempDir(), "fair-scheduler.xml")
		s.must(os.WriteFile(file, []byte("<allocations>"+xml+"</allocations>"), 0o600))
		config, _, err := fair.Load(conf.FromMap(map[string]string{
			"yarn.scheduler.fair.allocation.file": file, "yarn.scheduler.fair.preemption": fmt.Sprint(c.has("preempt")),
		}), settings)
		s.must(err)
		return config
	}
	const prefix = "yarn.scheduler.capacity."
	values := map[string]string{prefix + "root.queues": strings.Join(names, ","), prefix + "maximum-am-resource-percent": "1"}
	for _, name := range names {
		queue := prefix + "root." + name
		values[queue+".capacity"] = fmt.Sprint(100 / len(names))
		values[queue+".user-limit-factor"] = "10"
		values[queue+".max-parallel-apps"] = apps
	}
	for key, value := range c.options {
		if strings.HasPrefix(key, "root.") {
			values[prefix+key] = value
		}
	}
	config, _, err := capacity.Load(conf.FromMap(values), settings)
	s.must(err)
	return config
}

func (s *story) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
