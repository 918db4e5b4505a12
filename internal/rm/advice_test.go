package rm

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const capacityRoot = "yarn.scheduler.capacity.root."

// lending has two queues of which either may borrow all of the other.
func lending() map[string]string {
	return map[string]string{
		capacityRoot + "queues":           "default,etl",
		capacityRoot + "default.capacity": "50", capacityRoot + "default.user-limit-factor": "2",
		capacityRoot + "etl.capacity": "50", capacityRoot + "etl.user-limit-factor": "2",
	}
}

func (r *rig) waiting(id yarn.AppID, user string) *internalapi.Waiting {
	r.t.Helper()
	var why internalapi.Why
	answer := r.ask("GET "+internalapi.WhyRoute+id.String()+"?user.name="+user, "")
	r.want(answer, http.StatusOK)
	ok(r.t, json.Unmarshal(answer.Body.Bytes(), &why))
	return why.Waiting
}

func (r *rig) wantAdvice(id yarn.AppID, reason sched.Reason, action sched.Action) internalapi.Remedy {
	r.t.Helper()
	w := r.waiting(id, "ann")
	if w == nil || w.Reason != string(reason) || len(w.Advice) == 0 || w.Advice[0].Action != string(action) {
		r.t.Fatalf("got %+v, want %s and %s", w, reason, action)
	}
	return w.Advice[0]
}

func (r *rig) wantNoWait(id yarn.AppID) {
	r.t.Helper()
	if w := r.waiting(id, "ann"); w != nil {
		r.t.Errorf("it still waits: %s", w.Message)
	}
}

// beat lets time pass, in which the node reports and the AMs ask for nothing new.
func (n *fakeNode) beat(seconds int, ams ...*fakeAM) {
	for range seconds {
		time.Sleep(time.Second)
		n.heartbeat()
		for _, m := range ams {
			m.allocate(yarn.AllocateRequest{})
		}
	}
}

// borrow has one application of ann's fill the node from etl, and another wait in default.
func (r *rig) borrow(borrowerACLs yarn.AppACLs) (borrower, waiter *fakeAM) {
	s := r.submission("etl")
	s.Name = "nightly <load>"
	s.AM.ACLs = borrowerACLs
	borrower = r.submitAs(s).register()
	borrower.allocate(asking(4))
	s = r.submission("default")
	s.Name = "report"
	s.AM.ACLs.View = new("cy")
	waiter = r.submitAs(s).register()
	waiter.allocate(asking(1))
	return borrower, waiter
}

func TestFollowingTheDaemonsAdviceEndsTheWait(t *testing.T) {
	t.Run("borrowed", func(t *testing.T) {
		values := lending()
		withRig(t, values, func(r *rig) {
			n := r.node(1)
			borrower, waiter := r.borrow(yarn.AppACLs{})
			const owed = "Queue root.default is below its guaranteed capacity"
			const setting = "Set yarn.resourcemanager.scheduler.monitor.enable to true"
			r.want(r.ask("GET apps/"+waiter.id.String(), ""), http.StatusOK, owed, "root.etl", setting, "!vCores:")
			r.page("/cluster/app/"+waiter.id.String(), http.StatusOK,
				"is below its guaranteed capacity", "has borrowed 2 GB (200% of its own)", setting, "nightly &lt;load&gt;")
			for _, change := range r.wantAdvice(waiter.id, sched.ClusterFull, sched.ChangeSettings).Settings {
				values[change.Setting] = change.Value
			}
			configure(r.t, r.dir, values)
			ok(r.t, r.admin.RefreshQueues(as("ann")))
			n.beat(30, borrower, waiter)
			r.wantNoWait(waiter.id)
			r.page("/cluster/app/"+borrower.id.String(), http.StatusOK, waiter.id.String(), "report")
		})
	})
	t.Run("borrowed under Fair", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "fair-scheduler.xml")
		ok(t, os.WriteFile(file, []byte(`<allocations><defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
			<queue name="default"/><queue name="etl"/><queuePlacementPolicy><rule name="specified"/><rule name="reject"/></queuePlacementPolicy>
			</allocations>`), 0o600))
		values := map[string]string{
			prefix + "scheduler.class":            "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
			"yarn.scheduler.fair.allocation.file": file,
		}
		withRig(t, values, func(r *rig) {
			n := r.node(1)
			borrower := r.submit("etl").register()
			borrower.allocate(asking(4))
			waiter := r.submit("root.default").register()
			waiter.allocate(asking(1))
			for _, change := range r.wantAdvice(waiter.id, sched.ClusterFull, sched.ChangeSettings).Settings {
				values[change.Setting] = change.Value
			}
			configure(r.t, r.dir, values)
			ok(r.t, r.admin.RefreshQueues(as("ann")))
			n.beat(30, borrower, waiter)
			r.wantNoWait(waiter.id)
		})
	})
	t.Run("not registered", func(t *testing.T) {
		withRig(t, nil, func(r *rig) {
			m := r.submit("default")
			r.wantAdvice(m.id, sched.AMLaunching, sched.RegisterAM)
			m.register()
			r.wantNoWait(m.id)
		})
	})
	t.Run("recovering", func(t *testing.T) {
		withRig(t, nil, func(r *rig) {
			r.node(1)
			r.node(2)
			m := r.submit("default").register()
			r.stop()
			m.rig = startRig(r.t, r.dir, nil)
			n := m.node(1)
			m.register().allocate(asking(1))
			m.wantAdvice(m.id, sched.Recovering, sched.AwaitScheduler)
			n.beat(15, m)
			m.wantNoWait(m.id)
		})
	})
}

func TestAdviceNamesNoHiddenApplication(t *testing.T) {
	values := lending()
	values["yarn.scheduler.capacity.maximum-am-resource-percent"] = "1"
	values["yarn.acl.enable"] = "true"
	values["yarn.admin.acl"] = "boss"
	values["yarn.webapp.filter-entity-list-by-user"] = "true"
	values[capacityRoot+"acl_administer_queue"] = " "
	t.Run("borrower and preemptor", func(t *testing.T) {
		values[prefix+"scheduler.monitor.enable"] = "true"
		defer delete(values, prefix+"scheduler.monitor.enable")
		withRig(t, values, func(r *rig) {
			n := r.node(1)
			borrower, waiter := r.borrow(yarn.AppACLs{View: new("di")})
			why := "GET " + internalapi.WhyRoute + waiter.id.String()
			r.want(r.ask(why+"?user.name=boss", ""), http.StatusOK, borrower.id.String(), "nightly")
			r.want(r.ask(why+"?user.name=cy", ""), http.StatusOK, "root.etl has borrowed", "!"+borrower.id.String(), "!nightly")
			n.beat(30, borrower, waiter)
			r.want(r.ask("GET /cluster/app/"+borrower.id.String()+"?user.name=di", ""), http.StatusOK,
				"an application in queue root.default", "!"+waiter.id.String())
		})
	})
	t.Run("the one ahead", func(t *testing.T) {
		withRig(t, values, func(r *rig) {
			n := r.node(1)
			r.submit("etl").register().allocate(asking(2))
			s := r.submission("default")
			s.Name = "secret"
			s.Tags = []string{yarn.GangTag + "=4"}
			gang := r.submitAs(s).register()
			gang.allocate(asking(4))
			s = r.submission("default")
			s.AM.ACLs.View = new("cy")
			waiter := r.submitAs(s).register()
			n.beat(2)
			waiter.allocate(asking(1))
			id := waiter.id.String()
			r.want(r.ask("GET "+internalapi.WhyRoute+id+"?user.name=ann", ""), http.StatusOK, gang.id.String()+` (\"secret\")`)
			for _, path := range []string{
				internalapi.WhyRoute + id, "apps/" + id, "scheduler/activities", "scheduler/app-activities/" + id, "/cluster/app/" + id,
			} {
				r.want(r.ask("GET "+path+"?user.name=cy", ""), http.StatusOK, "another application", "!"+gang.id.String(), "!secret")
			}
		})
	})
}

func TestMemoryAdviceCanBeFollowed(t *testing.T) {
	withRig(t, map[string]string{"yarn.scheduler.minimum-allocation-mb": "128", "yarn.scheduler.maximum-allocation-mb": "1280"}, func(r *rig) {
		n := r.node(1)
		m := r.submit("default").register()
		page := "/cluster/app/" + m.id.String()
		granted := m.allocate(asking(2)).Allocated
		first, second := running(granted[0]), running(granted[1])
		for range 70 { // they are being localized
			time.Sleep(time.Second)
			n.heartbeat(first, second)
		}
		first.PeakMemoryMB = 7
		n.heartbeat(first, second)
		r.page(page, http.StatusOK, "No advice")

		first.State, first.PeakMemoryMB = yarn.ContainerComplete, 300
		n.heartbeat(first, second)
		r.page(page, http.StatusOK, "<b>384 MB</b> would do")

		second.State, second.ExitStatus, second.PeakMemoryMB = yarn.ContainerComplete, yarn.ExitPhysicalMemory, 1100
		n.heartbeat(second)
		r.page(page, http.StatusOK, "Try <b>1,280 MB</b>")
		request := asking(1)
		request.Asks[0].Size[yarn.Memory] = 1280
		if got := m.allocate(request).Allocated; len(got) != 1 {
			r.t.Errorf("asking for the suggested size brought %v", got)
		}
	})
}

func TestActivitiesOfANodeAreThoseOfItsPartition(t *testing.T) {
	withRig(t, map[string]string{"yarn.node-labels.enabled": "true"}, func(r *rig) {
		r.node(1)
		r.node(2)
		r.want(r.ask("POST add-node-labels", `{"nodeLabelInfo": [{"name": "gpu"}]}`), http.StatusOK)
		r.want(r.ask("POST nodes/127.0.0.1:2/replace-labels?labels=gpu", ""), http.StatusOK)
		m := r.submit("default").register()
		m.allocate(asking(9))
		r.want(r.ask("GET scheduler/activities?nodeId=127.0.0.1:1", ""), http.StatusOK, `"partition":""`, m.id.String())
		r.want(r.ask("GET scheduler/activities?nodeId=127.0.0.1:2", ""), http.StatusOK, `"partition":"gpu"`, "!"+m.id.String())
	})
}

func TestActivitiesHonourTheirParameters(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.node(1)
		m := r.submit("default").register()
		m.allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{
			{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 5, Priority: 1, RequestID: 10},
			{ResourceName: yarn.Anywhere, Size: yarn.Size(2048, 1), Count: 1, Priority: 2, RequestID: 20},
		}})
		const first, second = `"allocationRequestId":10`, `"allocationRequestId":20`
		app := "scheduler/app-activities/" + m.id.String()
		for path, parts := range map[string][]string{
			"scheduler/activities?nodeId=127.0.0.1":    {`"nodeId":"127.0.0.1:1"`, m.id.String()},
			"scheduler/activities?nodeId=127.0.0.1:1":  {`"nodeId":"127.0.0.1:1"`, m.id.String()},
			"scheduler/activities?nodeId=127.0.0.1:2":  {"cannot find", "!allocations"},
			"scheduler/activities?groupBy=diagnostic":  {m.id.String(), "!nodeId"},
			"scheduler/activities?groupBy=queue":       {"invalid groupBy", "!allocations"},
			app + "?limit=1&summarize=true&maxTime=.5": {first, second, `"requestPriority":2`},
			app + "?requestPriorities=2":               {second, "!" + first},
			app + "?allocationRequestIds=10,30":        {first, "!" + second},

			app + "?requestPriorities=1&requestPriorities=2":     {first, second},
			app + "?requestPriorities=1&allocationRequestIds=20": {"No pending request", "!allocations"},

			app + "?requestPriorities=high": {"must be integers", "!allocations"},
			app + "?limit=0":                {"greater than 0", "!allocations"},
			app + "?maxTime=soon":           {"number of seconds", "!allocations"},
			app + "?actions=refresh":        {"Successfully received action: refresh", "!allocations"},
			app + "?actions=REFRESH,get":    {first},
			app + "?actions=stop":           {"invalid action", "!allocations"},
		} {
			r.want(r.ask("GET "+path, ""), http.StatusOK, parts...)
		}
	})
}
