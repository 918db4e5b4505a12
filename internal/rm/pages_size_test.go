package rm

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/yarn"
)

var appsOnPages = flag.Int("page-apps", 300, "applications in TestNoPageIsOverAMegabyte; the promise is for 100000")

// manyQueues has 2,000 leaves: half of them directly under root, and the others under 20 parents.
func manyQueues() (values map[string]string, leaves []string) {
	const capacity = "yarn.scheduler.capacity."
	values = map[string]string{capacity + "maximum-applications": "100000000", capacity + "maximum-am-resource-percent": "1"}
	addChildren := func(parent, stem string, count int) (paths []string) {
		for i := range count {
			name := fmt.Sprint(stem, i)
			values[capacity+parent+".queues"] = strings.TrimPrefix(values[capacity+parent+".queues"]+","+name, ",")
			values[capacity+parent+"."+name+".capacity"] = "1w"
			paths = append(paths, parent+"."+name)
		}
		return paths
	}
	for _, parent := range addChildren("root", "department_", 20) {
		leaves = append(leaves, addChildren(parent, "data_engineering_", 50)...)
	}
	return values, append(leaves, addChildren("root", "team_", 1000)...)
}

func TestNoPageIsOverAMegabyte(t *testing.T) {
	values, leaves := manyQueues()
	withRig(t, values, func(r *rig) {
		for i := range 1000 {
			r.nodeOn(fmt.Sprintf("127.0.%d.%d", i/250, i%250+1), 45454)
		}
		// One in ten stays live. Those crowd into few queues, where each user has a row.
		var group sync.WaitGroup
		var live yarn.AppID
		for i := range *appsOnPages {
			stays := i%10 == 0
			s := r.submission(leaves[i%len(leaves)])
			s.Name = strings.Repeat("nightly ", 30)
			if stays {
				s.Queue = leaves[i/10/13%len(leaves)]
				live = s.ID
			}
			group.Go(func() {
				user := as(fmt.Sprint("service_account_", i/10%13))
				ok(t, r.clients.Submit(user, s))
				if !stays {
					_, err := r.clients.Kill(user, s.ID, strings.Repeat("diagnostics ", 30))
					ok(t, err)
				}
			})
			if i%1000 == 0 {
				group.Wait()
			}
		}
		group.Wait()
		time.Sleep(2 * time.Second)
		for _, link := range []string{
			"/cluster?", "/cluster/scheduler?", "/cluster/scheduler?q=data", "/cluster/scheduler?q=root.department_0",
			"/cluster/scheduler?sort=-apps", "/cluster/scheduler?from=900", "/cluster/nodes?", "/cluster/node/127.0.0.1:45454?",
			"/cluster/apps?", "/cluster/apps/waiting?", "/cluster/apps/failed?", "/cluster/apps?sort=name", "/cluster/app/" + live.String() + "?",
		} {
			size := len(r.visit(link + "&user.name=service_account_0"))
			t.Logf("%7d bytes: %s", size, link)
			if size > 1_000_000 {
				t.Errorf("%s has %d bytes", link, size)
			}
		}
		r.page("/cluster/scheduler?q=root.team_999", 200, `id="queue-root.team_999"`)
	})
}
