package rm

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// These tests hold RPC, REST, /jmx, /metrics, the pages and the description of a configuration to the same figures, and
// those figures to what the scheduler enforces.

// A queueLimit is what every surface must say of one queue in one partition.
type queueLimit struct {
	path, label             string
	guaranteed, maxCapacity yarn.Resource
}

func gb(memory, vcores int64) yarn.Resource { return yarn.Size(memory<<10, vcores) }

// capacitySite takes settings without their prefix, as "key=value".
func capacitySite(settings ...string) map[string]string {
	site := map[string]string{"yarn.node-labels.enabled": "true"}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		site["yarn.scheduler.capacity."+key] = value
	}
	return site
}

func fairSite(t *testing.T, queues string) map[string]string {
	file := filepath.Join(t.TempDir(), "fair-scheduler.xml")
	ok(t, os.WriteFile(file, []byte("<allocations>"+queues+"</allocations>"), 0o600))
	return map[string]string{ClassKey: "FairScheduler", "yarn.scheduler.fair.allocation.file": file}
}

var nestedWithLabel = capacitySite(
	"root.queues=default,p", "root.default.capacity=50", "root.default.accessible-node-labels= ",
	"root.p.capacity=50", "root.p.maximum-capacity=75", "root.p.queues=x,y", "root.p.accessible-node-labels=gpu",
	"root.p.x.capacity=25", "root.p.x.maximum-capacity=50", "root.p.x.user-limit-factor=100", "root.p.y.capacity=75",
	"root.accessible-node-labels.gpu.capacity=100", "root.p.accessible-node-labels.gpu.capacity=100",
	"root.p.x.accessible-node-labels.gpu.capacity=50", "root.p.x.accessible-node-labels.gpu.maximum-capacity=75",
	"root.p.y.accessible-node-labels.gpu.capacity=50",
)

// addNodes makes a default partition of 48 GB and 48 vcores, and if asked one of 16 GB and 16 vcores with the label gpu.
func (r *rig) addNodes(withLabel bool) {
	for port := range int32(12) {
		r.node(1 + port)
	}
	if !withLabel {
		return
	}
	for port := range int32(4) {
		r.nodeOn("127.0.0.2", 1+port)
	}
	r.want(r.ask("POST add-node-labels", `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}]}`), http.StatusOK)
	r.want(r.ask("POST nodes/127.0.0.2/replace-labels?labels=gpu", ""), http.StatusOK)
}

type limitCase struct {
	name   string
	site   map[string]string
	limits []queueLimit // the first is a leaf, which the test fills
}

func limitCases(t *testing.T) []limitCase {
	return []limitCase{{
		name: "absolute resources",
		site: capacitySite(
			"resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", "root.queues=a,b,c",
			"root.a.capacity=[memory=8192,vcores=36]", "root.a.maximum-capacity=[memory=16384,vcores=40]", "root.a.user-limit-factor=100",
			"root.b.capacity=[memory=32768,vcores=4]", "root.c.capacity=[memory=8192,vcores=8]",
		),
		limits: []queueLimit{{"root.a", "", gb(8, 36), gb(16, 40)}, {"root.b", "", gb(32, 4), gb(48, 48)}, {"root.c", "", gb(8, 8), gb(48, 48)}},
	}, {
		name: "nested maximums and a label",
		site: nestedWithLabel,
		limits: []queueLimit{
			{"root.p.x", "", gb(6, 6), gb(18, 18)}, {"root.p.x", "gpu", gb(8, 8), gb(12, 12)},
			{"root.p.y", "", gb(18, 18), gb(36, 36)}, {"root.p.y", "gpu", gb(8, 8), gb(16, 16)},
			{"root.p", "", gb(24, 24), gb(36, 36)}, {"root.p", "gpu", gb(16, 16), gb(16, 16)},
			{"root.default", "", gb(24, 24), gb(48, 48)},
		},
	}, {
		name: "Fair under a parent's maximum",
		site: fairSite(t, `<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
			<queue name="p"><maxResources>50%</maxResources>
				<queue name="x"/>
				<queue name="y"><minResources>4096 mb, 10 vcores</minResources><maxResources>40960 mb, 12 vcores</maxResources></queue>
			</queue>`),
		limits: []queueLimit{
			{"root.p.x", "", gb(0, 0), gb(24, 24)}, {"root.p.y", "", gb(4, 10), gb(24, 12)}, {"root.p", "", gb(0, 0), gb(24, 24)},
		},
	}, {
		name:   "Fair under the root's maximum",
		site:   fairSite(t, `<queue name="root"><maxResources>10240 mb, 20 vcores</maxResources><queue name="x"/></queue>`),
		limits: []queueLimit{{"root.x", "", gb(0, 0), gb(10, 20)}, {"root", "", gb(0, 0), gb(10, 20)}},
	}, {
		name:   "FIFO",
		site:   map[string]string{ClassKey: "FifoScheduler"},
		limits: []queueLimit{{"root.default", "", gb(48, 48), gb(48, 48)}},
	}}
}

func TestEverySurfaceShowsTheLimitsThatAreEnforced(t *testing.T) {
	for _, c := range limitCases(t) {
		t.Run(c.name, func(t *testing.T) {
			withRig(t, c.site, func(r *rig) {
				r.addNodes(slices.ContainsFunc(c.limits, func(l queueLimit) bool { return l.label != "" }))
				filled := c.limits[0]
				r.submit(filled.path).register().allocate(asking(100))
				time.Sleep(time.Second)
				r.same("what it is granted", filled, r.queue(filled.path).Stats.Allocated[yarn.Memory], filled.maxCapacity[yarn.Memory])

				totals := map[string]queueLimit{} // over all partitions
				for _, want := range c.limits {
					r.checkRPC(want)
					r.checkRESTAndPage(want)
					r.checkDescription(want)
					total := totals[want.path]
					totals[want.path] = queueLimit{want.path, "", total.guaranteed.Add(want.guaranteed), total.maxCapacity.Add(want.maxCapacity)}
				}
				for _, total := range totals {
					r.checkMonitoring(total)
				}
			})
		})
	}
}

func (r *rig) same(what string, of queueLimit, got, want any) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s in %q, %s: got %v, want %v", of.path, of.label, what, got, want)
	}
}

func (r *rig) schedulerName() string { return r.settings.queues.Rules().Name }

func (r *rig) checkRPC(want queueLimit) {
	report := r.queue(want.path)
	switch report.Policy {
	case sched.CapacityScheduler:
		i := slices.IndexFunc(report.Partitions, func(p yarn.QueuePartition) bool { return p.Label == want.label })
		r.same("RPC's guarantee", want, report.Partitions[i].EffectiveMin, want.guaranteed)
		r.same("RPC's maximum", want, report.Partitions[i].EffectiveMax, want.maxCapacity)
	case sched.FairScheduler:
		r.same("RPC's minimum", want, report.Shares.Min, want.guaranteed)
	}
	if report.Policy != sched.CapacityScheduler {
		r.same("RPC's maximum fraction", want, report.MaxCapacity, float32(want.maxCapacity[yarn.Memory])/(48<<10))
	}
}

type restResource struct{ Memory, VCores int64 }

func (r restResource) resource() yarn.Resource { return yarn.Size(r.Memory, r.VCores) }

// A restQueue has fields of both Capacity's and Fair's answers.
type restQueue struct {
	QueueName, QueuePath                      string
	MinResources, MaxResources, FairResources restResource
	UsedResources, ReservedResources          restResource
	Resources                                 struct {
		ResourceUsagesByPartition []struct {
			PartitionName           string
			Used, Reserved, Pending restResource
		}
	}
	RootQueue           *restQueue
	Queues, ChildQueues struct{ Queue []restQueue }
	Capacities          struct {
		QueueCapacitiesByPartition []struct {
			PartitionName                              string
			EffectiveMinResource, EffectiveMaxResource restResource
		}
	}
}

func (q *restQueue) find(path string) *restQueue {
	if q.QueuePath == path || q.QueueName == path {
		return q
	}
	if q.RootQueue != nil {
		return q.RootQueue.find(path)
	}
	for _, child := range slices.Concat(q.Queues.Queue, q.ChildQueues.Queue) {
		if found := child.find(path); found != nil {
			return found
		}
	}
	return nil
}

func (r *rig) checkRESTAndPage(want queueLimit) {
	var answer struct {
		Scheduler struct{ SchedulerInfo restQueue }
	}
	ok(r.t, json.Unmarshal(r.ask("GET scheduler", "").Body.Bytes(), &answer))
	q := answer.Scheduler.SchedulerInfo.find(want.path)
	share := want.guaranteed
	switch r.schedulerName() {
	case sched.CapacityScheduler:
		got := map[string][2]yarn.Resource{}
		for _, p := range q.Capacities.QueueCapacitiesByPartition {
			got[p.PartitionName] = [2]yarn.Resource{p.EffectiveMinResource.resource(), p.EffectiveMaxResource.resource()}
		}
		r.same("REST's guarantee and maximum", want, got[want.label], [2]yarn.Resource{want.guaranteed, want.maxCapacity})
	case sched.FairScheduler:
		r.same("REST's minimum", want, q.MinResources.resource(), want.guaranteed)
		r.same("REST's maximum", want, q.MaxResources.resource(), want.maxCapacity)
		share = q.FairResources.resource()
	}

	inGB := func(amount yarn.Resource) string {
		if amount[yarn.Memory] == 0 {
			return "0"
		}
		return fmt.Sprint(amount[yarn.Memory]>>10, " GB")
	}
	r.same("the page's memory", want, r.shareAndMaxOnPage(want, ""), inGB(share)+"/"+inGB(want.maxCapacity))
	r.same("the page's vcores", want, r.shareAndMaxOnPage(want, "vcores"), fmt.Sprint(share[yarn.VCores], "/", want.maxCapacity[yarn.VCores]))
}

func (r *rig) shareAndMaxOnPage(of queueLimit, resource string) string {
	page := r.page("/cluster/scheduler?label="+of.label+"&by="+resource, http.StatusOK)
	_, row, _ := strings.Cut(page, `id="queue-`+of.path+`"`)
	cells := regexp.MustCompile(`<span class="n">([^<]*)</span>`).FindAllStringSubmatch(row, 3) // used, share, maximum
	return cells[1][1] + "/" + cells[2][1]
}

// checkDescription checks what `heddle check` and a dry run print, where that is an amount.
func (r *rig) checkDescription(want queueLimit) {
	if want.label != "" || r.schedulerName() == sched.FifoScheduler {
		return
	}
	queues := r.settings.queues.Describe(gb(48, 48))
	i := slices.IndexFunc(queues, func(q sched.QueueSummary) bool { return q.Path == want.path })
	megabytes := map[string]string{}
	for _, limit := range queues[i].Limits {
		megabytes[limit.Name], _, _ = strings.Cut(limit.Value, " MB")
	}
	r.same("the described maximum", want, megabytes["ceiling"], fmt.Sprint(want.maxCapacity[yarn.Memory]))
	if !want.guaranteed.IsZero() {
		r.same("the described guarantee", want, megabytes["guarantee"]+megabytes["minimum"], fmt.Sprint(want.guaranteed[yarn.Memory]))
	}
}

func (r *rig) checkMonitoring(want queueLimit) {
	metrics := r.ask("GET /metrics", "")
	for state, amount := range map[string]yarn.Resource{"guaranteed": want.guaranteed, "ceiling": want.maxCapacity} {
		labels := fmt.Sprintf("{queue=%q,state=%q} ", want.path, state)
		r.want(metrics, http.StatusOK,
			fmt.Sprintf("heddle_queue_memory_bytes%s%v\n", labels, float64(amount[yarn.Memory]<<20)),
			fmt.Sprintf("heddle_queue_vcores%s%d\n", labels, amount[yarn.VCores]))
	}

	var attributes map[string]yarn.Resource
	switch r.schedulerName() {
	case sched.CapacityScheduler:
		attributes = map[string]yarn.Resource{"Guaranteed": want.guaranteed, "MaxCapacity": want.maxCapacity}
	case sched.FairScheduler:
		attributes = map[string]yarn.Resource{"MinShare": want.guaranteed, "MaxShare": want.maxCapacity}
	}
	var jmx struct{ Beans []map[string]any }
	ok(r.t, json.Unmarshal(r.ask("GET /jmx", "").Body.Bytes(), &jmx))
	bean := jmx.Beans[slices.IndexFunc(jmx.Beans, func(bean map[string]any) bool { return bean["tag.Queue"] == want.path })]
	for name, amount := range attributes {
		r.same(name+"MB", want, bean[name+"MB"], float64(amount[yarn.Memory]))
		r.same(name+"VCores", want, bean[name+"VCores"], float64(amount[yarn.VCores]))
	}
}

// Hadoop: FSQueue.getQueueInfo.
func TestFairsQueueInfoHasTheQueuesOwnMaxResources(t *testing.T) {
	withRig(t, fairSite(t, `<queue name="p"><maxResources>50%</maxResources><queue name="x"/></queue>`), func(r *rig) {
		r.addNodes(false)
		if got := r.queue("root.p.x").Shares.Max; got != gb(48, 48) {
			t.Errorf("got %v", got)
		}
	})
}

func TestADryRunMeasuresAgainstTheDefaultPartition(t *testing.T) {
	withRig(t, nestedWithLabel, func(r *rig) {
		r.addNodes(true)
		changed := maps.Clone(nestedWithLabel)
		maps.Copy(changed, capacitySite("root.default.maximum-capacity=50"))
		configure(t, r.dir, changed)
		var preview internalapi.Preview
		ok(t, json.Unmarshal(r.ask("GET "+internalapi.PreviewRoute, "").Body.Bytes(), &preview))
		want := internalapi.LimitChange{Name: "ceiling", From: "49152 MB (100% of the cluster)", To: "24576 MB (50% of the cluster)"}
		if len(preview.Queues) != 1 || !slices.Contains(preview.Queues[0].Limits, want) {
			t.Errorf("got %+v, want %+v", preview, want)
		}
	})
}

func TestThePageShowsTheUserLimitThatALoneUserCanReach(t *testing.T) {
	site := capacitySite(
		"root.queues=a,b", "root.a.capacity=18.75", "root.a.maximum-capacity=18.75", "root.a.minimum-user-limit-percent=50",
		"root.b.capacity=81.25",
	)
	withRig(t, site, func(r *rig) {
		r.addNodes(false)
		ann := r.submit("a").register()
		ann.allocate(asking(6))
		time.Sleep(time.Second)
		// Ann holds 6 GB of a 9 GB queue, and asks for nothing. Hadoop's figure splits the queue among no users.
		r.page("/cluster/scheduler", http.StatusOK, `<td class="n dim">limit of 9 GB`)
		r.page("/cluster/scheduler?by=vcores", http.StatusOK, `<td class="n dim">no limit`)
		r.want(r.ask("GET scheduler", ""), http.StatusOK, `"userResourceLimit":{"memory":5120,"vCores":1`)
		ann.allocate(asking(5))
		time.Sleep(time.Second)
		if got := r.queue("a").Stats.Allocated[yarn.Memory]; got != 9<<10 {
			t.Errorf("after asking for more, the queue holds %d MB", got)
		}
	})
}

func TestThePageShowsAUserWhoIsOverTheLimit(t *testing.T) {
	withRig(t, capacitySite("root.queues=a,b", "root.a.capacity=12.5", "root.b.capacity=87.5"), func(r *rig) {
		r.addNodes(false)
		r.submit("a").register().allocate(asking(20))
		time.Sleep(time.Second)
		r.page("/cluster/scheduler", http.StatusOK, `<td class="n">7 GB</td><td class="n warn">over limit of 6 GB`, "<b>1</b> User limit")
	})
}

func TestAReservationIsShownApartFromWhatIsHeld(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.node(1)
		r.node(2)
		holder := r.submit("default").register()
		holder.allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{
			{ResourceName: yarn.Anywhere, Size: gb(3, 1), Count: 2},
			{ResourceName: yarn.Anywhere, Size: gb(2, 1), Count: 1, Priority: 1},
		}})
		time.Sleep(time.Second)
		r.page("/cluster", http.StatusOK, "6 GB of 8 GB", "2 GB of it reserved")
		r.page("/cluster/scheduler", http.StatusOK, "<b>2 GB</b> reserved", "6 GB and 2 GB reserved")
		r.page("/cluster/app/"+holder.id.String(), http.StatusOK, "<dt>Reserved</dt><dd>2 GB")
	})
}

func TestTheBusiestQueueMayBeInAnyPartition(t *testing.T) {
	withRig(t, nestedWithLabel, func(r *rig) {
		r.addNodes(true)
		r.submit("default").register().allocate(asking(2))
		onLabel := asking(12)
		onLabel.Asks[0].Label = "gpu"
		r.submit("root.p.x").register().allocate(onLabel)
		time.Sleep(time.Second)
		_, busiest, _ := strings.Cut(r.page("/cluster", http.StatusOK), "Busiest queues")
		first, _, _ := strings.Cut(busiest, "</tr>")
		for _, want := range []string{"root.p.x", "label=gpu", "12 GB"} {
			if !strings.Contains(first, want) {
				t.Errorf("the busiest queue lacks %q: %s", want, first)
			}
		}
		_, elsewhere, _ := strings.Cut(r.page("/cluster/scheduler?label=gpu", http.StatusOK), `id="queue-root.default"`)
		elsewhere, _, _ = strings.Cut(elsewhere, "</details>")
		if !strings.Contains(elsewhere, ">0</a>") || !strings.Contains(elsewhere, "No live application in this partition") {
			t.Errorf("a queue whose application is in another partition reads %s", elsewhere)
		}
	})
}
