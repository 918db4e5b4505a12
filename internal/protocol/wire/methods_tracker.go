package wire

import (
	"math"
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// The methods of ResourceTracker.
var (
	RegisterNode = method("registerNodeManager",
		message((*encoder).registerNodeRequest, (*decoder).registerNodeRequest),
		message((*encoder).registerNodeResponse, (*decoder).registerNodeResponse))
	Heartbeat = method("nodeHeartbeat",
		message((*encoder).heartbeat, (*decoder).heartbeat),
		message((*encoder).heartbeatResponse, (*decoder).heartbeatResponse))
	UnregisterNode = method("unRegisterNodeManager", message((*encoder).unregisterNodeRequest, (*decoder).unregisterNodeRequest), nothing)
)

func (e *encoder) registerNodeRequest(r yarn.RegisterNodeManagerRequest) *pb.RegisterNodeManagerRequestProto {
	return &pb.RegisterNodeManagerRequestProto{
		NodeId:              e.nodeID(&r.ID),
		HttpPort:            &r.HTTPPort,
		Resource:            e.resource(r.Size),
		NmVersion:           &r.Version,
		ContainerStatuses:   encodeAll(e, r.Containers, (*encoder).nodeContainer),
		RunningApplications: encodeAll(e, r.Apps, (*encoder).appID),
		NodeStatus:          e.nodeStatus(&yarn.NodeHeartbeatRequest{ID: r.ID, Health: r.Health}),
		NodeLabels:          encodeOwnLabel(r.Label),
		NodeAttributes:      e.ownAttributes(r.Attributes),
		RecoveryEnabled:     r.Recovery,
		ContainersRunAsRoot: new(r.AsRoot),
		HeddleVersion:       unlessZero(r.HeddleVersion),
	}
}

func (d *decoder) registerNodeRequest(p *pb.RegisterNodeManagerRequestProto) yarn.RegisterNodeManagerRequest {
	d.inRange("http_port", int64(p.GetHttpPort()), 0, math.MaxUint16)
	return yarn.RegisterNodeManagerRequest{
		ID:         d.nodeID(p.GetNodeId()),
		HTTPPort:   p.GetHttpPort(),
		Size:       d.size("the node's resource", p.GetResource()),
		Version:    shorten(p.GetNmVersion(), maxVersion),
		Health:     health(p.GetNodeStatus().GetNodeHealthStatus()),
		Containers: decodeAll(d, p.GetContainerStatuses(), (*decoder).nodeContainer),
		Apps:       decodeAll(d, p.GetRunningApplications(), (*decoder).appID),
		Label:      d.ownLabel(p.GetNodeLabels()),
		Attributes: d.ownAttributes(p.GetNodeAttributes()),
		Recovery:   p.RecoveryEnabled,
		AsRoot:     p.GetContainersRunAsRoot(),

		HeddleVersion: shorten(p.GetHeddleVersion(), maxVersion),
	}
}

func (e *encoder) nodeContainer(c *yarn.NodeContainer) *pb.NMContainerStatusProto {
	return &pb.NMContainerStatusProto{
		ContainerId:         e.containerID(&c.ID),
		ContainerState:      (*pb.ContainerStateProto)(&c.State),
		ContainerExitStatus: &c.ExitStatus,
		Diagnostics:         &c.Diagnostics,
		Resource:            e.resource(c.Size),
		Priority:            e.priority(c.Priority),
		AllocationRequestId: &c.RequestID,
		Version:             &c.Version,
		NodeLabelExpression: &c.Label,
		AllocationTags:      withEndedTag(c),
		CreationTime:        millis(c.Created),
	}
}

func (d *decoder) nodeContainer(p *pb.NMContainerStatusProto) yarn.NodeContainer {
	c := yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{
			ID:          d.containerID(p.GetContainerId()),
			State:       d.containerState(p.ContainerState),
			ExitStatus:  p.GetContainerExitStatus(),
			Diagnostics: diagnostics(p.Diagnostics),
			Size:        d.size("container resource", p.GetResource()),
		},
		Priority:  p.GetPriority().GetPriority(),
		RequestID: p.GetAllocationRequestId(),
		Version:   p.GetVersion(),
		Label:     d.label(p.GetNodeLabelExpression()),
		Tags:      p.GetAllocationTags(),
		Created:   yarn.FromEpochMillis(p.GetCreationTime()),
	}
	takeEndedTag(&c)
	c.Tags = d.allocationTags(c.Tags)
	return c
}

func (e *encoder) registerNodeResponse(r yarn.RegisterNodeManagerResponse) *pb.RegisterNodeManagerResponseProto {
	return &pb.RegisterNodeManagerResponseProto{
		NodeAction:                    (*pb.NodeActionProto)(&r.Action),
		DiagnosticsMessage:            unlessZero(r.Diagnostics),
		ContainerTokenMasterKey:       encodeKey(&r.ContainerTokenKey),
		NmTokenMasterKey:              encodeKey(&r.NMTokenKey),
		RmIdentifier:                  &r.RMIdentifier,
		RmVersion:                     &r.RMVersion,
		AreNodeLabelsAcceptedByRm:     ifTrue(r.LabelAccepted),
		AreNodeAttributesAcceptedByRm: ifTrue(r.AttributesAccepted),
		Resource:                      e.resourceIfAny(r.Size),
	}
}

func (d *decoder) registerNodeResponse(p *pb.RegisterNodeManagerResponseProto) yarn.RegisterNodeManagerResponse {
	return yarn.RegisterNodeManagerResponse{
		Action:             d.nodeAction(p.GetNodeAction()),
		Diagnostics:        diagnostics(p.DiagnosticsMessage),
		ContainerTokenKey:  key(p.GetContainerTokenMasterKey()),
		NMTokenKey:         key(p.GetNmTokenMasterKey()),
		RMIdentifier:       p.GetRmIdentifier(),
		RMVersion:          p.GetRmVersion(),
		LabelAccepted:      p.GetAreNodeLabelsAcceptedByRm(),
		AttributesAccepted: p.GetAreNodeAttributesAcceptedByRm(),
		Size:               d.boundedAmount("the node's resource", p.GetResource()),
	}
}

func (d *decoder) nodeAction(action pb.NodeActionProto) yarn.NodeAction {
	return enum(d, "nodeAction", &action, yarn.NodeActionNormal, yarn.NodeActionShutdown)
}

func encodeKey(k *yarn.MasterKey) *pb.MasterKeyProto {
	if k.IsZero() {
		return nil
	}
	return &pb.MasterKeyProto{KeyId: &k.ID, Bytes: k.Bytes}
}

func key(p *pb.MasterKeyProto) yarn.MasterKey {
	return yarn.MasterKey{ID: p.GetKeyId(), Bytes: p.GetBytes()}
}

// heartbeat always names both keys: Hadoop's ResourceManager reads them without a check once a key rolls.
func (e *encoder) heartbeat(b yarn.NodeHeartbeatRequest) *pb.NodeHeartbeatRequestProto {
	return &pb.NodeHeartbeatRequestProto{
		NodeStatus:                       e.nodeStatus(&b),
		LastKnownContainerTokenMasterKey: &pb.MasterKeyProto{KeyId: &b.ContainerTokenKeyID},
		LastKnownNmTokenMasterKey:        &pb.MasterKeyProto{KeyId: &b.NMTokenKeyID},
		LogAggregationReportsForApps:     encodeAll(e, b.Logs, (*encoder).logReport),
		NodeLabels:                       encodeOwnLabel(b.Label),
		NodeAttributes:                   e.ownAttributes(b.Attributes),
		TokenSequenceNo:                  unlessZero(b.TokenSequenceNo),
	}
}

func (e *encoder) nodeStatus(b *yarn.NodeHeartbeatRequest) *pb.NodeStatusProto {
	return &pb.NodeStatusProto{
		NodeId:             e.nodeID(&b.ID),
		ResponseId:         &b.ResponseID,
		ContainersStatuses: encodeAll(e, b.Containers, (*encoder).status),
		NodeHealthStatus: &pb.NodeHealthStatusProto{
			IsNodeHealthy: &b.Health.Healthy, HealthReport: &b.Health.Report, LastHealthReportTime: millis(b.Health.Checked),
		},
		NodeUtilization:       encodeUtilization(&b.NodeUse),
		ContainersUtilization: encodeUtilization(&b.ContainersUse),
		KeepAliveApplications: encodeAll(e, b.KeepAlive, (*encoder).appID),
	}
}

func (d *decoder) heartbeat(p *pb.NodeHeartbeatRequestProto) yarn.NodeHeartbeatRequest {
	status := p.GetNodeStatus()
	d.need("node_status", status != nil)
	return yarn.NodeHeartbeatRequest{
		ID:                  d.nodeID(status.GetNodeId()),
		ResponseID:          status.GetResponseId(),
		Health:              health(status.GetNodeHealthStatus()),
		Containers:          decodeAll(d, status.GetContainersStatuses(), (*decoder).status),
		ContainerTokenKeyID: p.GetLastKnownContainerTokenMasterKey().GetKeyId(),
		NMTokenKeyID:        p.GetLastKnownNmTokenMasterKey().GetKeyId(),
		NodeUse:             utilization(status.GetNodeUtilization()),
		ContainersUse:       utilization(status.GetContainersUtilization()),
		Logs:                decodeAll(d, p.GetLogAggregationReportsForApps(), (*decoder).logReport),
		KeepAlive:           decodeAll(d, status.GetKeepAliveApplications(), (*decoder).appID),
		TokenSequenceNo:     p.GetTokenSequenceNo(),
		Label:               d.ownLabel(p.GetNodeLabels()),
		Attributes:          d.ownAttributes(p.GetNodeAttributes()),
	}
}

func health(p *pb.NodeHealthStatusProto) yarn.Health {
	return healthOf(p == nil || p.GetIsNodeHealthy(), p.GetHealthReport(), p.GetLastHealthReportTime())
}

func healthOf(healthy bool, report string, checked int64) yarn.Health {
	return yarn.Health{Healthy: healthy, Report: shorten(report, maxHealthReport), Checked: yarn.FromEpochMillis(checked)}
}

func (e *encoder) logReport(r *yarn.LogReport) *pb.LogAggregationReportProto {
	return &pb.LogAggregationReportProto{
		ApplicationId:        e.appID(&r.App),
		LogAggregationStatus: (*pb.LogAggregationStatusProto)(&r.Status),
		Diagnostics:          &r.Diagnostics,
	}
}

func (d *decoder) logReport(p *pb.LogAggregationReportProto) yarn.LogReport {
	return yarn.LogReport{
		App:         d.appID(p.GetApplicationId()),
		Status:      enum(d, "log_aggregation_status", p.LogAggregationStatus, yarn.LogsDisabled, yarn.LogsRunningWithFailure),
		Diagnostics: diagnostics(p.Diagnostics),
	}
}

func (e *encoder) heartbeatResponse(r yarn.NodeHeartbeatResponse) *pb.NodeHeartbeatResponseProto {
	return &pb.NodeHeartbeatResponseProto{
		ResponseId:                    &r.ResponseID,
		NodeAction:                    (*pb.NodeActionProto)(&r.Action),
		DiagnosticsMessage:            unlessZero(r.Diagnostics),
		NextHeartBeatInterval:         new(r.Interval.Milliseconds()),
		ContainersToCleanup:           encodeAll(e, r.ContainersToCleanup, (*encoder).containerID),
		ContainersToBeRemovedFromNm:   encodeAll(e, r.ContainersToBeRemovedFromNM, (*encoder).containerID),
		ApplicationsToCleanup:         encodeAll(e, r.ApplicationsToCleanup, (*encoder).appID),
		ContainersToSignal:            encodeAll(e, r.Signals, (*encoder).signal),
		ContainersToUpdate:            encodeAll(e, r.Resized, (*encoder).container),
		TokenSequenceNo:               unlessZero(r.TokenSequenceNo),
		SystemCredentialsForApps:      encodeAll(e, r.SystemCredentials, (*encoder).systemCredentials),
		ContainerTokenMasterKey:       encodeKey(&r.ContainerTokenKey),
		NmTokenMasterKey:              encodeKey(&r.NMTokenKey),
		AreNodeLabelsAcceptedByRm:     ifTrue(r.LabelAccepted),
		AreNodeAttributesAcceptedByRm: ifTrue(r.AttributesAccepted),
		Resource:                      e.resourceIfAny(r.Size),
	}
}

func (d *decoder) heartbeatResponse(p *pb.NodeHeartbeatResponseProto) yarn.NodeHeartbeatResponse {
	return yarn.NodeHeartbeatResponse{
		ResponseID:                  p.GetResponseId(),
		Action:                      d.nodeAction(p.GetNodeAction()),
		Diagnostics:                 diagnostics(p.DiagnosticsMessage),
		Interval:                    duration(p.GetNextHeartBeatInterval(), time.Millisecond),
		ContainersToCleanup:         decodeAll(d, p.GetContainersToCleanup(), (*decoder).containerID),
		ContainersToBeRemovedFromNM: decodeAll(d, p.GetContainersToBeRemovedFromNm(), (*decoder).containerID),
		ApplicationsToCleanup:       decodeAll(d, p.GetApplicationsToCleanup(), (*decoder).appID),
		Signals:                     decodeAll(d, p.GetContainersToSignal(), (*decoder).signal),
		Resized:                     decodeAll(d, p.GetContainersToUpdate(), (*decoder).container),
		TokenSequenceNo:             p.GetTokenSequenceNo(),
		SystemCredentials:           decodeAll(d, p.GetSystemCredentialsForApps(), (*decoder).systemCredentials),
		ContainerTokenKey:           key(p.GetContainerTokenMasterKey()),
		NMTokenKey:                  key(p.GetNmTokenMasterKey()),
		LabelAccepted:               p.GetAreNodeLabelsAcceptedByRm(),
		AttributesAccepted:          p.GetAreNodeAttributesAcceptedByRm(),
		Size:                        d.boundedAmount("the node's resource", p.GetResource()),
	}
}

func (e *encoder) systemCredentials(c *yarn.SystemCredentials) *pb.SystemCredentialsForAppsProto {
	return &pb.SystemCredentialsForAppsProto{AppId: e.appID(&c.App), CredentialsForApp: c.Credentials}
}

func (d *decoder) systemCredentials(p *pb.SystemCredentialsForAppsProto) yarn.SystemCredentials {
	return yarn.SystemCredentials{App: d.appID(p.GetAppId()), Credentials: p.GetCredentialsForApp()}
}

func (e *encoder) unregisterNodeRequest(id yarn.NodeID) *pb.UnRegisterNodeManagerRequestProto {
	return &pb.UnRegisterNodeManagerRequestProto{NodeId: e.nodeID(&id)}
}

func (d *decoder) unregisterNodeRequest(p *pb.UnRegisterNodeManagerRequestProto) yarn.NodeID {
	return d.nodeID(p.GetNodeId())
}
