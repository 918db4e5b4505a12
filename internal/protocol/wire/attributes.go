package wire

import (
	"slices"
	"strings"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// maxAttributeText bounds each of an attribute's prefix, name and value.
const maxAttributeText = 255

// AttributeKeys lists the attributes that some node has.
var AttributeKeys = method("getClusterNodeAttributes", nothing,
	message(
		func(e *encoder, v []yarn.AttributeKey) *pb.GetClusterNodeAttributesResponseProto {
			return &pb.GetClusterNodeAttributesResponseProto{NodeAttributes: encodeAll(e, v, (*encoder).attributeInfo)}
		},
		func(d *decoder, p *pb.GetClusterNodeAttributesResponseProto) []yarn.AttributeKey {
			return decodeAll(d, p.GetNodeAttributes(), (*decoder).attributeInfo)
		}))

// AttributeHosts lists the hosts that have each of some attributes.
var AttributeHosts = method("getAttributesToNodes",
	message(
		func(e *encoder, v []yarn.AttributeKey) *pb.GetAttributesToNodesRequestProto {
			return &pb.GetAttributesToNodesRequestProto{NodeAttributes: encodeAll(e, v, (*encoder).attributeKey)}
		},
		func(d *decoder, p *pb.GetAttributesToNodesRequestProto) []yarn.AttributeKey {
			return decodeAll(d, p.GetNodeAttributes(), (*decoder).attributeKey)
		}),
	message(
		func(e *encoder, v []yarn.AttributeHosts) *pb.GetAttributesToNodesResponseProto {
			return &pb.GetAttributesToNodesResponseProto{AttributesToNodes: encodeAll(e, v, (*encoder).attributeHosts)}
		},
		func(d *decoder, p *pb.GetAttributesToNodesResponseProto) []yarn.AttributeHosts {
			return decodeAll(d, p.GetAttributesToNodes(), (*decoder).attributeHosts)
		}))

// HostAttributes lists the attributes of some hosts.
var HostAttributes = method("getNodesToAttributes",
	message(
		func(_ *encoder, v []string) *pb.GetNodesToAttributesRequestProto {
			return &pb.GetNodesToAttributesRequestProto{Hostnames: v}
		},
		func(d *decoder, p *pb.GetNodesToAttributesRequestProto) []string {
			return decodeAll(d, p.GetHostnames(), (*decoder).attributeHost)
		}),
	message(
		func(e *encoder, v []yarn.HostAttributes) *pb.GetNodesToAttributesResponseProto {
			return &pb.GetNodesToAttributesResponseProto{NodesToAttributes: encodeAll(e, v, (*encoder).hostAttributes)}
		},
		func(d *decoder, p *pb.GetNodesToAttributesResponseProto) []yarn.HostAttributes {
			return decodeAll(d, p.GetNodesToAttributes(), (*decoder).hostAttributes)
		}))

// ChangeAttributes changes the centralized attributes of hosts.
var ChangeAttributes = method("mapAttributesToNodes", message((*encoder).attributeChange, (*decoder).attributeChange), nothing)

func (e *encoder) attributeChange(c yarn.AttributeChange) *pb.NodesToAttributesMappingRequestProto {
	return &pb.NodesToAttributesMappingRequestProto{
		Operation:          (*pb.NodesToAttributesMappingRequestProto_AttributeMappingOperationTypeProto)(&c.Op),
		NodeToAttributes:   encodeAll(e, c.Hosts, (*encoder).hostAttributes),
		FailOnUnknownNodes: &c.OnlyKnown,
	}
}

func (d *decoder) attributeChange(p *pb.NodesToAttributesMappingRequestProto) yarn.AttributeChange {
	return yarn.AttributeChange{
		Op:        enum(d, "operation", new(p.GetOperation()), yarn.AttributesReplace, yarn.AttributesRemove),
		Hosts:     decodeAll(d, p.GetNodeToAttributes(), (*decoder).hostAttributes),
		OnlyKnown: p.GetFailOnUnknownNodes(),
	}
}

func (*encoder) attributeKey(k *yarn.AttributeKey) *pb.NodeAttributeKeyProto {
	return &pb.NodeAttributeKeyProto{AttributePrefix: &k.Prefix, AttributeName: &k.Name}
}

func (d *decoder) attributeKey(p *pb.NodeAttributeKeyProto) yarn.AttributeKey {
	return yarn.AttributeKey{
		Prefix: d.attributeText("an attribute's prefix", p.GetAttributePrefix()),
		Name:   d.attributeText("an attribute's name", p.GetAttributeName()),
	}
}

func (d *decoder) attributeText(field, s string) string {
	return d.text(field, strings.TrimSpace(s), maxAttributeText)
}

func (d *decoder) attributeHost(s string) string {
	return d.name("a host", strings.TrimSpace(s), maxHost)
}

func (e *encoder) attributeInfo(k *yarn.AttributeKey) *pb.NodeAttributeInfoProto {
	return &pb.NodeAttributeInfoProto{AttributeKey: e.attributeKey(k), AttributeType: new(pb.NodeAttributeTypeProto_STRING)}
}

func (d *decoder) attributeInfo(p *pb.NodeAttributeInfoProto) yarn.AttributeKey {
	return d.attributeKey(p.GetAttributeKey())
}

func (e *encoder) attribute(a *yarn.NodeAttribute) *pb.NodeAttributeProto {
	return &pb.NodeAttributeProto{
		AttributeKey: e.attributeKey(&a.Key), AttributeType: new(pb.NodeAttributeTypeProto_STRING), AttributeValue: &a.Value,
	}
}

// attributes reads a set, which comes in any order. Whoever keeps it checks it with yarn.NewNodeAttributes.
func (d *decoder) attributes(list []*pb.NodeAttributeProto) yarn.NodeAttributes {
	attributes := decodeAll(d, list, func(d *decoder, p *pb.NodeAttributeProto) yarn.NodeAttribute {
		return yarn.NodeAttribute{Key: d.attributeKey(p.GetAttributeKey()), Value: d.attributeText("an attribute's value", p.GetAttributeValue())}
	})
	slices.SortFunc(attributes, func(a, b yarn.NodeAttribute) int { return a.Key.Compare(b.Key) })
	return attributes
}

func (e *encoder) hostAttributes(h *yarn.HostAttributes) *pb.NodeToAttributesProto {
	return &pb.NodeToAttributesProto{Node: &h.Host, NodeAttributes: encodeAll(e, h.Attributes, (*encoder).attribute)}
}

func (d *decoder) hostAttributes(p *pb.NodeToAttributesProto) yarn.HostAttributes {
	return yarn.HostAttributes{Host: d.attributeHost(p.GetNode()), Attributes: d.attributes(p.GetNodeAttributes())}
}

func (e *encoder) attributeHosts(a *yarn.AttributeHosts) *pb.AttributeToNodesProto {
	return &pb.AttributeToNodesProto{
		NodeAttribute: e.attributeKey(&a.Key),
		NodeValueMap: encodeAll(e, a.Hosts, func(_ *encoder, h *yarn.HostValue) *pb.NodeToAttributeValueProto {
			return &pb.NodeToAttributeValueProto{Hostname: &h.Host, AttributeValue: &h.Value}
		}),
	}
}

func (d *decoder) attributeHosts(p *pb.AttributeToNodesProto) yarn.AttributeHosts {
	return yarn.AttributeHosts{
		Key: d.attributeKey(p.GetNodeAttribute()),
		Hosts: decodeAll(d, p.GetNodeValueMap(), func(_ *decoder, p *pb.NodeToAttributeValueProto) yarn.HostValue {
			return yarn.HostValue{Host: p.GetHostname(), Value: p.GetAttributeValue()}
		}),
	}
}

// ownAttributes writes what a node says of its own attributes, if anything.
func (e *encoder) ownAttributes(attributes *yarn.NodeAttributes) *pb.NodeAttributesProto {
	if attributes == nil {
		return nil
	}
	return &pb.NodeAttributesProto{NodeAttributes: encodeAll(e, *attributes, (*encoder).attribute)}
}

func (d *decoder) ownAttributes(p *pb.NodeAttributesProto) *yarn.NodeAttributes {
	if p == nil {
		return nil
	}
	return new(d.attributes(p.GetNodeAttributes()))
}
