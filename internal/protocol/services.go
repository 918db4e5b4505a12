package protocol

import (
	"context"
	"iter"
	"time"

	"heddle/internal/yarn"
)

// Applications is what clients ask of the ResourceManager, on its client port. Hadoop: ApplicationClientProtocol,
// served by ClientRMService.
type Applications interface {
	UnpagedCalls

	Apps(ctx context.Context, filter yarn.AppFilter) ([]yarn.AppReport, error)
	Containers(ctx context.Context, id yarn.AttemptID) ([]yarn.ContainerReport, error)
	// Nodes lists the nodes in the given states, or in any state if none is given.
	Nodes(ctx context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error)
	// Queue returns nil for a queue that does not exist.
	Queue(ctx context.Context, query yarn.QueueQuery) (*yarn.QueueReport, error)
}

// ApplicationsServer is Applications as the ResourceManager implements it. It gives its listings in pages, so that it
// never holds a whole one in memory. A page is valid only until the next, and no page follows an error.
type ApplicationsServer interface {
	UnpagedCalls

	AppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]yarn.AppReport, error]
	ContainerPages(ctx context.Context, id yarn.AttemptID) iter.Seq2[[]yarn.ContainerReport, error]
	NodePages(ctx context.Context, states []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error]
	// QueuePages gives no page for a queue that does not exist. All pages describe the same queue, and the client joins their lists.
	QueuePages(ctx context.Context, query yarn.QueueQuery) iter.Seq2[*yarn.QueueReport, error]
}

// UnpagedCalls are the methods that Applications and ApplicationsServer share: those whose answers are not paged.
type UnpagedCalls interface {
	DelegationTokens

	NewApplication(ctx context.Context) (yarn.NewApplication, error)
	Submit(ctx context.Context, s yarn.Submission) error
	// Kill reports whether the application has ended; callers repeat it until it has.
	Kill(ctx context.Context, id yarn.AppID, diagnostics string) (done bool, err error)
	FailAttempt(ctx context.Context, id yarn.AttemptID) error
	Move(ctx context.Context, id yarn.AppID, queue string) error
	// SetPriority returns the priority in effect, which the cluster's maximum may have lowered.
	SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error)
	// SetExpiry moves the end of an application's lifetime, and returns the one in effect.
	SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error)
	Signal(ctx context.Context, s yarn.ContainerSignal) error

	App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error)
	Attempt(ctx context.Context, id yarn.AttemptID) (yarn.AttemptReport, error)
	Attempts(ctx context.Context, id yarn.AppID) ([]yarn.AttemptReport, error)
	Container(ctx context.Context, id yarn.ContainerID) (yarn.ContainerReport, error)

	Metrics(ctx context.Context) (yarn.ClusterMetrics, error)
	// ResourceProfiles fails with yarn.ErrFeatureOff if they are switched off. DistributedShell carries on only after that refusal.
	ResourceProfiles(ctx context.Context) (yarn.ResourceProfiles, error)
	QueueRights(ctx context.Context) ([]yarn.QueueUserACLInfo, error)
	Labels(ctx context.Context) ([]yarn.Label, error)
	// NodeLabels lists the hosts and the nodes that have a label, including the nodes that inherit it from their host.
	NodeLabels(ctx context.Context) ([]yarn.NodeLabel, error)
	// HostAttributes lists the node attributes of the given hosts, or of all if none is given.
	HostAttributes(ctx context.Context, hosts []string) ([]yarn.HostAttributes, error)
}

// AMProtocol is what an AM asks of the ResourceManager, on its scheduler port. The connection's AMRM token says which
// attempt is calling. Hadoop: ApplicationMasterProtocol, served by ApplicationMasterService.
type AMProtocol interface {
	Register(ctx context.Context, request yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error)
	Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error)
	// Finish reports whether the final status is safely stored; callers repeat it until it is.
	Finish(ctx context.Context, request yarn.FinishAMRequest) (done bool, err error)
}

// ResourceTracker is what NodeManagers tell the ResourceManager, on its resource-tracker port. Hadoop: ResourceTracker,
// served by ResourceTrackerService.
type ResourceTracker interface {
	RegisterNode(ctx context.Context, node yarn.RegisterNodeManagerRequest) (yarn.RegisterNodeManagerResponse, error)
	// Heartbeat is nodeHeartbeat. yarn.NodeHeartbeatResponse explains its answer.
	Heartbeat(ctx context.Context, request yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error)
	UnregisterNode(ctx context.Context, id yarn.NodeID) error
}

// Containers is what AMs ask of a NodeManager, and what the ResourceManager asks to launch an AM. The connection's NM
// token says which attempt is calling. Hadoop: ContainerManagementProtocol, served by ContainerManagerImpl.
type Containers interface {
	Start(ctx context.Context, requests []yarn.StartRequest) (yarn.StartResult, error)
	Stop(ctx context.Context, ids []yarn.ContainerID) (yarn.BatchResult, error)
	Statuses(ctx context.Context, ids []yarn.ContainerID) (yarn.StatusResult, error)
	// Update resizes running containers. It takes the container tokens that the AM was given with the new sizes.
	Update(ctx context.Context, tokens []yarn.Token) (yarn.BatchResult, error)
	Signal(ctx context.Context, s yarn.ContainerSignal) error

	// ReInitialize fetches the resources of a new launch context for a running container, and then launches it again with that.
	ReInitialize(ctx context.Context, request yarn.ReInitializeRequest) error
	Restart(ctx context.Context, id yarn.ContainerID) error
	// Rollback and Commit settle a reinitialization that had no AutoCommit.
	Rollback(ctx context.Context, id yarn.ContainerID) error
	Commit(ctx context.Context, id yarn.ContainerID) error
	// Localize adds resources to a running container.
	Localize(ctx context.Context, request yarn.LocalizationRequest) error
	LocalizationStatuses(ctx context.Context, ids []yarn.ContainerID) (yarn.LocalizationResult, error)
}

// Admin is what `yarn rmadmin` asks of the ResourceManager, on its admin port. Hadoop:
// ResourceManagerAdministrationProtocol, served by AdminService.
type Admin interface {
	RefreshQueues(ctx context.Context) error
	RefreshAdminACLs(ctx context.Context) error
	RefreshGroups(ctx context.Context) error
	RefreshProxyUsers(ctx context.Context) error
	RefreshServiceACLs(ctx context.Context) error
	RefreshMaxPriority(ctx context.Context) error
	RefreshNodeSizes(ctx context.Context) error
	Groups(ctx context.Context, user string) ([]string, error)

	RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error
	Decommissioning(ctx context.Context) ([]yarn.NodeID, error)
	ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error
	ChangeLabels(ctx context.Context, change yarn.LabelChange) error
	ChangeAttributes(ctx context.Context, change yarn.AttributeChange) error
}
