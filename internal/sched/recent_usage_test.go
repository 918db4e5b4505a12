package sched

import (
	"fmt"
	"math"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func TestAbsentUsersAreRememberedInBoundedSpace(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	g := &usageGroup{halfLife: time.Hour}
	for i := range maxAbsentMembers + 50 {
		r := g.member(memberName{fmt.Sprintf("u%05d", i), true})
		r.usedAt = now
		r.dominant = float64(i)
	}
	g.member(memberName{"present", true}).user = &User{Apps: 1}
	g.forgetAbsent(now)
	if len(g.members) != maxAbsentMembers+1 || g.members[1].name != "u00050" {
		t.Errorf("%d members are left, from %s on; want the present one and the heaviest", len(g.members), g.members[1].name)
	}
	g.forgetAbsent(now.Add(halfLivesKept*g.halfLife + time.Second))
	if len(g.members) != 1 {
		t.Errorf("%d members are left after ten half-lives, want only the present one", len(g.members))
	}
}

func TestStoredUsageDecaysAsCountedUsageDoes(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now := start.Add(150 * time.Minute)
	halfLives := map[string]time.Duration{"root": time.Hour, "root.a.b": time.Hour}
	config := configWithQueueSettings{queueSettings: queueSettings{halfLives: halfLives}}
	past := NewPastUsage(config, nil, now)
	for hour, seconds := range []float64{3600, 3600, 1800} {
		from := start.Add(time.Duration(hour) * time.Hour)
		past.Add("root.a.b", "ann", from, from.Add(time.Hour), resourceSeconds{yarn.Memory: 1024 * seconds})
	}
	counted := recentUsage{group: &usageGroup{halfLife: time.Hour}, held: yarn.Size(1024, 0), usedAt: start}
	want := counted.at(now)[yarn.Memory]
	for path, name := range map[string]memberName{"root": {"a", false}, "root.a.b": {"ann", true}} {
		if got := past.groups[path].member(name).used[yarn.Memory]; math.Abs(got/want-1) > 1e-9 {
			t.Errorf("%s in %s has %v MB-seconds, want %v", name.name, path, got, want)
		}
	}
	if NewPastUsage(config, config, now) != nil {
		t.Error("a refresh that changes no half-life would read the store")
	}
}
