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

// Identifiers are written by hand, for two reasons. Every grant needs one, and the generated code allocates for each
// field. And Java checks a signature against its own re-encoding of the identifier, so the bytes must be the ones that
// it would write: each field once, in order of number, which Go's protobuf does not promise.

// scratchSize is stack space for an inner message. One that is larger moves to the heap.
const scratchSize = 96

func appendAttempt(b []byte, number uint64, id yarn.AttemptID) []byte {
	b, attempt := field.Open(b, number)
	b, app := field.Open(b, 1)
	b = field.Int(b, 1, id.App.Seq)
	b = field.Int(b, 2, id.App.Cluster)
	b = field.Close(b, app)
	b = field.Int(b, 2, id.Number)
	return field.Close(b, attempt)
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
