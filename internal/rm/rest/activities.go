package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Hadoop's scheduler activities record one scheduling cycle when asked, and show it to the next request. Here the reason
// why each application waits is always known, so the first request gets it, in Hadoop's format, under any policy.
// As there, a bad parameter is answered with status 200 and a diagnostic.
// Hadoop: RMWebServices.getActivities and getAppActivities.

const skipped = "SKIPPED"

func withTimestamp(info webapp.Object) webapp.Object {
	now := time.Now()
	info["timestamp"] = now.UnixMilli()
	info["dateTime"] = now.Format(time.UnixDate)
	return info
}

func diagnostic(reason sched.Reason, sentence string) string { return string(reason) + ": " + sentence }

// readGroupBy reports whether the rows of nodes are to be grouped by their diagnostics.
func readGroupBy(r *http.Request) (grouped bool, err error) {
	query := r.URL.Query()
	if query.Has("groupBy") && !strings.EqualFold(query.Get("groupBy"), "diagnostic") {
		return false, fmt.Errorf("invalid groupBy: %.40q; the only valid type is DIAGNOSTIC", query.Get("groupBy"))
	}
	return query.Has("groupBy"), nil
}

// activitiesNode finds the node that nodeId names, by its host or its host and port. It is nil without the parameter.
func (a *api) activitiesNode(r *http.Request) (*yarn.NodeReport, error) {
	if !r.URL.Query().Has("nodeId") {
		return nil, nil
	}
	name := r.URL.Query().Get("nodeId")
	for nodes, err := range a.rm.NodePages(r.Context(), []yarn.NodeState{yarn.NodeRunning, yarn.NodeDecommissioning}) {
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(nodes, func(n yarn.NodeReport) bool { return n.ID.Host == name || n.ID.String() == name }); i >= 0 {
			return new(nodes[i]), nil
		}
	}
	return nil, errNoSuchNode
}

var errNoSuchNode = errors.New("cannot find a NodeManager with the given nodeId")

func (a *api) activities(r *http.Request) (webapp.Answer, error) {
	refuse := func(problem error) (webapp.Answer, error) {
		info := webapp.Object{"diagnostic": problem.Error()}
		if name := r.URL.Query().Get("nodeId"); name != "" {
			info["nodeId"] = name
		}
		return webapp.Answer{Root: "activities", Body: withTimestamp(info)}, nil
	}
	grouped, problem := readGroupBy(r)
	if problem != nil {
		return refuse(problem)
	}
	node, err := a.activitiesNode(r)
	if errors.Is(err, errNoSuchNode) {
		return refuse(err)
	} else if err != nil {
		return webapp.Answer{}, err
	}
	waiting := waitingApps{byQueue: map[string][]*core.WaitingApp{}, grouped: grouped}
	if node != nil {
		waiting.node = node.ID
	}
	apps, err := a.rm.WaitingApps(r.Context(), waiting.node)
	if err != nil {
		return webapp.Answer{}, err
	}
	partition := ""
	if node != nil && len(node.Labels) > 0 && a.Scheduler == sched.CapacityScheduler { // under any other, all nodes are in one partition
		partition = node.Labels[0]
	}
	for i, app := range apps {
		if node == nil || app.Label == partition {
			waiting.byQueue[app.Queue] = append(waiting.byQueue[app.Queue], &apps[i])
		}
	}
	readQueue, err := a.rm.ReadQueues(r.Context(), 0)
	return a.streamed("activities", func(w *writer) error {
		walk := &queueWalk{readQueue: readQueue, scope: sched.ViewScope{Stats: true, Children: true}}
		now := time.Now()
		w.List("allocations")
		w.Item()
		w.Text("finalAllocationState", skipped)
		w.Text("partition", partition)
		w.Open("root")
		walk.visit(sched.RootName, func(root *sched.QueueView) { w.activity(walk, root, waiting) })
		w.Close()
		w.Close()
		w.EndList()
		w.Text("dateTime", now.Format(time.UnixDate))
		if node != nil {
			w.Text("nodeId", node.ID.String())
		}
		w.Int("timestamp", now.UnixMilli())
		return nil
	}), err
}

// waitingApps is what the tree of activities shows under its leaves.
type waitingApps struct {
	byQueue map[string][]*core.WaitingApp
	node    yarn.NodeID // that their first requests were tried on
	grouped bool
}

func (w *writer) activity(walk *queueWalk, q *sched.QueueView, waiting waitingApps) {
	w.Text("allocationState", skipped)
	w.List("children")
	for _, app := range waiting.byQueue[q.Path] {
		w.Item()
		w.Text("allocationState", skipped)
		w.Int("appPriority", int64(app.Priority))
		if request := app.OnNode; request != nil {
			w.List("children")
			w.Item()
			w.Int("allocationRequestId", request.RequestID)
			w.Text("allocationState", skipped)
			w.nodeRows([]sched.NodeFits{{Node: waiting.node, Fits: []sched.NodeFit{request.Fit}}}, 0, waiting.grouped)
			w.Text("name", fmt.Sprintf("request_%d_%d", request.Priority, request.RequestID))
			w.Int("requestPriority", int64(request.Priority))
			w.Close()
			w.EndList()
		}
		w.Text("diagnostic", diagnostic(app.Reason, app.Sentence))
		w.Text("name", app.App.String())
		w.Close()
	}
	for _, child := range q.Children {
		w.queueItem(walk, child.Path, func(child *sched.QueueView) { w.activity(walk, child, waiting) })
	}
	w.EndList()
	if q.Stats.PendingContainers == 0 && waiting.byQueue[q.Path] == nil {
		w.Text("diagnostic", "Queue does not need more resource")
	}
	w.Text("name", q.Path)
}

// maxAppRecords is as many records as Hadoop keeps of an application by default.
const maxAppRecords = 100

// appActivitiesQuery is the parameters that change the answer. Every record is of the present moment, so within any maxTime.
type appActivitiesQuery struct {
	actions            []string
	priorities, ids    []int64
	limit              int
	summarize, grouped bool
}

func commaIntegers(r *http.Request, name string) (numbers []int64, err error) {
	for _, text := range webapp.Params(r, name) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s must be integers", name)
		}
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	return numbers, nil
}

func readAppActivitiesQuery(r *http.Request) (q appActivitiesQuery, err error) {
	query := r.URL.Query()
	q.actions = webapp.Params(r, "actions")
	for _, action := range q.actions {
		if !strings.EqualFold(action, "get") && !strings.EqualFold(action, "refresh") {
			return q, fmt.Errorf("invalid action: %.40q; the valid actions are REFRESH and GET", action)
		}
	}
	q.limit = maxAppRecords
	if query.Has("limit") {
		limit, err := strconv.Atoi(query.Get("limit"))
		if err != nil || limit <= 0 {
			return q, errors.New("limit must be an integer greater than 0")
		}
		q.limit = min(limit, maxAppRecords)
	}
	q.summarize = strings.EqualFold(query.Get("summarize"), "true")
	if _, err := strconv.ParseFloat(query.Get("maxTime"), 64); query.Has("maxTime") && err != nil {
		return q, errors.New("maxTime must be a number of seconds")
	}
	var badGroup, badPriority, badID error
	q.grouped, badGroup = readGroupBy(r)
	q.priorities, badPriority = commaIntegers(r, "requestPriorities")
	q.ids, badID = commaIntegers(r, "allocationRequestIds")
	return q, errors.Join(badGroup, badPriority, badID)
}

func (q appActivitiesQuery) gets() bool {
	return len(q.actions) == 0 || slices.ContainsFunc(q.actions, func(action string) bool { return strings.EqualFold(action, "get") })
}

func (q appActivitiesQuery) filters() bool { return len(q.priorities)+len(q.ids) > 0 }

func (q appActivitiesQuery) wants(priority int32, id int64) bool {
	_, hasPriority := slices.BinarySearch(q.priorities, int64(priority))
	_, hasID := slices.BinarySearch(q.ids, id)
	return (hasPriority || len(q.priorities) == 0) && (hasID || len(q.ids) == 0)
}

func (a *api) appActivities(r *http.Request) (webapp.Answer, error) {
	id, err := yarn.ParseAppID(r.PathValue("app"))
	if err != nil {
		return webapp.Answer{}, err
	}
	e, err := a.rm.Explain(r.Context(), id)
	if err != nil {
		return webapp.Answer{}, err
	}
	info := withTimestamp(webapp.Object{"applicationId": id.String()})
	switch query, problem := readAppActivitiesQuery(r); {
	case problem != nil:
		info["diagnostic"] = problem.Error()
	case !query.gets():
		info["diagnostic"] = "Successfully received action: refresh"
	case e.Wait.Reason == sched.NotWaiting:
		info["diagnostic"] = "Application does not need more resource"
	default:
		waiting, err := a.rm.WaitingRequests(r.Context(), id, query.wants)
		if err != nil {
			return webapp.Answer{}, err
		}
		if len(waiting.Requests) > 0 || !query.filters() {
			return a.streamed("appActivities", func(w *writer) error {
				w.appActivities(&appRecords{query, e, waiting, time.Now()})
				return nil
			}), nil
		}
		info["diagnostic"] = "No pending request has those priorities and allocation request ids"
	}
	return webapp.Answer{Root: "appActivities", Body: info}, nil
}

// appRecords is what an application's records are made of.
type appRecords struct {
	query       appActivitiesQuery
	explanation core.Explanation
	waiting     core.WaitingRequests
	now         time.Time
}

// appActivities writes a record for each node, as Hadoop has one for each heartbeat, or else their summary.
func (w *writer) appActivities(r *appRecords) {
	nodes := r.waiting.Nodes
	w.List("allocations")
	if r.query.summarize || len(nodes) == 0 {
		w.appRecord(r, nodes, "")
	} else {
		for i := range min(len(nodes), r.query.limit) {
			w.appRecord(r, nodes[i:i+1], nodes[i].Node.String())
		}
	}
	w.EndList()
	w.Text("applicationId", r.explanation.Report.ID.String())
	w.Text("dateTime", r.now.Format(time.UnixDate))
	w.Int("timestamp", r.now.UnixMilli())
}

// appRecord writes one record. A summary has no nodeID.
func (w *writer) appRecord(r *appRecords, nodes []sched.NodeFits, nodeID string) {
	e := &r.explanation
	w.Item()
	w.Text("allocationState", skipped)
	w.Int("appPriority", int64(e.Report.Priority))
	w.List("children")
	for i, request := range r.waiting.Requests {
		w.Item()
		w.Int("allocationRequestId", request.RequestID)
		w.Text("allocationState", skipped)
		w.nodeRows(nodes, i, r.query.grouped)
		w.Text("diagnostic", diagnostic(request.Reason, request.Sentence))
		w.Int("requestPriority", int64(request.Priority))
		w.Close()
	}
	w.EndList()
	w.Text("dateTime", r.now.Format(time.UnixDate))
	w.Text("diagnostic", diagnostic(e.Wait.Reason, e.Sentence))
	if !e.Wait.Start.IsZero() {
		w.Int("expectedStartTime", e.Wait.Start.UnixMilli())
	}
	if nodeID != "" {
		w.Text("nodeId", nodeID)
	}
	w.Text("queueName", e.Report.Queue)
	w.Int("timestamp", r.now.UnixMilli())
	w.Close()
}
