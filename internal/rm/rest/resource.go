package rest

import (
	"math"

	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

// resourceInfo is a struct where other shapes are maps, because a long answer is mostly made of it.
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

// usage is one line of the ledger in one partition, with the limits on masters that apply to it.
type usage struct {
	label                                                          string
	used, reserved, pending, masters, masterLimit, userMasterLimit yarn.Resource
}

// resources is Hadoop's ResourcesInfo.
func (a *api) resources(usages ...usage) ws.Object {
	return ws.List("resourceUsagesByPartition", usages, func(u usage) ws.Object {
		return ws.Object{
			"partitionName": u.label, "used": a.resource(u.used), "reserved": a.resource(u.reserved), "pending": a.resource(u.pending),
			"amUsed": a.resource(u.masters), "amLimit": a.resource(u.masterLimit), "userAmLimit": a.resource(u.userMasterLimit),
		}
	})
}
