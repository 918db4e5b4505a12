package fair

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func submit(t testing.TB, s *sched.Scheduler, seq int, user, queue string) *sched.App {
	id := yarn.AppID{Cluster: 1, Seq: int32(seq)}
	app, _, err := s.AddApp(sched.AppSubmission{ID: id, User: acl.User{Name: user}, Queue: queue, AMSize: yarn.Size(1024, 1)})
	if err != nil {
		t.Fatal(err)
	}
	return app
}

// admitByScan is the reference: it activates, oldest first, every application for which a count of all the others is
// below every limit.
func admitByScan(config *Config, apps []*sched.App, active map[*sched.App]bool) {
	belowLimit := func(limit int, counts func(*sched.App) bool) bool {
		for _, other := range apps {
			if active[other] && counts(other) {
				limit--
			}
		}
		return limit > 0
	}
	for _, app := range apps {
		may := belowLimit(config.userLimit(app.User.Name).max, func(o *sched.App) bool { return o.User.Name == app.User.Name })
		for q := app.Queue; q != nil; q = q.Parent {
			may = may && belowLimit(config.declared[q.Path].maxApps.max, func(o *sched.App) bool { return holds(q, o) })
		}
		active[app] = active[app] || may
	}
}

func TestMaxRunningAppsAgreesWithAFullScan(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		someLeaf := func() string { return pick("p.x", "p.y", "z") }
		someLimits := func() (*Config, sched.Settings) {
			config, settings, err := load(t, fmt.Sprintf(strings.ReplaceAll(
				`<userMaxAppsDefault>%d</userMaxAppsDefault><queue name="root">#<queue name="z">#</queue>
				<queue name="p">#<queue name="x">#</queue><queue name="y"/></queue></queue>`, "#", "<maxRunningApps>%d</maxRunningApps>"),
				1+random.IntN(3), 2+random.IntN(6), random.IntN(4), 1+random.IntN(4), random.IntN(3)))
			if err != nil {
				t.Fatal(err)
			}
			return config, settings
		}
		config, settings := someLimits()
		s := sched.New(settings, config, 0)
		var apps []*sched.App
		active := map[*sched.App]bool{}
		for step := range 400 {
			switch roll := random.IntN(40); {
			case roll == 0:
				config, _ = someLimits()
				if err := s.Reconfigure(config); err != nil {
					t.Fatal(err)
				}
			case roll < 17 || len(apps) == 0:
				apps = append(apps, submit(t, s, step, pick("ann", "bob", "cat"), someLeaf()))
			case roll < 25:
				_ = s.Move(apps[random.IntN(len(apps))], someLeaf(), acl.User{}) // a refusal must change nothing
			default:
				at := random.IntN(len(apps))
				s.RemoveApp(apps[at], yarn.AppFinished)
				apps = slices.Delete(apps, at, at+1)
			}
			admitByScan(config, apps, active)
			for _, app := range apps {
				if app.Active() != active[app] {
					t.Fatalf("seed %d, step %d: %v active is %v, want %v", seed, step, app.ID, app.Active(), active[app])
				}
			}
		}
	}
}

// benchCluster has 10,000 applications of 100 users in 2,000 leaves.
func benchCluster(b *testing.B, limits string) (*sched.Scheduler, []*sched.App) {
	var file strings.Builder
	for i := range 40 {
		fmt.Fprintf(&file, `<queue name="p%d">`, i)
		for j := range 50 {
			fmt.Fprintf(&file, `<queue name="q%d"><weight>%d</weight></queue>`, j, 1+j%5)
		}
		file.WriteString("</queue>")
	}
	config, settings, err := load(b, file.String()+limits)
	if err != nil {
		b.Fatal(err)
	}
	s := sched.New(settings, config, 0)
	s.AddNode(yarn.NodeID{Host: "a1"}, "/a", "", yarn.Size(1<<30, 1<<20))
	var apps []*sched.App
	for i := range 10_000 {
		apps = append(apps, submit(b, s, i, fmt.Sprint("u", i%100), fmt.Sprintf("p%d.q%d", i%40, i/40%50)))
	}
	return s, apps
}

func BenchmarkHeadroom(b *testing.B) {
	s, apps := benchCluster(b, "")
	for i := 0; b.Loop(); i++ {
		s.Headroom(apps[i%len(apps)])
	}
}

// BenchmarkTurnover ends the oldest application and submits another, while 9,900 wait.
func BenchmarkTurnover(b *testing.B) {
	s, apps := benchCluster(b, "<queueMaxAppsDefault>100</queueMaxAppsDefault><userMaxAppsDefault>2</userMaxAppsDefault>")
	for i := 0; b.Loop(); i++ {
		old := apps[i%len(apps)]
		s.RemoveApp(old, yarn.AppFinished)
		apps[i%len(apps)] = submit(b, s, len(apps)+i, old.User.Name, old.Queue.Path)
	}
}
