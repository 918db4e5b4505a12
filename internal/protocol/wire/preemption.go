package wire

import (
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// preemption writes the negotiable contract if the AM has a choice, and otherwise the strict one.
func (e *encoder) preemption(m *yarn.PreemptionMessage) *pb.PreemptionMessageProto {
	if m == nil {
		return nil
	}
	containers := encodeAll(e, m.Containers, func(e *encoder, id *yarn.ContainerID) *pb.PreemptionContainerProto {
		return &pb.PreemptionContainerProto{Id: e.containerID(id)}
	})
	if m.ResourceRequests.Count == 0 {
		return &pb.PreemptionMessageProto{StrictContract: &pb.StrictPreemptionContractProto{Container: containers}}
	}
	return &pb.PreemptionMessageProto{Contract: &pb.PreemptionContractProto{
		Container: containers, Resource: []*pb.PreemptionResourceRequestProto{{Resource: e.resourceRequest(&m.ResourceRequests)}},
	}}
}

// preemption leaves an AM no choice if any of the containers is under the strict contract.
func (d *decoder) preemption(p *pb.PreemptionMessageProto) *yarn.PreemptionMessage {
	if p == nil {
		return nil
	}
	id := func(d *decoder, c *pb.PreemptionContainerProto) yarn.ContainerID { return d.containerID(c.GetId()) }
	m := &yarn.PreemptionMessage{Containers: decodeAll(d, p.GetStrictContract().GetContainer(), id)}
	if requests := p.GetContract().GetResource(); len(requests) > 0 && len(m.Containers) == 0 {
		m.ResourceRequests = d.resourceRequest(requests[0].GetResource())
	}
	m.Containers = append(m.Containers, decodeAll(d, p.GetContract().GetContainer(), id)...)
	return m
}
