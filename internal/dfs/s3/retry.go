package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

const longestPause = 30 * time.Second

// A backoff says how often a request is repeated, and how long the first pause is. Hadoop: S3ARetryPolicy.
type backoff struct {
	limit    int
	interval time.Duration
}

// pause is the time to wait after n earlier pauses. It varies by a quarter, so that nodes do not come back in step.
func (b backoff) pause(n int) time.Duration {
	pause := b.interval
	for ; n > 0 && 0 < pause && pause < longestPause; n-- {
		pause = min(2*pause, longestPause)
	}
	return pause - pause/4 + rand.N(pause/2+1)
}

// A permanentError is not cured by repeating the request.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// do makes a request until it succeeds, fails for good or has used up its retries.
func (b *bucket) do(ctx context.Context, request func(*minio.Core) error) error {
	var failures, throttles int
	redirected := false
	for ctx.Err() == nil {
		client := b.client.Load()
		err := request(client.Core)
		if err == nil {
			return nil
		}
		if region := otherRegion(err, client.region); region != "" && b.endpoint.crossRegion && !redirected {
			redirected = true
			if err := b.useRegion(region); err != nil {
				return err
			}
			continue
		}
		policy, used := b.failures, &failures
		if isThrottling(err) {
			policy, used = b.throttling, &throttles
		}
		if ctx.Err() == nil && (!isTransient(err) || *used >= policy.limit) {
			return b.explain(err, client.region)
		}
		select {
		case <-time.After(policy.pause(*used)):
		case <-ctx.Done():
		}
		*used++
	}
	return context.Cause(ctx)
}

func isThrottling(err error) bool {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusTooManyRequests ||
		response.Code == "SlowDown"
}

func isTransient(err error) bool {
	if is[permanentError](err) || is[*tls.CertificateVerificationError](err) || errors.Is(err, http.ErrSchemeMismatch) || isUnknownHost(err) {
		return false
	}
	response, answered := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !answered, isThrottling(err):
		return true
	case response.Code == "InternalError", response.Code == "RequestTimeout", response.Code == "OperationAborted":
		return true // the first can come with status 200
	case response.Code == "BadDigest", response.Code == "IncompleteBody":
		return true // the upload was damaged on its way
	default:
		return response.StatusCode >= http.StatusInternalServerError && response.StatusCode != http.StatusNotImplemented
	}
}

func isUnknownHost(err error) bool {
	dns, ok := errors.AsType[*net.DNSError](err)
	return ok && dns.IsNotFound
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
