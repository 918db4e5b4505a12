package rm

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// allPartitions stands for a label in a sum over the partitions.
const allPartitions = "*"

// A figureKey names one figure of one queue, in one partition and one resource.
type figureKey struct {
	path, label, name string
	dimension         int
}

// A figureCheck compares what is shown anywhere with the views of the queues.
type figureCheck struct {
	*randomCluster
	when    string
	paths   []string
	model   map[figureKey]int64
	surface string // the one that is being read
	checked int    // its figures so far
}

func (c *randomCluster) compareFigures(when string) {
	f := &figureCheck{randomCluster: c, when: when, model: map[figureKey]int64{}}
	f.readModel(sched.RootName)
	for name, read := range map[string]func(){
		"RPC": f.readRPC, "REST": f.readREST, "/metrics": f.readMetrics, "/jmx": f.readJMX, "the pages": f.readPages,
		"check": f.readDescription, "the nodes": f.readNodes, "the applications": f.readApps,
	} {
		f.surface = name
		f.checked = 0
		read()
		if f.checked == 0 {
			c.t.Errorf("when %s, no figure was found in %s", when, name)
		}
	}
}

func (f *figureCheck) readModel(path string) {
	view := f.view(path)
	f.paths = append(f.paths, path)
	put := func(label string, figures map[string]yarn.Resource) {
		for name, amount := range figures {
			f.model[figureKey{path, label, name, yarn.Memory}] = amount[yarn.Memory]
			f.model[figureKey{path, label, name, yarn.VCores}] = amount[yarn.VCores]
		}
	}
	total := map[string]yarn.Resource{}
	for _, p := range view.Partitions {
		figures := map[string]yarn.Resource{
			"guaranteed": p.Guaranteed, "ceiling": p.MaxCapacity, "share": p.Guaranteed, "steady": p.SteadyFairShare,
			"allocated": p.Allocated, "reserved": p.Reserved, "pending": p.Pending, "used": p.Used,
		}
		if view.Policy == sched.FairScheduler {
			figures["share"] = p.FairShare
		}
		put(p.Label, figures)
		for name, amount := range figures {
			total[name] = total[name].Add(amount)
		}
		if p.Used[yarn.Memory] > p.MaxCapacity[yarn.Memory] {
			f.t.Errorf("when %s, %s in %q uses %v, above its maximum of %v", f.when, path, p.Label, p.Used, p.MaxCapacity)
		}
	}
	total["available"] = view.Stats.Available
	put(allPartitions, total)
	for _, child := range view.Children {
		f.readModel(child.Path)
	}
}

// near checks one figure, which may have been rounded.
func (f *figureCheck) near(key figureKey, got, rounding float64) {
	f.checked++
	want, known := f.model[key]
	if !known || got < float64(want)-rounding || got > float64(want)+rounding {
		f.t.Errorf("when %s, %s has %v for %+v, and the view has %d", f.when, f.surface, got, key, want)
	}
}

func (f *figureCheck) shows(path, label string, figures map[string]yarn.Resource) {
	for name, amount := range figures {
		f.near(figureKey{path, label, name, yarn.Memory}, float64(amount[yarn.Memory]), 0)
		f.near(figureKey{path, label, name, yarn.VCores}, float64(amount[yarn.VCores]), 0)
	}
}

// readRPC reads what `heddle top` and `heddle queue` print.
func (f *figureCheck) readRPC() {
	for _, path := range f.paths {
		q := f.queue(path)
		s := q.Stats
		f.shows(path, allPartitions, map[string]yarn.Resource{
			"allocated": s.Allocated, "reserved": s.Reserved, "pending": s.Pending, "available": s.Available,
		})
		for _, p := range q.Partitions {
			f.shows(path, p.Label, map[string]yarn.Resource{"guaranteed": p.EffectiveMin, "ceiling": p.EffectiveMax})
		}
		if q.Shares != nil {
			f.shows(path, "", map[string]yarn.Resource{"guaranteed": q.Shares.Min, "steady": q.Shares.Steady})
		}
	}
}

func (f *figureCheck) readREST() {
	var answer struct {
		Scheduler struct{ SchedulerInfo restQueue }
	}
	ok(f.t, json.Unmarshal(f.ask("GET scheduler", "").Body.Bytes(), &answer))
	for _, path := range f.paths {
		q := answer.Scheduler.SchedulerInfo.find(path)
		if f.schedulerName() == sched.FairScheduler {
			f.shows(path, "", map[string]yarn.Resource{
				"guaranteed": q.MinResources.resource(), "ceiling": q.MaxResources.resource(), "share": q.FairResources.resource(),
				"allocated": q.UsedResources.resource(), "reserved": q.ReservedResources.resource(),
			})
		}
		for _, p := range q.Capacities.QueueCapacitiesByPartition {
			f.shows(path, p.PartitionName, map[string]yarn.Resource{
				"guaranteed": p.EffectiveMinResource.resource(), "ceiling": p.EffectiveMaxResource.resource(),
			})
		}
		for _, p := range q.Resources.ResourceUsagesByPartition {
			f.shows(path, p.PartitionName, map[string]yarn.Resource{
				"used": p.Used.resource(), "reserved": p.Reserved.resource(), "pending": p.Pending.resource(),
			})
		}
	}
	var cluster struct{ ClusterMetrics map[string]any }
	ok(f.t, json.Unmarshal(f.ask("GET metrics", "").Body.Bytes(), &cluster))
	for _, name := range []string{"allocated", "reserved", "pending"} {
		f.near(figureKey{sched.RootName, "", name, yarn.Memory}, cluster.ClusterMetrics[name+"MB"].(float64), 0)
		f.near(figureKey{sched.RootName, "", name, yarn.VCores}, cluster.ClusterMetrics[name+"VirtualCores"].(float64), 0)
	}
}

func (f *figureCheck) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	ok(f.t, err)
	return value
}

var (
	queueSample     = regexp.MustCompile(`heddle_queue_(memory_bytes|vcores)\{queue="(.*)",state="(\w+)"\} (\S+)`)
	partitionSample = regexp.MustCompile(`heddle_queue_partition_resource\{queue="(.*)",label="(.*)",resource="(.*)",state="(\w+)"\} (\S+)`)
)

func (f *figureCheck) readMetrics() {
	text := f.ask("GET /metrics", "").Body.String()
	for _, m := range queueSample.FindAllStringSubmatch(text, -1) {
		if m[1] == "vcores" {
			f.near(figureKey{m[2], allPartitions, m[3], yarn.VCores}, f.number(m[4]), 0)
		} else {
			f.near(figureKey{m[2], allPartitions, m[3], yarn.Memory}, f.number(m[4])/(1<<20), 0)
		}
	}
	byPartition := partitionSample.FindAllStringSubmatch(text, -1)
	for _, m := range byPartition {
		f.near(figureKey{m[1], m[2], m[4], slices.Index([]string{yarn.MemoryName, yarn.VCoresName}, m[3])}, f.number(m[5]), 0)
	}
	if len(byPartition) > 0 != (len(f.tree.labels) > 1) {
		f.t.Errorf("with the partitions %q, %d metrics are by partition", f.tree.labels, len(byPartition))
	}
}

func (f *figureCheck) readJMX() {
	names := map[string]string{
		"Allocated": "allocated", "Reserved": "reserved", "Pending": "pending", "Available": "available", "FairShare": "share",
		"Guaranteed": "guaranteed", "MinShare": "guaranteed", "MaxCapacity": "ceiling", "MaxShare": "ceiling",
	}
	var jmx struct{ Beans []map[string]any }
	ok(f.t, json.Unmarshal(f.ask("GET /jmx", "").Body.Bytes(), &jmx))
	for _, bean := range jmx.Beans {
		path, isQueue := bean["tag.Queue"].(string)
		for attribute, name := range names {
			if memory, has := bean[attribute+"MB"].(float64); has && isQueue {
				f.shows(path, allPartitions, map[string]yarn.Resource{name: yarn.Size(int64(memory), int64(bean[attribute+"VCores"].(float64)))})
			}
		}
	}
}

var (
	figureCell     = regexp.MustCompile(`<span class="n">([^<]*)</span>`)
	reservedAmount = regexp.MustCompile(`<b>([^<]*)</b> reserved`)
)

func (f *figureCheck) readPages() {
	for _, label := range f.tree.labels {
		for dimension, by := range []string{"", "vcores"} {
			page := f.page("/cluster/scheduler?label="+label+"&by="+by, http.StatusOK)
			for _, path := range f.paths {
				_, row, _ := strings.Cut(page, `id="queue-`+path+`"`)
				row, _, _ = strings.Cut(row, "</summary>")
				cells := figureCell.FindAllStringSubmatch(row, -1)
				for i, name := range []string{"allocated", "share", "ceiling", "pending"} {
					f.showsOnPage(figureKey{path, label, name, dimension}, cells[i])
				}
				f.showsOnPage(figureKey{path, label, "reserved", dimension}, reservedAmount.FindStringSubmatch(row))
			}
		}
	}
}

// showsOnPage takes the match of a cell, which is empty or absent for 0.
func (f *figureCheck) showsOnPage(key figureKey, match []string) {
	if match == nil || match[1] == "" {
		f.near(key, 0, 0)
		return
	}
	amount, unit, _ := strings.Cut(match[1], " ")
	scale := map[string]float64{"": 1, "MB": 1, "GB": 1 << 10, "TB": 1 << 20}[unit]
	value := f.number(strings.ReplaceAll(amount, ",", ""))
	rounding := scale / 20
	if value >= 100 {
		rounding = scale / 2
	}
	f.near(key, value*scale, rounding)
}

var describedAmount = regexp.MustCompile(`^(\d+) MB(?:, (\d+) vcores)?`)

// readDescription reads what `heddle check` and a dry run print.
func (f *figureCheck) readDescription() {
	names := map[string]string{"guarantee": "guaranteed", "minimum": "guaranteed", "ceiling": "ceiling", "steady share": "steady"}
	for _, q := range f.settings.queues.Describe(gb(48, 48)) {
		for _, limit := range q.Limits {
			m := describedAmount.FindStringSubmatch(limit.Value)
			if m == nil || names[limit.Name] == "" || !slices.Contains(f.paths, q.Path) {
				continue
			}
			f.near(figureKey{q.Path, "", names[limit.Name], yarn.Memory}, f.number(m[1]), 0)
			if m[2] != "" {
				f.near(figureKey{q.Path, "", names[limit.Name], yarn.VCores}, f.number(m[2]), 0)
			}
		}
	}
}

func (f *figureCheck) readNodes() {
	nodes := f.reader.nodes(nil)
	for _, label := range f.tree.labels {
		var allocated, reserved yarn.Resource
		for _, n := range nodes {
			if strings.Join(n.Labels, "") == label {
				allocated = allocated.Add(n.Used)
				reserved = reserved.Add(n.Reserved)
			}
		}
		f.shows(sched.RootName, label, map[string]yarn.Resource{"allocated": allocated, "reserved": reserved})
	}
}

// readApps reads what `heddle top` and `heddle why` say of applications. Each is alone in its leaf.
func (f *figureCheck) readApps() {
	var pending map[string]internalapi.Pending
	ok(f.t, json.Unmarshal(f.ask("GET "+internalapi.PendingRoute, "").Body.Bytes(), &pending))
	for leaf, app := range f.apps {
		usage := f.report(app.id).Usage
		asked := pending[app.id.String()].Amounts
		f.shows(leaf, allPartitions, map[string]yarn.Resource{
			"allocated": usage.Used, "reserved": usage.Reserved, "pending": yarn.Size(asked[yarn.MemoryName], asked[yarn.VCoresName]),
		})
		why, err := webBackend{clientRMService: f.clients}.Explain(as("ann"), app.id)
		ok(f.t, err)
		for _, h := range why.Holders {
			f.near(figureKey{h.Queue, why.Wait.Label, "allocated", yarn.Memory}, float64(h.Holds[yarn.Memory]), 0)
		}
	}
}
