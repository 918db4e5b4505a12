package yarn

import (
	"errors"
	"fmt"
)

// A Kind classifies an error by what the caller should do next. Each Kind stands for one of Hadoop's exception classes,
// which Java clients catch; wire.ExceptionClass has the table. A Kind is itself an error, so errors.Is(err,
// yarn.ErrAppNotFound) works.
type Kind string

func (k Kind) Error() string { return string(k) }

// The kinds of error. An error with which a daemon answers a call is called a refusal.
const (
	ErrRefused                Kind = "refused"          // any ordinary refusal; clients give up at once
	ErrInternal               Kind = "internal failure" // no fault of the caller's; in RPC, an ordinary refusal
	ErrStandby                Kind = "not the active ResourceManager"
	ErrRetriable              Kind = "briefly unavailable"
	ErrAppNotFound            Kind = "application not found"
	ErrAttemptNotFound        Kind = "attempt not found"
	ErrContainerNotFound      Kind = "container not found"
	ErrNotRegistered          Kind = "ApplicationMaster not registered"
	ErrInvalidAMRequest       Kind = "invalid ApplicationMaster request"
	ErrInvalidResourceRequest Kind = "invalid resource request"
	ErrInvalidRelease         Kind = "invalid container release"
	ErrInvalidBlacklist       Kind = "invalid blacklist request"
	ErrInvalidLabel           Kind = "invalid label request"
	ErrFeatureOff             Kind = "feature not enabled"
	ErrInvalidToken           Kind = "invalid token"
	ErrAccessDenied           Kind = "access denied"
	ErrNodeNotReady           Kind = "node not ready"
	ErrInvalidContainer       Kind = "invalid container"
	ErrInvalidAuxService      Kind = "invalid auxiliary service"
)

// Error is a refusal with its message. Hadoop: YarnException and its subclasses.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets errors.Is match the Kind.
func (e *Error) Unwrap() error { return e.Kind }

// Errorf makes a refusal of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// KindOf finds the Kind in err's chain. An error without one is an ordinary refusal.
func KindOf(err error) Kind {
	if kind, ok := errors.AsType[Kind](err); ok {
		return kind
	}
	return ErrRefused
}
