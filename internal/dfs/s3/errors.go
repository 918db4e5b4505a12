package s3

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
)

var (
	errChanged    = permanentError{errors.New("the object was replaced or removed while it was being read")}
	errProxyLogin = permanentError{errors.New("the proxy wants a login; check fs.s3a.proxy.username and fs.s3a.proxy.password")}
)

// A refusal is an error response from the server, with its cause and fix.
type refusal struct {
	status int
	kind   error // an error of package fs, or nil
	text   string
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// explain turns the last error of a request into one that names the setting to look at.
func (b *bucket) explain(err error, region string) error {
	if response, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return b.explainResponse(response, region)
	}
	if permanent, ok := errors.AsType[permanentError](err); ok {
		return permanent
	}
	if is[credentialsError](err) {
		return err
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the caller's error has the object's name
	}
	fix := "check " + b.endpoint.key
	switch {
	case is[*tls.CertificateVerificationError](err):
		fix = "add its issuer to the system's certificates, or name a file of them in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		fix = "start " + b.endpoint.key + " with http://, or set fs.s3a.connection.ssl.enabled to false"
	case b.connection.proxy != nil:
		fix += " and fs.s3a.proxy.host"
	case isUnknownHost(err) && !b.endpoint.pathStyle:
		fix += ", and set " + b.endpoint.pathStyleKey + " to true if its buckets have no host names"
	}
	return fmt.Errorf("no answer from %s: %w; %s", b.endpoint.url.Host, err, fix)
}

func (b *bucket) explainResponse(response minio.ErrorResponse, region string) error {
	refuse := func(kind error, format string, args ...any) error {
		return &refusal{status: response.StatusCode, kind: kind, text: fmt.Sprintf(format, args...)}
	}
	server := b.endpoint.url.Host
	switch response.Code {
	case "NoSuchKey":
		return fs.ErrNotExist
	case "NoSuchBucket": // not fs.ErrNotExist, which callers take for a directory that nobody has made yet
		return refuse(nil, "%s has no bucket %s; check its name and %s", server, b.name, b.endpoint.key)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "InvalidSecurity":
		return refuse(fs.ErrPermission, "%s rejects the credentials (%s); check %s", server, response.Code, b.chain.origin())
	case "RequestTimeTooSkewed":
		return refuse(nil, "this machine's clock differs too much from that of %s; set it right", server)
	case "PreconditionFailed":
		return errChanged
	}
	// In place of a code, minio-go gives the status line of a response that is not S3's. A proxy's page may repeat our headers.
	answer := fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if response.Code != "" && !strings.Contains(response.Code, " ") {
		answer = fmt.Sprintf("%.300q", response.Code+": "+response.Message)
	}
	switch other := otherRegion(response, region); {
	case other != "":
		return refuse(nil, "the bucket is in the region %.40q, not in %s; set %s", other, region, b.endpoint.regionKey)
	case response.StatusCode == http.StatusProxyAuthRequired:
		return errProxyLogin
	case response.StatusCode == http.StatusForbidden, response.Code == "AccessDenied":
		return refuse(fs.ErrPermission, "%s denies access (%s); check the bucket's policy, and %s", server, answer, b.chain.origin())
	default:
		return refuse(nil, "%s answers %s", server, answer)
	}
}
