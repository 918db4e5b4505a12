package rest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Status is a snapshot of a node.
type Status struct {
	Version  string // of Hadoop's protocols
	Types    yarn.ResourceTypes
	Size     yarn.Resource
	Health   yarn.Health
	Use      yarn.Utilization // of its containers
	Launched uint64
	Services []string
	GPUs     []GPU
	Activity Activity

	ChecksPhysical, ChecksVirtual bool
	VirtualMB                     int64

	Apps       []App
	Containers []Container // the live ones, and the completed ones that the node still keeps
}

// App is an application that has files on the node.
type App struct {
	ID       yarn.AppID
	User     string
	Finished bool
}

// Container is a container's status, with its state on the node, such as LOCALIZING.
type Container struct {
	yarn.ContainerStatus
	NodeState string
	User      string
}

// A statusAPI serves a node's Status in the JSON and XML of Hadoop's NMWebServices.
type statusAPI struct {
	Node
	started time.Time
}

func (n Node) addStatus(routes *webapp.Mux) {
	a := statusAPI{n, time.Now()}
	for path, route := range map[string]webapp.Route{
		"": a.info, "/info": a.info, "/apps": a.apps, "/apps/{id}": a.app, "/containers": a.containers, "/containers/{id}": a.container,
		"/auxiliaryservices": a.services,
	} {
		routes.Handle("GET /ws/v1/node"+path, route)
		routes.Handle("GET /ws/v1/node"+path+"/{$}", route)
	}
	routes.Handle("GET /ws/v1/node/resources/{name...}", webapp.Route(a.resource))
	routes.Handle("GET /conf", n.forAdmins(n.Conf))
	routes.Handle("GET /jmx", n.forAdmins(webapp.JMX(service, func() []webapp.Object { return n.Status().beans() })))
	routes.Handle("GET /metrics", n.forAdmins(webapp.Prometheus(func(m *webapp.Metrics) { n.Status().collect(m) })))
	routes.Handle("GET /stacks", n.forAdmins(webapp.Stacks()))
	isAdmin := func(r *http.Request) bool { return n.IsAdmin(rpc.CallerOf(r.Context())) }
	routes.Handle("GET "+webapp.LogLevelPath, webapp.LogLevel(n.log, isAdmin))
	routes.Handle("/", webapp.Unknown(routes))
}

func (a statusAPI) info(*http.Request) (webapp.Answer, error) {
	s := a.Status()
	build, builtOn := webapp.Build(s.Version)
	types := []string{"memory-mb (unit=Mi)"}
	for i := yarn.VCores; i < s.Types.Len(); i++ {
		types = append(types, s.Types.Name(i))
	}
	return webapp.Answer{Root: "nodeInfo", Body: webapp.Object{
		"id": a.ID.String(), "nodeHostName": a.ID.Host, "nmStartupTime": a.started.UnixMilli(), "resourceTypes": strings.Join(types, ", "),
		"nodeHealthy": s.Health.Healthy, "healthReport": s.Health.Report, "lastNodeUpdateTime": yarn.EpochMillis(s.Health.Checked),
		"totalPmemAllocatedContainersMB": s.Size[yarn.Memory], "totalVmemAllocatedContainersMB": s.VirtualMB,
		"totalVCoresAllocatedContainers": s.Size[yarn.VCores], "pmemCheckEnabled": s.ChecksPhysical, "vmemCheckEnabled": s.ChecksVirtual,
		"nodeManagerVersion": s.Version, "nodeManagerBuildVersion": build, "nodeManagerVersionBuiltOn": builtOn,
		"hadoopVersion": s.Version, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": builtOn,
	}}, nil
}

// appStates are Hadoop's. An application here is only ever in two of them.
var appStates = []string{"NEW", "INITING", "RUNNING", "FINISHING_CONTAINERS_WAIT", "APPLICATION_RESOURCES_CLEANINGUP", "FINISHED"}

func (app App) state() string {
	if app.Finished {
		return "FINISHED"
	}
	return "RUNNING"
}

func (a statusAPI) apps(r *http.Request) (webapp.Answer, error) {
	s := a.statusFor(r)
	state := r.URL.Query().Get("state")
	user := r.URL.Query().Get("user")
	if state != "" && !slices.Contains(appStates, state) {
		return webapp.Answer{}, fmt.Errorf("state is %.80q; it should be one of %s", state, strings.Join(appStates, ", "))
	}
	apps := slices.DeleteFunc(s.Apps, func(app App) bool { return state != "" && state != app.state() || user != "" && user != app.User })
	return webapp.Answer{Root: "apps", Body: webapp.List("app", apps, s.appInfo)}, nil
}

func (a statusAPI) app(r *http.Request) (webapp.Answer, error) {
	id, err := yarn.ParseAppID(r.PathValue("id"))
	if err != nil {
		return webapp.Answer{}, err
	}
	s := a.statusFor(r)
	if i := slices.IndexFunc(s.Apps, func(app App) bool { return app.ID == id }); i >= 0 {
		return webapp.Answer{Root: "app", Body: s.appInfo(s.Apps[i])}, nil
	}
	return webapp.Answer{}, yarn.ErrAppNotFound.Errorf("%v has nothing on this node", id)
}

func (s Status) appInfo(app App) webapp.Object {
	info := webapp.Object{"id": app.ID.String(), "state": app.state(), "user": app.User}
	var ids []string
	for _, c := range s.Containers {
		if c.ID.Attempt.App == app.ID {
			ids = append(ids, c.ID.String())
		}
	}
	if ids != nil {
		info["containerids"] = ids
	}
	return info
}

func (a statusAPI) containers(r *http.Request) (webapp.Answer, error) {
	info := func(c Container) webapp.Object { return a.containerInfo(r, c) }
	return webapp.Answer{Root: "containers", Body: webapp.List("container", a.statusFor(r).Containers, info)}, nil
}

func (a statusAPI) container(r *http.Request) (webapp.Answer, error) {
	id, err := yarn.ParseContainerID(r.PathValue("id"))
	if err != nil {
		return webapp.Answer{}, err
	}
	containers := a.statusFor(r).Containers
	if i := slices.IndexFunc(containers, func(c Container) bool { return c.ID == id }); i >= 0 {
		return webapp.Answer{Root: "container", Body: a.containerInfo(r, containers[i])}, nil
	}
	return webapp.Answer{}, yarn.ErrContainerNotFound.Errorf(
		"%v is not on this node, or has ended; the ResourceManager lists those that have", id)
}

// containerInfo is Hadoop's ContainerInfo. The diagnostics quote the logs, so only those who may read the logs get
// them.
func (a statusAPI) containerInfo(r *http.Request, c Container) webapp.Object {
	info := webapp.Object{
		"id": c.ID.String(), "state": c.NodeState, "exitCode": c.ExitStatus, "diagnostics": "", "user": c.User, "nodeId": a.ID.String(),
		"totalMemoryNeededMB": c.Size[yarn.Memory], "totalVCoresNeeded": c.Size[yarn.VCores], "executionType": "GUARANTEED",
		"containerLogsLink": a.Scheme.URL(r.Host) + logPages + c.ID.String() + "/" + url.PathEscape(c.User),
	}
	if a.mayView(r, c.ID.Attempt.App) {
		files, _ := a.list(c.ID, a.Rolled(c.ID))
		info["diagnostics"] = c.Diagnostics
		maps.Copy(info, webapp.List("containerLogFiles", files, func(f listedLog) string { return f.Name }))
	}
	return info
}

func (a statusAPI) services(*http.Request) (webapp.Answer, error) {
	return webapp.Answer{Root: "services", Body: webapp.List("service", a.Status().Services, func(name string) webapp.Object {
		return webapp.Object{"name": name, "startTime": a.started.Format(time.DateTime)}
	})}, nil
}
