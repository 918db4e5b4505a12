package rm

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/yarn"
)

// found gives the first group of each match, as text.
func found(pattern, page string) (texts []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

// visit fetches a page as a browser does, through redirects.
func (r *rig) visit(link string) string {
	r.t.Helper()
	link, _, _ = strings.Cut(link, "#")
	answer := httptest.NewRecorder()
	r.web().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, link, nil))
	if to := answer.Header().Get("Location"); to != "" {
		return r.visit(to)
	}
	if answer.Code != http.StatusOK {
		r.t.Errorf("%s answers %d", link, answer.Code)
	}
	return answer.Body.String()
}

func (r *rig) rowsOf(link string) []string { return found(`<tr id="([^"]+)"`, r.visit(link)) }

func (r *rig) wantRows(link string, ids ...yarn.AppID) {
	r.t.Helper()
	if got, want := fmt.Sprint(r.rowsOf(link)), fmt.Sprint(ids); got != want {
		r.t.Errorf("%s lists %s, want %s", link, got, want)
	}
}

func nestedQueues() map[string]string {
	const root = "yarn.scheduler.capacity.root."
	return map[string]string{
		root + "queues": "default,prod,prod2", root + "default.capacity": "50", root + "prod.capacity": "25", root + "prod2.capacity": "25",
		root + "prod.queues": "etl", root + "prod.etl.capacity": "100", root + "default.user-limit-factor": "2",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "1", "yarn.scheduler.skip.node.multiplier": "1000",
	}
}

func (r *rig) submitNamed(user, queue, name string) yarn.AppID {
	s := r.submission(queue)
	s.Name = name
	ok(r.t, r.clients.Submit(as(user), s))
	synctest.Wait()
	return s.ID
}

func TestSearchTakesWhatPeopleType(t *testing.T) {
	withRig(t, nestedQueues(), func(r *rig) {
		first := r.submitNamed("ann", "etl", "backfill 2")
		second := r.submitNamed("ann lee", "prod2", "backfill day 1")
		third := r.submitNamed("ann", "default", "day backfill")
		r.end(third, "")
		stamp := fmt.Sprint(first.Cluster)
		for text, want := range map[string][]yarn.AppID{
			"backfill 2":               {second, first}, // the second is in prod2
			"backfill 3":               nil,
			"backfill " + stamp[:3]:    nil,
			"3":                        {third},
			"backfill 0003":            {third},
			stamp + "_0002":            {second},
			"job_" + stamp + "_0002":   {second},
			`"backfill day"`:           {second},
			"“day backfill”":           {third},
			"Name:DAY":                 {third, second},
			"state:KILLED":             {third},
			"state:waiting user: ann":  {first},
			`user:"ann lee"`:           {second},
			"queue:root.prod":          {first},
			"queue:prod queue:default": {third, first},
			"queue:root":               {third, second, first},
			"http://rm/proxy/" + first.String() + "/jobs": {first},
		} {
			r.wantRows("/cluster/apps?q="+url.QueryEscape(text), want...)
		}
		container := yarn.NewContainerID(yarn.AttemptID{App: first, Number: 1}, 7, 2).String()
		r.page("/cluster/apps?q=+"+container, http.StatusFound, "/cluster/container/"+container)
		r.page("/cluster/apps?q=owner:ann", http.StatusOK, "“owner” is not a field")
		r.page("/cluster/apps?q=state:done", http.StatusOK, "a state is one of")
		r.page("/cluster/apps/killed?q=user:ann+lee", http.StatusOK, "Put quotes around", "Search in all states")
		if page := r.visit("/cluster/apps?q=queue:etl"); strings.Contains(page, "<small>") {
			t.Error("the tabs of a search have the whole cluster's counts")
		}
	})
}

func TestOnlyItsViewersFindAnApplicationWaiting(t *testing.T) {
	values := nestedQueues()
	values["yarn.acl.enable"] = "true"
	values["yarn.admin.acl"] = "boss"
	values["yarn.scheduler.capacity.root.acl_administer_queue"] = "boss"
	withRig(t, values, func(r *rig) {
		id := r.submitNamed("ann", "etl", "backfill")
		r.wantRows("/cluster/apps?user.name=eve", id)
		for _, link := range []string{"/cluster/apps?q=state:waiting&", "/cluster/apps/waiting?"} {
			r.wantRows(link+"user.name=ann", id)
			r.wantRows(link + "user.name=eve")
		}
	})
}

func TestATabHasTheRowsThatReadAsItDoes(t *testing.T) {
	withRig(t, nestedQueues(), func(r *rig) {
		r.node(1)
		ended := map[yarn.FinalStatus]yarn.AppID{}
		for _, status := range []yarn.FinalStatus{yarn.StatusSucceeded, yarn.StatusFailed, yarn.StatusKilled} {
			m := r.submit("default").register()
			_, err := m.applicationMasters.Finish(m.ctx, yarn.FinishAMRequest{Status: status})
			ok(t, err)
			ended[status] = m.id
		}
		content, hungry, accepted := r.submit("default").register(), r.submit("default").register(), r.submit("default")
		hungry.allocate(asking(6))
		time.Sleep(2 * time.Second)
		r.wantRows("/cluster/apps/FAILED", ended[yarn.StatusFailed])
		r.wantRows("/cluster/apps/killed", ended[yarn.StatusKilled])
		r.wantRows("/cluster/apps/succeeded", ended[yarn.StatusSucceeded])
		r.wantRows("/cluster/apps/FINISHED/", ended[yarn.StatusKilled], ended[yarn.StatusFailed], ended[yarn.StatusSucceeded])
		r.wantRows("/cluster/apps/running", hungry.id, content.id)
		r.wantRows("/cluster/apps/waiting", accepted.id, hungry.id)
		r.page("/cluster/apps", http.StatusOK, "waiting</span> <small>2</small>")
		r.page("/cluster", http.StatusOK, ">2 waiting<", ">Cluster full</a>")
	})
}

func TestThePagerGoesBothWaysInAnyOrder(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		var newestFirst, byName []string
		for i := range 120 {
			id := r.submitNamed("ann", "default", fmt.Sprint("day ", i))
			byName = append(byName, id.String())
			newestFirst = slices.Insert(newestFirst, 0, id.String())
		}
		for start, want := range map[string][]string{"": newestFirst, "?sort=name": byName, "?sort=-name&q=day": newestFirst} {
			page := r.visit("/cluster/apps" + start)
			for _, step := range []struct {
				link string
				from int
			}{{"next", 50}, {"next", 100}, {"prev", 50}, {"prev", 0}} {
				page = r.visit(found(`rel="`+step.link+`" href="([^"]+)"`, page)[0])
				if got := found(`<tr id="(\w+)"`, page); !slices.Equal(got, want[step.from:min(step.from+50, 120)]) {
					t.Errorf("from %q, %v lists %v", start, step, got)
				}
			}
		}
	})
}

func TestNodesAreInNaturalOrderAndHaveAPage(t *testing.T) {
	values := nestedQueues()
	values["yarn.acl.enable"] = "true"
	values["yarn.admin.acl"] = "boss"
	values["yarn.scheduler.capacity.root.acl_administer_queue"] = "boss"
	withRig(t, values, func(r *rig) {
		r.nodeOn("127.0.0.10", 1)
		m := r.submit("default").register()
		granted := m.allocate(asking(2)).Allocated
		r.nodeOn("127.0.0.2", 1)
		r.nodeOn("127.0.0.1", 1)
		for query, want := range map[string]string{
			"":                  "[node-127.0.0.1:1 node-127.0.0.2:1 node-127.0.0.10:1]",
			"?sort=-containers": "[node-127.0.0.10:1 node-127.0.0.1:1 node-127.0.0.2:1]",
			"?q=127.0.0.1":      "[node-127.0.0.1:1]",
			"?q=0.0.1+running":  "[node-127.0.0.1:1 node-127.0.0.10:1]",
		} {
			if got := fmt.Sprint(r.rowsOf("/cluster/nodes" + query)); got != want {
				t.Errorf("%q lists %s, want %s", query, got, want)
			}
		}
		const node = "/cluster/node/127.0.0.10:1"
		m.allocate(yarn.AllocateRequest{Releases: []yarn.ContainerID{granted[1].ID}})
		if got := r.rowsOf("/cluster/nodes?node=127.0.0.10:1&user.name=ann"); !slices.Equal(got, []string{granted[0].ID.String()}) {
			t.Errorf("the node's page lists %v, want its live container", got)
		}
		if page := r.page(node+"?user.name=eve", http.StatusOK, "1 not listed"); strings.Contains(page, granted[0].ID.String()) {
			t.Error("eve sees ann's container")
		}
		r.page("/cluster/node/127.0.0.9:1", http.StatusNotFound, "knows no node")
	})
}

func TestANodesPageShowsItsReservation(t *testing.T) {
	withRig(t, nestedQueues(), func(r *rig) {
		r.node(1)
		r.node(2)
		large := yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(3072, 1), Count: 2}}}
		r.submit("default").register().allocate(large)
		waiter := r.submit("prod2").register()
		waiter.allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(2048, 1), Count: 1}}})
		time.Sleep(2 * time.Second)
		pages := r.visit("/cluster/node/127.0.0.1:1") + r.visit("/cluster/node/127.0.0.1:2")
		if !strings.Contains(pages, "Reserved: 2 GB, 1 vcore") || !strings.Contains(pages, "/cluster/app/"+waiter.id.String()) {
			t.Errorf("neither node shows the reservation:\n%s", pages)
		}
	})
}

func TestAQueueIsFoundWithAllBeneathIt(t *testing.T) {
	withRig(t, nestedQueues(), func(r *rig) {
		id := r.submitNamed("ann", "etl", "x")
		for query, want := range map[string]string{
			"q=root.prod":          "[root root.prod root.prod.etl]",
			"q=queue:PROD":         "[root root.prod root.prod.etl root.prod2]",
			"q=etl+prod":           "[root root.prod root.prod.etl]",
			"sort=-name":           "[root root.prod2 root.prod root.prod.etl root.default]",
			"q=root.prod2+nothing": "[]",
		} {
			if got := fmt.Sprint(found(`<details id="queue-([^"]+)"`, r.visit("/cluster/scheduler?"+query))); got != want {
				t.Errorf("%s shows %s, want %s", query, got, want)
			}
		}
		r.wantRows(found(`(?s)id="queue-root.prod".*?href="([^"]+)"`, r.visit("/cluster/scheduler"))[0], id)
	})
}

func TestNoLinkIsADeadEnd(t *testing.T) {
	withRig(t, nestedQueues(), func(r *rig) {
		r.node(1)
		r.submit("etl").register().allocate(asking(1))
		r.submit("default").register().allocate(asking(6))
		r.end(r.submitNamed("ann lee", "prod2", "x"), "")
		time.Sleep(2 * time.Second)
		otherViews := regexp.MustCompile(`(?s)<thead>.*?</thead>|<div class="queue head">.*?</div>|<nav class="[^"]*tabs".*?</nav>`)
		links := []string{"/cluster", "/cluster/scheduler/"}
		for i := 0; i < len(links); i++ {
			page := r.visit(links[i])
			if strings.Contains(page, " matches “") && !strings.Contains(links[i], "dr.who") {
				t.Errorf("%s finds nothing", links[i])
			}
			page = otherViews.ReplaceAllString(page, "")
			for _, link := range found(`<a [^>]*href="(/cluster[^"]*)"`, page) {
				if !slices.Contains(links, link) && !strings.Contains(link, "/container/") { // which would call its node
					links = append(links, link)
				}
			}
		}
		for _, want := range []string{"/cluster/node/127.0.0.1:1", "rack%3A", "user%3A%22ann+lee%22", "scheduler?q=root.prod.etl"} {
			if !slices.ContainsFunc(links, func(link string) bool { return strings.Contains(link, want) }) {
				t.Errorf("no link has %s: %v", want, links)
			}
		}
	})
}
