package rm

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

// page fetches a page, and checks its status and that it has each of the texts.
func (r *rig) page(url string, status int, texts ...string) string {
	r.t.Helper()
	answer := httptest.NewRecorder()
	r.web().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, url, nil))
	body := answer.Body.String()
	if answer.Code != status {
		r.t.Fatalf("%s answers %d, want %d:\n%s", url, answer.Code, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.t.Errorf("%s lacks %q:\n%s", url, text, body)
		}
	}
	return body
}

func (r *rig) end(id yarn.AppID, why string) {
	r.t.Helper()
	_, err := r.clients.Kill(as("ann"), id, why)
	ok(r.t, err)
	synctest.Wait()
}

func TestPagesAreAtHadoopsURLs(t *testing.T) {
	for _, scheduler := range []string{"capacity.CapacityScheduler", "fair.FairScheduler", "fifo.FifoScheduler"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, map[string]string{prefix + "scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler." + scheduler})
			r.page("/?user.name=ann", http.StatusFound, "/cluster?user.name=ann")
			r.page("/scheduler", http.StatusFound, "/cluster/scheduler")
			r.page("/cluster", http.StatusOK, "No node is running")
			r.page("/cluster/apps", http.StatusOK, "No application here")
			r.page("/cluster/nodes", http.StatusOK, "No node here")
			r.page("/cluster/static/pages.css", http.StatusOK, "color-scheme")

			r.node(1)
			m := r.submit("default").register()
			m.allocate(asking(6))
			time.Sleep(time.Second)
			r.page("/cluster", http.StatusOK, "4 GB of 4 GB", "2 GB pending", m.id.String())
			r.page("/cluster/scheduler", http.StatusOK, `>ann</a></th>`, "<b>1</b> Cluster full")
			r.page("/cluster/app/"+m.id.String(), http.StatusOK, "Waiting: Cluster full")
			r.page("/cluster/apps/RUNNING", http.StatusOK, m.id.String())
			r.page("/cluster/apps/KILLED", http.StatusOK, "No application here")
			r.page("/cluster/nodes/running", http.StatusOK, "127.0.0.1:1: running, 4 GB of 4 GB")
			r.page("/cluster/nodes/lost", http.StatusOK, "No node here")
		})
	}
}

func TestPagesSayWhatIsWrongWithARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		id := r.submit("default").id
		r.page("/cluster/app/application_1_0001", http.StatusNotFound, "application_1_0001")
		r.page("/cluster/app/job_1", http.StatusBadRequest, "is not an application id")
		r.page("/cluster/container/1", http.StatusBadRequest, "is not a container id")
		r.page("/cluster/container/"+yarn.NewContainerID(yarn.AttemptID{App: id, Number: 1}, 0, 9).String(), http.StatusNotFound, "heddle logs")
		r.page("/cluster/apps/DONE", http.StatusBadRequest, "succeeded, failed, killed")
		r.page("/cluster/apps?before=x", http.StatusBadRequest, "is not an application id")
		r.page("/cluster/nodes/ill", http.StatusBadRequest, "UNHEALTHY")
		r.page("/cluster/nothing", http.StatusNotFound, "no such page")
	})
}

func TestPagesKeepUsersTextAsText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const markup = `"><script>alert(1)</script>`
		r := newRig(t, nil)
		s := r.submission("default")
		s.Name = markup
		s.Type = markup[:20]
		s.Tags = []string{markup}
		ok(t, r.clients.Submit(as("ann"), s))
		r.end(s.ID, markup)
		typed := "%22%3E%3Cscript%3Ealert(1)"
		for _, url := range []string{
			"/cluster", "/cluster/apps", "/cluster/app/" + s.ID.String(), "/cluster/apps?q=" + typed, "/cluster/nodes?q=" + typed,
			"/cluster/scheduler?q=" + typed, "/cluster/nodes?user.name=" + typed,
		} {
			if body := r.page(url, http.StatusOK, "&lt;script&gt;alert"); strings.Contains(body, "<script>") {
				t.Errorf("%s has the markup:\n%s", url, body)
			}
		}
	})
}

func TestPagesHoldACLsAndKeepTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, map[string]string{
			"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": "boss",
		})
		id := r.submit("default").id
		app := "/cluster/app/" + id.String()
		container := "/cluster/container/" + yarn.NewContainerID(yarn.AttemptID{App: id, Number: 1}, 0, 1).String()
		check := func(secret string) {
			r.page(app, http.StatusForbidden, "dr.who may not view")
			r.page(container+"?user.name=eve", http.StatusForbidden, "eve may not view")
			r.page(app+"?user.name=boss", http.StatusOK, secret)
			if list := r.page("/cluster/apps?user.name=eve", http.StatusOK, id.String()); strings.Contains(list, secret) {
				t.Errorf("eve sees %q", secret)
			}
			for _, url := range []string{app, "/cluster", "/cluster/apps", "/cluster/scheduler", "/cluster/nodes"} {
				body := r.page(url+"?user.name=ann", http.StatusOK)
				for _, link := range regexp.MustCompile(`<a [^>]*href="(/[^"]*)"`).FindAllStringSubmatch(body, -1) {
					if !strings.Contains(link[1], "user.name=ann") {
						t.Errorf("%s links to %s without the user", url, link[1])
					}
				}
			}
		}
		check("has not yet registered")
		r.end(id, "the password was wrong")
		check("the password was wrong")
	})
}

func TestPagingShowsLiveAndEndedApplicationsOnceEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		var all, ended, tagged []string
		for i := range 130 {
			s := r.submission("default")
			if i%2 == 0 {
				s.Name = "Nightly run"
				s.Tags = []string{"even"}
				tagged = append(tagged, s.ID.String())
			}
			ok(t, r.clients.Submit(as("ann"), s))
			all = append(all, s.ID.String())
			if i%7 > 2 {
				r.end(s.ID, "")
				ended = append(ended, s.ID.String())
			}
		}
		row := regexp.MustCompile(`<tr id="(\w+)"`)
		next := regexp.MustCompile(`rel="next" href="([^"]+)"`)
		for start, want := range map[string][]string{
			"": all, "/KILLED": ended, "?q=tag:EVEN+user:ann": tagged, "?q=run+NIGHT": tagged, "?q=user:bob": nil, "?q=" + all[3]: all[3:4],
		} {
			var got []string
			for link := []string{"", "/cluster/apps" + start}; link != nil; {
				body := r.page(html.UnescapeString(link[1]), http.StatusOK)
				rows := row.FindAllStringSubmatch(body, -1)
				if len(rows) > 50 {
					t.Errorf("%s has %d rows", link[1], len(rows))
				}
				for _, match := range rows {
					got = append(got, match[1])
				}
				link = next.FindStringSubmatch(body)
			}
			slices.Reverse(got)
			if !slices.Equal(got, want) {
				t.Errorf("the pages from %q list %v, want %v", start, got, want)
			}
		}
	})
}

func TestContainersOutliveTheirApplication(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		n := r.node(1)
		m := r.submit("default").register()
		granted := m.allocate(asking(2)).Allocated
		first, second := running(granted[0]), running(granted[1])
		n.heartbeat(first, second)
		first.State = yarn.ContainerComplete
		first.ExitStatus = yarn.ExitPhysicalMemory
		first.PeakMemoryMB = 1030
		n.heartbeat(first, second)
		second.PeakMemoryMB = 300 // the only change in its heartbeat
		n.heartbeat(first, second)
		attempt := first.ID.Attempt
		reports, err := r.clients.Containers(as("ann"), attempt)
		if err != nil || len(reports) != 2 || reports[0].ID != second.ID || reports[1].State != yarn.ContainerComplete {
			t.Fatalf("got %+v, %v; want the live container and then the ended one", reports, err)
		}

		r.end(m.id, "")
		r.stop()
		r = startRig(t, r.dir, nil)
		reports, err = r.clients.Containers(as("ann"), attempt)
		ok(t, err)
		report, err := r.clients.Container(as("ann"), first.ID)
		if err != nil || len(reports) != 2 || report != reports[0] || report.ExitStatus != yarn.ExitPhysicalMemory {
			t.Errorf("after a restart: %+v and %+v, %v", reports, report, err)
		}
		r.page("/cluster/app/"+m.id.String(), http.StatusOK, "1 ran out of memory", "<b>2,048 MB</b>", ">300 MB<", "<b>out of memory</b>")
	})
}

func TestOnlyTheLastContainersAreKeptButAllAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.node(1)
		m := r.submit("default").register()
		var last yarn.ContainerID
		for range 250 {
			last = m.allocate(asking(1)).Allocated[0].ID
			m.allocate(yarn.AllocateRequest{Releases: []yarn.ContainerID{last}})
		}
		reports, err := r.clients.Containers(as("ann"), last.Attempt)
		if err != nil || len(reports) != 200 || reports[199].ID != last || reports[0].ID.ID != last.ID-199 {
			t.Errorf("got %d containers, %v; want the last 200", len(reports), err)
		}
		r.page("/cluster/app/"+m.id.String(), http.StatusOK, "200 of 250")
	})
}
