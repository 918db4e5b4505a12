package wire

import (
	"strconv"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

func (e *encoder) resourceRequest(a *yarn.ResourceRequest) *pb.ResourceRequestProto {
	p := e.asks.next()
	p.Priority = e.priority(a.Priority)
	p.AllocationRequestId = &a.RequestID
	p.ResourceName = &a.ResourceName
	p.Capability = e.resource(a.Size)
	p.NumContainers = &a.Count
	p.ExecutionTypeRequest = guaranteed
	if a.NoRelaxLocality {
		p.RelaxLocality = new(false)
	}
	if a.Label != "" { // absent means the queue's default label
		p.NodeLabelExpression = &a.Label
	}
	return p
}

var guaranteed = &pb.ExecutionTypeRequestProto{ExecutionType: new(pb.ExecutionTypeProto_GUARANTEED)}

const noOpportunistic = "opportunistic containers are not supported"

func (d *decoder) needGuaranteed(p *pb.ExecutionTypeRequestProto) {
	if p.GetExecutionType() != pb.ExecutionTypeProto_GUARANTEED {
		d.fail("%s; ask for the execution type GUARANTEED", noOpportunistic)
	}
}

func (d *decoder) resourceRequest(p *pb.ResourceRequestProto) yarn.ResourceRequest {
	defer d.refuseAs(yarn.ErrInvalidResourceRequest)()
	d.needGuaranteed(p.GetExecutionTypeRequest())
	a := d.requestLocation(p)
	a.Priority = d.priority("ask priority", p.GetPriority())
	a.Size = d.size("ask capability", p.GetCapability())
	a.Count = p.GetNumContainers()
	d.inRange("ask num_containers", int64(a.Count), 0, yarn.MaxCount)
	return a
}

// requestLocation reads the fields of a request that say where. For an AM's own container, only those differ between requests.
func (d *decoder) requestLocation(p *pb.ResourceRequestProto) yarn.ResourceRequest {
	return yarn.ResourceRequest{
		RequestID:       p.GetAllocationRequestId(),
		ResourceName:    d.name("ask resource_name", p.GetResourceName(), maxResourceName),
		NoRelaxLocality: !p.GetRelaxLocality(),
		Label:           d.label(p.GetNodeLabelExpression()),
	}
}

func (d *decoder) label(s string) string {
	defer d.refuseAs(yarn.ErrInvalidLabel)()
	return d.text("node_label_expression", s, maxLabel)
}

func (e *encoder) container(c *yarn.Container) *pb.ContainerProto {
	p := e.containers.next()
	p.Id = e.containerID(&c.ID)
	p.NodeId = e.nodeID(&c.Node)
	p.NodeHttpAddress = &c.NodeHTTP
	p.Resource = e.resource(c.Size)
	p.Priority = e.priority(c.Priority)
	p.AllocationRequestId = &c.RequestID
	p.Version = &c.Version
	p.ContainerToken = e.token(&c.Token)
	p.AllocationTags = c.Tags
	return p
}

func (d *decoder) container(p *pb.ContainerProto) yarn.Container {
	return yarn.Container{
		ID:        d.containerID(p.GetId()),
		Node:      reportedNodeID(p.GetNodeId()),
		NodeHTTP:  p.GetNodeHttpAddress(),
		Size:      d.boundedAmount("container resource", p.GetResource()),
		Priority:  p.GetPriority().GetPriority(),
		RequestID: p.GetAllocationRequestId(),
		Version:   p.GetVersion(),
		Tags:      p.GetAllocationTags(),
		Token:     token(p.GetContainerToken()),
	}
}

func (e *encoder) status(s *yarn.ContainerStatus) *pb.ContainerStatusProto {
	p := e.statuses.next()
	p.ContainerId = e.containerID(&s.ID)
	p.State = (*pb.ContainerStateProto)(&s.State)
	p.ExitStatus = &s.ExitStatus
	p.Diagnostics = &s.Diagnostics
	p.Capability = e.resourceIfAny(s.Size)
	if s.PeakMemoryMB > 0 {
		p.ContainerAttributes = []*pb.StringStringMapProto{{Key: new(peakKey), Value: new(strconv.FormatInt(s.PeakMemoryMB, 10))}}
	}
	if s.Use != nil {
		p.ContainerAttributes = append(p.ContainerAttributes, &pb.StringStringMapProto{Key: new(useKey), Value: new(formatUse(s.Use))})
	}
	return p
}

// peakKey is our own attribute of a container's status. Hadoop passes over those that it does not know.
const peakKey = "heddle.peak-memory-mb"

func peakMemory(attributes ...*pb.StringStringMapProto) (peak int64) {
	for _, a := range attributes {
		if n, err := strconv.ParseUint(a.GetValue(), 10, 31); err == nil && a.GetKey() == peakKey {
			peak = max(peak, int64(n))
		}
	}
	return peak
}

func (d *decoder) status(p *pb.ContainerStatusProto) yarn.ContainerStatus {
	return yarn.ContainerStatus{
		ID:          d.containerID(p.GetContainerId()),
		State:       d.containerState(p.State),
		ExitStatus:  p.GetExitStatus(),
		Diagnostics: diagnostics(p.Diagnostics),
		Size:        d.boundedAmount("container capability", p.GetCapability()),

		PeakMemoryMB: peakMemory(p.GetContainerAttributes()...),
		Use:          containerUse(nil, p.GetContainerAttributes()...),
	}
}

func (d *decoder) containerState(p *pb.ContainerStateProto) yarn.ContainerState {
	return enum(d, "container state", p, yarn.ContainerNew, yarn.ContainerComplete)
}

func (e *encoder) containerReport(r *yarn.ContainerReport) *pb.ContainerReportProto {
	p := &pb.ContainerReportProto{
		ContainerId:         e.containerID(&r.ID),
		Resource:            e.resource(r.Size),
		NodeId:              e.nodeID(&r.Node),
		NodeHttpAddress:     &r.NodeHTTP,
		Priority:            e.priority(r.Priority),
		CreationTime:        millis(r.Created),
		FinishTime:          millis(r.Finished),
		DiagnosticsInfo:     &r.Diagnostics,
		LogUrl:              &r.LogURL,
		ContainerExitStatus: &r.ExitStatus,
		ContainerState:      (*pb.ContainerStateProto)(&r.State),
		ExposedPorts:        unlessZero(r.ExposedPorts),
	}
	if r.Opportunistic {
		p.ExecutionType = pb.ExecutionTypeProto_OPPORTUNISTIC.Enum()
	}
	return p
}

func (d *decoder) containerReport(p *pb.ContainerReportProto) yarn.ContainerReport {
	return yarn.ContainerReport{
		ID:          d.containerID(p.GetContainerId()),
		Size:        d.amount(p.GetResource()),
		Node:        reportedNodeID(p.GetNodeId()),
		NodeHTTP:    p.GetNodeHttpAddress(),
		Priority:    p.GetPriority().GetPriority(),
		Created:     yarn.FromEpochMillis(p.GetCreationTime()),
		Finished:    yarn.FromEpochMillis(p.GetFinishTime()),
		Diagnostics: p.GetDiagnosticsInfo(),
		LogURL:      p.GetLogUrl(),
		ExitStatus:  p.GetContainerExitStatus(),
		State:       yarn.ContainerState(p.GetContainerState()),

		Opportunistic: p.GetExecutionType() == pb.ExecutionTypeProto_OPPORTUNISTIC,
		ExposedPorts:  p.GetExposedPorts(),
	}
}

func (e *encoder) signal(s *yarn.ContainerSignal) *pb.SignalContainerRequestProto {
	return &pb.SignalContainerRequestProto{
		ContainerId: e.containerID(&s.ID), Command: (*pb.SignalContainerCommandProto)(&s.Signal),
	}
}

func (d *decoder) signal(p *pb.SignalContainerRequestProto) yarn.ContainerSignal {
	return yarn.ContainerSignal{
		ID:     d.containerID(p.GetContainerId()),
		Signal: enum(d, "command", p.Command, yarn.SignalThreadDump, yarn.SignalForceful),
	}
}
