package auth

import (
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// The kinds of token, as Token.Kind names them.
const (
	AMRMTokenKind      = "YARN_AM_RM_TOKEN"
	NMTokenKind        = "NMToken"
	ContainerTokenKind = "ContainerToken"
)

// AMRMTokenIdentifier is what an AMRM token says.
type AMRMTokenIdentifier struct {
	Attempt yarn.AttemptID
	KeyID   int32
}

func (id AMRMTokenIdentifier) append(b []byte) []byte {
	return field.Int(appendAttempt(b, 1, id.Attempt), 2, id.KeyID)
}

func parseAMRMToken(identifier []byte) (AMRMTokenIdentifier, error) {
	var p yarnpb.AMRMTokenIdentifierProto
	if err := decode(AMRMTokenKind, identifier, &p); err != nil {
		return AMRMTokenIdentifier{}, err
	}
	if p.GetAppAttemptId().GetApplicationId() == nil {
		return AMRMTokenIdentifier{}, missingField(AMRMTokenKind, "attempt")
	}
	return AMRMTokenIdentifier{attemptOf(p.AppAttemptId), p.GetKeyId()}, nil
}

// NMTokenIdentifier is what an NM token says.
type NMTokenIdentifier struct {
	Attempt yarn.AttemptID
	Node    yarn.NodeID
	User    string // who submitted the application
	KeyID   int32
}

func (id NMTokenIdentifier) append(b []byte) []byte {
	var scratch [scratchSize]byte
	b = appendAttempt(b, 1, id.Attempt)
	b = field.Text(b, 2, field.Int(field.Text(scratch[:0], 1, id.Node.Host), 2, id.Node.Port))
	return field.Int(field.Text(b, 3, id.User), 4, id.KeyID)
}

func parseNMToken(identifier []byte) (NMTokenIdentifier, error) {
	var p yarnpb.NMTokenIdentifierProto
	if err := decode(NMTokenKind, identifier, &p); err != nil {
		return NMTokenIdentifier{}, err
	}
	if p.GetAppAttemptId().GetApplicationId() == nil {
		return NMTokenIdentifier{}, missingField(NMTokenKind, "attempt")
	}
	if p.NodeId == nil {
		return NMTokenIdentifier{}, missingField(NMTokenKind, "node")
	}
	node := yarn.NodeID{Host: p.NodeId.GetHost(), Port: p.NodeId.GetPort()}
	return NMTokenIdentifier{attemptOf(p.AppAttemptId), node, p.GetAppSubmitter(), p.GetKeyId()}, nil
}

func decode(kind string, identifier []byte, p proto.Message) error {
	if err := proto.Unmarshal(identifier, p); err != nil {
		return yarn.ErrInvalidToken.Errorf("the identifier of the %s is malformed: %v", kind, err)
	}
	return nil
}

func missingField(kind, what string) error {
	return yarn.ErrInvalidToken.Errorf("the %s names no %s: it is damaged, or of another kind", kind, what)
}

func attemptOf(p *yarnpb.ApplicationAttemptIdProto) yarn.AttemptID {
	app := p.GetApplicationId()
	return yarn.AttemptID{App: yarn.AppID{Cluster: app.GetClusterTimestamp(), Seq: app.GetId()}, Number: p.GetAttemptId()}
}
