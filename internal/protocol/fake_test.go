package protocol

import (
	"context"
	"iter"
	"sync"
	"time"

	"heddle/internal/yarn"
)

// A fake implements every service. It notes its calls, fails with each of errs in turn, and then gives reply.
type fake struct {
	mu    sync.Mutex
	calls []fakeCall
	errs  []error
	reply any
}

type fakeCall struct {
	Method, User string
	Args         []any
}

func (f *fake) expect(reply any, errs ...error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls, f.reply, f.errs = nil, reply, errs
}

func (f *fake) seen() []fakeCall {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func (f *fake) note(ctx context.Context, method string, args ...any) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, fakeCall{method, CallerOf(ctx).User, args})
	if len(f.errs) > 0 {
		err, f.errs = f.errs[0], f.errs[1:]
	}
	return err
}

func answer[T any](ctx context.Context, f *fake, method string, args ...any) (T, error) {
	err := f.note(ctx, method, args...)
	f.mu.Lock()
	defer f.mu.Unlock()
	reply, _ := f.reply.(T)
	return reply, err
}

func onePage[T any](page T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { yield(page, err) }
}

func (f *fake) NewApplication(ctx context.Context) (yarn.NewApplication, error) {
	return answer[yarn.NewApplication](ctx, f, "NewApplication")
}

func (f *fake) Submit(ctx context.Context, s yarn.Submission) error {
	return f.note(ctx, "Submit", s)
}

func (f *fake) Kill(ctx context.Context, id yarn.AppID, diagnostics string) (bool, error) {
	return answer[bool](ctx, f, "Kill", id, diagnostics)
}

func (f *fake) FailAttempt(ctx context.Context, id yarn.AttemptID) error {
	return f.note(ctx, "FailAttempt", id)
}

func (f *fake) Move(ctx context.Context, id yarn.AppID, queue string) error {
	return f.note(ctx, "Move", id, queue)
}

func (f *fake) SetPriority(ctx context.Context, id yarn.AppID, priority int32) (int32, error) {
	return answer[int32](ctx, f, "SetPriority", id, priority)
}

func (f *fake) SetExpiry(ctx context.Context, id yarn.AppID, at time.Time) (time.Time, error) {
	return answer[time.Time](ctx, f, "SetExpiry", id, at)
}

func (f *fake) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	return f.note(ctx, "Signal", s)
}

func (f *fake) App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error) {
	return answer[yarn.AppReport](ctx, f, "App", id)
}

func (f *fake) AppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]yarn.AppReport, error] {
	return onePage(answer[[]yarn.AppReport](ctx, f, "Apps", filter))
}

func (f *fake) Attempt(ctx context.Context, id yarn.AttemptID) (yarn.AttemptReport, error) {
	return answer[yarn.AttemptReport](ctx, f, "Attempt", id)
}

func (f *fake) Attempts(ctx context.Context, id yarn.AppID) ([]yarn.AttemptReport, error) {
	return answer[[]yarn.AttemptReport](ctx, f, "Attempts", id)
}

func (f *fake) Container(ctx context.Context, id yarn.ContainerID) (yarn.ContainerReport, error) {
	return answer[yarn.ContainerReport](ctx, f, "Container", id)
}

func (f *fake) ContainerPages(ctx context.Context, id yarn.AttemptID) iter.Seq2[[]yarn.ContainerReport, error] {
	return onePage(answer[[]yarn.ContainerReport](ctx, f, "Containers", id))
}

func (f *fake) Metrics(ctx context.Context) (yarn.ClusterMetrics, error) {
	return answer[yarn.ClusterMetrics](ctx, f, "Metrics")
}

func (f *fake) NodePages(ctx context.Context, states []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error] {
	return onePage(answer[[]yarn.NodeReport](ctx, f, "Nodes", states))
}

func (f *fake) QueuePages(ctx context.Context, query yarn.QueueQuery) iter.Seq2[*yarn.QueueReport, error] {
	return onePage(answer[*yarn.QueueReport](ctx, f, "Queue", query))
}

func (f *fake) QueueRights(ctx context.Context) ([]yarn.QueueUserACLInfo, error) {
	return answer[[]yarn.QueueUserACLInfo](ctx, f, "QueueRights")
}

func (f *fake) Register(ctx context.Context, info yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	return answer[yarn.RegisterAMResponse](ctx, f, "Register", info)
}

func (f *fake) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	return answer[yarn.AllocateResponse](ctx, f, "Allocate", request)
}

func (f *fake) Finish(ctx context.Context, outcome yarn.FinishAMRequest) (bool, error) {
	return answer[bool](ctx, f, "Finish", outcome)
}

func (f *fake) RegisterNode(ctx context.Context, node yarn.RegisterNodeManagerRequest) (yarn.RegisterNodeManagerResponse, error) {
	return answer[yarn.RegisterNodeManagerResponse](ctx, f, "RegisterNode", node)
}

func (f *fake) Heartbeat(ctx context.Context, beat yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error) {
	return answer[yarn.NodeHeartbeatResponse](ctx, f, "Heartbeat", beat)
}

func (f *fake) UnregisterNode(ctx context.Context, id yarn.NodeID) error {
	return f.note(ctx, "UnregisterNode", id)
}

func (f *fake) Start(ctx context.Context, requests []yarn.StartRequest) (yarn.StartResult, error) {
	return answer[yarn.StartResult](ctx, f, "Start", requests)
}

func (f *fake) Stop(ctx context.Context, ids []yarn.ContainerID) (yarn.BatchResult, error) {
	return answer[yarn.BatchResult](ctx, f, "Stop", ids)
}

func (f *fake) Statuses(ctx context.Context, ids []yarn.ContainerID) (yarn.StatusResult, error) {
	return answer[yarn.StatusResult](ctx, f, "Statuses", ids)
}

func (f *fake) ReInitialize(ctx context.Context, request yarn.ReInitializeRequest) error {
	return f.note(ctx, "ReInitialize", request)
}

func (f *fake) Restart(ctx context.Context, id yarn.ContainerID) error {
	return f.note(ctx, "Restart", id)
}

func (f *fake) Rollback(ctx context.Context, id yarn.ContainerID) error {
	return f.note(ctx, "Rollback", id)
}

func (f *fake) Commit(ctx context.Context, id yarn.ContainerID) error {
	return f.note(ctx, "Commit", id)
}

func (f *fake) Localize(ctx context.Context, request yarn.LocalizationRequest) error {
	return f.note(ctx, "Localize", request)
}

func (f *fake) LocalizationStatuses(ctx context.Context, ids []yarn.ContainerID) (yarn.LocalizationResult, error) {
	return answer[yarn.LocalizationResult](ctx, f, "LocalizationStatuses", ids)
}

func (f *fake) RefreshQueues(ctx context.Context) error {
	return f.note(ctx, "RefreshQueues")
}

func (f *fake) RefreshAdminACLs(ctx context.Context) error {
	return f.note(ctx, "RefreshAdminACLs")
}

func (f *fake) RefreshGroups(ctx context.Context) error {
	return f.note(ctx, "RefreshGroups")
}

func (f *fake) ResourceProfiles(ctx context.Context) (yarn.ResourceProfiles, error) {
	return answer[yarn.ResourceProfiles](ctx, f, "ResourceProfiles")
}

func (f *fake) RefreshMaxPriority(ctx context.Context) error {
	return f.note(ctx, "RefreshMaxPriority")
}

func (f *fake) RefreshNodeSizes(ctx context.Context) error {
	return f.note(ctx, "RefreshNodeSizes")
}

func (f *fake) RefreshServiceACLs(ctx context.Context) error {
	return f.note(ctx, "RefreshServiceACLs")
}

func (f *fake) RefreshProxyUsers(ctx context.Context) error {
	return f.note(ctx, "RefreshProxyUsers")
}

func (f *fake) Groups(ctx context.Context, user string) ([]string, error) {
	return answer[[]string](ctx, f, "Groups", user)
}

func (f *fake) RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error {
	return f.note(ctx, "RefreshNodes", how)
}

func (f *fake) Decommissioning(ctx context.Context) ([]yarn.NodeID, error) {
	return answer[[]yarn.NodeID](ctx, f, "Decommissioning")
}

func (f *fake) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return f.note(ctx, "ResizeNodes", sizes)
}

func (f *fake) Update(ctx context.Context, tokens []yarn.Token) (yarn.BatchResult, error) {
	return answer[yarn.BatchResult](ctx, f, "Update", tokens)
}

func (f *fake) Labels(ctx context.Context) ([]yarn.Label, error) {
	return answer[[]yarn.Label](ctx, f, "Labels")
}

func (f *fake) NodeLabels(ctx context.Context) ([]yarn.NodeLabel, error) {
	return answer[[]yarn.NodeLabel](ctx, f, "NodeLabels")
}

func (f *fake) HostAttributes(ctx context.Context, hosts []string) ([]yarn.HostAttributes, error) {
	return answer[[]yarn.HostAttributes](ctx, f, "HostAttributes", hosts)
}

func (f *fake) ChangeAttributes(ctx context.Context, change yarn.AttributeChange) error {
	return f.note(ctx, "ChangeAttributes", change)
}

func (f *fake) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	return f.note(ctx, "ChangeLabels", change)
}
