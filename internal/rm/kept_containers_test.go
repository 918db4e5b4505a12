package rm

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

func TestFailedContainersAreKeptBeforeOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		var failed []yarn.ContainerID
		for range 210 {
			status := exited(m.allocate(asking(1)).Allocated[0])
			status.ExitStatus = 3
			n.heartbeat(status)
			failed = append(failed, status.ID)
		}
		m.runContainers(n, 200)
		check := func() {
			t.Helper()
			for i, kept := range map[int]bool{0: true, 99: true, 100: false, 109: false, 110: true, 209: true} {
				if report, err := r.clients.Container(as("ann"), failed[i]); (err == nil && report.ExitStatus == 3) != kept {
					t.Errorf("failure %d: %+v, %v", i, report, err)
				}
			}
			if reports, err := r.clients.Containers(as("ann"), failed[0].Attempt); len(reports) != 400 || reports[0].ID != failed[0] {
				t.Errorf("%d containers are listed, %v", len(reports), err)
			}
			r.page("/cluster/app/"+m.id.String(), http.StatusOK, `<tr id="`+failed[0].String())
			r.page("/cluster/container/"+failed[0].String(), http.StatusOK, "exit 3")
		}
		check()
		r.page("/cluster/app/"+m.id.String(), http.StatusOK, "210 of its 410 containers failed")
		r.end(m.id, "")
		r = r.restart(nil)
		check()
	})
}

func TestAContainerThatItsAMHasTimedOutIsKeptAsAFailure(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		n := r.node(1)
		s := r.submission("default")
		s.Tags = []string{yarn.TimeLimitTag + "=8"} // --timeout 5s
		m := r.submitAs(s).register()
		stopAfter := func(seconds int) yarn.ContainerID {
			granted := m.allocate(asking(1)).Allocated[0]
			for range seconds {
				time.Sleep(time.Second)
				n.heartbeat(running(granted))
			}
			status := exited(granted)
			status.ExitStatus = yarn.ExitKilledByAM
			n.heartbeat(status)
			return granted.ID
		}
		unwanted := stopAfter(1)
		timedOut := stopAfter(5)
		m.runContainers(n, 200)
		r.page("/cluster/container/"+unwanted.String(), http.StatusNotFound)
		if report, err := r.clients.Container(as("ann"), timedOut); err != nil || report.ExitStatus != yarn.ExitKilledByAM {
			t.Errorf("got %+v, %v", report, err)
		}
	})
}
