package auth

import (
	"heddle/internal/pb/field"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// AMRMTokenIdentifier is the content of an AMRM token, which authenticates an attempt's AM to the ResourceManager.
// Hadoop: AMRMTokenIdentifier.
type AMRMTokenIdentifier struct {
	Attempt yarn.AttemptID
	KeyID   int32
}

func (id AMRMTokenIdentifier) append(b []byte) []byte {
	b = appendAttempt(b, 1, id.Attempt)
	return field.Int(b, 2, id.KeyID)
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
