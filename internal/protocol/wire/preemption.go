package wire

import (
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// preemption writes the negotiable contract if the AM has a choice, and otherwise the strict one.
func (e *encoder) preemption(w *yarn.PreemptionMessage) *pb.PreemptionMessageProto {
	if w == nil {
		return nil
	}
	containers := encodeAll(e, w.Containers, func(e *encoder, id *yarn.ContainerID) *pb.PreemptionContainerProto {
		return &pb.PreemptionContainerProto{Id: e.containerID(id)}
	})
	if w.ResourceRequests.Count == 0 {
		return &pb.PreemptionMessageProto{StrictContract: &pb.StrictPreemptionContractProto{Container: containers}}
	}
	return &pb.PreemptionMessageProto{Contract: &pb.PreemptionContractProto{
		Container: containers, Resource: []*pb.PreemptionResourceRequestProto{{Resource: e.ask(&w.ResourceRequests)}},
	}}
}

// preemption leaves an AM no choice if any of the containers is under the strict contract.
func (d *decoder) preemption(p *pb.PreemptionMessageProto) *yarn.PreemptionMessage {
	if p == nil {
		return nil
	}
	id := func(d *decoder, c *pb.PreemptionContainerProto) yarn.ContainerID { return d.containerID(c.GetId()) }
	w := &yarn.PreemptionMessage{Containers: decodeAll(d, p.GetStrictContract().GetContainer(), id)}
	if room := p.GetContract().GetResource(); len(room) > 0 && len(w.Containers) == 0 {
		w.ResourceRequests = d.ask(room[0].GetResource())
	}
	w.Containers = append(w.Containers, decodeAll(d, p.GetContract().GetContainer(), id)...)
	return w
}
