package auth

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/pb/field"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// ContainerTokenIdentifier is the content of a container token: all that a node knows of a container, beside its launch
// context. It is how the node learns what the ResourceManager granted, though the AM brings the request. Hadoop:
// ContainerTokenIdentifier.
type ContainerTokenIdentifier struct {
	ID             yarn.ContainerID
	Node           yarn.NodeID
	User           string // who submitted the application
	Size           yarn.Resource
	Expires        time.Time // it must be started by then
	KeyID          int32
	RMIdentifier   int64 // of the ResourceManager that granted it
	Priority       int32
	Created        time.Time
	LogAggregation yarn.LogAggregationContext
	Label          string
	AM             bool // it is the attempt's ApplicationMaster
	Opportunistic  bool // only Hadoop's ResourceManager grants these
	Version        int32
	RequestID      int64
	Tags           []string
}

// For returns the identifier of container c. It takes from id the fields that all containers of one attempt share.
func (id ContainerTokenIdentifier) For(c *yarn.Container) ContainerTokenIdentifier {
	id.ID = c.ID
	id.Node = c.Node
	id.Size = c.Size
	id.Priority = c.Priority
	id.Version = c.Version
	id.RequestID = c.RequestID
	id.Label = c.Label
	id.Tags = c.Tags
	return id
}

// sameCommonFields reports whether the identifiers that For makes of two containers differ only in their ids and nodes.
func sameCommonFields(a, b *yarn.Container) bool {
	return a.Size == b.Size && a.Priority == b.Priority && a.Version == b.Version && a.RequestID == b.RequestID &&
		a.Label == b.Label && slices.Equal(a.Tags, b.Tags)
}

func (id *ContainerTokenIdentifier) append(b []byte, types yarn.ResourceTypes) []byte {
	b = appendIDAndNode(b, id.ID, id.Node)
	return id.appendCommonFields(b, types)
}

// appendIDAndNode writes the first two fields.
func appendIDAndNode(b []byte, id yarn.ContainerID, node yarn.NodeID) []byte {
	b, start := field.Open(b, 1)
	b = appendAttempt(b, 2, id.Attempt)
	b = field.Int(b, 3, id.ID)
	b = field.Close(b, start)
	b, start = field.Open(b, 2)
	return field.Close(strconv.AppendInt(append(append(b, node.Host...), ':'), int64(node.Port), 10), start)
}

// appendCommonFields writes the other fields, which are mostly the same for the containers of one response.
func (id *ContainerTokenIdentifier) appendCommonFields(b []byte, types yarn.ResourceTypes) []byte {
	role := yarnpb.ContainerTypeProto_TASK
	execution := yarnpb.ExecutionTypeProto_GUARANTEED
	if id.AM {
		role = yarnpb.ContainerTypeProto_APPLICATION_MASTER
	}
	if id.Opportunistic {
		execution = yarnpb.ExecutionTypeProto_OPPORTUNISTIC
	}
	var scratch [scratchSize]byte
	inner := scratch[:0]
	b = field.Text(b, 3, id.User)
	b = field.Text(b, 4, appendSize(inner, id.Size, types))
	b = field.Int(b, 5, id.Expires.UnixMilli())
	b = field.Int(b, 6, id.KeyID)
	b = field.Int(b, 7, id.RMIdentifier)
	b = field.Text(b, 8, field.Int(inner, 1, id.Priority))
	b = field.Int(b, 9, id.Created.UnixMilli())
	if id.LogAggregation != (yarn.LogAggregationContext{}) {
		b = field.Text(b, 10, appendLogAggregation(inner, id.LogAggregation))
	}
	b = field.Text(b, 11, id.Label)
	b = field.Int(b, 12, role)
	b = field.Int(b, 13, execution)
	b = field.Int(b, 14, id.Version)
	b = field.Int(b, 15, id.RequestID)
	for _, tag := range id.Tags {
		b = field.Text(b, 16, tag)
	}
	return b
}

func appendSize(b []byte, size yarn.Resource, types yarn.ResourceTypes) []byte {
	b = field.Int(b, 1, size[yarn.Memory])
	b = field.Int(b, 2, int32(size[yarn.VCores]))
	for i, name := range types {
		if amount := size[yarn.FirstCustom+i]; amount != 0 {
			var scratch [scratchSize]byte
			b = field.Text(b, 3, field.Int(field.Text(scratch[:0], 1, name), 2, amount))
		}
	}
	return b
}

func appendLogAggregation(b []byte, logs yarn.LogAggregationContext) []byte {
	b = field.Text(b, 1, logs.Include)
	b = field.Text(b, 2, logs.Exclude)
	b = field.Text(b, 3, logs.RolledInclude)
	b = field.Text(b, 4, logs.RolledExclude)
	if logs.PolicyClass != "" { // Java would try to load a class with no name
		b = field.Text(b, 5, logs.PolicyClass)
	}
	if logs.PolicyParams != "" {
		b = field.Text(b, 6, logs.PolicyParams)
	}
	return b
}

// ParseContainerToken reads the identifier of a container token, and does not check it: NodeKeys.VerifyContainer does.
// Like Java, it drops the resource types that it was not told of.
func ParseContainerToken(identifier []byte, types yarn.ResourceTypes) (ContainerTokenIdentifier, error) {
	var p yarnpb.ContainerTokenIdentifierProto
	if err := decode(ContainerTokenKind, identifier, &p); err != nil {
		return ContainerTokenIdentifier{}, err
	}
	node, hasNode := nodeOf(p.GetNmHostAddr())
	switch {
	case p.GetContainerId().GetAppAttemptId().GetApplicationId() == nil:
		return ContainerTokenIdentifier{}, missingField(ContainerTokenKind, "container")
	case !hasNode:
		return ContainerTokenIdentifier{}, missingField(ContainerTokenKind, "node")
	case p.Resource == nil:
		return ContainerTokenIdentifier{}, missingField(ContainerTokenKind, "size")
	}
	return ContainerTokenIdentifier{
		ID:             yarn.ContainerID{Attempt: attemptOf(p.ContainerId.AppAttemptId), ID: p.ContainerId.GetId()},
		Node:           node,
		User:           p.GetAppSubmitter(),
		Size:           sizeOf(p.Resource, types),
		Expires:        time.UnixMilli(p.GetExpiryTimeStamp()),
		KeyID:          p.GetMasterKeyId(),
		RMIdentifier:   p.GetRmIdentifier(),
		Priority:       p.GetPriority().GetPriority(),
		Created:        time.UnixMilli(p.GetCreationTime()),
		LogAggregation: logAggregationOf(p.LogAggregationContext),
		Label:          p.GetNodeLabelExpression(),
		// An absent type reads as the first, which is the AM.
		AM:            p.ContainerType != nil && *p.ContainerType == yarnpb.ContainerTypeProto_APPLICATION_MASTER,
		Opportunistic: p.GetExecutionType() == yarnpb.ExecutionTypeProto_OPPORTUNISTIC,
		Version:       p.GetVersion(),
		RequestID:     p.GetAllocationRequestId(),
		Tags:          p.GetAllocationTags(),
	}, nil
}

// nodeOf undoes NodeID.String, which does not bracket an IPv6 host.
func nodeOf(text string) (yarn.NodeID, bool) {
	colon := strings.LastIndexByte(text, ':')
	port, err := strconv.ParseInt(text[colon+1:], 10, 32)
	if colon < 0 || err != nil {
		return yarn.NodeID{}, false
	}
	return yarn.NodeID{Host: text[:colon], Port: int32(port)}, true
}

func sizeOf(p *yarnpb.ResourceProto, types yarn.ResourceTypes) yarn.Resource {
	size := yarn.Size(p.GetMemory(), int64(p.GetVirtualCores()))
	for _, entry := range p.ResourceValueMap {
		if i, ok := types.Index(entry.GetKey()); ok && i >= yarn.FirstCustom {
			size[i] = entry.GetValue()
		}
	}
	return size
}

func logAggregationOf(p *yarnpb.LogAggregationContextProto) yarn.LogAggregationContext {
	if p == nil {
		return yarn.LogAggregationContext{}
	}
	return yarn.LogAggregationContext{
		Include:       p.GetIncludePattern(),
		Exclude:       p.GetExcludePattern(),
		RolledInclude: p.GetRolledLogsIncludePattern(),
		RolledExclude: p.GetRolledLogsExcludePattern(),
		PolicyClass:   p.GetLogAggregationPolicyClassName(),
		PolicyParams:  p.GetLogAggregationPolicyParameters(),
	}
}
