package protocol

import (
	"context"
	"time"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeApplications offers impl on server.
func ServeApplications(server Registry, types yarn.ResourceTypes, impl ApplicationsServer) {
	t := newTable(applicationClientService, types)
	handle(t, wire.NewApplication, noRequest(impl.NewApplication))
	handle(t, wire.Submit, noResponse(impl.Submit))
	handle(t, wire.Kill, forApp(impl.Kill))
	handle(t, wire.FailAttempt, noResponse(impl.FailAttempt))
	handle(t, wire.Move, noResponse(func(ctx context.Context, in wire.ForApp[string]) error {
		return impl.Move(ctx, in.ID, in.Value)
	}))
	handle(t, wire.SetPriority, forApp(impl.SetPriority))
	handle(t, wire.SetExpiry, forApp(impl.SetExpiry))
	handle(t, wire.Signal, noResponse(impl.Signal))
	handleDelegationTokens(t, impl)
	handle(t, wire.App, impl.App)
	handlePaged(t, wire.Apps, impl.AppPages)
	handle(t, wire.Attempt, impl.Attempt)
	handle(t, wire.Attempts, impl.Attempts)
	handle(t, wire.ContainerReport, impl.Container)
	handlePaged(t, wire.Containers, impl.ContainerPages)
	handle(t, wire.Metrics, noRequest(impl.Metrics))
	handlePaged(t, wire.Nodes, impl.NodePages)
	handlePaged(t, wire.Queue, impl.QueuePages)
	handle(t, wire.QueueRights, noRequest(impl.QueueRights))
	handle(t, wire.Labels, noRequest(impl.Labels))
	handle(t, wire.NodeLabels, noRequest(impl.NodeLabels))
	handle(t, wire.LabelledNodes, func(ctx context.Context, labels []string) ([]yarn.NodeLabel, error) {
		nodes, err := impl.NodeLabels(ctx)
		return yarn.WithLabels(nodes, labels), err
	})

	handle(t, wire.ResourceTypes, func(context.Context, wire.None) (yarn.ResourceTypes, error) { return types, nil })
	handleAttributes(t, impl)
	handleResourceProfiles(t, impl)
	t.refuse(yarn.ErrRefused, "the reservation system",
		"getNewReservation", "submitReservation", "updateReservation", "deleteReservation", "listReservations")
	t.register(server)
}

// ApplicationsClient calls a ResourceManager's client port.
type ApplicationsClient struct{ *client }

// NewApplicationsClient makes a client, which must be closed. It does not connect yet.
func NewApplicationsClient(o Options) *ApplicationsClient {
	return &ApplicationsClient{newClient(applicationClientService, o)}
}

// NewApplication implements [Applications].
func (c *ApplicationsClient) NewApplication(ctx context.Context) (yarn.NewApplication, error) {
	return call(ctx, c.client, wire.NewApplication, wire.None{})
}

// Submit implements [Applications].
func (c *ApplicationsClient) Submit(ctx context.Context, s yarn.Submission) error {
	return send(ctx, c.client, wire.Submit, s)
}

// Kill implements [Applications].
func (c *ApplicationsClient) Kill(ctx context.Context, id yarn.AppID, diagnostics string) (bool, error) {
	return call(ctx, c.client, wire.Kill, wire.ForApp[string]{ID: id, Value: diagnostics})
}

// FailAttempt implements [Applications].
func (c *ApplicationsClient) FailAttempt(ctx context.Context, id yarn.AttemptID) error {
	return send(ctx, c.client, wire.FailAttempt, id)
}

// Move implements [Applications].
func (c *ApplicationsClient) Move(ctx context.Context, id yarn.AppID, queue string) error {
	return send(ctx, c.client, wire.Move, wire.ForApp[string]{ID: id, Value: queue})
}

// SetPriority implements [Applications].
func (c *ApplicationsClient) SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error) {
	return call(ctx, c.client, wire.SetPriority, wire.ForApp[int32]{ID: id, Value: priority})
}

// SetExpiry implements [Applications].
func (c *ApplicationsClient) SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error) {
	return call(ctx, c.client, wire.SetExpiry, wire.ForApp[time.Time]{ID: id, Value: at})
}

// Signal implements [Applications].
func (c *ApplicationsClient) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	return send(ctx, c.client, wire.Signal, s)
}

// App implements [Applications].
func (c *ApplicationsClient) App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error) {
	return call(ctx, c.client, wire.App, id)
}

// Apps implements [Applications].
func (c *ApplicationsClient) Apps(ctx context.Context, filter yarn.AppFilter) ([]yarn.AppReport, error) {
	return call(ctx, c.client, wire.Apps, filter)
}

// Attempt implements [Applications].
func (c *ApplicationsClient) Attempt(ctx context.Context, id yarn.AttemptID) (yarn.AttemptReport, error) {
	return call(ctx, c.client, wire.Attempt, id)
}

// Attempts implements [Applications].
func (c *ApplicationsClient) Attempts(ctx context.Context, id yarn.AppID) ([]yarn.AttemptReport, error) {
	return call(ctx, c.client, wire.Attempts, id)
}

// Container implements [Applications].
func (c *ApplicationsClient) Container(ctx context.Context, id yarn.ContainerID) (yarn.ContainerReport, error) {
	return call(ctx, c.client, wire.ContainerReport, id)
}

// Containers implements [Applications].
func (c *ApplicationsClient) Containers(ctx context.Context, id yarn.AttemptID) ([]yarn.ContainerReport, error) {
	return call(ctx, c.client, wire.Containers, id)
}

// Metrics implements [Applications].
func (c *ApplicationsClient) Metrics(ctx context.Context) (yarn.ClusterMetrics, error) {
	return call(ctx, c.client, wire.Metrics, wire.None{})
}

// Nodes implements [Applications].
func (c *ApplicationsClient) Nodes(ctx context.Context, states []yarn.NodeState) ([]yarn.NodeReport, error) {
	return call(ctx, c.client, wire.Nodes, states)
}

// Queue implements [Applications].
func (c *ApplicationsClient) Queue(ctx context.Context, query yarn.QueueQuery) (*yarn.QueueReport, error) {
	return call(ctx, c.client, wire.Queue, query)
}

// QueueRights implements [Applications].
func (c *ApplicationsClient) QueueRights(ctx context.Context) ([]yarn.QueueUserACLInfo, error) {
	return call(ctx, c.client, wire.QueueRights, wire.None{})
}

// Labels implements [Applications].
func (c *ApplicationsClient) Labels(ctx context.Context) ([]yarn.Label, error) {
	return call(ctx, c.client, wire.Labels, wire.None{})
}

// NodeLabels implements [Applications].
func (c *ApplicationsClient) NodeLabels(ctx context.Context) ([]yarn.NodeLabel, error) {
	return call(ctx, c.client, wire.NodeLabels, wire.None{})
}
