package wire

import (
	"math"
	"slices"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// The methods of ApplicationMasterProtocol.
var (
	Register = method("registerApplicationMaster",
		message((*encoder).registerAMRequest, (*decoder).registerAMRequest),
		message((*encoder).registerAMResponse, (*decoder).registerAMResponse))
	Allocate = method("allocate",
		message((*encoder).allocateRequest, (*decoder).allocateRequest),
		message((*encoder).allocateResponse, (*decoder).allocateResponse))
	Finish = method("finishApplicationMaster",
		message((*encoder).finishAMRequest, (*decoder).finishAMRequest),
		message((*encoder).finishAMResponse, (*decoder).finishAMResponse))
)

func (e *encoder) registerAMRequest(m yarn.RegisterAMRequest) *pb.RegisterApplicationMasterRequestProto {
	return &pb.RegisterApplicationMasterRequestProto{
		Host: &m.Host, RpcPort: &m.RPCPort, TrackingUrl: &m.TrackingURL,
		PlacementConstraints: encodeAll(e, m.Constraints, (*encoder).taggedConstraint),
	}
}

func (d *decoder) registerAMRequest(p *pb.RegisterApplicationMasterRequestProto) yarn.RegisterAMRequest {
	defer d.refuseAs(yarn.ErrInvalidAMRequest)()
	d.inRange("the number of placement_constraints", int64(len(p.GetPlacementConstraints())), 0, maxRegistered)
	d.inRange("rpc_port", int64(p.GetRpcPort()), -1, math.MaxUint16)
	return yarn.RegisterAMRequest{
		Host:        d.text("host", p.GetHost(), maxHost),
		RPCPort:     p.GetRpcPort(),
		TrackingURL: d.trackingURL(p.GetTrackingUrl()),
		Constraints: decodeAll(d, p.GetPlacementConstraints(), (*decoder).taggedConstraint),
	}
}

func (d *decoder) trackingURL(s string) string { return d.text("tracking_url", s, maxURL) }

func (e *encoder) registerAMResponse(r yarn.RegisterAMResponse) *pb.RegisterApplicationMasterResponseProto {
	counted := []pb.SchedulerResourceTypes{pb.SchedulerResourceTypes_MEMORY}
	if r.CountsCPU {
		counted = append(counted, pb.SchedulerResourceTypes_CPU)
	}
	return &pb.RegisterApplicationMasterResponseProto{
		MaximumCapability:              e.resource(r.MaxSize),
		Queue:                          &r.Queue,
		ApplicationAcls:                encodeACLs(r.ACLs),
		SchedulerResourceTypes:         counted,
		ResourceTypes:                  encodeResourceTypes(e.types),
		ResourceProfiles:               e.profiles(r.Profiles),
		ContainersFromPreviousAttempts: encodeAll(e, r.Previous, (*encoder).container),
		NmTokensFromPreviousAttempts:   encodeAll(e, r.NMTokens, (*encoder).nmToken),
		ClientToAmTokenMasterKey:       r.ClientToAMKey,
		SchedulesGangs:                 &r.SchedulesGangs,
	}
}

func (d *decoder) registerAMResponse(p *pb.RegisterApplicationMasterResponseProto) yarn.RegisterAMResponse {
	return yarn.RegisterAMResponse{
		MaxSize:   d.amount(p.GetMaximumCapability()),
		Queue:     p.GetQueue(),
		ACLs:      acls(p.GetApplicationAcls()),
		CountsCPU: slices.Contains(p.GetSchedulerResourceTypes(), pb.SchedulerResourceTypes_CPU),
		Previous:  decodeAll(d, p.GetContainersFromPreviousAttempts(), (*decoder).container),
		NMTokens:  decodeAll(d, p.GetNmTokensFromPreviousAttempts(), (*decoder).nmToken),
		Profiles:  d.profiles(p.GetResourceProfiles()),

		ClientToAMKey:  p.GetClientToAmTokenMasterKey(),
		SchedulesGangs: p.GetSchedulesGangs(),
	}
}

func (e *encoder) nmToken(t *yarn.NMToken) *pb.NMTokenProto {
	return &pb.NMTokenProto{NodeId: e.nodeID(&t.Node), Token: e.token(&t.Token)}
}

func (*decoder) nmToken(p *pb.NMTokenProto) yarn.NMToken {
	return yarn.NMToken{Node: reportedNodeID(p.GetNodeId()), Token: token(p.GetToken())}
}

func (e *encoder) allocateRequest(r yarn.AllocateRequest) *pb.AllocateRequestProto {
	p := &pb.AllocateRequestProto{
		ResponseId:         &r.ResponseID,
		Progress:           &r.Progress,
		Ask:                encodeAll(e, r.Asks, (*encoder).resourceRequest),
		SchedulingRequests: encodeAll(e, r.SchedulingRequests, (*encoder).schedulingRequest),
		Release:            encodeAll(e, r.Releases, (*encoder).containerID),
		UpdateRequests:     encodeAll(e, r.Resizes, (*encoder).resize),
		TrackingUrl:        unlessZero(r.TrackingURL),
	}
	if len(r.Blacklist)+len(r.Unblacklist) > 0 {
		p.BlacklistRequest = &pb.ResourceBlacklistRequestProto{BlacklistAdditions: r.Blacklist, BlacklistRemovals: r.Unblacklist}
	}
	return p
}

func (d *decoder) allocateRequest(p *pb.AllocateRequestProto) yarn.AllocateRequest {
	defer d.refuseAs(yarn.ErrInvalidResourceRequest)()
	r := yarn.AllocateRequest{
		ResponseID:         p.GetResponseId(),
		Progress:           clamp(p.GetProgress(), 1),
		Asks:               decodeAll(d, p.GetAsk(), (*decoder).resourceRequest),
		SchedulingRequests: decodeAll(d, p.GetSchedulingRequests(), (*decoder).schedulingRequest),
		Resizes:            decodeAll(d, p.GetUpdateRequests(), (*decoder).requestedResize),
	}
	d.kind = yarn.ErrInvalidRelease
	r.Releases = decodeAll(d, p.GetRelease(), (*decoder).containerID)

	d.kind = yarn.ErrInvalidBlacklist
	r.Blacklist = decodeAll(d, p.GetBlacklistRequest().GetBlacklistAdditions(), (*decoder).blacklisted)
	r.Unblacklist = decodeAll(d, p.GetBlacklistRequest().GetBlacklistRemovals(), (*decoder).blacklisted)
	if slices.Contains(r.Blacklist, yarn.Anywhere) {
		d.fail("blacklist_additions holds *; name hosts or racks")
	}

	d.kind = yarn.ErrInvalidAMRequest
	r.TrackingURL = d.trackingURL(p.GetTrackingUrl())
	return r
}

func (d *decoder) blacklisted(location string) string {
	return d.text("a host or rack in blacklist_request", location, maxResourceName)
}

func (e *encoder) resize(r *yarn.Resize) *pb.UpdateContainerRequestProto {
	return &pb.UpdateContainerRequestProto{
		ContainerId: e.containerID(&r.ID), ContainerVersion: &r.Version,
		UpdateType: (*pb.ContainerUpdateTypeProto)(&r.Kind), Capability: e.resource(r.Size),
	}
}

func (d *decoder) resize(p *pb.UpdateContainerRequestProto) yarn.Resize {
	return yarn.Resize{
		ID: d.containerID(p.GetContainerId()), Version: p.GetContainerVersion(),
		Kind: yarn.ResizeKind(p.GetUpdateType()), Size: d.amount(p.GetCapability()),
	}
}

// requestedResize is a resize as an AM asks for it, which is validated. The copy in a ResizeError is not.
func (d *decoder) requestedResize(p *pb.UpdateContainerRequestProto) yarn.Resize {
	if enum(d, "update_type", p.UpdateType, yarn.ResizeIncrease, yarn.ResizeDemote) >= yarn.ResizePromote {
		d.fail("%s, so none can be promoted or demoted", noOpportunistic)
	}
	d.size("update_requests capability", p.GetCapability())
	return d.resize(p)
}

func (e *encoder) allocateResponse(r yarn.AllocateResponse) *pb.AllocateResponseProto {
	return &pb.AllocateResponseProto{
		ResponseId:                     &r.ResponseID,
		AllocatedContainers:            encodeAll(e, r.Allocated, (*encoder).container),
		NmTokens:                       encodeAll(e, r.NMTokens, (*encoder).nmToken),
		CompletedContainerStatuses:     encodeAll(e, r.Completed, (*encoder).status),
		ContainersFromPreviousAttempts: encodeAll(e, r.Previous, (*encoder).container),
		UpdatedContainers:              encodeAll(e, r.Resized, (*encoder).resized),
		UpdateErrors:                   encodeAll(e, r.ResizeErrors, (*encoder).resizeError),
		UpdatedNodes:                   encodeAll(e, r.UpdatedNodes, (*encoder).nodeReport),
		Limit:                          e.resource(r.Headroom),
		NumClusterNodes:                &r.ClusterNodes,
		ApplicationPriority:            e.priority(r.Priority),
		AmRmToken:                      e.token(&r.AMRMToken),
		Preempt:                        e.preemption(r.Preemption),
	}
}

func (d *decoder) allocateResponse(p *pb.AllocateResponseProto) yarn.AllocateResponse {
	return yarn.AllocateResponse{
		ResponseID:   p.GetResponseId(),
		Allocated:    decodeAll(d, p.GetAllocatedContainers(), (*decoder).container),
		NMTokens:     decodeAll(d, p.GetNmTokens(), (*decoder).nmToken),
		Completed:    decodeAll(d, p.GetCompletedContainerStatuses(), (*decoder).status),
		Previous:     decodeAll(d, p.GetContainersFromPreviousAttempts(), (*decoder).container),
		Resized:      decodeAll(d, p.GetUpdatedContainers(), (*decoder).resized),
		ResizeErrors: decodeAll(d, p.GetUpdateErrors(), (*decoder).resizeError),
		UpdatedNodes: decodeAll(d, p.GetUpdatedNodes(), (*decoder).nodeReport),
		Headroom:     d.amount(p.GetLimit()),
		ClusterNodes: p.GetNumClusterNodes(),
		Priority:     p.GetApplicationPriority().GetPriority(),
		AMRMToken:    token(p.GetAmRmToken()),
		Preemption:   d.preemption(p.GetPreempt()),
	}
}

func (e *encoder) resized(r *yarn.Resized) *pb.UpdatedContainerProto {
	return &pb.UpdatedContainerProto{UpdateType: (*pb.ContainerUpdateTypeProto)(&r.Kind), Container: e.container(&r.Container)}
}

func (d *decoder) resized(p *pb.UpdatedContainerProto) yarn.Resized {
	return yarn.Resized{Kind: yarn.ResizeKind(p.GetUpdateType()), Container: d.container(p.GetContainer())}
}

func (e *encoder) resizeError(r *yarn.ResizeError) *pb.UpdateContainerErrorProto {
	return &pb.UpdateContainerErrorProto{
		UpdateRequest: e.resize(&r.Request), Reason: &r.Reason, CurrentContainerVersion: &r.CurrentVersion,
	}
}

func (d *decoder) resizeError(p *pb.UpdateContainerErrorProto) yarn.ResizeError {
	return yarn.ResizeError{
		Request: d.resize(p.GetUpdateRequest()), Reason: p.GetReason(), CurrentVersion: p.GetCurrentContainerVersion(),
	}
}

func (*encoder) finishAMRequest(o yarn.FinishAMRequest) *pb.FinishApplicationMasterRequestProto {
	return &pb.FinishApplicationMasterRequestProto{
		FinalApplicationStatus: (*pb.FinalApplicationStatusProto)(&o.Status),
		Diagnostics:            &o.Diagnostics,
		TrackingUrl:            &o.TrackingURL,
	}
}

func (d *decoder) finishAMRequest(p *pb.FinishApplicationMasterRequestProto) yarn.FinishAMRequest {
	defer d.refuseAs(yarn.ErrInvalidAMRequest)()
	status := p.GetFinalApplicationStatus() // Hadoop lets an AM leave it out
	return yarn.FinishAMRequest{
		Status:      enum(d, "final_application_status", &status, yarn.StatusUndefined, yarn.StatusEnded),
		Diagnostics: diagnostics(p.Diagnostics),
		TrackingURL: d.trackingURL(p.GetTrackingUrl()),
	}
}

func (*encoder) finishAMResponse(done bool) *pb.FinishApplicationMasterResponseProto {
	return &pb.FinishApplicationMasterResponseProto{IsUnregistered: &done}
}

func (*decoder) finishAMResponse(p *pb.FinishApplicationMasterResponseProto) bool {
	return p.GetIsUnregistered()
}
