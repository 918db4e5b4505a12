package rest

import (
	"cmp"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) app(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	deselected, err := readDeselected(r)
	if err != nil {
		return webapp.Answer{}, err
	}
	details, err := a.rm.InspectApp(r.Context(), report.ID)
	return a.streamed("app", func(w *writer) error {
		w.app(&report, &details, deselected, time.Now())
		return nil
	}), err
}

// app writes Hadoop's AppInfo, without the fields that deSelects names.
func (w *writer) app(r *yarn.AppReport, details *core.AppInspection, deselected []string, now time.Time) {
	wanted := func(field string) bool { return !slices.Contains(deselected, field) }
	u := r.Usage
	if r.State.Ended() {
		u.Containers = -1
		u.Used = yarn.Size(-1, -1)
		u.Reserved = yarn.Size(-1, -1)
	}
	var am core.AMRecord
	if attempts := details.Attempts; len(attempts) > 0 {
		am = attempts[len(attempts)-1].AM
	}
	w.Int("allocatedMB", u.Used[yarn.Memory])
	w.Int("allocatedVCores", u.Used[yarn.VCores])
	amNode := ""
	if am.ID != (yarn.ContainerID{}) { // the fields are absent until then, since clients wait for amHostHttpAddress to appear
		amNode = am.Node.String()
		w.Text("amContainerLogs", w.logLink(am, r.User))
		w.Text("amHostHttpAddress", am.NodeHTTP)
	}
	if wanted("amNodeLabelExpression") {
		w.Text("amNodeLabelExpression", r.AMLabel)
	}
	if len(details.Attempts) > 0 && r.RPCPort >= 0 && r.State >= yarn.AppRunning {
		w.Text("amRPCAddress", net.JoinHostPort(r.Host, strconv.Itoa(int(r.RPCPort))))
	}
	if wanted("appNodeLabelExpression") {
		w.Text("appNodeLabelExpression", r.Label)
	}
	w.Text("applicationTags", joinSorted(r.Tags))
	w.Text("applicationType", r.Type)
	w.Int("clusterId", w.Cluster)
	w.Float("clusterUsagePercentage", webapp.Percent(u.ClusterPercent/100))
	w.Text("diagnostics", r.Diagnostics)
	w.Int("elapsedTime", elapsed(r.Submitted, r.Finished, now))
	w.Text("finalStatus", r.FinalStatus.String())
	w.Int("finishedTime", yarn.EpochMillis(r.Finished))
	w.Text("id", r.ID.String())
	w.Int("launchTime", yarn.EpochMillis(r.Launched))
	w.Text("logAggregationStatus", cmp.Or(r.LogStatus, yarn.LogsDisabled).String())
	w.Text("masterNodeId", amNode)
	w.Int("memorySeconds", u.MemorySeconds)
	w.Text("name", r.Name)
	w.preempted(&u.Preempted)
	w.Int("priority", int64(r.Priority))
	w.Float("progress", webapp.Percent(r.Progress))
	w.Text("queue", r.Queue)
	w.Float("queueUsagePercentage", webapp.Percent(u.QueuePercent/100))
	w.Int("reservedMB", u.Reserved[yarn.Memory])
	w.Int("reservedVCores", u.Reserved[yarn.VCores])
	if details.Queued && !r.State.Ended() {
		w.appResources(details, wanted)
	}
	w.secondsMap("resourceSecondsMap", u.MemorySeconds, u.VCoreSeconds)
	w.Int("runningContainers", int64(u.Containers))
	w.Int("startedTime", yarn.EpochMillis(r.Submitted))
	w.Text("state", r.State.String())
	if wanted("timeouts") {
		w.timeouts(r, now)
	}
	w.tracking(r)
	w.Bool("unmanagedApplication", r.Unmanaged)
	w.Text("user", r.User)
	w.Int("vcoreSeconds", u.VCoreSeconds)
}

func joinSorted(tags []string) string {
	if !slices.IsSorted(tags) {
		tags = slices.Sorted(slices.Values(tags))
	}
	return strings.Join(tags, ",")
}

func (w *writer) preempted(preempted *yarn.Preempted) {
	w.Int("numAMContainerPreempted", int64(preempted.AMs))
	w.Int("numNonAMContainerPreempted", int64(preempted.Containers))
	w.Int("preemptedMemorySeconds", preempted.MemorySeconds)
	w.Int("preemptedResourceMB", preempted.Size[yarn.Memory])
	w.secondsMap("preemptedResourceSecondsMap", preempted.MemorySeconds, preempted.VCoreSeconds)
	w.Int("preemptedResourceVCores", preempted.Size[yarn.VCores])
	w.Int("preemptedVcoreSeconds", preempted.VCoreSeconds)
}

func (w *writer) secondsMap(name string, memory, vcores int64) {
	w.Open(name)
	w.List("entry")
	w.entry(yarn.MemoryName, memory)
	w.entry(yarn.VCoresName, vcores)
	w.EndList()
	w.Close()
}

func (w *writer) entry(key string, value int64) {
	w.Item()
	w.Text("key", key)
	w.Int("value", value)
	w.Close()
}

func (w *writer) appResources(details *core.AppInspection, wanted func(field string) bool) {
	if wanted("resourceInfo") {
		w.usages("resourceInfo", func() {
			for i := range details.Usage {
				u := &details.Usage[i]
				w.usage(usage{label: u.Label, used: u.Used, reserved: u.Reserved, pending: u.Pending, amUsed: u.AM})
			}
		})
	}
	if !wanted("resourceRequests") {
		return
	}
	writeList(w, "resourceRequests", details.Asks, func(request *yarn.ResourceRequest) {
		w.Int("allocationRequestId", request.RequestID)
		w.Resource("capability", request.Size)
		w.Open("executionTypeRequest")
		w.Bool("enforceExecutionType", false)
		w.Text("executionType", "GUARANTEED")
		w.Close()
		w.Text("nodeLabelExpression", request.Label)
		w.Int("numContainers", int64(request.Count))
		w.Int("priority", int64(request.Priority))
		w.Bool("relaxLocality", !request.NoRelaxLocality)
		w.Text("resourceName", request.ResourceName)
	})
}

// timeouts encodes those of an application without a lifetime only once for each answer.
func (w *writer) timeouts(r *yarn.AppReport, now time.Time) {
	fields := w.unlimited
	if fields == nil || !r.Expires.IsZero() {
		fields = w.Fragment(func(e *webapp.Encoder) { e.Value("timeout", []webapp.Object{timeoutInfo(*r, now)}) })
	}
	if r.Expires.IsZero() {
		w.unlimited = fields
	}
	w.Object("timeouts", fields)
}

func (w *writer) tracking(r *yarn.AppReport) {
	switch {
	case r.State.Ended():
		w.Text("trackingUI", "History")
	case r.State == yarn.AppRunning:
		w.Text("trackingUI", "ApplicationMaster")
	default:
		w.Text("trackingUI", "UNASSIGNED")
		return
	}
	w.Text("trackingUrl", r.TrackingURL)
}

func (a *api) logLink(am core.AMRecord, user string) string {
	return core.LogURL(a.Scheme.URL(am.NodeHTTP), am.ID, user)
}

func elapsed(from, to, now time.Time) int64 {
	return cmp.Or(yarn.EpochMillis(to), now.UnixMilli()) - yarn.EpochMillis(from)
}
