package rest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) attempts(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	if _, err := a.rm.Attempts(r.Context(), report.ID); err != nil { // only for its ACL check, which InspectApp does not report
		return webapp.Answer{}, err
	}
	details, err := a.rm.InspectApp(r.Context(), report.ID)
	if err != nil {
		return webapp.Answer{}, err
	}
	attemptInfo := func(attempt core.AttemptRecord) webapp.Object {
		info := webapp.Object{
			"id": attempt.Number, "appAttemptId": yarn.AttemptID{App: report.ID, Number: attempt.Number}.String(),
			"appAttemptState": attempt.State.String(),
			"startTime":       yarn.EpochMillis(attempt.Started), "finishedTime": yarn.EpochMillis(attempt.Finished),
			"containerId": "", "nodeHttpAddress": "", "nodeId": "", "logsLink": "", "blacklistedNodes": "",
			"nodesBlacklistedBySystem": "", // no node is ever barred from running an AM
			"exportPorts":              "",
		}
		if attempt.Finished.IsZero() {
			info["blacklistedNodes"] = strings.Join(details.Blacklist, ", ")
		}
		if am := attempt.AM; am.ID != (yarn.ContainerID{}) {
			info["containerId"] = am.ID.String()
			info["logsLink"] = a.logLink(am, report.User)
			if a.LogServer != "" && !attempt.Finished.IsZero() {
				info["logsLink"] = a.LogServer.Page(am.Node, am.ID, report.User)
			}
			info["nodeHttpAddress"] = am.NodeHTTP
			info["nodeId"] = am.Node.String()
			info["exportPorts"] = "null" // JSON in a string; containers are in their node's network, so no port is mapped
		}
		return info
	}
	return webapp.Answer{Root: "appAttempts", Body: webapp.List("appAttempt", details.Attempts, attemptInfo)}, nil
}

func (a *api) findAttempt(r *http.Request, app yarn.AppID) (yarn.AttemptReport, error) {
	id, err := yarn.ParseAttemptID(r.PathValue("attempt"))
	if err != nil {
		return yarn.AttemptReport{}, err
	}
	attempts, err := a.rm.Attempts(r.Context(), app)
	if i := slices.IndexFunc(attempts, func(attempt yarn.AttemptReport) bool { return attempt.ID == id }); i >= 0 {
		return attempts[i], nil
	}
	first := yarn.AttemptID{App: app, Number: 1}
	return yarn.AttemptReport{}, cmp.Or(err, yarn.ErrAttemptNotFound.Errorf("%v has no attempt %v; its first is %v", app, id, first))
}

func (a *api) attempt(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	attempt, err := a.findAttempt(r, report.ID)
	info := webapp.Object{
		"appAttemptId": attempt.ID.String(), "appAttemptState": attempt.State.String(), "host": attempt.Host, "rpcPort": attempt.RPCPort,
		"trackingUrl": attempt.TrackingURL, "originalTrackingUrl": attempt.OriginalTrackingURL, "diagnosticsInfo": attempt.Diagnostics,
		"startedTime": yarn.EpochMillis(attempt.Started), "finishedTime": yarn.EpochMillis(attempt.Finished),
	}
	if attempt.AM != (yarn.ContainerID{}) {
		info["amContainerId"] = attempt.AM.String()
	}
	return webapp.Answer{Root: "appAttempt", Body: info}, err
}

func (a *api) containers(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	attempt, err := a.findAttempt(r, report.ID)
	if err != nil {
		return webapp.Answer{}, err
	}
	answer := a.streamed("containers", func(w *writer) error {
		_, err := writePages(w, "container", a.rm.ContainerPages(r.Context(), attempt.ID), w.container)
		return err
	})
	answer.Bare = true
	return answer, nil
}

func (a *api) container(r *http.Request, _ yarn.AppReport) (webapp.Answer, error) {
	id, err := yarn.ParseContainerID(r.PathValue("container"))
	if err != nil {
		return webapp.Answer{}, err
	}
	c, err := a.rm.Container(r.Context(), id)
	return a.streamed("container", func(w *writer) error {
		w.container(&c)
		return nil
	}), err
}

// container writes Hadoop's ContainerInfo.
func (w *writer) container(c *yarn.ContainerReport) {
	node := c.Node.String()
	w.Int("allocatedMB", c.Size[yarn.Memory])
	w.Open("allocatedResources")
	w.List("entry")
	for i := range w.Types.Len() {
		w.entry(w.Types.Name(i), c.Size[i])
	}
	w.EndList()
	w.Close()
	w.Int("allocatedVCores", c.Size[yarn.VCores])
	w.Text("assignedNodeId", node)
	w.Int("containerExitStatus", int64(c.ExitStatus))
	w.Text("containerId", c.ID.String())
	w.Text("containerState", c.State.String())
	w.Text("diagnosticsInfo", c.Diagnostics)
	w.Int("elapsedTime", elapsed(c.Created, c.Finished, time.Now()))
	w.Text("exposedPorts", "")
	w.Int("finishedTime", yarn.EpochMillis(c.Finished))
	w.Text("logUrl", c.LogURL)
	w.Text("nodeHttpAddress", c.NodeHTTP)
	w.Text("nodeId", node)
	w.Int("priority", int64(c.Priority))
	w.Int("startedTime", yarn.EpochMillis(c.Created))
}
