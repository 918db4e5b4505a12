package rpc

import "io"

// Refusal is what a server sends to a peer that it will not serve. It needs nothing of the request. Clients raise it
// as an AccessControlException, which they do not retry.
func Refusal(_ io.Reader, reason string) []byte {
	return failureFrame(nil, idConnection, errorf(ClassAccessControl, fatalUnauthorized, "%s", reason))
}
