package session

import "heddle/internal/yarn"

// A sequence says where a request stands in relation to the last response.
type sequence uint8

const (
	inOrder   sequence = iota // it acknowledges the last response
	repeated                  // its sender never got the last response
	outOfStep                 // neither
)

func sequenceOf(requestID, lastResponseID int32) sequence {
	switch lastResponseID {
	case requestID:
		return inOrder
	case yarn.NextResponseID(requestID):
		return repeated
	}
	return outOfStep
}
