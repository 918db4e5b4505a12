package sched_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/sched/schedtest"
	"heddle/internal/yarn"
)

var (
	seeds   = flag.Int("seeds", 25, "random clusters for each test to play")
	oneSeed = flag.Int("seed", 0, "play only this random cluster")
)

func eachSeed(t *testing.T, play func(t *testing.T, seed uint64)) {
	first, last := 1, *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	for seed := first; seed <= last && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { play(t, uint64(seed)) })
	}
}

// A trial makes up a story as it plays it. It tells the reference of each step too, though only some tests ask the
// reference for grants.
type trial struct {
	*reference
	t      *testing.T
	r      *rand.Rand
	player *schedtest.Player
	story  strings.Builder
	apps   []*refApp
	live   []*refNode
	made   struct{ apps, nodes, refreshes int }
}

func newTrial(t *testing.T, seed uint64, mode, settings string) *trial {
	r := rand.New(rand.NewPCG(seed, 0))
	w := randomConfig(r)
	x := &trial{reference: &reference{testConfig: w}, t: t, r: r, player: schedtest.NewPlayer(t, mode, w.load)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("-seed %d plays this again:\ncluster %s\n%s", seed, mode, &x.story)
		}
	})
	x.do("%sset %s", w.steps(), settings)
	return x
}

func (x *trial) do(format string, args ...any) string {
	x.t.Helper()
	steps := fmt.Sprintf(format, args...)
	x.story.WriteString(steps + "\n")
	out, err := x.player.Play(steps)
	for line := range strings.Lines(out) {
		x.story.WriteString("# " + line)
	}
	if err != nil {
		x.t.Fatal(err)
	}
	return out
}

// entry finds the engine's own record of an application.
func (x *trial) entry(a *refApp) *sched.App {
	for app := range x.player.Scheduler().Root().AllApps() {
		if int(app.ID.Seq) == a.seq {
			return app
		}
	}
	panic("the engine has lost an application")
}

func (x *trial) tasks(a *refApp) int {
	account := x.entry(a).Account()
	if !account.AMUsed.IsZero() {
		return int(account.Containers) - 1
	}
	return int(account.Containers)
}

func (x *trial) newNode(size yarn.Resource) {
	x.made.nodes++
	rack := pick(x.r, "a", "b", "c")
	n := x.addNode(fmt.Sprint(rack, x.made.nodes), "/"+rack, size)
	x.live = append(x.live, n)
	x.do("nodes %s %d/%d", n.host, size[yarn.Memory], size[yarn.VCores])
}

func (x *trial) newRandomNode() {
	x.newNode(yarn.Size(pick[int64](x.r, 4096, 8192, 8192, 7000, 16384), pick[int64](x.r, 4, 8, 16)))
}

func (x *trial) loseNode() {
	if len(x.live) < 3 {
		return
	}
	n := pick(x.r, x.live...)
	for _, a := range x.apps {
		a.release(func(c *refContainer) bool { return c.node == n })
	}
	x.removeNode(n)
	x.live = slices.DeleteFunc(x.live, func(o *refNode) bool { return o == n })
	x.do("shutdown %s", n.host)
}

func (x *trial) submit(options string) {
	x.made.apps++
	a := &refApp{seq: x.made.apps, user: pick(x.r, "ann", "bob", "cat"), priority: x.r.IntN(3), blacklist: map[string]bool{}}
	leaf := pick(x.r, x.leaves...)
	refusal := x.do("app A%d user=%s queue=%s priority=%d %s", a.seq, a.user, leaf.path, a.priority, options)
	if refusal == "" {
		a.join(leaf)
		x.apps = append(x.apps, a)
	}
}

func (x *trial) unreserveIf(a *refApp, test func(*refNode) bool) {
	for _, n := range x.live {
		if n.reservedBy != nil && n.reservedBy.app == a && test(n) {
			n.unreserve()
		}
	}
}

func (x *trial) finish(a *refApp) {
	x.unreserveIf(a, func(*refNode) bool { return true })
	a.release(func(*refContainer) bool { return true })
	a.leave()
	x.apps = slices.DeleteFunc(x.apps, func(o *refApp) bool { return o == a })
	x.do("finish A%d", a.seq)
}

// askAtRandom keeps the asks that name hosts under ids of their own, so that no ask gains hosts while it waits.
func (x *trial) askAtRandom(a *refApp) {
	size := yarn.Size(pick[int64](x.r, 1024, 1024, 2048, 3072, 6144), pick[int64](x.r, 1, 1, 2, 4))
	priority := 1 + x.r.IntN(2)
	id := 0
	count := pick(x.r, 0, 1, 2, 5, 40)
	locations := []string{yarn.Anywhere}
	noRelax := map[string]bool{}
	if x.r.IntN(3) == 0 {
		n := pick(x.r, x.live...)
		pinned := x.r.IntN(6)
		id = 1
		locations = []string{n.host, n.rack, yarn.Anywhere}
		noRelax[n.rack], noRelax[yarn.Anywhere] = pinned == 0, pinned <= 1
	}
	at := slices.Clone(locations)
	for i, location := range locations {
		if noRelax[location] {
			at[i] += "!"
		}
	}
	out := x.do("ask A%d %dx%d/%d priority=%d id=%d at=%s",
		a.seq, count, size[yarn.Memory], size[yarn.VCores], priority, id, strings.Join(at, ","))
	if !strings.HasPrefix(out, "refused") {
		x.ask(a, priority, id, count, size, locations, noRelax)
	}
}

func (x *trial) exit(a *refApp) {
	count := min(x.tasks(a), 1+x.r.IntN(3))
	x.do("exit A%d %d", a.seq, count)
	a.release(func(*refContainer) bool {
		count--
		return count >= 0
	})
}

func (x *trial) toggleBlacklist(a *refApp) {
	n := pick(x.r, x.live...)
	location := pick(x.r, n.host, n.host, n.rack)
	verb := "unblacklist"
	a.blacklist[location] = !a.blacklist[location]
	if a.blacklist[location] {
		verb = "blacklist"
	}
	x.unreserveIf(a, a.blacklists)
	x.do("%s A%d %s", verb, a.seq, location)
}

func (x *trial) move(a *refApp) {
	to := pick(x.r, x.leaves...)
	refusal := x.do("move A%d %s", a.seq, to.path)
	if refusal == "" {
		a.leave()
		a.join(to)
	}
}

func (x *trial) prioritise(a *refApp) {
	priority := x.r.IntN(3)
	refusal := x.do("prioritise A%d %d", a.seq, priority)
	if refusal == "" {
		a.priority = priority
	}
}

func (x *trial) refresh() {
	x.made.refreshes++
	x.shuffleLimits(x.r)
	if out := x.do("%srefresh", x.steps()); out != "" {
		x.t.Fatal(out)
	}
}

// randomStep takes one random step of a kind that the reference can follow.
func (x *trial) randomStep() {
	if len(x.apps) < 2 {
		x.submit("")
		return
	}
	switch a, roll := pick(x.r, x.apps...), x.r.IntN(100); {
	case roll < 35:
		x.askAtRandom(a)
	case roll < 68:
		x.exit(a)
	case roll < 78:
		x.submit("")
	case roll < 82:
		x.finish(a)
	case roll < 87:
		x.toggleBlacklist(a)
	case roll < 90:
		x.newRandomNode()
	case roll < 93:
		x.loseNode()
	case roll < 96:
		x.move(a)
	case roll < 99:
		x.prioritise(a)
	default:
		x.refresh()
	}
}

// randomOtherStep takes one random step of any other kind.
func (x *trial) randomOtherStep() {
	if len(x.apps) == 0 {
		return
	}
	a := pick(x.r, x.apps...)
	n := pick(x.r, x.live...)
	switch x.r.IntN(8) {
	case 0, 1:
		x.submit(fmt.Sprint("am=", pick(x.r, 1024, 2048, 4096)))
	case 2:
		x.do("crash A%d", a.seq)
	case 3:
		if x.tasks(a) > 0 {
			x.do("resize A%d %d", a.seq, pick(x.r, 1024, 2048, 4096))
		}
	case 4:
		x.do("stale %s", n.host)
	case 5, 6:
		x.do("resume %s", n.host)
	default:
		x.do("nodes %s %d", n.host, pick(x.r, 2048, 8192, 12288))
	}
}
