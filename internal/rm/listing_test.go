package rm

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/membudget"
	"heddle/internal/rm/core"
	"heddle/internal/rpc"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// submitMany returns the ids, oldest first.
func (r *rig) submitMany(count int) (ids []yarn.AppID) {
	var group sync.WaitGroup // so that they share their writes
	for range count {
		s := r.submission("default")
		ids = append(ids, s.ID)
		group.Go(func() { ok(r.t, r.clients.Submit(as("ann"), s)) })
	}
	group.Wait()
	return ids
}

func (r *rig) killMany(ids []yarn.AppID, why string) {
	var group sync.WaitGroup
	for _, id := range ids {
		group.Go(func() {
			_, err := r.clients.Kill(as("ann"), id, why)
			ok(r.t, err)
		})
	}
	group.Wait()
	synctest.Wait()
}

func TestAnApplicationThatEndsDuringAListingIsListedOnce(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		ids := r.submitMany(5 * core.PageSize)
		r.killMany(ids[:2*core.PageSize], "")
		var listed []yarn.AppID
		for page, err := range r.clients.AppPages(as("ann"), yarn.AppFilter{}) {
			ok(r.t, err)
			if listed == nil { // some have been listed by now, and the others have yet to be
				r.killMany(ids[2*core.PageSize:], "")
			}
			if len(page) > core.PageSize {
				r.t.Errorf("a page has %d applications", len(page))
			}
			for _, report := range page {
				listed = append(listed, report.ID)
			}
		}
		slices.Reverse(listed)
		if !slices.Equal(listed, ids) {
			r.t.Errorf("got %d applications, want each of %d once, newest first", len(listed), len(ids))
		}
	})
}

func TestLongListingsOverHTTPAreWhole(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		const count = 3 * core.PageSize
		r.killMany(r.submitMany(count)[:count-10], "")
		for query, want := range map[string]int{"": count, "limit=100": 100, "finalStatus=KILLED&limit=70": 70, "states=ACCEPTED": 10} {
			var fromJSON struct{ Apps struct{ App []struct{} } }
			ok(r.t, json.Unmarshal(r.ask("GET apps?"+query, "").Body.Bytes(), &fromJSON))
			var fromXML struct {
				App []struct{} `xml:"app"`
			}
			ok(r.t, xml.Unmarshal(r.ask("GET apps?"+query, "", "Accept: application/xml").Body.Bytes(), &fromXML))
			if len(fromJSON.Apps.App) != want || len(fromXML.App) != want {
				r.t.Errorf("%q: got %d in JSON and %d in XML, want %d", query, len(fromJSON.Apps.App), len(fromXML.App), want)
			}
		}
		r.want(r.ask("GET appstatistics?states=killed", ""), 200, fmt.Sprintf(`"count":%d,`, count-10))
		queue, err := r.clients.Queue(as("ann"), yarn.QueueQuery{Name: "root", Apps: true, Children: true})
		ok(r.t, err)
		if len(queue.Apps) != 10 || len(queue.Children) != 1 {
			r.t.Errorf("the root queue has %d applications and %d children", len(queue.Apps), len(queue.Children))
		}
	})
}

func TestAListingThatOutlastsTheTermIsRefused(t *testing.T) {
	isLeader := true
	reply := guardPages(rpc.Paged{Pages: func(yield func(proto.Message, error) bool) {
		yield(nil, nil)
		isLeader = false
	}}, func() bool { return isLeader }, "rm1")
	var last error
	for _, err := range reply.Pages {
		last = err
	}
	if last == nil || !strings.Contains(last.Error(), "is not Active") {
		t.Errorf("it ended with %v", last)
	}
}

// A stalledClient reads nothing of its answer.
type stalledClient struct {
	http.ResponseWriter
	interrupted chan struct{}
	interrupt   func()
}

func (c *stalledClient) Write([]byte) (int, error) {
	<-c.interrupted
	return 0, os.ErrDeadlineExceeded
}

func (c *stalledClient) SetWriteDeadline(time.Time) error {
	c.interrupt()
	return nil
}

func (r *rig) stall(path string, group *sync.WaitGroup) *stalledClient {
	c := &stalledClient{ResponseWriter: httptest.NewRecorder(), interrupted: make(chan struct{})}
	c.interrupt = sync.OnceFunc(func() { close(c.interrupted) })
	group.Go(func() {
		defer func() {
			if cause := recover(); cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
				r.t.Errorf("an answer that was cut short ended with %v", cause)
			}
		}()
		r.web().ServeHTTP(c, httptest.NewRequest(http.MethodGet, path, nil))
	})
	synctest.Wait()
	return c
}

func TestStalledClientsNeitherExceedTheBudgetNorShutOthersOut(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		ids := r.submitMany(3)
		r.killMany(ids[:2], strings.Repeat("x", 60_000))
		r.site = r.web()
		var group sync.WaitGroup
		defer group.Wait()
		const fit = historyBudget / baseCost
		var stalled []*stalledClient
		for range 2 * fit {
			stalled = append(stalled, r.stall("/ws/v1/cluster/apps", &group))
			defer stalled[len(stalled)-1].interrupt()
		}

		start := time.Now()
		r.want(r.ask("GET /metrics", ""), 200)
		r.want(r.ask("GET apps?states=ACCEPTED", ""), 200, ids[2].String())
		r.killMany(ids[2:], "")
		if waited := time.Since(start); waited > 0 {
			r.t.Errorf("a scrape, a short listing and a write waited %v", waited)
		}

		all, err := r.clients.Apps(as("ann"), yarn.AppFilter{})
		if waited := time.Since(start); err != nil || len(all) != len(ids) || waited < membudget.WaitTimeout || waited > 3*membudget.WaitTimeout {
			r.t.Errorf("a listing of the history got %d applications and %v after %v", len(all), err, waited)
		}
	})
}

func TestATurnWaitsForOnlyAFewItemsOfARead(t *testing.T) {
	var l eventLoop
	turned := false
	var turn sync.WaitGroup
	l.scan(func(_ *core.Core, lock sched.ReadLock) {
		turn.Go(func() {
			l.lock.turns.Lock()
			defer l.lock.turns.Unlock()
			turned = true
		})
		for l.lock.turns.TryRLock() { // until the turn waits
			l.lock.turns.RUnlock()
			runtime.Gosched()
		}
		for range sched.YieldsPerHold {
			lock.Yield()
		}
		if !turned {
			t.Error("the reader took the lock back ahead of the turn")
		}
	})
	turn.Wait()
}

// Streamed answers are written field by field, and docs/rest.md promises their order.
func TestFieldsComeInOrderOfName(t *testing.T) {
	for _, class := range []string{"CapacityScheduler", "FairScheduler"} {
		withRig(t, map[string]string{ClassKey: class}, func(r *rig) {
			r.node(1)
			m := r.submit("default").register()
			m.allocate(asking(5))
			containers := fmt.Sprintf("apps/%v/appattempts/%v/containers", m.id, yarn.AttemptID{App: m.id, Number: 1})
			ofApp := "scheduler/app-activities/" + m.id.String()
			for _, path := range []string{
				"apps", "nodes", "scheduler", "scheduler/activities?nodeId=127.0.0.1", ofApp, ofApp + "?groupBy=diagnostic", containers,
			} {
				answer := r.ask("GET "+path, "", "Accept: application/xml")
				r.want(answer, 200)
				decoder := xml.NewDecoder(bytes.NewReader(answer.Body.Bytes()))
				last := []string{""}
				for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
					switch element := token.(type) {
					case xml.StartElement:
						if name := element.Name.Local; name < last[len(last)-1] {
							r.t.Errorf("%s: %s comes after %s", path, name, last[len(last)-1])
						}
						last = append(last[:len(last)-1], element.Name.Local, "")
					case xml.EndElement:
						last = last[:len(last)-1]
					}
				}
			}
		})
	}
}
