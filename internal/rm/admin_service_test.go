package rm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

func writeQueues(t *testing.T, dir, a, b string) {
	t.Helper()
	const root = "yarn.scheduler.capacity.root."
	values := map[string]string{root + "queues": "a,b", root + "a.capacity": a, root + "b.capacity": b}
	ok(t, conf.Write(filepath.Join(dir, CapacityFile), values))
}

func (r *rig) queue(name string) *yarn.QueueReport {
	r.t.Helper()
	report, err := r.clients.Queue(as("ann"), yarn.QueueQuery{Name: name})
	ok(r.t, err)
	return report
}

func TestARefreshIsAllOrNothingAndCanBePreviewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeQueues(t, dir, "25", "75")
		r := startRig(t, dir, nil)
		m := r.submit("a")

		writeQueues(t, dir, "50", "75")
		if err := r.admin.RefreshQueues(as("ann")); err == nil || !strings.Contains(err.Error(), CapacityFile+":") {
			t.Fatalf("a file that adds up to 125%% gave %v", err)
		}
		writeQueues(t, dir, "50", "50")
		preview, err := r.admin.previewRefresh(as("ann"), nil)
		ok(t, err)
		i := slices.IndexFunc(preview.Queues, func(q internalapi.QueueChange) bool { return q.Path == "root.a" })
		if i < 0 || len(preview.Queues[i].Limits) == 0 || !slices.Equal(preview.Queues[i].Applications, []string{m.id.String()}) {
			t.Errorf("the preview is %+v", preview)
		}
		if capacity := r.queue("a").Capacity; capacity != 0.25 {
			t.Fatalf("before any good refresh the capacity is %v", capacity)
		}
		ok(t, r.admin.RefreshQueues(as("ann")))
		if capacity := r.queue("a").Capacity; capacity != 0.5 {
			t.Errorf("after the refresh the capacity is %v", capacity)
		}

		configure(t, dir, map[string]string{ClassKey: "FifoScheduler"})
		if err := r.admin.RefreshQueues(as("ann")); err == nil || !strings.Contains(err.Error(), "restart") {
			t.Errorf("a change of scheduler gave %v", err)
		}
	})
}

func TestFairReloadsItsFileWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write := func(text string) {
			ok(t, os.WriteFile(filepath.Join(dir, "fair-scheduler.xml"), []byte(text), 0o600))
			time.Sleep(3 * allocationPoll)
		}
		write(`<allocations><queue name="a"/></allocations>`)
		r := startRig(t, dir, map[string]string{ClassKey: "FairScheduler"})
		write(`<allocations><queue name="a"/><queue name="b"/><queue`)
		if r.queue("root.a") == nil || r.queue("root.b") != nil {
			t.Fatal("a broken file changed the queues")
		}
		write(`<allocations><queue name="a"/><queue name="b"/></allocations>`)
		if r.queue("root.b") == nil {
			t.Error("the new queue is not there")
		}
	})
}

func TestTheMaximumPriorityCanBeRefreshed(t *testing.T) {
	const key = "yarn.cluster.max-application-priority"
	withRig(t, map[string]string{key: "3", "yarn.acl.enable": "true", "yarn.admin.acl": "boss"}, func(r *rig) {
		id := r.submit("default").id
		wantCap := func(want int32) {
			r.t.Helper()
			got, err := r.clients.SetPriority(as("ann"), id, 100)
			if err != nil || got != want {
				r.t.Errorf("got the priority %d, %v; want %d", got, err, want)
			}
		}
		configure(r.t, r.dir, map[string]string{key: "7"})
		refused(r.t, r.admin.RefreshMaxPriority(as("ann")), yarn.ErrRefused)
		wantCap(3)
		ok(r.t, r.admin.RefreshMaxPriority(as("boss")))
		wantCap(7)

		ok(r.t, conf.Write(filepath.Join(r.dir, "yarn-site.xml"), map[string]string{key: "high"}))
		if err := r.admin.RefreshMaxPriority(as("boss")); err == nil || !strings.Contains(err.Error(), key) {
			r.t.Errorf("a bad value gave %v", err)
		}
		wantCap(7)
	})
}
