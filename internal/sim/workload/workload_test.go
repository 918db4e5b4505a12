package workload

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"heddle/internal/yarn"
)

const everything = `# All that can be said.
labels: {ssd: shared}
users: {zoë: [analysts, staff]}
nodes:
  - {name: worker, count: 3, memory: 1.5g, vcores: 16, rack: [r1, /r2]}
  - {memory: 64GiB, vcores: 8, label: gpu, resources: {yarn.io/gpu: 4}}
jobs:
  - name: no
    queue: 010
    user: zoë
    priority: 3
    label: gpu
    at: [1m, 0s]
    repeat: 2
    master: {memory: 2g, label: ssd, heartbeat: 3s}
    stages:
      - &map {tasks: 5, duration: [1s, 2s], locality: {racks: r2, strict: true}}
      - *map
      - duration: 1h30m
        tags: db
        constraints:
          - anti-affinity: db
          - {cardinality: db, max: 2, scope: rack, of: all}
`

func parse(t *testing.T, text string) *Workload {
	t.Helper()
	w, err := Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryKeyIsReadHoweverTheFileWasSaved(t *testing.T) {
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{everything, windows, "\ufeff" + windows, wide} {
		w := parse(t, text)
		want(t, "labels", w.Labels, []yarn.Label{{Name: "ssd"}, {Name: "gpu", Exclusive: true}})
		want(t, "groups", w.Groups, map[string][]string{"zoë": {"analysts", "staff"}})
		worker := &Size{Line: 5, MemoryMB: 1536, VCores: 16}
		want(t, "nodes", w.Nodes, []Node{
			{"worker-1", "/r1", "", worker}, {"worker-2", "/r2", "", worker}, {"worker-3", "/r1", "", worker},
			{"group2-1", yarn.DefaultRack, "gpu", &Size{6, 65536, 8, []Amount{{6, "yarn.io/gpu", 4}}, false}},
		})
		j := w.Jobs[0]
		want(t, "job", []any{j.Name, j.Queue, j.User, j.Priority, j.AM.Label, j.AM.Heartbeat, j.AM.Size.MemoryMB},
			[]any{"no", "010", "zoë", int32(3), "ssd", 3 * time.Second, int64(2048)})
		second, third := j.Stages[1], j.Stages[2]
		want(t, "second stage", []any{second.Tasks, second.Label, second.Duration(0, 3), second.Locality},
			[]any{5, "gpu", 2 * time.Second, Locality{Racks: []string{"/r2"}, Strict: true}})
		want(t, "constraints", third.Constraints, []yarn.Constraint{
			{Scope: yarn.ScopeNode, Targets: []yarn.TagTarget{{Tags: []string{"db"}}}},
			{Scope: yarn.ScopeRack, Max: 2, Targets: []yarn.TagTarget{{Namespace: yarn.NamespaceAll, Tags: []string{"db"}}}},
		})
		want(t, "arrivals", arrivals(t, w, 1, "no"), []time.Duration{0, 0, time.Minute, time.Minute})
	}
}

const nodes = "nodes: {memory: 8g, vcores: 8}\n"

func TestErrorsNameTheirLineCauseAndFix(t *testing.T) {
	job := func(keys string) string { return nodes + "jobs:\n  - stages: {duration: 1s}\n    " + keys }
	stage := func(keys string) string { return nodes + "jobs:\n  - stages:\n      - {duration: 1s, " + keys + "}" }
	for _, c := range []struct{ text, message string }{
		{"# nothing", "1: the file is empty; give it nodes"},
		{"just words", `1: "just words" does not fit here; give some of the keys`},
		{nodes, "1: jobs is missing; add it"},
		{nodes + "jobs: []", "2: jobs: an empty list does not fit here"},
		{
			nodes + "jobs:\n\t- name: x",
			`3: this is not YAML: found character that cannot start any token, at or after "\t- name: x"; indent with plain spaces`,
		},
		{job("user: zo\xeb s"), "4: this is not UTF-8 text"},
		{job("\n---\njobs: []"), "5: a second document begins"},
		{job("queu: a"), "4: queu: this key is not known in jobs; did you mean queue?"},
		{job("queue:"), "4: queue: an empty value does not fit here"},
		{job("stages: {duration: 2s}"), "4: stages: it is given on line 3 too"},
		{job("at: 90"), `4: at: "90" does not fit here; give a time with its unit`},
		{job("at: -1s"), `4: at: "-1s" does not fit`},
		{job("every: 1m"), "4: every: the series has no end; add repeat or until"},
		{job("until: 1m"), "4: until: it bounds a series"},
		{job("rate: NaN/h\n    repeat: 2"), `4: rate: "NaN/h" does not fit`},
		{job("rate: 3/day\n    repeat: 2"), `4: rate: "3/day" does not fit`},
		{job("every: 0s\n    until: 1h"), `3: job "job1" takes the workload past its limit`},
		{job("every: 1h\n    repeat: 9000"), `3: job "job1" is still arriving after 366 days`},
		{job("label: gpu"), `4: label: no node has the label "gpu"; give it to a group of nodes`},
		{job("master: {heartbeat: 0s}"), `4: heartbeat: "0s" does not fit here; give a time from 10ms`},
		{stage("memory: 4"), `4: memory: "4" does not fit here; give a size with its unit`},
		{stage("tasks: 1.5"), `4: tasks: "1.5" does not fit here; give a whole number`},
		{stage("tasks: 1,000"), "4: 000: this key is not known in stages"},
		{stage("resources: {vcores: 2}"), "4: vcores: it is not a custom resource"},
		{stage("locality: {hosts: group1-2}"), `4: hosts: the workload has no "group1-2"; did you mean group1-1?`},
		{stage("locality: {strict: true}"), "4: locality: it says too little; add one of replicas, hosts, racks"},
		{job("<<: {queue: a}"), "4: <<: keys cannot be merged in"},
		{
			job("repeat: 9\n  - {repeat: 9, stages: {tasks: 1000000, duration: 1s, locality: {replicas: 16}}}"),
			`5: job "job2" takes the workload past its limit`,
		},
		{"jobs: {stages: {duration: 1s}}\nnodes: {memory: 8g, vcores: 8, label: 'gpu,ssd'}", `2: label: "gpu,ssd" cannot be a label`},
		{stage("tags: a, locality: {replicas: 1}"), "4: locality: in YARN, a request with tags"},
		{stage("constraints: {affinity: zk}"), `4: affinity: no stage has the tag "zk"`},
		{stage("tags: a, constraints: {cardinality: a, min: 2, max: 1}"), "4: cardinality: it needs a min that is not above its max"},
		{stage("tags: a, constraints: {affinity: a, anti-affinity: a}"), "4: anti-affinity: it cannot be combined with affinity"},
		{nodes + "jobs: {stages: {duration: {uniform: [2m, 1m]}}}", "2: uniform: it takes the shortest time and then the longest"},
		{nodes + "jobs: {stages: {duration: {lognormal: {median: 1m}}}}", "2: lognormal: p95 is missing"},
		{"jobs: {stages: {duration: 1s}}\nnodes: {count: 2, memory: 8g}", "2: nodes: vcores is missing"},
		{nodes + "jobs: &self\n  - stages: {duration: 1s}\n    at: *self", "3: at: a set of keys does not fit here"},
	} {
		w, err := Parse("w.yaml", []byte(c.text))
		if err == nil {
			_, err = w.Arrivals(1)
		}
		if err == nil || !strings.HasPrefix(err.Error(), "w.yaml:"+c.message) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q\ngives %v\nwant only %s", c.text, err, c.message)
		}
	}
}

func TestAliasesCannotMultiplyASmallFile(t *testing.T) {
	many := func(item string) string { return strings.Repeat(", "+item, 100) }
	_, err := Parse("w.yaml", []byte(nodes+"jobs: [&j {stages: [&s {duration: [1s"+many("1s")+"]}"+many("*s")+"]}"+many("*j")+"]"))
	if err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}

func arrivals(t *testing.T, w *Workload, seed uint64, name string) (times []time.Duration) {
	t.Helper()
	all, err := w.Arrivals(seed)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range all {
		if a.Job.Name == name {
			times = append(times, a.At)
		}
	}
	return times
}

func TestSeries(t *testing.T) {
	const random = "  - {name: random, rate: 60/h, until: 100h, stages: {duration: 1s}}\n"
	alone := parse(t, nodes+"jobs:\n"+random)
	both := parse(t, nodes+"jobs:\n  - {name: fixed, at: 5m, every: 10m, until: 25m, stages: {duration: 1s}}\n"+random)
	want(t, "a fixed series", arrivals(t, both, 1, "fixed"), []time.Duration{5 * time.Minute, 15 * time.Minute})
	times := arrivals(t, alone, 1, "random")
	want(t, "a series beside another job", arrivals(t, both, 1, "random"), times)
	if len(times) < 5700 || len(times) > 6300 || slices.Equal(times, arrivals(t, alone, 2, "random")) {
		t.Errorf("%d arrivals, want about 6,000, and others from another seed", len(times))
	}
}

func TestDistributionsHaveTheirPercentiles(t *testing.T) {
	for text, wanted := range map[string][2]float64{
		"{uniform: [100s, 200s]}":               {150, 195},
		"{exponential: 100s}":                   {100 * math.Ln2, 100 * math.Log(20)},
		"{lognormal: {median: 60s, p95: 300s}}": {60, 300},
	} {
		draw, drawn := parse(t, nodes+"jobs: {stages: {duration: "+text+"}}").Jobs[0].Stages[0].Duration, make([]float64, 20_000)
		for i := range drawn {
			drawn[i] = draw(7, i).Seconds()
		}
		slices.Sort(drawn)
		for i, got := range []float64{drawn[10_000], drawn[19_000]} {
			if math.Abs(got/wanted[i]-1) > 0.04 {
				t.Errorf("%s has a percentile of %.1f, want %.1f", text, got, wanted[i])
			}
		}
	}
}
