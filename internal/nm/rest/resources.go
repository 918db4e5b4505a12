package rest

import (
	"maps"
	"net/http"
	"slices"

	"heddle/internal/nm/gpu"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// A GPU is one of the node's devices.
type GPU struct {
	Index     int32
	Minor     uint32
	Container *yarn.ContainerID // nil if it is free
}

// resource describes the node's GPUs. Any other name gets the empty answer of a resource with no plug-in.
// Hadoop: NMWebServices.getNMResourceInfo.
func (a statusAPI) resource(r *http.Request) (webapp.Answer, error) {
	all := a.Status().GPUs
	if r.PathValue("name") != gpu.Resource || len(all) == 0 {
		return webapp.Answer{Root: "nmResourceInfo", Body: webapp.Object{"resourceValue": 0}}, nil
	}
	device := func(g GPU) webapp.Object { return webapp.Object{"index": g.Index, "minorNumber": g.Minor} }
	assigned := slices.DeleteFunc(slices.Clone(all), func(g GPU) bool { return g.Container == nil })
	body := webapp.List("totalGpuDevices", all, device)
	body["resourceValue"] = 0
	maps.Copy(body, webapp.List("assignedGpuDevices", assigned, func(g GPU) webapp.Object {
		info := device(g)
		if !a.HideApps || a.mayView(r, g.Container.Attempt.App) {
			info["containerId"] = g.Container.String()
		}
		return info
	}))
	return webapp.Answer{Root: "nmGpuResourceInfo", Body: body, Bare: true}, nil
}
