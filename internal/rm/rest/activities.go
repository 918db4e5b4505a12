package rest

import (
	"net/http"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Hadoop's scheduler activities record one scheduling cycle when asked, and show it to the next request. Here the reason
// why each application waits is always known, so the first request gets it, in Hadoop's format, under any policy.

const skipped = "SKIPPED"

func withTimestamp(info webapp.Object) webapp.Object {
	now := time.Now()
	info["timestamp"] = now.UnixMilli()
	info["dateTime"] = now.Format(time.UnixDate)
	return info
}

func diagnostic(reason sched.Reason, sentence string) string { return string(reason) + ": " + sentence }

func (a *api) activities(r *http.Request) (webapp.Answer, error) {
	apps, err := a.rm.WaitingApps(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	byQueue := map[string][]*core.WaitingApp{}
	for i, app := range apps {
		byQueue[app.Queue] = append(byQueue[app.Queue], &apps[i])
	}
	readQueue, err := a.rm.ReadQueues(r.Context(), 0)
	return a.streamed("activities", func(w *writer) error {
		walk := &queueWalk{readQueue: readQueue, scope: sched.ViewScope{Stats: true, Children: true}}
		now := time.Now()
		w.List("allocations")
		w.Item()
		w.Text("finalAllocationState", skipped)
		w.Text("partition", "")
		w.Open("root")
		walk.visit(sched.RootName, func(root *sched.QueueView) { w.activity(walk, root, byQueue) })
		w.Close()
		w.Close()
		w.EndList()
		w.Text("dateTime", now.Format(time.UnixDate))
		w.Int("timestamp", now.UnixMilli())
		return nil
	}), err
}

func (w *writer) activity(walk *queueWalk, q *sched.QueueView, waiting map[string][]*core.WaitingApp) {
	w.Text("allocationState", skipped)
	w.List("children")
	for _, app := range waiting[q.Path] {
		w.Item()
		w.Text("allocationState", skipped)
		w.Int("appPriority", int64(app.Priority))
		w.Text("diagnostic", diagnostic(app.Reason, app.Sentence))
		w.Text("name", app.App.String())
		w.Close()
	}
	for _, child := range q.Children {
		w.queueItem(walk, child.Path, func(child *sched.QueueView) { w.activity(walk, child, waiting) })
	}
	w.EndList()
	if q.Stats.PendingContainers == 0 && waiting[q.Path] == nil {
		w.Text("diagnostic", "Queue does not need more resource")
	}
	w.Text("name", q.Path)
}

func (a *api) appActivities(r *http.Request) (webapp.Answer, error) {
	id, err := yarn.ParseAppID(r.PathValue("app"))
	if err != nil {
		return webapp.Answer{}, err
	}
	e, err := a.rm.Explain(r.Context(), id)
	info := withTimestamp(webapp.Object{"applicationId": id.String()})
	if e.Wait.Reason == sched.NotWaiting {
		info["diagnostic"] = "Application does not need more resource"
	} else {
		allocation := withTimestamp(webapp.Object{
			"queueName": e.Report.Queue, "appPriority": e.Report.Priority, "allocationState": skipped,
			"diagnostic": diagnostic(e.Wait.Reason, e.Sentence),
		})
		if !e.Wait.Start.IsZero() {
			allocation["expectedStartTime"] = e.Wait.Start.UnixMilli()
		}
		info["allocations"] = []webapp.Object{allocation}
	}
	return webapp.Answer{Root: "appActivities", Body: info}, err
}
