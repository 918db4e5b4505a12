package rest

import (
	"math"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// resourceInfo is Hadoop's ResourceInfo. It is the only JSON object whose fields are in Hadoop's order, not sorted by name.
type resourceInfo struct {
	Memory int64 `json:"memory"`
	VCores int64 `json:"vCores"`
	Types  struct {
		Each []resourceType `json:"resourceInformation"`
	} `json:"resourceInformations"`
}

type resourceType struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
	Units string `json:"units"`
	Kind  string `json:"resourceType"`
	Min   int64  `json:"minimumAllocation"`
	Max   int64  `json:"maximumAllocation"`
}

func (a *api) resource(r yarn.Resource) resourceInfo {
	info := resourceInfo{Memory: r[yarn.Memory], VCores: r[yarn.VCores]}
	for i := range a.Types.Len() {
		info.Types.Each = append(info.Types.Each, resourceType{Name: a.Types.Name(i), Value: r[i], Kind: "COUNTABLE", Max: math.MaxInt64})
	}
	info.Types.Each[yarn.Memory].Units = "Mi"
	return info
}

// write gives the same JSON as encoding/json would. In XML the fields are sorted by name.
func (info resourceInfo) write(e *webapp.Encoder) {
	e.Int("memory", info.Memory)
	if !e.XML() {
		e.Int("vCores", info.VCores)
	}
	e.Open("resourceInformations")
	e.List("resourceInformation")
	for _, t := range info.Types.Each {
		e.Item()
		t.write(e)
		e.Close()
	}
	e.EndList()
	e.Close()
	if e.XML() {
		e.Int("vCores", info.VCores)
	}
}

func (t resourceType) write(e *webapp.Encoder) {
	if e.XML() {
		e.Int("maximumAllocation", t.Max)
		e.Int("minimumAllocation", t.Min)
		e.Text("name", t.Name)
		e.Text("resourceType", t.Kind)
		e.Text("units", t.Units)
		e.Int("value", t.Value)
		return
	}
	e.Text("name", t.Name)
	e.Int("value", t.Value)
	e.Text("units", t.Units)
	e.Text("resourceType", t.Kind)
	e.Int("minimumAllocation", t.Min)
	e.Int("maximumAllocation", t.Max)
}

// usage is the resource usage of a queue, user or application in one partition, with its AM limits.
// Hadoop: PartitionResourcesInfo.
type usage struct {
	label                                                 string
	used, reserved, pending, amUsed, amLimit, userAMLimit yarn.Resource
}

// usages writes Hadoop's ResourcesInfo. The function each writes its items, by calling w.usage.
func (w *writer) usages(name string, each func()) {
	w.Open(name)
	w.List("resourceUsagesByPartition")
	each()
	w.EndList()
	w.Close()
}

func (w *writer) usage(u usage) {
	w.Item()
	w.Resource("amLimit", u.amLimit)
	w.Resource("amUsed", u.amUsed)
	w.Text("partitionName", u.label)
	w.Resource("pending", u.pending)
	w.Resource("reserved", u.reserved)
	w.Resource("used", u.used)
	w.Resource("userAmLimit", u.userAMLimit)
	w.Close()
}
