// Package protocol holds YARN's services as Go interfaces over plain yarn values.
//
// Each interface has two ends: a Serve function that puts an implementation on an RPC server, and a client that
// implements it by calling a remote daemon, Heddle's or Hadoop's. Protobuf goes no further than this package and wire.
//
// An implementation sees only requests that wire has checked, and learns who sent them from CallerOf. What it returns
// is encoded after it returns, without a copy, so it must not change those slices later.
package protocol

import (
	"context"
	"iter"
	"time"

	"heddle/internal/yarn"
)

// Applications is ApplicationClientProtocol: what clients ask of the ResourceManager.
type Applications interface {
	UnpagedCalls

	Apps(ctx context.Context, filter yarn.AppFilter) ([]yarn.AppReport, error)
	Containers(ctx context.Context, id yarn.AttemptID) ([]yarn.ContainerReport, error)
	// Nodes lists the nodes in the given states, or in any state if none is given.
	Nodes(ctx context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error)
	// Queue returns nil for a queue that does not exist.
	Queue(ctx context.Context, query yarn.QueueQuery) (*yarn.QueueReport, error)
}

// ApplicationsServer is Applications as the ResourceManager implements it. It gives its listings in pages, so that it never
// holds one whole. A page is valid only until the next, and an error is the last.
type ApplicationsServer interface {
	UnpagedCalls

	AppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]yarn.AppReport, error]
	ContainerPages(ctx context.Context, id yarn.AttemptID) iter.Seq2[[]yarn.ContainerReport, error]
	NodePages(ctx context.Context, states []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error]
	// QueuePages gives no page for a queue that does not exist. The pages are of the same queue, and their lists add up.
	QueuePages(ctx context.Context, query yarn.QueueQuery) iter.Seq2[*yarn.QueueReport, error]
}

// UnpagedCalls are those of Applications that have no pages.
type UnpagedCalls interface {
	NewApplication(ctx context.Context) (yarn.NewApplication, error)
	Submit(ctx context.Context, s yarn.Submission) error
	// Kill reports whether the application has ended; callers repeat it until it has.
	Kill(ctx context.Context, id yarn.AppID, diagnostics string) (done bool, err error)
	FailAttempt(ctx context.Context, id yarn.AttemptID) error
	Move(ctx context.Context, id yarn.AppID, queue string) error
	// SetPriority returns the priority that now holds, which the cluster's maximum may have lowered.
	SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error)
	// SetExpiry moves the end of an application's lifetime, and returns the one that now holds.
	SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error)
	Signal(ctx context.Context, s yarn.ContainerSignal) error

	App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error)
	Attempt(ctx context.Context, id yarn.AttemptID) (yarn.AttemptReport, error)
	Attempts(ctx context.Context, id yarn.AppID) ([]yarn.AttemptReport, error)
	Container(ctx context.Context, id yarn.ContainerID) (yarn.ContainerReport, error)

	Metrics(ctx context.Context) (yarn.ClusterMetrics, error)
	QueueRights(ctx context.Context) ([]yarn.QueueRights, error)
	Labels(ctx context.Context) ([]yarn.Label, error)
	// NodeLabels lists the hosts and the nodes that have a label, and among them the nodes that have it from their host.
	NodeLabels(ctx context.Context) ([]yarn.NodeLabel, error)
}

// AMProtocol is ApplicationMasterProtocol. The connection's token says which attempt is calling.
type AMProtocol interface {
	Register(ctx context.Context, request yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error)
	Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error)
	// Finish reports whether the outcome is safely recorded; callers repeat it until it is.
	Finish(ctx context.Context, request yarn.FinishAMRequest) (done bool, err error)
}

// ResourceTracker is ResourceTracker: what nodes tell the ResourceManager.
type ResourceTracker interface {
	RegisterNode(ctx context.Context, node yarn.RegisterNodeManagerRequest) (yarn.RegisterNodeManagerResponse, error)
	Heartbeat(ctx context.Context, request yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error)
	UnregisterNode(ctx context.Context, id yarn.NodeID) error
}

// Containers is ContainerManagementProtocol: what AMs, and the ResourceManager, ask of a node.
type Containers interface {
	Start(ctx context.Context, requests []yarn.StartRequest) (yarn.StartResult, error)
	Stop(ctx context.Context, ids []yarn.ContainerID) (yarn.BatchResult, error)
	Statuses(ctx context.Context, ids []yarn.ContainerID) (yarn.StatusResult, error)
	// Update takes the tokens that came with new sizes.
	Update(ctx context.Context, tokens []yarn.Token) (yarn.BatchResult, error)
	Signal(ctx context.Context, s yarn.ContainerSignal) error
}

// Admin is ResourceManagerAdministrationProtocol: what `yarn rmadmin` calls.
type Admin interface {
	RefreshQueues(ctx context.Context) error
	RefreshAdminACLs(ctx context.Context) error
	RefreshGroups(ctx context.Context) error
	RefreshProxyUsers(ctx context.Context) error
	Groups(ctx context.Context, user string) ([]string, error)

	RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error
	Decommissioning(ctx context.Context) ([]yarn.NodeID, error)
	ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error
	ChangeLabels(ctx context.Context, change yarn.LabelChange) error
}
