package auth

import (
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// The kinds of token, as Token.Kind names them.
const (
	MasterKind    = "YARN_AM_RM_TOKEN"
	NodeKind      = "NMToken"
	ContainerKind = "ContainerToken"
)

// MasterIdentifier is what an AMRM token says.
type MasterIdentifier struct {
	Attempt yarn.AttemptID
	KeyID   int32
}

func (id MasterIdentifier) append(b []byte) []byte {
	return field.Int(appendAttempt(b, 1, id.Attempt), 2, id.KeyID)
}

func parseMaster(identifier []byte) (MasterIdentifier, error) {
	var p yarnpb.AMRMTokenIdentifierProto
	if err := decode(MasterKind, identifier, &p); err != nil {
		return MasterIdentifier{}, err
	}
	if p.GetAppAttemptId().GetApplicationId() == nil {
		return MasterIdentifier{}, lacks(MasterKind, "attempt")
	}
	return MasterIdentifier{attemptOf(p.AppAttemptId), p.GetKeyId()}, nil
}

// NodeIdentifier is what an NM token says.
type NodeIdentifier struct {
	Attempt yarn.AttemptID
	Node    yarn.NodeID
	User    string // who submitted the application
	KeyID   int32
}

func (id NodeIdentifier) append(b []byte) []byte {
	var room [nestedRoom]byte
	b = appendAttempt(b, 1, id.Attempt)
	b = field.Text(b, 2, field.Int(field.Text(room[:0], 1, id.Node.Host), 2, id.Node.Port))
	return field.Int(field.Text(b, 3, id.User), 4, id.KeyID)
}

func parseNode(identifier []byte) (NodeIdentifier, error) {
	var p yarnpb.NMTokenIdentifierProto
	if err := decode(NodeKind, identifier, &p); err != nil {
		return NodeIdentifier{}, err
	}
	if p.GetAppAttemptId().GetApplicationId() == nil {
		return NodeIdentifier{}, lacks(NodeKind, "attempt")
	}
	if p.NodeId == nil {
		return NodeIdentifier{}, lacks(NodeKind, "node")
	}
	node := yarn.NodeID{Host: p.NodeId.GetHost(), Port: p.NodeId.GetPort()}
	return NodeIdentifier{attemptOf(p.AppAttemptId), node, p.GetAppSubmitter(), p.GetKeyId()}, nil
}

func decode(kind string, identifier []byte, p proto.Message) error {
	if err := proto.Unmarshal(identifier, p); err != nil {
		return yarn.ErrInvalidToken.Errorf("the identifier of the %s is malformed: %v", kind, err)
	}
	return nil
}

func lacks(kind, what string) error {
	return yarn.ErrInvalidToken.Errorf("the %s names no %s: it is damaged, or of another kind", kind, what)
}

func attemptOf(p *yarnpb.ApplicationAttemptIdProto) yarn.AttemptID {
	app := p.GetApplicationId()
	return yarn.AttemptID{App: yarn.AppID{Cluster: app.GetClusterTimestamp(), Seq: app.GetId()}, Number: p.GetAttemptId()}
}
