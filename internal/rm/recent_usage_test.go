package rm

import (
	"maps"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

var halfLives = map[string]string{"heddle.queue.root.usage-half-life": "7d", "heddle.queue.root.default.usage-half-life": "7d"}

// fillNode has an application of ann's hold 4 GB, and ask for more.
func (r *rig) fillNode(n *fakeNode) *fakeAM {
	r.t.Helper()
	n.heartbeat()
	m := r.submit("default").register()
	m.allocate(asking(8))
	synctest.Wait()
	return m
}

// wantRecentUsage checks what `why` says of ann, and of her queue.
func (r *rig) wantRecentUsage(id yarn.AppID, mbSeconds float64) {
	r.t.Helper()
	waiting := r.waiting(id, "ann")
	levels := waiting.RecentUsage
	if len(levels) != 2 || levels[0].Child != "default" || levels[1].User != "ann" || !strings.Contains(waiting.Message, "User ann has") {
		r.t.Fatalf("the explanation is %+v", waiting)
	}
	for _, level := range levels {
		if got := float64(level.ResourceSeconds[yarn.MemoryName]); math.Abs(got/mbSeconds-1) > 0.01 {
			r.t.Errorf("in %s the recent usage is %v MB-seconds, want %v", level.Queue, got, mbSeconds)
		}
	}
}

func TestRecentUsageBeginsFromTheStoredUsage(t *testing.T) {
	const held = 5 * time.Minute
	for name, turnOn := range map[string]func(*rig) *rig{
		"at a restart": func(r *rig) *rig { return r.restart(halfLives) },
		"at a refresh": func(r *rig) *rig {
			configure(r.t, r.dir, halfLives)
			ok(r.t, r.admin.RefreshQueues(as("ann")))
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil)
				m := r.fillNode(r.node(1))
				time.Sleep(held)
				r.kill(m.id)
				r = turnOn(r)
				time.Sleep(time.Second)
				m = r.fillNode(r.node(1))
				r.wantRecentUsage(m.id, 4096*held.Seconds())
				r.page("/cluster/scheduler", http.StatusOK, "default has 100.0% of recent usage", `colspan="4">100.0% of recent usage`)
				r.page("/cluster/app/"+m.id.String(), http.StatusOK, "has 100.0% of the recent usage in")
			})
		})
	}
}

func TestRecentUsageIsShownOnlyToThoseWhoMaySeeUsage(t *testing.T) {
	values := maps.Clone(guardedQueues)
	maps.Copy(values, halfLives)
	withRig(t, values, func(r *rig) {
		n := r.node(1)
		m := r.fillNode(n)
		time.Sleep(time.Minute)
		n.heartbeat()
		synctest.Wait()
		const ofQueue, ofUser = "default has 100.0% of recent usage", `colspan="4">100.0% of recent usage`
		r.want(r.ask("GET /cluster/scheduler?user.name=boss", ""), http.StatusOK, ofQueue, ofUser)
		r.want(r.ask("GET /cluster/scheduler?user.name=ann", ""), http.StatusOK, "!"+ofQueue, ofUser)
		r.want(r.ask("GET /cluster/scheduler?user.name=lead", ""), http.StatusOK, "!"+ofQueue, "!"+ofUser, "prod has 0.0% of recent usage")
		r.want(r.ask("GET /cluster/scheduler?user.name=bob", ""), http.StatusOK, "!recent usage")
		for viewer, seesQueue := range map[string]bool{"boss": true, "ann": false} {
			waiting := r.waiting(m.id, viewer)
			levels := waiting.RecentUsage
			if len(levels) != 2 || len(levels[0].ResourceSeconds) > 0 != seesQueue || len(levels[1].ResourceSeconds) == 0 {
				t.Errorf("%s is told %+v", viewer, waiting)
			}
		}
	})
}
