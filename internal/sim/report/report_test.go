package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/sim"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

func TestPercentilesAreTakenOverAllLists(t *testing.T) {
	var odd, even []time.Duration
	for i := range time.Duration(50) {
		odd, even = append(odd, (2*i+1)*time.Second), append(even, (2*i+2)*time.Second)
	}
	if got, want := spread(odd, nil, even), (Spread{Mean: 50.5, P50: 50, P90: 90, P95: 95, P99: 99, Max: 100}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := spread(); got != (Spread{}) {
		t.Errorf("of nothing, got %+v", got)
	}
}

// compared has a job for each name, which takes 1,000 seconds in the first run and the given time, or for ever, in the second.
func compared(times map[string]time.Duration) Report {
	var results []*sim.Result
	for range 2 {
		results = append(results, &sim.Result{
			Size: yarn.Size(1024, 1), Length: time.Hour, Step: time.Hour,
			Queues: []*sim.Queue{{Path: "root.q", Samples: []sim.Sample{{}}}},
		})
	}
	for name, second := range times {
		job := sim.Outcome{Job: &workload.Job{Name: name, User: name}, Queue: "root.q", Fate: sim.Finished, Time: 1000 * time.Second}
		results[0].Jobs = append(results[0].Jobs, job)
		job.Time = second * time.Second
		if second == 0 {
			job.Fate, job.Reason = sim.Stuck, name
		}
		results[1].Jobs = append(results[1].Jobs, job)
	}
	return New(&workload.Workload{File: "w.yaml"}, 1, []string{"old", "new"}, results)
}

func TestVerdictsGoFromGainsToLosses(t *testing.T) {
	r := compared(map[string]time.Duration{"stuck": 0, "slower": 1011, "alike": 1009, "quicker": 900, "quickest": 10})
	var got []string
	for _, c := range r.Changes.Jobs {
		got = append(got, c.Name+" "+c.Verdict)
	}
	want := []string{"quickest gains", "quicker gains", "alike same", "slower loses", "stuck loses"}
	if diff := cmp.Diff(want, got); diff != "" || r.Complete() {
		t.Errorf("complete: %v; %s", r.Complete(), diff)
	}
}

func TestNamesStayText(t *testing.T) {
	r := compared(map[string]time.Duration{"<script>\x1b": 0})
	var page strings.Builder
	if err := r.HTML(&page); err != nil {
		t.Fatal(err)
	}
	html := page.String()
	if strings.Contains(html, "<script") || !strings.Contains(html, "user &lt;script&gt;") || strings.Contains(html, "NaN") {
		t.Errorf("the page is:\n%s", html)
	}
	text := r.Text(strings.NewReplacer("\x1b", "ESC").Replace)
	if strings.Contains(text, "\x1b") || !strings.Contains(text, "user <script>ESC") {
		t.Errorf("the text is:\n%s", text)
	}
}

func TestWaitsByUser(t *testing.T) {
	result := &sim.Result{}
	for i := range 12 { // the later users have used less, and waited less
		job := &workload.Job{User: fmt.Sprint("u", i)}
		wait := time.Duration(12-i) * time.Minute
		result.Jobs = append(result.Jobs, sim.Outcome{Job: job, Fate: sim.Finished, Wait: wait, MBSeconds: float64(12 - i)})
	}
	r := New(&workload.Workload{}, 1, []string{"A"}, []*sim.Result{result})
	run := r.Runs[0]
	if run.Users[0].Name != "u11" || run.LighterHalf.Users != 6 || run.LighterHalf.Wait.Mean != 210 || run.HeavierHalf.Wait.Max != 720 {
		t.Errorf("the lightest is %+v, and the halves are %+v and %+v", run.Users[0], run.LighterHalf, run.HeavierHalf)
	}
	rows := r.userTable().Rows
	if got := strings.Join(rows[0], "|"); len(rows) != 7 || got != "the 6 who used least|6|27%|3m30s / 6m00s" || rows[6][0] != "u0" {
		t.Errorf("the table is %q", rows)
	}
}
