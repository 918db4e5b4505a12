package rpc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"heddle/internal/pb/ipcpb"
)

// The exception classes of this package's own errors. None is plain java.io.IOException, which Java
// clients retry for a quarter of an hour.
const (
	ClassInvalidToken   = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
	ClassAccessControl  = "org.apache.hadoop.security.AccessControlException"
	ClassAuthorization  = "org.apache.hadoop.security.authorize.AuthorizationException"
	ClassNoSuchMethod   = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	ClassNoSuchProtocol = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"

	classVersionMismatch = "org.apache.hadoop.ipc.RPC$VersionMismatch"
	classBusy            = "org.apache.hadoop.ipc.RetriableException"
	classStandby         = "org.apache.hadoop.ipc.StandbyException"
	classServer          = "org.apache.hadoop.ipc.RpcServerException"
	classBadRequest      = "java.lang.IllegalArgumentException"
	classInternal        = "java.lang.RuntimeException"
)

// maxMessage bounds an error's text in both directions, since it may quote whatever a peer sent.
const maxMessage = 4096

// Error is a Java exception. A handler returns one to choose the class that its caller sees, and a Client returns
// one for whatever the server refused, be it the call or the whole connection.
type Error struct {
	Class   string
	Message string
	// Internal makes Stats count it as a fault of the server, whatever its class. It is not sent.
	Internal bool

	detail errorDetail // zero in a handler's own errors
}

func (e *Error) Error() string { return e.Message }

// FromMethod reports whether a client got the error from the method that it called, and not from a failed login or the RPC layer.
func (e *Error) FromMethod() bool { return e.detail == detailApplication }

// busy reports whether the server was at its limit of calls or connections, and so has not run the call.
func (e *Error) busy() bool { return e.Class == classBusy && e.detail != detailApplication }

// ConnError is a call that got no answer: the server could not be reached or was busy, or the connection broke.
type ConnError struct {
	Address string
	Sent    bool // the server may have received the call
	Err     error
}

func (e *ConnError) Error() string {
	if e.Sent {
		return fmt.Sprintf("lost the connection to %s: %v", e.Address, e.Err)
	}
	return fmt.Sprintf("cannot reach %s: %v", e.Address, e.Err)
}

// Unwrap gives the cause.
func (e *ConnError) Unwrap() error { return e.Err }

// TimedOut reports whether the server was silent, as opposed to refusing or closing the connection.
func (e *ConnError) TimedOut() bool {
	_, ok := errors.AsType[timeoutError](e.Err)
	return ok
}

// A timeoutError does not match context.DeadlineExceeded, so that it is not mistaken for the end of the caller's context.
type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(e)) }

type errorDetail = ipcpb.RpcResponseHeaderProto_RpcErrorCodeProto

const (
	detailApplication     = ipcpb.RpcResponseHeaderProto_ERROR_APPLICATION
	detailNoSuchMethod    = ipcpb.RpcResponseHeaderProto_ERROR_NO_SUCH_METHOD
	detailNoSuchProtocol  = ipcpb.RpcResponseHeaderProto_ERROR_NO_SUCH_PROTOCOL
	detailBusy            = ipcpb.RpcResponseHeaderProto_ERROR_RPC_SERVER
	detailBadReply        = ipcpb.RpcResponseHeaderProto_ERROR_SERIALIZING_RESPONSE
	detailVersionMismatch = ipcpb.RpcResponseHeaderProto_ERROR_RPC_VERSION_MISMATCH

	// From fatalUnknown up, an error ends the connection.
	fatalUnknown      = ipcpb.RpcResponseHeaderProto_FATAL_UNKNOWN
	fatalKind         = ipcpb.RpcResponseHeaderProto_FATAL_UNSUPPORTED_SERIALIZATION
	fatalHeader       = ipcpb.RpcResponseHeaderProto_FATAL_INVALID_RPC_HEADER
	fatalUndecodable  = ipcpb.RpcResponseHeaderProto_FATAL_DESERIALIZING_REQUEST
	fatalVersion      = ipcpb.RpcResponseHeaderProto_FATAL_VERSION_MISMATCH
	fatalUnauthorized = ipcpb.RpcResponseHeaderProto_FATAL_UNAUTHORIZED
)

func errorf(class string, detail errorDetail, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...), detail: detail}
}

// exception turns the error of a handler or an Authenticator into an *Error. The class applies unless err names its
// own. The detail is never err's: a handler that passes on another server's fatal error must not end its own caller's
// connection.
func exception(err error, class string, detail errorDetail) *Error {
	refusal := &Error{Class: class, Message: err.Error(), detail: detail}
	if own, ok := errors.AsType[*Error](err); ok && own.Class != "" {
		refusal.Class = own.Class
		refusal.Internal = own.Internal
	}
	return refusal
}

func truncateMessage(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(message, "?")
}

// Refusal is what a server sends to a peer that it will not serve. It needs nothing of the request. Clients raise it
// as an AccessControlException, which they do not retry.
func Refusal(_ io.Reader, reason string) []byte {
	return failureFrame(nil, idConnection, errorf(ClassAccessControl, fatalUnauthorized, "%s", reason))
}
