package auth

import (
	"heddle/internal/pb/field"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// NMTokenIdentifier is the content of an NM token, which authenticates one attempt to one NodeManager. The
// ResourceManager signs it (SecretManager.NMToken), and the node verifies it (NodeKeys.NMTokenPassword). The package's
// comment follows a token from one to the other. Hadoop: NMTokenIdentifier.
type NMTokenIdentifier struct {
	Attempt yarn.AttemptID
	Node    yarn.NodeID // the only node that accepts the token
	User    string      // who submitted the application
	KeyID   int32       // of the master key that signed it
}

func (id NMTokenIdentifier) append(b []byte) []byte {
	var scratch [scratchSize]byte
	b = appendAttempt(b, 1, id.Attempt)
	b = field.Text(b, 2, field.Int(field.Text(scratch[:0], 1, id.Node.Host), 2, id.Node.Port))
	b = field.Text(b, 3, id.User)
	return field.Int(b, 4, id.KeyID)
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
