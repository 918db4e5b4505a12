package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"heddle/internal/yarn"
)

const maxReplicas = 16

func (p *parser) job(v value, index int) *Job {
	s := v.section("name", "queue", "user", "priority", "label", "at", "every", "rate", "repeat", "until", "lifetime", "time-limit",
		"gang-rack", "master", "stages")
	j := &Job{
		Line: s.line, Name: s.get("name").text(fmt.Sprint("job", index+1)), Queue: s.get("queue").text(yarn.DefaultQueue),
		User: s.get("user").text("user"), Label: p.label(s, ""),
		Priority: int32(s.get("priority").integer(0, math.MinInt32, math.MaxInt32)), HasPriority: s.get("priority").given(),
	}
	j.readArrivals(s)
	j.Lifetime = wholeSeconds(s.get("lifetime"))
	j.TimeLimit = wholeSeconds(s.get("time-limit"))
	j.GangRack = enum(s.get("gang-rack"), yarn.RackAny, "preferred or required",
		map[string]yarn.RackRule{"preferred": yarn.RackPreferred, "required": yarn.RackRequired})
	needsStages := true
	if master := s.get("master"); master.given() && master.node.Value == "none" {
		j.AM.None = true
	} else {
		am := master.section("memory", "vcores", "resources", "label", "startup", "heartbeat")
		j.AM = p.am(am, j)
		needsStages = !am.get("startup").given() && !am.hasErrors
	}
	if needsStages {
		s.required("stages", "[{tasks: 100, duration: 1m}]")
	}
	for _, stage := range s.get("stages").list() {
		j.Stages = append(j.Stages, p.stage(stage, j))
	}
	if j.GangRack != yarn.RackAny && !slices.ContainsFunc(j.Stages, func(stage *Stage) bool { return stage.Gang }) {
		s.get("gang-rack").fail("add gang: true to a stage, or remove it", "this job has no gang")
	}
	return j
}

// wholeSeconds reads a limit that YARN takes in seconds. It gives 0 for one that is absent.
func wholeSeconds(v value) time.Duration {
	limit := v.duration(time.Second)
	switch {
	case !v.given():
		return 0
	case limit == 0 || limit%time.Second != 0:
		v.wrongForm("a time in whole seconds, of at least 1s")
	}
	return limit
}

func (p *parser) am(s section, j *Job) AM {
	am := AM{
		Size: readSize(s), Label: p.label(s, j.Label), Startup: s.get("startup").distribution(),
		Heartbeat: s.get("heartbeat").duration(time.Second),
	}
	if am.Heartbeat < 10*time.Millisecond || am.Heartbeat > 5*time.Minute {
		s.get("heartbeat").wrongForm("a time from 10ms to 5m")
	}
	return am
}

func (j *Job) readArrivals(s section) {
	at := s.get("at")
	every := s.get("every")
	rate := s.get("rate")
	until := s.get("until")
	j.at = at.durations()
	j.repeat = s.get("repeat").integer(0, 1, maxArrivals)
	j.until = until.duration(Longest)
	if !until.given() {
		j.until = 0
	}
	if !every.given() && !rate.given() {
		if until.given() && !s.hasErrors {
			until.fail("add every or rate, or remove it", "it bounds a series, and this job is none")
		}
		return
	}
	series := s.one("every", "rate")
	j.random = series.key == "rate"
	if j.random {
		j.every = rate.rate()
	} else {
		j.every = every.distribution()
	}
	switch {
	case len(j.at) > 1:
		at.fail("give only the time at which the series begins", "a list cannot be combined with %s", series.key)
	case !s.get("repeat").given() && !until.given() && !s.hasErrors:
		series.fail("add repeat or until, as in until: 8h", "the series has no end")
	case until.given() && j.until <= j.at[0]:
		until.fail("count it from the start of the run, like at", "the series ends before it begins, at %v", j.at[0])
	}
}

func (p *parser) label(s section, def string) string {
	v := s.get("label")
	name := v.text(def)
	if known := p.labelNames(); name != def && !slices.Contains(known, name) {
		v.fail(suggest(name, known, "give it to a group of nodes"), "no node has the label %q", name)
	}
	return name
}

func (p *parser) stage(v value, j *Job) *Stage {
	s := v.section("tasks", "gang", "memory", "vcores", "resources", "duration", "label", "locality", "tags", "constraints")
	stage := &Stage{
		Line: s.line, Tasks: s.get("tasks").integer(1, 1, maxTasks), Size: readSize(s), Duration: s.required("duration", "5m").distribution(),
		Label: p.label(s, j.Label), Locality: p.locality(s.get("locality")), Tags: s.get("tags").texts(), Gang: s.get("gang").flag(false),
	}
	if stage.Gang && stage.Tasks > yarn.MaxGang {
		s.get("tasks").fail("lower it", "a gang has at most %d tasks", yarn.MaxGang)
	}
	for _, tag := range stage.Tags {
		p.tags[tag] = true
	}
	for _, constraint := range s.get("constraints").list() {
		stage.Constraints = append(stage.Constraints, p.constraint(constraint))
	}
	if stage.Locality.Requested() && len(stage.Tags)+len(stage.Constraints) > 0 {
		s.get("locality").fail("keep one or the other", "in YARN, a request with tags or constraints cannot name hosts or racks")
	}
	return stage
}

func (p *parser) locality(v value) (l Locality) {
	s := v.section("replicas", "hosts", "racks", "strict")
	l.Strict = s.get("strict").flag(false)
	switch kind := s.one("replicas", "hosts", "racks"); kind.key {
	case "replicas":
		l.Replicas = kind.integer(1, 1, maxReplicas)
	case "hosts":
		l.Hosts = checkLocations(kind, kind.texts(), p.hosts, "hosts are named for their group and numbered from 1, as in worker-3")
	case "racks":
		racks := kind.texts()
		for i := range racks {
			racks[i] = rackName(racks[i])
		}
		l.Racks = checkLocations(kind, racks, p.racks, "give it to a group of nodes")
	}
	return l
}

func checkLocations(v value, names []string, known map[string]bool, fix string) []string {
	for _, name := range names {
		if !known[name] {
			v.fail(suggest(name, slices.Sorted(maps.Keys(known)), fix), "the workload has no %q", name)
		}
	}
	return names
}

// enum reads one of a few fixed words.
func enum[T any](v value, def T, wanted string, meanings map[string]T) T {
	return scalar(v, def, wanted, func(word string) (T, bool) {
		meaning, known := meanings[word]
		return meaning, known
	})
}

func (p *parser) constraint(v value) yarn.Constraint {
	s := v.section("affinity", "anti-affinity", "cardinality", "min", "max", "scope", "of")
	kind := s.one("affinity", "anti-affinity", "cardinality")
	least := s.get("min")
	most := s.get("max")
	p.constraintTags = append(p.constraintTags, kind.list()...)
	scopes := map[string]yarn.PlacementScope{"node": yarn.ScopeNode, "rack": yarn.ScopeRack}
	c := yarn.Constraint{
		Scope: enum(s.get("scope"), yarn.ScopeNode, "node or rack", scopes),
		Targets: []yarn.TagTarget{{
			Tags: kind.texts(),
			Namespace: enum(s.get("of"), yarn.NamespaceSelf, "self, not-self or all",
				map[string]yarn.TagNamespace{"self": yarn.NamespaceSelf, "not-self": yarn.NamespaceNotSelf, "all": yarn.NamespaceAll}),
		}},
	}
	switch bounded := least.given() || most.given(); {
	case kind.key == "cardinality":
		c.Min = int32(least.integer(0, 0, yarn.Unbounded))
		c.Max = int32(most.integer(yarn.Unbounded, 0, yarn.Unbounded))
		if !bounded && !s.hasErrors || c.Min > c.Max {
			kind.fail("give min, max or both, as in {cardinality: web, max: 2}", "it needs a min that is not above its max")
		}
	case bounded && kind.given():
		kind.fail("use cardinality instead", "it takes no min or max")
	case kind.key == "affinity":
		c.Min = 1
		c.Max = yarn.Unbounded
	}
	return c
}
