package rest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) nodes(r *http.Request) (webapp.Answer, error) {
	var states []yarn.NodeState
	for _, name := range webapp.Params(r, "states") {
		state, err := webapp.Enum("states", name, yarn.NodeNew, yarn.NodeShutdown)
		if err != nil {
			return webapp.Answer{}, err
		}
		states = append(states, state)
	}
	return a.streamed("nodes", func(w *writer) error {
		_, err := writePages(w, "node", a.rm.NodePages(r.Context(), states), w.node)
		return err
	}), nil
}

func (a *api) node(r *http.Request) (webapp.Answer, error) {
	n, err := a.findNode(r)
	return a.streamed("node", func(w *writer) error {
		w.node(&n)
		return nil
	}), err
}

func (a *api) findNode(r *http.Request) (yarn.NodeReport, error) {
	text := r.PathValue("node")
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return yarn.NodeReport{}, fmt.Errorf("%.200q is not a node id; one looks like host.example.com:8041", text)
	}
	if port, err := strconv.ParseInt(text[colon+1:], 10, 32); err == nil {
		if n, found := a.rm.Node(yarn.NodeID{Host: text[:colon], Port: int32(port)}); found {
			return n, nil
		}
	}
	return yarn.NodeReport{}, webapp.Errorf(http.StatusNotFound, "nodeId, %.200s, is not found; %s/nodes lists them", text, Root)
}

// node writes Hadoop's NodeInfo, with two fields more for its implementation. Heddle has no opportunistic containers.
func (w *writer) node(n *yarn.NodeReport) {
	var free yarn.Resource
	if n.State == yarn.NodeRunning || n.State == yarn.NodeDecommissioning {
		free = n.Size.Sub(n.Used)
	}
	w.allocationTags(n.Tags)
	w.Int("availMemoryMB", free[yarn.Memory])
	w.Resource("availableResource", free)
	w.Int("availableVirtualCores", free[yarn.VCores])
	w.Float("cpuUtilization", webapp.Percent(n.NodeUse.CPU/float32(n.Size[yarn.VCores])))
	w.Text("healthReport", n.HealthReport)
	w.Text("id", n.ID.String())
	w.Text("implementation", n.Software.Implementation)
	w.Text("implementationVersion", n.Software.Version)
	w.Int("lastHealthUpdate", yarn.EpochMillis(n.HealthChecked))
	w.Float("memUtilization", percentOf(int64(n.NodeUse.MemoryMB), n.Size[yarn.Memory]))
	w.Open("nodeAttributesInfo")
	writeList(w, "nodeAttributeInfo", n.Attributes, w.nodeAttribute)
	w.Close()
	w.Text("nodeHTTPAddress", n.HTTPAddress)
	w.Text("nodeHostName", n.ID.Host)
	w.Texts("nodeLabels", n.Labels)
	w.Int("numContainers", int64(n.Containers))
	w.Int("numQueuedContainers", 0)
	w.Int("numRunningOpportContainers", 0)
	w.Text("rack", n.Rack)
	w.Open("resourceUtilization")
	w.Int("aggregatedContainersPhysicalMemoryMB", int64(n.ContainersUse.MemoryMB))
	w.Int("aggregatedContainersVirtualMemoryMB", int64(n.ContainersUse.VirtualMemoryMB))
	w.Float("containersCPUUsage", webapp.Percent(n.ContainersUse.CPU)/100)
	w.Float("nodeCPUUsage", webapp.Percent(n.NodeUse.CPU)/100)
	w.Int("nodePhysicalMemoryMB", int64(n.NodeUse.MemoryMB))
	w.Int("nodeVirtualMemoryMB", int64(n.NodeUse.VirtualMemoryMB))
	w.Close()
	w.Text("state", n.State.String())
	w.Resource("totalResource", n.Size)
	w.Int("usedMemoryMB", n.Used[yarn.Memory])
	w.Int("usedMemoryOpportGB", 0)
	w.Resource("usedResource", n.Used)
	w.Int("usedVirtualCores", n.Used[yarn.VCores])
	w.Int("usedVirtualCoresOpport", 0)
	w.Text("version", n.Software.HadoopVersion)
}

func (w *writer) allocationTags(counts map[string]int32) {
	w.Open("allocationTags")
	writeList(w, "allocationTagInfo", slices.Sorted(maps.Keys(counts)), func(tag *string) {
		w.Text("allocationTag", *tag)
		w.Int("allocationsCount", int64(counts[*tag]))
	})
	w.Close()
}

func (w *writer) nodeAttribute(a *yarn.NodeAttribute) {
	w.Text("name", a.Key.Name)
	w.Text("prefix", a.Key.Prefix)
	w.Text("type", yarn.AttributeType)
	w.Text("value", a.Value)
}

func (a *api) resize(r *http.Request) (webapp.Answer, error) {
	var body struct {
		Resource *size  `xml:"resource"`
		Timeout  *int32 `xml:"overCommitTimeout"`
	}
	n, err := a.findNode(r)
	if err == nil {
		err = webapp.ReadBody(r, "resourceOption", &body)
	}
	if err == nil && body.Resource == nil {
		err = errors.New(`give the size, as in {"resource": {"memory": 8192, "vCores": 4}}`)
	}
	if err != nil {
		return webapp.Answer{}, err
	}
	wanted := yarn.NodeResize{ID: n.ID, OverCommitTimeout: -time.Millisecond}
	if body.Timeout != nil {
		wanted.OverCommitTimeout = time.Duration(*body.Timeout) * time.Millisecond
	}
	wanted.Size, err = body.Resource.read(a.Types)
	if err != nil {
		return webapp.Answer{}, err
	}
	err = a.rm.ResizeNodes(r.Context(), []yarn.NodeResize{wanted})
	return webapp.Answer{Root: "resourceInfo", Body: a.resource(wanted.Size)}, err
}
