package wire

import (
	"strings"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// Labels lists the cluster's labels.
var Labels = method("getClusterNodeLabels", nothing,
	message(
		func(e *encoder, v []yarn.Label) *pb.GetClusterNodeLabelsResponseProto {
			return &pb.GetClusterNodeLabelsResponseProto{
				NodeLabels:           encodeAll(e, v, (*encoder).nodeLabel),
				DeprecatedNodeLabels: encodeAll(e, v, func(_ *encoder, l *yarn.Label) string { return l.Name }),
			}
		},
		func(d *decoder, p *pb.GetClusterNodeLabelsResponseProto) []yarn.Label {
			return d.nodeLabels(p.GetNodeLabels(), p.GetDeprecatedNodeLabels())
		}))

// NodeLabels lists the nodes that have a label.
var NodeLabels = method("getNodeToLabels", nothing,
	message(
		func(e *encoder, v []yarn.NodeLabel) *pb.GetNodesToLabelsResponseProto {
			return &pb.GetNodesToLabelsResponseProto{NodeToLabels: encodeAll(e, v, (*encoder).labelledNode)}
		},
		func(d *decoder, p *pb.GetNodesToLabelsResponseProto) []yarn.NodeLabel {
			return decodeAll(d, p.GetNodeToLabels(), (*decoder).labelledNode)
		}))

// LabelledNodes lists the nodes that have one of some labels. They travel grouped by label.
var LabelledNodes = method("getLabelsToNodes",
	message(
		func(_ *encoder, v []string) *pb.GetLabelsToNodesRequestProto {
			return &pb.GetLabelsToNodesRequestProto{NodeLabels: v}
		},
		func(d *decoder, p *pb.GetLabelsToNodesRequestProto) []string {
			return decodeAll(d, p.GetNodeLabels(), (*decoder).labelName)
		}),
	message((*encoder).nodesByLabel, (*decoder).nodesByLabel))

// AddLabels carries the Add of a change.
var AddLabels = method("addToClusterNodeLabels",
	message(
		func(e *encoder, v yarn.LabelChange) *pb.AddToClusterNodeLabelsRequestProto {
			return &pb.AddToClusterNodeLabelsRequestProto{NodeLabels: encodeAll(e, v.Add, (*encoder).nodeLabel)}
		},
		func(d *decoder, p *pb.AddToClusterNodeLabelsRequestProto) yarn.LabelChange {
			return yarn.LabelChange{Add: d.nodeLabels(p.GetNodeLabels(), p.GetDeprecatedNodeLabels())}
		}),
	nothing)

// RemoveLabels carries the Remove of a change.
var RemoveLabels = method("removeFromClusterNodeLabels",
	message(
		func(_ *encoder, v yarn.LabelChange) *pb.RemoveFromClusterNodeLabelsRequestProto {
			return &pb.RemoveFromClusterNodeLabelsRequestProto{NodeLabels: v.Remove}
		},
		func(d *decoder, p *pb.RemoveFromClusterNodeLabelsRequestProto) yarn.LabelChange {
			return yarn.LabelChange{Remove: decodeAll(d, p.GetNodeLabels(), (*decoder).labelName)}
		}),
	nothing)

// ReplaceLabels carries the Replace of a change.
var ReplaceLabels = method("replaceLabelsOnNodes",
	message(
		func(e *encoder, v yarn.LabelChange) *pb.ReplaceLabelsOnNodeRequestProto {
			return &pb.ReplaceLabelsOnNodeRequestProto{
				NodeToLabels:       encodeAll(e, v.Replace, (*encoder).labelledNode),
				FailOnUnknownNodes: &v.OnlyKnown,
			}
		},
		func(d *decoder, p *pb.ReplaceLabelsOnNodeRequestProto) yarn.LabelChange {
			return yarn.LabelChange{Replace: decodeAll(d, p.GetNodeToLabels(), (*decoder).labelledNode), OnlyKnown: p.GetFailOnUnknownNodes()}
		}),
	nothing)

func (d *decoder) labelName(s string) string {
	return d.text("a label", strings.TrimSpace(s), maxLabel)
}

func (*encoder) nodeLabel(l *yarn.Label) *pb.NodeLabelProto {
	return &pb.NodeLabelProto{Name: &l.Name, IsExclusive: &l.Exclusive}
}

// nodeLabels falls back on the names alone, which is all that Hadoop 2.6 sends.
func (d *decoder) nodeLabels(list []*pb.NodeLabelProto, names []string) []yarn.Label {
	if len(list) == 0 {
		return decodeAll(d, names, func(d *decoder, name string) yarn.Label { return yarn.Label{Name: d.labelName(name), Exclusive: true} })
	}
	return decodeAll(d, list, func(d *decoder, p *pb.NodeLabelProto) yarn.Label {
		return yarn.Label{Name: d.labelName(p.GetName()), Exclusive: p.GetIsExclusive()}
	})
}

func (e *encoder) labelledNode(n *yarn.NodeLabel) *pb.NodeIdToLabelsProto {
	p := &pb.NodeIdToLabelsProto{NodeId: e.nodeID(&n.Node)}
	if n.Label != "" {
		p.NodeLabels = []string{n.Label}
	}
	return p
}

func (d *decoder) labelledNode(p *pb.NodeIdToLabelsProto) yarn.NodeLabel {
	return yarn.NodeLabel{Node: d.nodeID(p.GetNodeId()), Label: d.onlyLabel(p.GetNodeLabels())}
}

func (d *decoder) onlyLabel(names []string) string {
	if len(names) == 0 {
		return ""
	}
	if len(names) > 1 {
		d.fail("%d labels are given for one node; a node can have only one", len(names))
	}
	return d.labelName(names[0])
}

func (e *encoder) nodesByLabel(nodes []yarn.NodeLabel) *pb.GetLabelsToNodesResponseProto {
	p := &pb.GetLabelsToNodesResponseProto{}
	groups := map[string]*pb.LabelsToNodeIdsProto{}
	for _, n := range nodes {
		if groups[n.Label] == nil {
			groups[n.Label] = &pb.LabelsToNodeIdsProto{NodeLabels: &n.Label}
			p.LabelsToNodes = append(p.LabelsToNodes, groups[n.Label])
		}
		groups[n.Label].NodeId = append(groups[n.Label].NodeId, e.nodeID(&n.Node))
	}
	return p
}

func (*decoder) nodesByLabel(p *pb.GetLabelsToNodesResponseProto) (nodes []yarn.NodeLabel) {
	for _, group := range p.GetLabelsToNodes() {
		for _, id := range group.GetNodeId() {
			nodes = append(nodes, yarn.NodeLabel{Node: reportedNodeID(id), Label: group.GetNodeLabels()})
		}
	}
	return nodes
}

// encodeOwnLabel writes what a node says of its own partition, if anything.
func encodeOwnLabel(label *string) *pb.NodeLabelsProto {
	switch {
	case label == nil:
		return nil
	case *label == "":
		return &pb.NodeLabelsProto{}
	}
	return &pb.NodeLabelsProto{NodeLabels: []*pb.NodeLabelProto{{Name: label}}}
}

func (d *decoder) ownLabel(p *pb.NodeLabelsProto) *string {
	if p == nil {
		return nil
	}
	return new(d.onlyLabel(decodeAll(d, p.GetNodeLabels(), func(_ *decoder, l *pb.NodeLabelProto) string { return l.GetName() })))
}
