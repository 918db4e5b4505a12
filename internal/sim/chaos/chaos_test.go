package chaos

import (
	"flag"
	"io"
	"regexp"
	"strings"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", 300, "run the seeds from 1 to this one")
	until = flag.String("until", "", "stop at the first failure that matches this regular expression")
	only  = flag.Uint64("seed", 0, "run this seed alone, and print its trace")
)

// reached is what the default seeds must bring about. If one stops happening, the simulation no longer tests it.
var reached = []string{
	"crash", "writes lost", "write refused", "disk stalled", "reply lost", "queues refreshed", "killed", "moved",
	"allocate response replayed", "heartbeat response replayed", "heartbeat not reported", "waited for a session",
	"node died", "node hung", "node stale", "node lost", "node resyncs", "node unhealthy", "node relabelled",
	"AM died", "AM expired", "AM lingers", "AM registers again", "AM already registered", "AM gets a PreemptionMessage",
	"container inherited", "container expired", "container resized", "container preempted",
	"placed with anti-affinity", "waited too long",
	"gang granted", "gang members replaced", "gang completed after a restart", "gang member released", "gang preempted",
	"gang can never fit", "killed at its time limit", "promise kept", "granted before a promised start",
	"lifetime extended", "extension refused", "outage counted",
}

func TestSeeds(t *testing.T) {
	policies := loadPolicies(t)
	seen := tally{}
	first := uint64(1)
	last := *seeds
	trace := io.Writer(nil)
	if *only != 0 {
		first = *only
		last = *only
		trace = t.Output()
	}
	failures := 0
	for seed := first; seed <= last; seed++ {
		if err := run(seed, policies, trace, seen); err != nil {
			t.Errorf("seed %d: %v\nreplay it: go test ./internal/sim/chaos -run Seeds -seed %d -v", seed, err, seed)
			failures++
			if failures == 5 || *until != "" && regexp.MustCompile(*until).MatchString(err.Error()) {
				t.FailNow()
			}
		}
	}
	t.Log(seen)
	for _, what := range reached {
		if last-first >= 200 && seen[what] == 0 {
			t.Errorf("no seed brought about %q", what)
		}
	}
}

func TestSameSeedSameRun(t *testing.T) {
	policies := loadPolicies(t)
	traceOf := func(seed uint64) string {
		var trace strings.Builder
		if err := run(seed, policies, &trace, tally{}); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		return trace.String()
	}
	previous := ""
	for seed := range uint64(18) {
		trace := traceOf(seed + 1)
		if trace != traceOf(seed+1) {
			t.Errorf("two runs of seed %d differ", seed+1)
		}
		if trace == previous {
			t.Errorf("seeds %d and %d give one run", seed, seed+1)
		}
		previous = trace
	}
}
