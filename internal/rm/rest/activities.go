package rest

import (
	"net/http"
	"time"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Hadoop records a pass of its scheduler when asked, and shows it to the next request. Here the reason why each
// application waits is always known, so the first request gets it, in the same tree, under any policy.

const skipped = "SKIPPED"

func stamped(shape ws.Object) ws.Object {
	now := time.Now()
	shape["timestamp"], shape["dateTime"] = now.UnixMilli(), now.Format(time.UnixDate)
	return shape
}

func diagnostic(reason sched.Reason, sentence string) string { return string(reason) + ": " + sentence }

func (a *api) activities(r *http.Request) (ws.Answer, error) {
	waiters, err := a.rm.Waiters(r.Context())
	byQueue := map[string][]ws.Object{}
	for _, w := range waiters {
		byQueue[w.Queue] = append(byQueue[w.Queue], ws.Object{
			"name": w.App.String(), "appPriority": w.Priority, "allocationState": skipped, "diagnostic": diagnostic(w.Reason, w.Sentence),
		})
	}
	pass := ws.Object{"partition": "", "finalAllocationState": skipped, "root": activity(a.rm.Inspect()[0].QueueInspection, byQueue)}
	return ws.Answer{Root: "activities", Body: stamped(ws.Object{"allocations": []ws.Object{pass}})}, err
}

func activity(q *core.QueueInspection, waiting map[string][]ws.Object) ws.Object {
	shape, children := ws.Object{"name": q.Path, "allocationState": skipped}, waiting[q.Path]
	for _, child := range q.Queues {
		children = append(children, activity(child, waiting))
	}
	if children != nil {
		shape["children"] = children
	}
	if q.Stats.PendingContainers == 0 && waiting[q.Path] == nil {
		shape["diagnostic"] = "Queue does not need more resource"
	}
	return shape
}

func (a *api) appActivities(r *http.Request) (ws.Answer, error) {
	id, err := yarn.ParseAppID(r.PathValue("app"))
	if err != nil {
		return ws.Answer{}, err
	}
	e, err := a.rm.Explain(r.Context(), id)
	shape := stamped(ws.Object{"applicationId": id.String()})
	if e.Wait.Reason == sched.NotWaiting {
		shape["diagnostic"] = "Application does not need more resource"
	} else {
		shape["allocations"] = []ws.Object{stamped(ws.Object{
			"queueName": e.Report.Queue, "appPriority": e.Report.Priority, "allocationState": skipped,
			"diagnostic": diagnostic(e.Wait.Reason, e.Sentence),
		})}
	}
	return ws.Answer{Root: "appActivities", Body: shape}, err
}
