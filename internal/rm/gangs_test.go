package rm

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

func TestAWaitingGangIsExplainedEverywhere(t *testing.T) {
	withRig(t, map[string]string{"yarn.scheduler.capacity.maximum-am-resource-percent": "1"}, func(r *rig) {
		r.node(1)
		start := func(lifetime time.Duration, tags ...string) *fakeAM {
			s := r.submission("default")
			s.Lifetime = lifetime
			s.Tags = tags
			return r.submitAs(s).register()
		}
		ends := time.Now().Add(10 * time.Minute)
		start(10 * time.Minute).allocate(asking(2))
		gang := start(0, "heddle.gang=3")
		why := "GET " + internalapi.WhyRoute + gang.id.String()

		gang.allocate(asking(2))
		r.want(r.ask(why, ""), http.StatusOK, `"GANG_INCOMPLETE"`, `"waitingHelps":false`, `"gang":{"members":3,"asked":2}`)

		gang.allocate(asking(3))
		r.want(r.ask(why, ""), http.StatusOK, `"GANG_WAITING"`, `"waitingHelps":true`, `"promised":true`,
			fmt.Sprintf(`"expectedStart":%q`, ends.UTC().Format(time.RFC3339)))
		r.want(r.ask("GET apps/"+gang.id.String(), ""), http.StatusOK, "expected to start by")
		r.want(r.ask("GET scheduler/app-activities/"+gang.id.String(), ""), http.StatusOK, fmt.Sprint(`"expectedStartTime":`, ends.UnixMilli()))
		r.page("/cluster/app/"+gang.id.String(), http.StatusOK, "Waiting: Room for the whole gang", "within 10m 00s")

		behind := start(0)
		behind.allocate(asking(2)) // the gang will leave room for one
		r.want(r.ask("GET "+internalapi.WhyRoute+behind.id.String(), ""), http.StatusOK, `"SAVED_FOR_ANOTHER"`,
			fmt.Sprintf(`"savedFor":{"application":"%v","expectedStart"`, gang.id))
		r.page("/cluster/app/"+behind.id.String(), http.StatusOK, "It waits behind")

		huge := start(0, "heddle.gang=9")
		huge.allocate(asking(9))
		synctest.Wait()
		r.want(r.ask("GET "+internalapi.WhyRoute+huge.id.String(), ""), http.StatusOK, `"waitingHelps":false`, `"largest":4`, "!expectedStart")

		malformed := r.submission("default")
		malformed.Tags = []string{"heddle.gang=many"}
		refused(t, r.clients.Submit(as("ann"), malformed), yarn.ErrRefused)
	})
}

func TestAPartlyLaunchedGangIsCompletedAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := map[string]string{"yarn.scheduler.capacity.maximum-am-resource-percent": "1"}
		r := newRig(t, site)
		r.node(1)
		s := r.submission("default")
		s.Tags = []string{"heddle.gang=3"}
		m := r.submitAs(s).register()
		m.allocate(asking(3))
		synctest.Wait()
		launched := m.allocate(yarn.AllocateRequest{}).Allocated[0]

		r = r.restart(site)
		m.rig = r
		status := running(launched)
		status.Size = launched.Size
		r.node(1, yarn.NodeContainer{ContainerStatus: status, Created: time.Now()})
		other := r.submit("default").register()
		other.allocate(asking(2))
		m.register().allocate(asking(2))
		r.want(r.ask("GET apps/"+m.id.String(), ""), http.StatusOK, `"runningContainers":1`, "lost 2 of 3 members")

		r.end(other.id, "")
		if granted := m.allocate(yarn.AllocateRequest{}).Allocated; len(granted) != 2 {
			t.Errorf("the AM got %v, want both missing members", granted)
		}
	})
}
