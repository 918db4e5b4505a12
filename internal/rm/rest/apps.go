package rest

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

var logStatuses = map[yarn.LogStatus]string{
	yarn.LogsDisabled: "DISABLED", yarn.LogsNotStarted: "NOT_START", yarn.LogsRunning: "RUNNING", yarn.LogsSucceeded: "SUCCEEDED",
	yarn.LogsFailed: "FAILED", yarn.LogsTimedOut: "TIME_OUT", yarn.LogsRunningWithFailure: "RUNNING_WITH_FAILURE",
}

func (a *api) app(r *http.Request, report yarn.AppReport) (ws.Answer, error) {
	dropped, err := readDeselected(r)
	if err != nil {
		return ws.Answer{}, err
	}
	shapes, err := a.appShapes(r.Context(), []yarn.AppReport{report}, dropped)
	if err != nil {
		return ws.Answer{}, err
	}
	return ws.Answer{Root: "app", Body: shapes[0]}, nil
}

func (a *api) appShapes(ctx context.Context, reports []yarn.AppReport, dropped []string) ([]ws.Object, error) {
	details, err := a.rm.InspectApps(ctx, reports)
	if err != nil {
		return nil, err
	}
	shapes, now := make([]ws.Object, len(reports)), time.Now()
	for i, report := range reports {
		shapes[i] = a.appShape(report, now)
		if attempts := details[i].Attempts; len(attempts) > 0 {
			addMaster(shapes[i], report, attempts[len(attempts)-1].Master)
		}
		if details[i].Queued && !report.State.Ended() {
			a.addDemand(shapes[i], details[i])
		}
		for _, field := range dropped {
			delete(shapes[i], field)
		}
	}
	return shapes, nil
}

// appShape is Hadoop's AppInfo.
func (a *api) appShape(r yarn.AppReport, now time.Time) ws.Object {
	u, lost := r.Usage, r.Usage.Preempted
	if r.State.Ended() {
		u.Containers, u.Used, u.Reserved = -1, yarn.Size(-1, -1), yarn.Size(-1, -1)
	}
	shape := ws.Object{
		"id": r.ID.String(), "user": r.User, "name": r.Name, "queue": r.Queue, "state": r.State.String(), "finalStatus": r.FinalStatus.String(),
		"progress": ws.Percent(r.Progress), "diagnostics": r.Diagnostics, "clusterId": a.Cluster, "applicationType": r.Type,
		"applicationTags": strings.Join(slices.Sorted(slices.Values(r.Tags)), ","), "priority": r.Priority, "unmanagedApplication": r.Unmanaged,
		"startedTime": ws.Millis(r.Submitted), "launchTime": ws.Millis(r.Launched), "finishedTime": ws.Millis(r.Finished),
		"elapsedTime": elapsed(r.Submitted, r.Finished, now), "timeouts": ws.Object{"timeout": []ws.Object{timeoutShape(r, now)}},
		"allocatedMB": u.Used[yarn.Memory], "allocatedVCores": u.Used[yarn.VCores], "runningContainers": u.Containers,
		"reservedMB": u.Reserved[yarn.Memory], "reservedVCores": u.Reserved[yarn.VCores],
		"queueUsagePercentage": ws.Percent(u.QueuePercent / 100), "clusterUsagePercentage": ws.Percent(u.ClusterPercent / 100),
		"memorySeconds": u.MemorySeconds, "vcoreSeconds": u.VCoreSeconds,
		"resourceSecondsMap":   secondsMap(u.MemorySeconds, u.VCoreSeconds),
		"logAggregationStatus": cmp.Or(logStatuses[r.LogStatus], "DISABLED"), "trackingUI": "UNASSIGNED", "masterNodeId": "",
		"appNodeLabelExpression": r.Label, "amNodeLabelExpression": r.MasterLabel,
		"preemptedResourceMB": lost.Size[yarn.Memory], "preemptedResourceVCores": lost.Size[yarn.VCores],
		"numNonAMContainerPreempted": lost.Containers, "numAMContainerPreempted": lost.Masters,
		"preemptedMemorySeconds": lost.MemorySeconds, "preemptedVcoreSeconds": lost.VCoreSeconds,
		"preemptedResourceSecondsMap": secondsMap(lost.MemorySeconds, lost.VCoreSeconds),
	}
	if r.State.Ended() {
		shape["trackingUI"], shape["trackingUrl"] = "History", r.TrackingURL
	} else if r.State == yarn.AppRunning {
		shape["trackingUI"], shape["trackingUrl"] = "ApplicationMaster", r.TrackingURL
	}
	return shape
}

func secondsMap(memory, vcores int64) ws.Object {
	return ws.Object{"entry": []ws.Object{{"key": yarn.MemoryName, "value": memory}, {"key": yarn.VCoresName, "value": vcores}}}
}

// addMaster gives no key before there is a master, since clients wait for amHostHttpAddress to appear.
func addMaster(shape ws.Object, r yarn.AppReport, m core.MasterRecord) {
	if m.ID != (yarn.ContainerID{}) {
		shape["amContainerLogs"], shape["amHostHttpAddress"], shape["masterNodeId"] = logLink(m, r.User), m.NodeHTTP, m.Node.String()
	}
	if r.RPCPort >= 0 && r.State >= yarn.AppRunning {
		shape["amRPCAddress"] = net.JoinHostPort(r.Host, strconv.Itoa(int(r.RPCPort)))
	}
}

func (a *api) addDemand(shape ws.Object, in core.AppInspection) {
	t := in.Totals
	shape["resourceInfo"] = a.resources(usage{used: t.Used, reserved: t.Reserved, pending: t.Pending, masters: in.MasterSize})
	maps.Copy(shape, ws.List("resourceRequests", in.Asks, func(k yarn.Ask) ws.Object {
		return ws.Object{
			"priority": k.Priority, "allocationRequestId": k.RequestID, "resourceName": k.Place, "capability": a.resource(k.Size),
			"numContainers": k.Count, "relaxLocality": !k.Strict, "nodeLabelExpression": k.Label,
			"executionTypeRequest": ws.Object{"executionType": "GUARANTEED", "enforceExecutionType": false},
		}
	}))
}

func logLink(m core.MasterRecord, user string) string {
	return "http://" + m.NodeHTTP + "/node/containerlogs/" + m.ID.String() + "/" + url.PathEscape(user)
}

func elapsed(from, to, now time.Time) int64 {
	return cmp.Or(ws.Millis(to), now.UnixMilli()) - ws.Millis(from)
}

func (a *api) attempts(r *http.Request, report yarn.AppReport) (ws.Answer, error) {
	if _, err := a.rm.Attempts(r.Context(), report.ID); err != nil { // to refuse as RPC does
		return ws.Answer{}, err
	}
	details, err := a.rm.InspectApps(r.Context(), []yarn.AppReport{report})
	if err != nil {
		return ws.Answer{}, err
	}
	return ws.Answer{Root: "appAttempts", Body: ws.List("appAttempt", details[0].Attempts, func(t core.AttemptRecord) ws.Object {
		shape := ws.Object{
			"id": t.Number, "appAttemptId": yarn.AttemptID{App: report.ID, Number: t.Number}.String(), "appAttemptState": t.State.String(),
			"startTime": ws.Millis(t.Started), "finishedTime": ws.Millis(t.Finished),
			"containerId": "", "nodeHttpAddress": "", "nodeId": "", "logsLink": "", "blacklistedNodes": "",
		}
		if t.Finished.IsZero() {
			shape["blacklistedNodes"] = strings.Join(details[0].Blacklist, ", ")
		}
		if m := t.Master; m.ID != (yarn.ContainerID{}) {
			shape["containerId"], shape["logsLink"] = m.ID.String(), logLink(m, report.User)
			shape["nodeHttpAddress"], shape["nodeId"] = m.NodeHTTP, m.Node.String()
		}
		return shape
	})}, nil
}

func (a *api) findAttempt(r *http.Request, app yarn.AppID) (yarn.AttemptReport, error) {
	id := r.PathValue("attempt")
	attempts, err := a.rm.Attempts(r.Context(), app)
	if i := slices.IndexFunc(attempts, func(t yarn.AttemptReport) bool { return t.ID.String() == id }); i >= 0 {
		return attempts[i], nil
	}
	kind := yarn.ErrAttemptNotFound
	if !strings.HasPrefix(id, "appattempt_") {
		kind = yarn.ErrRefused
	}
	return yarn.AttemptReport{}, cmp.Or(err, kind.Errorf("%v has no attempt %.80q; its first is %v", app, id, yarn.AttemptID{App: app, Number: 1}))
}

func (a *api) attempt(r *http.Request, report yarn.AppReport) (ws.Answer, error) {
	t, err := a.findAttempt(r, report.ID)
	shape := ws.Object{
		"appAttemptId": t.ID.String(), "appAttemptState": t.State.String(), "host": t.Host, "rpcPort": t.RPCPort,
		"trackingUrl": t.TrackingURL, "originalTrackingUrl": t.OriginalTrackingURL, "diagnosticsInfo": t.Diagnostics,
		"startedTime": ws.Millis(t.Started), "finishedTime": ws.Millis(t.Finished),
	}
	if t.Master != (yarn.ContainerID{}) {
		shape["amContainerId"] = t.Master.String()
	}
	return ws.Answer{Root: "appAttempt", Body: shape}, err
}

func (a *api) containers(r *http.Request, report yarn.AppReport) (ws.Answer, error) {
	t, err := a.findAttempt(r, report.ID)
	if err != nil {
		return ws.Answer{}, err
	}
	containers, err := a.rm.Containers(r.Context(), t.ID)
	return ws.Answer{Root: "containers", Bare: true, Body: ws.List("container", containers, a.containerShape)}, err
}

func (a *api) container(r *http.Request, _ yarn.AppReport) (ws.Answer, error) {
	id, err := yarn.ParseContainerID(r.PathValue("container"))
	if err != nil {
		return ws.Answer{}, err
	}
	c, err := a.rm.Container(r.Context(), id)
	return ws.Answer{Root: "container", Body: a.containerShape(c)}, err
}

func (a *api) containerShape(c yarn.ContainerReport) ws.Object {
	each := make([]ws.Object, a.Types.Len())
	for i := range each {
		each[i] = ws.Object{"key": a.Types.Name(i), "value": c.Size[i]}
	}
	return ws.Object{
		"containerId": c.ID.String(), "allocatedMB": c.Size[yarn.Memory], "allocatedVCores": c.Size[yarn.VCores],
		"allocatedResources": ws.Object{"entry": each}, "assignedNodeId": c.Node.String(), "nodeId": c.Node.String(),
		"nodeHttpAddress": c.NodeHTTP, "priority": c.Priority, "logUrl": c.LogURL, "diagnosticsInfo": c.Diagnostics,
		"startedTime": ws.Millis(c.Created), "finishedTime": ws.Millis(c.Finished), "elapsedTime": elapsed(c.Created, c.Finished, time.Now()),
		"containerExitStatus": c.ExitStatus, "containerState": c.State.String(), "exposedPorts": "",
	}
}
