package sched_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/sched/fair"
	"heddle/internal/sched/schedtest"
	"heddle/internal/yarn"
)

// A predicament is a story that leaves the application W waiting. Each of its remedies is followed on a cluster of its own.
type predicament struct {
	name    string
	policy  string // capacity or fair; both if empty
	mode    string // both if empty
	file    string // Fair's allocation file: QUEUE:ELEMENT=VALUE, with spaces between them
	story   string // steps, with semicolons between them
	reason  sched.Reason
	actions string // of the remedies, in order
	says    string // part of the cause
}

const (
	halves  = "queue a capacity=50 user-limit-factor=2; queue b capacity=50 user-limit-factor=2; "
	lent    = "nodes a1-a2 4096; app B queue=b; ask B 12x1024; settle; app W queue=a; ask W 2x1024; settle"
	lentAll = "nodes a1-a2 4096; app B queue=b; ask B 8x1024; settle; app W queue=a gang=3; ask W 3x1024; settle"
	full    = "nodes a1-a2 4096; app A; ask A 8x1024; settle; "
	twoAMs  = "nodes a1-a2 4096; app A queue=a am=1024; app B queue=a am=1024; app W queue=a am=1024; settle"
	threeIn = "nodes a1 8192; app A queue=a; app B queue=a; ask B 1x1024; app W queue=a; ask W 1x1024; settle"
	atMax   = "nodes a1-a2 4096; app A queue=a; ask A 5x1024; settle; app W queue=a; ask W 1x1024; settle"
	gangOf6 = "nodes a1-a2 4096; app W queue=a gang=6; ask W 6x1024; settle"
	reclaim = "CHANGE_SETTINGS AWAIT_HOLDERS ADD_NODES"
	raise   = "CHANGE_SETTINGS AWAIT_HOLDERS"
)

var predicaments = []predicament{
	{name: "no nodes", story: "app W; ask W 1x2048", reason: sched.NoNodes, actions: "ADD_NODES"},
	{name: "silent nodes", mode: "global", story: "nodes a1 4096; stale a1; app W; ask W 1x1024", reason: sched.NoNodes,
		actions: "RESTORE_NODES ADD_NODES"},
	{name: "empty partition", policy: "capacity", reason: sched.EmptyPartition, actions: "ADD_NODES",
		story: "set yarn.node-labels.enabled=true; queue root accessible-node-labels.x.capacity=100; " +
			"queue default capacity=100 accessible-node-labels=x accessible-node-labels.x.capacity=100; " +
			"label x; nodes a1 4096; app W; ask W 1x1024 label=x; settle"},
	{name: "too large", story: "nodes a1 8192; app W; ask W 1x8192; nodes a1 3500; settle", reason: sched.NoLargeNode,
		actions: "ASK_FOR_LESS ADD_NODES"},
	{name: "own AM in the way", story: "nodes a1 4096; app W am=1024; settle; ask W 1x4096; settle", reason: sched.NoLargeNode,
		actions: "ASK_FOR_LESS ADD_NODES"},

	{name: "queue's applications", policy: "capacity", story: "queue a capacity=100 max-parallel-apps=1; " + threeIn,
		reason: sched.AppCount, actions: raise},
	{name: "user's and queue's applications", policy: "capacity", reason: sched.AppCount, actions: raise,
		story: "set C.user.max-parallel-apps=1; queue a capacity=100 max-parallel-apps=1; " + threeIn},
	{name: "queue's applications", policy: "fair", file: "a:maxRunningApps=1", story: threeIn, reason: sched.AppCount, actions: raise},
	{name: "default for applications", policy: "fair", file: ":userMaxAppsDefault=1 :queueMaxAppsDefault=1", story: threeIn,
		reason: sched.AppCount, actions: raise},
	{name: "applications, and then AMs", policy: "fair", file: "a:maxRunningApps=1 a:maxAMShare=0.2", story: twoAMs, reason: sched.AppCount,
		actions: raise},
	{name: "AM limit", policy: "capacity", story: "queue a capacity=100; " + twoAMs, reason: sched.AMLimit, actions: raise},
	{name: "user's AM limit", policy: "capacity", reason: sched.AMLimit, actions: raise, says: "user ann",
		story: "queue a capacity=100 maximum-am-resource-percent=0.4 user-limit-factor=0.5; " + twoAMs},
	{name: "AM limit", policy: "fair", file: "a:maxAMShare=0.2", story: twoAMs, reason: sched.AMLimit, actions: raise},
	{name: "first AM", policy: "fair", story: "nodes a1 4096; app W queue=a am=4096; settle", file: "a:weight=1",
		reason: sched.AMLimit, actions: "CHANGE_SETTINGS"},

	{name: "user-limit-factor", policy: "capacity", reason: sched.UserLimit, actions: raise,
		says:  "holds <memory:3072>, over the limit of <memory:2048>, and asks for <memory:1024>.",
		story: "queue a capacity=25; queue b capacity=75; nodes a1-a2 4096; app W queue=a; ask W 6x1024; settle"},
	{name: "user's weight", policy: "capacity", reason: sched.UserLimit, actions: raise,
		story: "queue a capacity=100 user-settings.ann.weight=0.25; nodes a1-a2 4096; app W queue=a; ask W 6x1024; settle"},
	{name: "minimum-user-limit-percent", policy: "capacity", reason: sched.UserLimit, actions: raise,
		story: "queue a capacity=100 minimum-user-limit-percent=25; nodes a1-a2 4096; " +
			"app B queue=a user=bob; ask B 1x1024 at=b9,/b!,*!; app W queue=a; ask W 6x1024; settle"},
	{name: "maximum capacity", policy: "capacity", reason: sched.QueueMaxCapacity, actions: raise,
		story: "queue a capacity=50 maximum-capacity=50; queue b capacity=50; " + atMax},
	{name: "absolute maximum", policy: "capacity", reason: sched.QueueMaxCapacity, actions: raise,
		story: "queue a capacity=([memory=4096,vcores=4]) maximum-capacity=([memory=4096,vcores=4]); " + atMax},
	{name: "two maximums", policy: "capacity", reason: sched.QueueMaxCapacity, actions: "CHANGE_SETTINGS ASK_FOR_LESS",
		story: "queue p capacity=25 maximum-capacity=25; queue b capacity=75; queue p.a capacity=50 maximum-capacity=50; " +
			"queue p.c capacity=50; nodes a1-a2 4096; app W queue=a; ask W 1x3072; settle"},
	{name: "maxResources", policy: "fair", file: "a:maxResources=50%", story: atMax, reason: sched.QueueMaxCapacity, actions: raise},
	{name: "at the maximum of a full cluster", policy: "capacity", reason: sched.QueueMaxCapacity, actions: "AWAIT_HOLDERS",
		story: "queue a capacity=50 maximum-capacity=50; queue b capacity=50; " + atMax + "; app B queue=b; ask B 4x1024; settle"},

	{name: "strict locality", story: "nodes a1 4096; app W; ask W 1x1024 at=b1,/b!,*!; settle", reason: sched.StrictLocality,
		actions: "RELAX_LOCALITY"},
	{name: "blacklist", story: "nodes a1 4096; app W; blacklist W a1; ask W 1x1024; settle", reason: sched.Blacklisted,
		actions: "CLEAR_BLACKLIST"},
	{name: "anti-affinity", policy: "capacity", reason: sched.Constraint, actions: "RELAX_CONSTRAINT",
		story: "set RM.placement-constraints.handler=scheduler; nodes a1 4096; app W; place W 2x1024 tags=t rule=node:0:0:t; settle"},
	{name: "locality delay", reason: sched.LocalityDelay, actions: "AWAIT_SCHEDULER",
		story: "set F.locality.threshold.node=1 F.locality.threshold.rack=1; nodes a1,b1 1024; " +
			"app A; ask A 1x1024 at=a1,/a,*; settle; app W; ask W 1x1024 at=a1,/a,*"},
	{name: "not reached yet", story: "nodes a1 4096; app W; ask W 1x1024", reason: sched.BehindOthers, actions: "AWAIT_SCHEDULER"},

	{name: "full", story: full + "ask A 9x1024; app W; ask W 1x1024; settle", reason: sched.ClusterFull, actions: "AWAIT_HOLDERS ADD_NODES"},
	{name: "borrowed", policy: "capacity", story: halves + lent, reason: sched.ClusterFull, actions: reclaim,
		says: "Queue root.a is below its guaranteed capacity: it holds <memory:0> of <memory:4096> (0%), " +
			"while root.b has borrowed <memory:4096> (200% of its own)."},
	{name: "borrowed in a large tree", policy: "capacity", story: halves + manyQueues() + lent, reason: sched.ClusterFull, actions: reclaim,
		says: "root.b has borrowed"},
	{name: "borrower is exempt", policy: "capacity", reason: sched.ClusterFull, actions: reclaim,
		story: "set RM.monitor.capacity.preemption.observe_only=true RM.scheduler.monitor.policies=QueueManagementDynamicEditPolicy; " +
			halves + "queue root disable_preemption=true; " + lent},
	{name: "within the dead zone", policy: "capacity", reason: sched.ClusterFull, actions: reclaim,
		story: "set RM.scheduler.monitor.enable=true RM.monitor.capacity.preemption.max_ignored_over_capacity=1.5; " + halves + lent},
	{name: "more than is guaranteed", policy: "capacity", reason: sched.ClusterFull, actions: "AWAIT_HOLDERS ADD_NODES",
		story: "queue a capacity=10; queue b capacity=90 user-limit-factor=2; " + lent, says: "below its guaranteed capacity"},
	{name: "borrowed", policy: "fair", file: "a:weight=1 b:weight=1", story: lent, reason: sched.ClusterFull, actions: reclaim,
		says: "Queue root.a is below its fair share: it holds <memory:0> of <memory:4096> (0%)"},
	{name: "borrower is exempt", policy: "fair", file: "b:allowPreemptionFrom=false", story: lent, reason: sched.ClusterFull,
		actions: reclaim},
	{name: "above the threshold", policy: "fair", file: "a:fairSharePreemptionTimeout=1", reason: sched.ClusterFull, actions: reclaim,
		story: "set F.preemption=true; nodes a1-a2 4096; app W queue=a; ask W 3x1024; app B queue=b; ask B 5x1024; settle; " +
			"ask W 1x1024; settle"},
	{name: "timeout is running", policy: "fair", file: "a:fairSharePreemptionTimeout=100", story: "set F.preemption=true; " + lent,
		reason: sched.ClusterFull, actions: "AWAIT_SCHEDULER AWAIT_HOLDERS ADD_NODES"},
	{name: "preempting", policy: "capacity", story: "set RM.scheduler.monitor.enable=true; " + halves + lent, reason: sched.Preempting,
		actions: "AWAIT_SCHEDULER"},
	{name: "preempting", policy: "fair", file: "a:fairSharePreemptionTimeout=1", story: "set F.preemption=true; " + lent,
		reason: sched.Preempting, actions: "AWAIT_SCHEDULER"},

	{name: "incomplete gang", story: "nodes a1 4096; app W gang=3; ask W 2x1024; settle", reason: sched.GangIncomplete,
		actions: "ASK_FOR_REST SHRINK_GANG"},
	{name: "gang beyond the nodes", story: "nodes a1 4096; app W gang=6; ask W 6x1024; settle", reason: sched.GangTooLarge,
		actions: "SHRINK_GANG ADD_NODES"},
	{name: "gang beyond its limits", policy: "capacity", reason: sched.GangTooLarge, actions: "SHRINK_GANG CHANGE_SETTINGS",
		story: "queue a capacity=25 maximum-capacity=50; queue b capacity=75; " + gangOf6},
	{name: "gang beyond its limits", policy: "fair", file: "a:maxResources=50%", story: gangOf6, reason: sched.GangTooLarge,
		actions: "SHRINK_GANG CHANGE_SETTINGS"},
	{name: "gang on a full cluster", story: full + "app W gang=3; ask W 3x1024; settle", reason: sched.GangWaiting,
		actions: "AWAIT_HOLDERS ADD_NODES"},
	{name: "gang at its queue's maximum", policy: "fair", file: "a:maxResources=50%", reason: sched.GangWaiting, actions: raise,
		story: "nodes a1-a2 4096; app A queue=a; ask A 2x1024; settle; app W queue=a gang=3; ask W 3x1024; settle"},
	{name: "gang is owed", policy: "capacity", story: halves + lentAll, reason: sched.GangWaiting, actions: reclaim},
	{name: "gang is owed", policy: "fair", story: lentAll, reason: sched.GangWaiting, actions: reclaim},
	{name: "gang's AM", file: ":queueMaxAMShareDefault=-1", reason: sched.GangAMHeld, actions: "AWAIT_AHEAD",
		story: "nodes a1 4096; app A; ask A 1x1024; settle; app G gang=3 am=1024; app W gang=3 am=1024; settle; ask G 3x1024; settle"},
	{name: "saved for a gang", reason: sched.SavedForOther, actions: "SET_TIME_LIMIT AWAIT_AHEAD",
		story: "nodes a1-a2 4096; app A limit=1h; ask A 4x1024; settle; app G gang=8 user=bob; ask G 8x1024; settle; " +
			"app W; ask W 1x1024; settle"},
}

func manyQueues() (steps string) {
	for i := range sched.YieldsPerHold {
		steps += fmt.Sprintf("queue idle%d capacity=0; ", i)
	}
	return steps
}

func TestFollowingAdviceEndsTheWait(t *testing.T) {
	for _, p := range predicaments {
		for _, policy := range oneOrAll(p.policy, "capacity", "fair") {
			for _, mode := range oneOrAll(p.mode, "heartbeat", "global") {
				t.Run(p.name+"/"+policy+"/"+mode, func(t *testing.T) {
					advice := newFollower(t, p, policy, mode).advice()
					var actions []string
					for _, r := range advice.Remedies {
						actions = append(actions, string(r.Action))
					}
					said := sched.WithRemedies(advice.Cause(), advice.Remedies)
					if advice.Reason != p.reason || strings.Join(actions, " ") != p.actions || !strings.Contains(advice.Cause(), p.says) {
						t.Fatalf("got %s with %v: %s\nwant %s with %s: %s", advice.Reason, actions, said, p.reason, p.actions, p.says)
					}
					for _, remedy := range advice.Remedies {
						f := newFollower(t, p, policy, mode)
						f.follow(advice, remedy)
						if after := f.advice(); after.Reason != sched.NotWaiting {
							t.Errorf("%s\nAfter that: %s", remedy.Text, after.Cause())
						}
					}
					if advice.Remedies[0].Action != sched.AwaitScheduler {
						idle := newFollower(t, p, policy, mode)
						idle.settle()
						if idle.advice().Reason == sched.NotWaiting {
							t.Error("the wait ends by itself, so this tests no remedy")
						}
					}
				})
			}
		}
	}
}

func oneOrAll(one string, all ...string) []string {
	if one != "" {
		return []string{one}
	}
	return all
}

func TestEveryReasonAndActionIsFollowed(t *testing.T) {
	// The scheduler alone cannot end these. Package rm follows them, in TestFollowingTheDaemonsAdviceEndsTheWait.
	followed := []string{string(sched.Recovering), string(sched.AMLaunching), string(sched.RegisterAM), string(sched.NotWaiting)}
	for _, p := range predicaments {
		followed = append(append(followed, string(p.reason)), strings.Fields(p.actions)...)
	}
	var codes []string
	for _, name := range []string{"wait.go", "advice.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if ok && len(spec.Values) == 1 && slices.Contains([]string{"Reason", "Action"}, fmt.Sprint(spec.Type)) {
				codes = append(codes, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	for _, code := range codes {
		if !slices.Contains(followed, code) {
			t.Errorf("no predicament has %s", code)
		}
	}
	for _, code := range followed {
		if !slices.Contains(codes, code) {
			t.Errorf("%s is not declared where this test looks", code)
		}
	}
}

// A follower is the operator and the user of a predicament. It knows of the wait only what the advice says.
type follower struct {
	t      *testing.T
	player *schedtest.Player
	story  []string
	file   map[string]string // Fair's elements, by QUEUE:ELEMENT
}

func newFollower(t *testing.T, p predicament, policy, mode string) *follower {
	f := &follower{t: t, story: strings.Split(p.story, "; "), player: schedtest.NewPlayer(t, mode, capacity.Load)}
	if policy == "fair" {
		f.player = schedtest.NewPlayer(t, mode, fair.Load)
		f.file = map[string]string{}
		for element := range strings.FieldsSeq(p.file) {
			name, value, _ := strings.Cut(element, "=")
			f.file[name] = value
		}
		f.writeFile()
	}
	if p.reason != sched.AMLimit && p.reason != sched.AppCount {
		f.play("set C.maximum-am-resource-percent=1")
	}
	f.play("%s", strings.Join(f.story, "\n"))
	return f
}

func (f *follower) play(format string, args ...any) {
	f.t.Helper()
	steps := fmt.Sprintf(format, args...)
	if out, err := f.player.Play(steps); err != nil || strings.Contains(out, "refused") || strings.Contains(out, "FAILED") {
		f.t.Fatalf("%s\n%s%v", steps, out, err)
	}
}

func (f *follower) settle() { f.play("settle for=3m") }

func (f *follower) writeFile() {
	var body string
	for _, key := range slices.Sorted(maps.Keys(f.file)) {
		queue, name, _ := strings.Cut(key, ":")
		element := fmt.Sprintf("<%s>%s</%s>", name, f.file[key], name)
		if queue != "" {
			element = fmt.Sprintf("<queue name=%q>%s</queue>", queue, element)
		}
		body += element
	}
	f.play("file fair-scheduler.xml\n<allocations>%s</allocations>", body)
}

func (f *follower) advice() sched.Advice {
	s, app, now := f.player.Scheduler(), f.player.App("W"), f.player.Now()
	return s.Advise(app, s.Explain(app, now), now, yarn.AppID.String)
}

// step finds W's last step with one of the verbs.
func (f *follower) step(verbs ...string) (words []string) {
	for _, step := range f.story {
		if w := strings.Fields(step); slices.Contains(verbs, w[0]) && w[1] == "W" {
			words = w
		}
	}
	return words
}

// request is W's last request, as COUNT and SIZE.
func (f *follower) request() (count int, size string) {
	number, size, _ := strings.Cut(f.step("ask", "place")[2], "x")
	count, _ = strconv.Atoi(number)
	return count, size
}

func (f *follower) resubmit(option string, count int) {
	_, size := f.request()
	name, _, _ := strings.Cut(option, "=")
	words := slices.DeleteFunc(f.step("app"), func(word string) bool { return strings.HasPrefix(word, name+"=") })
	f.play("finish W\n%s %s\nask W %dx%s", strings.Join(words, " "), option, count, size)
}

func (f *follower) follow(advice sched.Advice, r sched.Remedy) {
	size := fmt.Sprintf("%d/%d", r.Size[yarn.Memory], r.Size[yarn.VCores])
	switch r.Action {
	case sched.ChangeSettings:
		for _, change := range r.Changes {
			f.change(change, r.Text)
		}
		f.play("refresh")
	case sched.AddNodes:
		label := ""
		if advice.Label != "" {
			label = "label=" + advice.Label
		}
		f.play("nodes z1-z%d %s %s", r.Count, size, label)
	case sched.RestoreNodes:
		f.play("resume a1")
	case sched.AskForLess:
		f.play("ask W 1x%s", size)
	case sched.AskForRest:
		count, size := f.request()
		f.play("ask W %dx%s", count+r.Count, size)
	case sched.ShrinkGang:
		f.resubmit(fmt.Sprint("gang=", r.Count), r.Count)
	case sched.SetTimeLimit:
		f.resubmit(fmt.Sprint("limit=", r.Within*9/10), 1)
	case sched.RelaxLocality:
		f.play("%s", strings.ReplaceAll(strings.Join(f.step("ask"), " "), "!", ""))
	case sched.RelaxConstraint:
		f.play("place W 0x1024 tags=t rule=node:0:0:t\nplace W 1x1024 id=1")
	case sched.ClearBlacklist:
		f.play("unblacklist W %s", strings.Join(advice.Locations, ","))
	case sched.AwaitHolders:
		f.endHolders()
	case sched.AwaitAhead:
		for app := range f.player.Scheduler().Root().AllApps() {
			if app.ID == advice.Ahead {
				f.play("finish %s", f.player.NameOf(app))
				break
			}
		}
	case sched.AwaitScheduler:
	default:
		f.t.Fatalf("this test cannot follow %s", r.Action)
	}
	f.settle()
}

var fairElement = regexp.MustCompile(`^(\w+)(?: of queue (\S+))? in .*fair-scheduler.xml$`)

func (f *follower) change(c sched.Change, text string) {
	if !strings.Contains(text, c.Setting+" to "+c.Value) {
		f.t.Errorf("%q does not say to set %v", text, c)
	}
	if m := fairElement.FindStringSubmatch(c.Setting); m != nil {
		f.file[strings.TrimPrefix(m[2], "root.")+":"+m[1]] = c.Value
		f.writeFile()
	} else {
		f.play("set %s=(%s)", c.Setting, c.Value)
	}
}

// endHolders ends the applications that are listed as holders, and W's own containers if it is one. It does so twice,
// since another application may be next.
func (f *follower) endHolders() {
	for range 2 {
		for _, h := range f.player.Scheduler().Holders(f.advice().Wait, sched.NoLock) {
			if name := f.player.NameOf(h.App); name == "W" {
				f.play("exit W %d", h.App.Total().Containers)
			} else {
				f.play("finish %s", name)
			}
		}
		f.settle()
	}
}
