package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

var smallestParts = values{"fs.s3a.multipart.size": "5M"}

func TestPartSizes(t *testing.T) {
	for _, c := range []struct {
		setting string
		size    int
		parts   []int64
	}{
		{"", 8 << 20, nil},
		{"", 8<<20 + 1, []int64{8 << 20, 1}},
		{"1K", 10 << 20, []int64{5 << 20, 5 << 20}},
		{"9M", 18<<20 + 7, []int64{9 << 20, 9 << 20, 7}},
	} {
		f := start(t)
		content := randomBytes(c.size)
		f.check(publish(f.open(values{"fs.s3a.multipart.size": c.setting}), "/file", content))
		var parts []int64
		for _, r := range f.calls("part") {
			parts = append(parts, r.ContentLength)
		}
		if !slices.Equal(parts, c.parts) {
			t.Errorf("with parts of %q, %d bytes were sent as %v", c.setting, c.size, parts)
		}
		f.wantCalls("abort", 0)
		f.wantContent(nil, "/file", content)
	}
}

func TestALargePartWaitsOnDisk(t *testing.T) {
	f := start(t)
	dir := filepath.Join(t.TempDir(), "new")
	files := f.open(values{"fs.s3a.multipart.size": "1G", "fs.s3a.buffer.dir": os.DevNull + "/x," + dir})
	f.check(files.Publish("/file", 0, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 3*memoryLimit))
		if held := w.(*upload).buffer.memory.Cap(); held > 2*memoryLimit {
			t.Errorf("the upload holds %d bytes in memory", held)
		}
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("a crash would leave %v: %v", left, err)
		}
		return err
	}))
	files = f.open(values{"fs.s3a.multipart.size": "1G", "fs.s3a.buffer.dir": os.DevNull + "/x"})
	f.wantError(publish(files, "/file", make([]byte, memoryLimit+1)), nil, "fs.s3a.buffer.dir")
}

func TestAnUploadSurvivesFailedRequests(t *testing.T) {
	f := start(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch kind, n := kindOf(r), len(f.calls(kindOf(r))); {
		case kind == "initiate" && n == 1:
			s3test.Refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
		case kind == "part" && n == 1:
			_, _ = io.CopyN(io.Discard, r.Body, 1000)
			panic(http.ErrAbortHandler)
		case kind == "part" && n == 3: // damaged on its way
			_, _ = io.CopyN(io.Discard, r.Body, 1)
			r.Body = io.NopCloser(io.MultiReader(strings.NewReader("?"), r.Body))
			next.ServeHTTP(w, r)
		case kind == "complete" && n == 1:
			s3test.Refuse(w, r, http.StatusOK, "InternalError")
		default:
			next.ServeHTTP(w, r)
		}
	})
	content := randomBytes(6 << 20)
	f.check(publish(f.open(smallestParts), "/file", content))
	f.wantCalls("part", 4)
	f.wantCalls("complete", 2)
	f.wantContent(nil, "/file", content)
}

func TestAFailedUploadIsAborted(t *testing.T) {
	broken := errors.New("the source is broken")
	for name, c := range map[string]struct {
		refused string
		then    func(cancel func()) error
		want    error
	}{
		"write fails":    {"", func(func()) error { return broken }, broken},
		"context ends":   {"", func(cancel func()) error { cancel(); return nil }, context.Canceled},
		"part refused":   {"part", func(func()) error { return nil }, fs.ErrPermission},
		"finish refused": {"complete", func(func()) error { return nil }, fs.ErrPermission},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.store("file")
			f.refuse(c.refused, 1, http.StatusForbidden, "AccessDenied")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			files, err := f.client(smallestParts).Open(ctx, yarn.URL{Scheme: "s3a", Host: "data"}, storage.Credentials{})
			f.check(err)
			err = files.Publish("/file", 0, func(w io.Writer) error {
				_, _ = w.Write(make([]byte, 6<<20)) // an error that is dropped here must still fail the upload
				return c.then(cancel)
			})
			f.wantError(err, c.want)
			f.wantCalls("abort", 1)
			f.wantContent(nil, "/file", []byte("file"))
		})
	}
}

func TestAFailedAbortIsReported(t *testing.T) {
	f := start(t)
	f.refuse("abort", 1, http.StatusForbidden, "AccessDenied")
	err := f.open(smallestParts).Publish("/file", 0, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 6<<20))
		return errors.Join(err, io.ErrNoProgress)
	})
	f.wantError(err, io.ErrNoProgress, "the parts stay in the bucket")
}

func TestTheHeadersOfNewObjects(t *testing.T) {
	const sse = "X-Amz-Server-Side-Encryption"
	key := randomBytes(32)
	digest := md5.Sum(key)
	encode := base64.StdEncoding.EncodeToString
	for name, c := range map[string]struct {
		settings, headers values
		everyRequest      bool // about an object, and not only those that create one
	}{
		"ACL": {settings: values{"acl.default": "BucketOwnerFullControl"}, headers: values{"X-Amz-Acl": "bucket-owner-full-control"}},
		"SSE-S3 by its old name": {
			settings: values{"encryption.algorithm": "SSE-KMS", "bucket.data.server-side-encryption-algorithm": "AES256"},
			headers:  values{sse: "AES256"},
		},
		"SSE-KMS": {
			settings: values{"encryption.algorithm": "sse-kms", "encryption.key": "arn:key", "encryption.context": "a=1, b = 2"},
			headers:  values{sse: "aws:kms", sse + "-Aws-Kms-Key-Id": "arn:key", sse + "-Context": encode([]byte(`{"a":"1","b":"2"}`))},
		},
		"DSSE-KMS": {settings: values{"encryption.algorithm": "DSSE-KMS"}, headers: values{sse: "aws:kms:dsse"}},
		"SSE-C": {
			settings:     values{"encryption.algorithm": "SSE-C", "bucket.data.fs.s3a.encryption.key": encode(key)},
			headers:      values{sse + "-Customer-Key": encode(key), sse + "-Customer-Key-Md5": encode(digest[:])},
			everyRequest: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			changes := values{"fs.s3a.multipart.size": "5M"}
			for option, value := range c.settings {
				changes["fs.s3a."+option] = value
			}
			files := f.open(changes)
			f.check(files.MkdirAll("/dir", 0))
			f.check(publish(files, "/small", []byte("x")))
			f.check(publish(files, "/large", make([]byte, 5<<20+1)))
			f.wantContent(changes, "/small", []byte("x"))
			for _, kind := range []string{"put", "initiate", "part", "complete", "head", "get"} {
				if len(f.calls(kind)) == 0 {
					t.Errorf("there was no %s request", kind)
				}
				for _, r := range f.calls(kind) {
					for header, want := range c.headers {
						if !c.everyRequest && kind != "put" && kind != "initiate" {
							want = ""
						}
						if got := r.Header.Get(header); got != want {
							t.Errorf("%s %s has %s: %q, want %q", r.Method, r.URL, header, got, want)
						}
					}
				}
			}
		})
	}
}
