package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

func (a *api) info(*http.Request) (ws.Answer, error) {
	const noElection = "Could not find leader elector. Verify both HA and automatic failover are enabled."
	return Info(a.HadoopVersion, a.Cluster, "ACTIVE", noElection), nil
}

// Info is the answer to /info, which a standby gives too. Started is in milliseconds.
func Info(hadoopVersion string, started int64, haState, zooKeeperState string) ws.Answer {
	build, builtOn := ws.Build(hadoopVersion)
	return ws.Answer{Root: "clusterInfo", Body: ws.Object{
		"id": started, "startedOn": started, "state": "STARTED", "rmStateStoreName": "heddle",
		"haState": haState, "haZooKeeperConnectionState": zooKeeperState,
		"resourceManagerVersion": hadoopVersion, "resourceManagerBuildVersion": build, "resourceManagerVersionBuiltOn": builtOn,
		"hadoopVersion": hadoopVersion, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": builtOn,
	}}
}

func (a *api) metrics(r *http.Request) (ws.Answer, error) {
	counts, err := a.rm.Metrics(r.Context())
	if err != nil {
		return ws.Answer{}, err
	}
	nodes, err := a.rm.Nodes(r.Context(), []yarn.NodeState{yarn.NodeRunning, yarn.NodeDecommissioning})
	var measuredMB int64
	var cores float32
	for _, n := range nodes {
		measuredMB, cores = measuredMB+int64(n.ContainersUse.MemoryMB), cores+n.ContainersUse.CPU
	}
	whole, all := a.rm.Totals()
	size, s := whole, all
	if slices.ContainsFunc(nodes, func(n yarn.NodeReport) bool { return len(n.Labels) > 0 }) {
		if partitions := a.rm.Inspect(); len(partitions) > 1 { // nodes keep their labels under any scheduler
			size, s = unlabelled(partitions[0])
		}
	}
	body := ws.Object{
		"appsSubmitted": s.AppsSubmitted, "appsCompleted": s.AppsCompleted, "appsPending": s.AppsPending,
		"appsRunning": s.AppsRunning, "appsFailed": s.AppsFailed, "appsKilled": s.AppsKilled,
		"containersAllocated": s.AllocatedContainers, "containersReserved": s.ReservedContainers, "containersPending": s.PendingContainers,
		"utilizedMB": measuredMB, "utilizedMBPercent": int(part(measuredMB, size[yarn.Memory])),
		"utilizedVirtualCores": int64(cores), "utilizedVirtualCoresPercent": int(part(int64(cores), size[yarn.VCores])),
		"activeNodes": counts.Active, "lostNodes": counts.Lost, "unhealthyNodes": counts.Unhealthy, "rebootedNodes": counts.Rebooted,
		"decommissioningNodes": counts.Decommissioning, "decommissionedNodes": counts.Decommissioned, "shutdownNodes": counts.Shutdown,
		"totalNodes": counts.Nodes + counts.Lost + counts.Decommissioned + counts.Rebooted + counts.Shutdown,

		"crossPartitionMetricsAvailable": true, "totalAllocatedContainersAcrossPartition": all.AllocatedContainers,
		"totalUsedResourcesAcrossPartition": a.resource(all.Allocated), "totalClusterResourcesAcrossPartition": a.resource(whole),
		"totalReservedResourcesAcrossPartition": a.resource(all.Reserved),
	}
	for name, amount := range map[string]yarn.Resource{
		"total": size, "available": s.Available, "allocated": s.Allocated, "reserved": s.Reserved, "pending": s.Pending,
	} {
		body[name+"MB"], body[name+"VirtualCores"] = amount[yarn.Memory], amount[yarn.VCores]
	}
	return ws.Answer{Root: "clusterMetrics", Body: body}, err
}

// unlabelled gives the figures of the default partition, which are those of Hadoop's plain fields.
func unlabelled(root Partition) (size yarn.Resource, s yarn.QueueStats) {
	s, t := root.Stats, root.Totals
	s.AllocatedContainers, s.ReservedContainers, s.PendingContainers = t.Containers, t.Reservations, t.PendingContainers
	s.Allocated, s.Reserved, s.Pending = t.Used.Sub(t.Reserved), t.Reserved, t.Pending // only Capacity has partitions, and it charges for reservations
	s.Available = root.Ceiling.Sub(t.Used).Max(yarn.Resource{})
	return root.Ceiling, s
}

func (a *api) nodes(r *http.Request) (ws.Answer, error) {
	var states []yarn.NodeState
	for _, name := range ws.Params(r, "states") {
		state, err := ws.Enum("states", name, yarn.NodeNew, yarn.NodeShutdown)
		if err != nil {
			return ws.Answer{}, err
		}
		states = append(states, state)
	}
	nodes, err := a.rm.Nodes(r.Context(), states)
	return ws.Answer{Root: "nodes", Body: ws.List("node", nodes, a.nodeShape)}, err
}

func (a *api) node(r *http.Request) (ws.Answer, error) {
	n, err := a.findNode(r)
	return ws.Answer{Root: "node", Body: a.nodeShape(n)}, err
}

func (a *api) findNode(r *http.Request) (yarn.NodeReport, error) {
	id := r.PathValue("node")
	nodes, err := a.rm.Nodes(r.Context(), nil)
	switch i := slices.IndexFunc(nodes, func(n yarn.NodeReport) bool { return n.ID.String() == id }); {
	case i >= 0:
		return nodes[i], nil
	case err != nil:
	case !strings.Contains(id, ":"):
		err = fmt.Errorf("%.200q is not a node id; one looks like host.example.com:8041", id)
	default:
		err = ws.Errorf(http.StatusNotFound, "nodeId, %.200s, is not found; %s/nodes lists them", id, Root)
	}
	return yarn.NodeReport{}, err
}

func (a *api) nodeShape(n yarn.NodeReport) ws.Object {
	var free yarn.Resource
	if n.State == yarn.NodeRunning || n.State == yarn.NodeDecommissioning {
		free = n.Size.Sub(n.Used)
	}
	shape := ws.Object{
		"id": n.ID.String(), "nodeHostName": n.ID.Host, "nodeHTTPAddress": n.HTTPAddress, "rack": n.Rack, "state": n.State.String(),
		"lastHealthUpdate": ws.Millis(n.HealthChecked), "healthReport": n.HealthReport, "version": a.HadoopVersion,
		"numContainers": n.Containers, "usedMemoryMB": n.Used[yarn.Memory], "availMemoryMB": free[yarn.Memory],
		"usedVirtualCores": n.Used[yarn.VCores], "availableVirtualCores": free[yarn.VCores],
		"usedResource": a.resource(n.Used), "availableResource": a.resource(free), "totalResource": a.resource(n.Size),
		"memUtilization": part(int64(n.NodeUse.MemoryMB), n.Size[yarn.Memory]), "cpuUtilization": ws.Percent(n.NodeUse.CPU / float32(n.Size[yarn.VCores])),
		"resourceUtilization": ws.Object{
			"nodePhysicalMemoryMB": n.NodeUse.MemoryMB, "nodeVirtualMemoryMB": n.NodeUse.VirtualMemoryMB, "nodeCPUUsage": ws.Percent(n.NodeUse.CPU) / 100,
			"aggregatedContainersPhysicalMemoryMB": n.ContainersUse.MemoryMB, "aggregatedContainersVirtualMemoryMB": n.ContainersUse.VirtualMemoryMB,
			"containersCPUUsage": ws.Percent(n.ContainersUse.CPU) / 100,
		},
		// Heddle has no opportunistic containers or node attributes, and does not list allocation tags.
		"numRunningOpportContainers": 0, "usedMemoryOpportGB": 0, "usedVirtualCoresOpport": 0, "numQueuedContainers": 0,
		"allocationTags": ws.Object{}, "nodeAttributesInfo": ws.Object{},
	}
	if len(n.Labels) > 0 {
		shape["nodeLabels"] = n.Labels
	}
	return shape
}

func (a *api) resize(r *http.Request) (ws.Answer, error) {
	var body struct {
		Resource *size  `xml:"resource"`
		Timeout  *int32 `xml:"overCommitTimeout"`
	}
	n, err := a.findNode(r)
	if err == nil {
		err = ws.ReadBody(r, "resourceOption", &body)
	}
	if err == nil && body.Resource == nil {
		err = errors.New(`give the size, as in {"resource": {"memory": 8192, "vCores": 4}}`)
	}
	if err != nil {
		return ws.Answer{}, err
	}
	wanted := yarn.NodeResize{ID: n.ID, Grace: -time.Millisecond}
	if body.Timeout != nil {
		wanted.Grace = time.Duration(*body.Timeout) * time.Millisecond
	}
	if wanted.Size, err = body.Resource.read(a.Types); err != nil {
		return ws.Answer{}, err
	}
	return ws.Answer{Root: "resourceInfo", Body: a.resource(wanted.Size)}, a.rm.ResizeNodes(r.Context(), []yarn.NodeResize{wanted})
}
