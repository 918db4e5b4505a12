package wire

import (
	"cmp"
	"math"
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

const (
	unlimited    = "UNLIMITED"
	expiryLayout = "2006-01-02T15:04:05.000-0700" // the only form that Hadoop's Times parses
)

// amAddress gives an AM's host and port. Before it has registered they are N/A and -1, as Java clients expect.
func amAddress(host string, port int32) (*string, *int32) {
	if host == "" && port == 0 {
		port = -1
	}
	return orNotAvailable(host), &port
}

func orNotAvailable(s string) *string { return new(cmp.Or(s, yarn.NotAvailable)) }

func (e *encoder) appReport(r *yarn.AppReport) *pb.ApplicationReportProto {
	host, port := amAddress(r.Host, r.RPCPort)
	attempt := yarn.AttemptID{App: r.ID, Number: cmp.Or(r.Attempt.Number, -1)} // RMAppImpl too reports -1 before the first attempt
	return &pb.ApplicationReportProto{
		ApplicationId:               e.appID(&r.ID),
		User:                        &r.User,
		Queue:                       &r.Queue,
		Name:                        &r.Name,
		ApplicationType:             &r.Type,
		ApplicationTags:             r.Tags,
		Priority:                    e.priority(r.Priority),
		UnmanagedApplication:        &r.Unmanaged,
		YarnApplicationState:        (*pb.YarnApplicationStateProto)(&r.State),
		FinalApplicationStatus:      (*pb.FinalApplicationStatusProto)(&r.FinalStatus),
		Progress:                    &r.Progress,
		Diagnostics:                 &r.Diagnostics,
		SubmitTime:                  millis(r.Submitted),
		StartTime:                   millis(r.Submitted),
		LaunchTime:                  millis(r.Launched),
		FinishTime:                  millis(r.Finished),
		AppTimeouts:                 encodeTimeouts(r),
		CurrentApplicationAttemptId: e.attemptID(attempt),
		Host:                        host,
		RpcPort:                     port,
		TrackingUrl:                 orNotAvailable(r.TrackingURL),
		OriginalTrackingUrl:         orNotAvailable(r.OriginalTrackingURL),
		AmRmToken:                   e.token(&r.AMRMToken),
		ClientToAmToken:             e.token(&r.ClientToAMToken),
		AppResourceUsage:            e.usage(&r.Usage),
		LogAggregationStatus:        new(pb.LogAggregationStatusProto(cmp.Or(r.LogStatus, yarn.LogsDisabled))),
		AppNodeLabelExpression:      new(r.LabelExpression()),
		AmNodeLabelExpression:       new(cmp.Or(r.AMLabel, yarn.DefaultPartition)),
	}
}

func (d *decoder) appReport(p *pb.ApplicationReportProto) yarn.AppReport {
	d.need("application_report", p != nil)
	id := d.appID(p.GetApplicationId())
	r := yarn.AppReport{
		ID:                  id,
		User:                p.GetUser(),
		Queue:               p.GetQueue(),
		Name:                p.GetName(),
		Type:                p.GetApplicationType(),
		Tags:                p.GetApplicationTags(),
		Priority:            p.GetPriority().GetPriority(),
		Label:               reportedLabel(p.GetAppNodeLabelExpression()),
		EmptyLabel:          p.GetAppNodeLabelExpression() == yarn.DefaultPartition,
		AMLabel:             reportedLabel(p.GetAmNodeLabelExpression()),
		Unmanaged:           p.GetUnmanagedApplication(),
		State:               yarn.AppState(p.GetYarnApplicationState()),
		FinalStatus:         yarn.FinalStatus(p.GetFinalApplicationStatus()),
		Progress:            clamp(p.GetProgress(), 1),
		Diagnostics:         p.GetDiagnostics(),
		Submitted:           yarn.FromEpochMillis(p.GetStartTime()),
		Launched:            yarn.FromEpochMillis(p.GetLaunchTime()),
		Finished:            yarn.FromEpochMillis(p.GetFinishTime()),
		Attempt:             yarn.AttemptID{App: id, Number: max(0, p.GetCurrentApplicationAttemptId().GetAttemptId())},
		Host:                p.GetHost(),
		RPCPort:             p.GetRpcPort(),
		TrackingURL:         p.GetTrackingUrl(),
		OriginalTrackingURL: p.GetOriginalTrackingUrl(),
		AMRMToken:           token(p.GetAmRmToken()),
		ClientToAMToken:     token(p.GetClientToAmToken()),
		Usage:               d.usage(p.GetAppResourceUsage()),
		LogStatus:           yarn.LogStatus(p.GetLogAggregationStatus()),
	}
	for _, timeout := range p.GetAppTimeouts() {
		if text := timeout.GetApplicationTimeout().GetExpireTime(); text != unlimited {
			r.Expires = d.expiry(text)
		}
	}
	return r
}

func reportedLabel(text string) string {
	if text == yarn.LabelNotSet || text == yarn.DefaultPartition {
		return ""
	}
	return text
}

// encodeTimeouts always lists the lifetime, which `yarn application -status` prints.
func encodeTimeouts(r *yarn.AppReport) []*pb.AppTimeoutsMapProto {
	text := unlimited
	remaining := int64(-1)
	if !r.Expires.IsZero() {
		text = r.Expires.Format(expiryLayout)
		remaining = max(0, int64(time.Until(r.Expires).Seconds()))
		if r.State.Ended() {
			remaining = 0
		}
	}
	timeout := &pb.ApplicationTimeoutProto{ApplicationTimeoutType: new(lifetime), ExpireTime: &text, RemainingTime: &remaining}
	return []*pb.AppTimeoutsMapProto{{ApplicationTimeoutType: new(lifetime), ApplicationTimeout: timeout}}
}

func (d *decoder) expiry(text string) time.Time {
	at, err := time.Parse(expiryLayout, text)
	if err != nil {
		d.fail("expire_time %.40q is not a time like 2030-01-31T12:00:00.000+0000", text)
	}
	return at
}

func encodeNewExpiry(at time.Time) []*pb.ApplicationUpdateTimeoutMapProto {
	return []*pb.ApplicationUpdateTimeoutMapProto{
		{ApplicationTimeoutType: new(lifetime), ExpireTime: new(at.Format(expiryLayout))},
	}
}

func (d *decoder) newExpiry(list []*pb.ApplicationUpdateTimeoutMapProto) (at time.Time) {
	d.need("application_timeouts", len(list) > 0)
	for _, p := range list {
		at = d.expiry(p.GetExpireTime())
	}
	return at
}

// usage sets all three resources, because MapReduce's TypeConverter reads each without a check.
func (e *encoder) usage(u *yarn.Usage) *pb.ApplicationResourceUsageReportProto {
	seconds := func(memory, vcores int64) []*pb.StringLongMapProto {
		return []*pb.StringLongMapProto{{Key: new(yarn.MemoryName), Value: &memory}, {Key: new(yarn.VCoresName), Value: &vcores}}
	}
	return &pb.ApplicationResourceUsageReportProto{
		NumUsedContainers:                    &u.Containers,
		NumReservedContainers:                &u.ReservedContainers,
		UsedResources:                        e.resource(u.Used),
		ReservedResources:                    e.resource(u.Reserved),
		NeededResources:                      e.resource(needed(u)),
		MemorySeconds:                        &u.MemorySeconds,
		VcoreSeconds:                         &u.VCoreSeconds,
		QueueUsagePercentage:                 &u.QueuePercent,
		ClusterUsagePercentage:               &u.ClusterPercent,
		ApplicationResourceUsageMap:          seconds(u.MemorySeconds, u.VCoreSeconds),
		ApplicationPreemptedResourceUsageMap: seconds(u.Preempted.MemorySeconds, u.Preempted.VCoreSeconds),
		PreemptedMemorySeconds:               &u.Preempted.MemorySeconds,
		PreemptedVcoreSeconds:                &u.Preempted.VCoreSeconds,
	}
}

func needed(u *yarn.Usage) yarn.Resource {
	if u.Containers < 0 { // hidden from this caller
		return u.Used
	}
	return u.Used.Add(u.Reserved)
}

func (d *decoder) usage(p *pb.ApplicationResourceUsageReportProto) yarn.Usage {
	seconds := toMap(p.GetApplicationResourceUsageMap(), (*pb.StringLongMapProto).GetValue)
	lost := toMap(p.GetApplicationPreemptedResourceUsageMap(), (*pb.StringLongMapProto).GetValue)
	return yarn.Usage{
		Containers:         p.GetNumUsedContainers(),
		ReservedContainers: p.GetNumReservedContainers(),
		Used:               d.amount(p.GetUsedResources()),
		Reserved:           d.amount(p.GetReservedResources()),
		MemorySeconds:      cmp.Or(seconds[yarn.MemoryName], p.GetMemorySeconds()),
		VCoreSeconds:       cmp.Or(seconds[yarn.VCoresName], p.GetVcoreSeconds()),
		QueuePercent:       p.GetQueueUsagePercentage(),
		ClusterPercent:     p.GetClusterUsagePercentage(),
		Preempted: yarn.Preempted{
			MemorySeconds: cmp.Or(lost[yarn.MemoryName], p.GetPreemptedMemorySeconds()),
			VCoreSeconds:  cmp.Or(lost[yarn.VCoresName], p.GetPreemptedVcoreSeconds()),
		},
	}
}

func (e *encoder) attemptReport(r *yarn.AttemptReport) *pb.ApplicationAttemptReportProto {
	host, port := amAddress(r.Host, r.RPCPort)
	p := &pb.ApplicationAttemptReportProto{
		ApplicationAttemptId:        e.attemptID(r.ID),
		YarnApplicationAttemptState: (*pb.YarnApplicationAttemptStateProto)(&r.State),
		Host:                        host,
		RpcPort:                     port,
		TrackingUrl:                 orNotAvailable(r.TrackingURL),
		OriginalTrackingUrl:         orNotAvailable(r.OriginalTrackingURL),
		Diagnostics:                 &r.Diagnostics,
		StartTime:                   millis(r.Started),
		FinishTime:                  millis(r.Finished),
	}
	if r.AM != (yarn.ContainerID{}) {
		p.AmContainerId = e.containerID(&r.AM)
	}
	return p
}

func (d *decoder) attemptReport(p *pb.ApplicationAttemptReportProto) yarn.AttemptReport {
	r := yarn.AttemptReport{
		ID:                  d.attemptID(p.GetApplicationAttemptId()),
		State:               yarn.AttemptState(p.GetYarnApplicationAttemptState()),
		Host:                p.GetHost(),
		RPCPort:             p.GetRpcPort(),
		TrackingURL:         p.GetTrackingUrl(),
		OriginalTrackingURL: p.GetOriginalTrackingUrl(),
		Diagnostics:         p.GetDiagnostics(),
		Started:             yarn.FromEpochMillis(p.GetStartTime()),
		Finished:            yarn.FromEpochMillis(p.GetFinishTime()),
	}
	if am := p.GetAmContainerId(); am != nil {
		r.AM = d.containerID(am)
	}
	return r
}

func (e *encoder) appFilter(f yarn.AppFilter) *pb.GetApplicationsRequestProto {
	bound := func(t time.Time) *int64 {
		if t.IsZero() {
			return nil
		}
		return millis(t)
	}
	return &pb.GetApplicationsRequestProto{
		ApplicationTypes:  f.Types,
		Users:             f.Users,
		Queues:            f.Queues,
		ApplicationTags:   f.Tags,
		ApplicationStates: encodeAll(e, f.States, encodeEnum[pb.YarnApplicationStateProto, yarn.AppState]),
		Name:              unlessZero(f.Name),
		Scope:             (*pb.ApplicationsRequestScopeProto)(&f.Scope),
		Limit:             unlessZero(f.Limit),
		StartBegin:        bound(f.StartedFrom),
		StartEnd:          bound(f.StartedTo),
		FinishBegin:       bound(f.FinishedFrom),
		FinishEnd:         bound(f.FinishedTo),
	}
}

func encodeEnum[P, E ~int32](_ *encoder, v *E) P { return P(*v) }

// appFilter takes Long.MAX_VALUE, which Java clients send for "no bound", as no bound.
func (d *decoder) appFilter(p *pb.GetApplicationsRequestProto) yarn.AppFilter {
	end := func(ms *int64) time.Time {
		if ms == nil || *ms == math.MaxInt64 {
			return time.Time{}
		}
		return time.UnixMilli(max(0, *ms))
	}
	d.inRange("limit", p.GetLimit(), 0, math.MaxInt64)
	return yarn.AppFilter{
		Types:  p.GetApplicationTypes(),
		Users:  p.GetUsers(),
		Queues: p.GetQueues(),
		Tags:   p.GetApplicationTags(),
		States: decodeAll(d, p.GetApplicationStates(), func(d *decoder, s pb.YarnApplicationStateProto) yarn.AppState {
			return enum(d, "application_states", &s, yarn.AppNew, yarn.AppKilled)
		}),
		Name:         p.GetName(),
		Scope:        enum(d, "scope", new(p.GetScope()), yarn.ScopeAll, yarn.ScopeOwn),
		Limit:        p.GetLimit() % math.MaxInt64,
		StartedFrom:  yarn.FromEpochMillis(p.GetStartBegin()),
		StartedTo:    end(p.StartEnd),
		FinishedFrom: yarn.FromEpochMillis(p.GetFinishBegin()),
		FinishedTo:   end(p.FinishEnd),
	}
}
