package rm

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// withGPUs is a cluster with a custom type, where only the queue etl may use the label gpu.
func withGPUs(more ...string) map[string]string {
	const root = "yarn.scheduler.capacity.root."
	values := maps.Clone(twoQueues)
	more = append([]string{
		"yarn.node-labels.enabled", "true", "yarn.resource-types", "yarn.io/gpu",
		"yarn.scheduler.capacity.resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		root + "default.accessible-node-labels", " ", root + "etl.accessible-node-labels", "gpu",
		root + "accessible-node-labels.gpu.capacity", "100", root + "etl.accessible-node-labels.gpu.capacity", "100",
	}, more...)
	for i := 0; i < len(more); i += 2 {
		values[more[i]] = more[i+1]
	}
	return values
}

const addGPU = `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}, {"name": "spot"}]}`

func (r *rig) gpuNode(label *string) yarn.RegisterNodeManagerResponse {
	r.t.Helper()
	registration, err := r.resourceTracker.RegisterNode(as("yarn"), yarn.RegisterNodeManagerRequest{
		ID: yarn.NodeID{Host: "127.0.0.2", Port: 2}, Size: yarn.Resource{8192, 8, 4}, Health: yarn.Health{Healthy: true}, Label: label,
	})
	ok(r.t, err)
	return registration
}

func TestAPartitionOnEverySurface(t *testing.T) {
	withRig(t, withGPUs(), func(r *rig) {
		r.node(1)
		r.gpuNode(nil)
		r.want(r.ask("POST add-node-labels", addGPU), 200)
		m := r.submit("etl").register()
		ask := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: yarn.Resource{1024, 1, 3}, Count: 2, Label: "gpu"}
		m.allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{ask}})
		r.want(r.ask("GET /ws/heddle/internal/why/"+m.id.String(), ""), 200, "NO_NODE_IN_PARTITION", `"label":"gpu"`)
		r.page("/cluster/app/"+m.id.String(), http.StatusOK, "No node in the partition", "1 GB / 1 vcore / 3 yarn.io/gpu")

		r.want(r.ask("POST nodes/127.0.0.2/replace-labels?labels=gpu", ""), 200)
		time.Sleep(time.Second)
		r.want(r.ask("GET get-node-labels", ""), 200, `"exclusivity":false,"name":"spot"`, `"memory":8192`)
		r.want(r.ask("GET get-node-to-labels", ""), 200, `"key":"127.0.0.2:0"`, `"key":"127.0.0.2:2"`, "!127.0.0.1")
		r.want(r.ask("GET label-mappings?labels=gpu", ""), 200, `"nodes":["127.0.0.2:0","127.0.0.2:2"]`)
		r.want(r.ask("GET label-mappings?labels=spot", ""), 200, "!127.0.0.2")
		r.want(r.ask("GET nodes/127.0.0.2:9/get-labels", ""), 200, `"name":"gpu"`)
		r.want(r.ask("GET nodes/127.0.0.2:2", ""), 200, `"nodeLabels":["gpu"]`, `"name":"yarn.io/gpu","value":3`)
		r.want(r.ask("GET scheduler", ""), 200, `"partitionName":"gpu"`, `"nodeLabels":["gpu"]`, `"absoluteUsedCapacity":12.5`)
		r.want(r.ask("GET metrics", ""), 200, `"totalMB":4096`, `"allocatedMB":0`, `"totalAllocatedContainersAcrossPartition":1`)
		r.want(r.ask("GET /prom", ""), 200, `heddle_partition_resource{label="gpu",resource="yarn.io/gpu",state="allocated"} 3`,
			`heddle_queue_resource{queue="root",state="ceiling",resource="yarn.io/gpu"} 4`)
		r.want(r.ask("GET /jmx", ""), 200, `"AllocatedResource.yarn.io/gpu":3`, `"CapabilityMB":12288`)

		r.page("/cluster", http.StatusOK, "<h2>yarn.io/gpu</h2>", "3 of 4")
		r.page("/cluster/scheduler?label=gpu&by=yarn.io/gpu", http.StatusOK, `>ann</a></th>`, `<span class="n">3</span>`)
		r.page("/cluster/scheduler?label=tpu", http.StatusNotFound, "no label")
		page := r.page("/cluster/nodes?label=gpu&by=yarn.io/gpu", http.StatusOK, "127.0.0.2:2: running, 3 of 4")
		if strings.Contains(page, "127.0.0.1") {
			t.Error("a node without the label is listed")
		}
		page = r.page("/cluster/nodes?label=-", http.StatusOK, "127.0.0.1:1")
		if strings.Contains(page, "127.0.0.2") {
			t.Error("a labelled node is listed")
		}
	})
}

func TestALabelChangesNoFigureUnderFair(t *testing.T) {
	withRig(t, map[string]string{ClassKey: "FairScheduler", "yarn.node-labels.enabled": "true"}, func(r *rig) {
		r.node(1)
		r.want(r.ask("POST add-node-labels", addGPU), 200)
		r.want(r.ask("POST nodes/127.0.0.1/replace-labels?labels=gpu", ""), 200)
		r.submit("default").register().allocate(asking(3))
		large := asking(1)
		large.Asks[0].Size = yarn.Size(2048, 1)
		r.submit("default").register().allocate(large)
		r.want(r.ask("GET metrics", ""), 200, `"allocatedMB":3072`, `"reservedMB":2048`)
	})
}

func TestLabelsAreAnAdministratorsToChange(t *testing.T) {
	withRig(t, withGPUs("yarn.acl.enable", "true", "yarn.admin.acl", "boss"), func(r *rig) {
		r.want(r.ask("POST add-node-labels?user.name=ann", addGPU), 403, "yarn.admin.acl")
		r.want(r.ask("POST add-node-labels?user.name=boss", addGPU), 200)
		for _, c := range [][3]string{
			{"add-node-labels?", `{}`, "name the labels"},
			{"add-node-labels?", `{"nodeLabelInfo": {"name": "a b"}}`, "cannot be a label"},
			{"remove-node-labels?", "", "name the labels"},
			{"remove-node-labels?labels=gpu&", "", "root.etl is using it"},
			{"nodes/a/replace-labels?labels=gpu,spot&", "", "only one"},
			{"nodes/a:x/replace-labels?labels=gpu&", "", "not a host or a node"},
			{"replace-node-to-labels?", `{"nodeToLabels": [{"nodeId": "a", "labels": "gpu"}, {"nodeId": "b", "labels": "tpu"}]}`, "no label"},
		} {
			r.want(r.ask("POST "+c[0]+"user.name=boss", c[1]), 400, c[2])
		}
		r.want(r.ask("GET get-node-to-labels", ""), 200, `{"nodeToLabels":{}}`)
	})
}

func TestANodeHearsWhetherItsOwnLabelHolds(t *testing.T) {
	withRig(t, withGPUs("yarn.node-labels.configuration-type", "distributed"), func(r *rig) {
		if w := r.gpuNode(new("gpu")); w.LabelAccepted || w.Action != yarn.NodeActionNormal || !strings.Contains(w.Diagnostics, "no label") {
			t.Errorf("an unknown label is answered with %+v", w)
		}
		r.want(r.ask("POST add-node-labels", addGPU), 200)
		for i, label := range []string{"gpu", "spot"} { // the second heartbeat differs in nothing else
			answer, err := r.resourceTracker.Heartbeat(as("yarn"), yarn.NodeHeartbeatRequest{
				ID: yarn.NodeID{Host: "127.0.0.2", Port: 2}, ResponseID: int32(i), Health: yarn.Health{Healthy: true}, Label: &label,
			})
			synctest.Wait()
			if err != nil || !answer.LabelAccepted {
				t.Errorf("got %+v, %v", answer, err)
			}
			r.want(r.ask("GET nodes", ""), 200, `"nodeLabels":["`+label+`"]`)
		}
	})
}

func TestWhatWasPreemptedIsShown(t *testing.T) {
	const monitor = prefix + "monitor.capacity.preemption."
	values := withGPUs(prefix+"scheduler.monitor.enable", "true", monitor+"max_wait_before_kill", "1000", monitor+"monitoring_interval", "100",
		"yarn.scheduler.capacity.root.default.user-limit-factor", "4", "yarn.scheduler.skip.node.multiplier", "1000")
	withRig(t, values, func(r *rig) {
		r.node(1)
		victim := r.submit("default").register()
		newcomer := r.submit("etl").register()
		victim.allocate(asking(4))
		victim.allocate(yarn.AllocateRequest{})
		newcomer.allocate(asking(1))
		time.Sleep(10 * time.Second)
		r.page("/cluster/app/"+victim.id.String(), http.StatusOK, `id="preempted"`, `href="/cluster/app/`+newcomer.id.String()+`"`)
		r.want(r.ask("GET apps/"+victim.id.String(), ""), 200, `"numNonAMContainerPreempted":1`, `"preemptedResourceMB":1024`)
		r.want(r.ask("GET scheduler", ""), 200, `"preemptionDisabled":false`)
		r.want(r.ask("GET /ws/heddle/internal/why/"+victim.id.String(), ""), 200, `"preempted":{"containers":1`)
		r.want(r.ask("GET /metrics", ""), 200, `heddle_queue_preempted_containers_total{queue="root.default",role="task"} 1`)
		r.page("/cluster/appattempt/"+yarn.AttemptID{App: victim.id, Number: 1}.String(), http.StatusFound, "/cluster/app/"+victim.id.String())
		r.page("/cluster/appattempt/1", http.StatusBadRequest, "is not an attempt id")
	})
}

// hadoopsStore writes a mirror with the labels gpu and old, and edits that leave gpu and spot.
func hadoopsStore(t *testing.T) (dir string) {
	record := func(data []byte, err error) []byte {
		ok(t, err)
		return protowire.AppendBytes(nil, data)
	}
	add := func(labels ...yarn.Label) []byte {
		return record(wire.AddLabels.Request.Marshal(nil, yarn.LabelChange{Add: labels}))
	}
	give := func(host string, port int32, label string) []byte {
		entry := yarn.NodeLabel{Node: yarn.NodeID{Host: host, Port: port}, Label: label}
		return record(wire.ReplaceLabels.Request.Marshal(nil, yarn.LabelChange{Replace: []yarn.NodeLabel{entry}}))
	}
	var edits []byte
	edit := func(op uint32, record []byte) { edits = append(binary.BigEndian.AppendUint32(edits, op), record...) }
	edit(0, add(yarn.Label{Name: "spot"}))
	edit(1, give("a", 0, "spot"))
	edit(1, give("b", 0, "old"))
	edit(2, record(wire.RemoveLabels.Request.Marshal(nil, yarn.LabelChange{Remove: []string{"old"}})))
	edit(1, give("c", 0, "gpu")[:5])
	dir = t.TempDir()
	mirror := append(add(yarn.Label{Name: "gpu", Exclusive: true}, yarn.Label{Name: "old"}), give("a", 1, "gpu")...)
	ok(t, os.WriteFile(filepath.Join(dir, "nodelabel.mirror.old"), mirror, 0o644))
	ok(t, os.WriteFile(filepath.Join(dir, "nodelabel.editlog"), edits, 0o644))
	return dir
}

func TestHadoopsLabelsAreTakenOverOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := withGPUs(labelStoreKey, "file://"+hadoopsStore(t))
		r := newRig(t, values)
		if got, want := fmt.Sprint(r.labelling()), "{[{gpu true} {spot false}] [{a:0 spot}]}"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		r.want(r.ask("POST remove-node-labels?labels=spot", ""), 200)
		r.stop()
		if got, want := fmt.Sprint(startRig(t, r.dir, values).labelling()), "{[{gpu true}] []}"; got != want {
			t.Errorf("after a restart: got %s, want %s", got, want)
		}
	})
}

func TestADamagedStoreOfHadoopsGivesNoLabels(t *testing.T) {
	dir := hadoopsStore(t)
	ok(t, os.WriteFile(filepath.Join(dir, "nodelabel.editlog"), []byte("not an edit log"), 0o644))
	withRig(t, withGPUs(labelStoreKey, "file://"+dir), func(r *rig) {
		line := r.logged.line("cannot take over")
		if labels := r.labelling().Labels; len(labels) > 0 || !strings.Contains(line, "nodelabel.editlog: edit 1") {
			t.Errorf("got %v, and the log says: %s", labels, line)
		}
	})
}
