// Package s3test runs an S3 server on loopback, for tests and benchmarks. It is gofakes3, which keeps its objects in memory,
// behind a check of each request's signature.
//
//	server := s3test.Start("logs")
//	defer server.Close()
//	settings := server.Settings() // for core-site.xml; Heddle and Hadoop then reach s3a://logs
//
// Give every program that uses it the variable in NoMetadata.
package s3test

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// The only credentials that the server accepts, and the region of its settings.
const (
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
	Region    = "test-region-1"
)

// NoMetadata is the environment variable that stops Heddle and the AWS SDK from asking an instance metadata service.
const NoMetadata = "AWS_EC2_METADATA_DISABLED=true"

// An Interceptor sees each request first. It answers it, or passes it to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// A Server is a running S3 server.
type Server struct {
	URL string // http://127.0.0.1:PORT

	http        *httptest.Server
	backend     *s3mem.Backend
	interceptor atomic.Pointer[Interceptor]
}

// Start starts a server with the given empty buckets. Like httptest.NewServer, it panics if it cannot.
func Start(buckets ...string) *Server {
	s := &Server{backend: s3mem.New()}
	for _, bucket := range buckets {
		if err := s.backend.CreateBucket(bucket); err != nil {
			panic(err)
		}
	}
	store := authenticate(gofakes3.New(markerBackend{s.backend}, gofakes3.WithoutVersioning()).Server())
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}))
	s.URL = s.http.URL
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Settings aim s3a:// at the server. They name the region and the credentials provider, so that no client looks for either.
func (s *Server) Settings() map[string]string {
	return map[string]string{
		"fs.s3a.endpoint":                 s.URL,
		"fs.s3a.endpoint.region":          Region,
		"fs.s3a.path.style.access":        "true",
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		"fs.s3a.access.key":               AccessKey,
		"fs.s3a.secret.key":               SecretKey,
	}
}

// Intercept replaces the interceptor. Nil removes it.
func (s *Server) Intercept(intercept Interceptor) { s.interceptor.Store(&intercept) }

// Put stores an object without a request.
func (s *Server) Put(bucket, key string, content []byte) error {
	return s.PutFrom(bucket, key, bytes.NewReader(content), int64(len(content)))
}

// PutFrom is Put for content that the caller does not hold in memory.
func (s *Server) PutFrom(bucket, key string, content io.Reader, size int64) error {
	metadata := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
	_, err := s.backend.PutObject(bucket, key, metadata, content, size, nil)
	return err
}

// Get returns an object's content without a request.
func (s *Server) Get(bucket, key string) ([]byte, error) {
	object, err := s.backend.GetObject(bucket, key, nil)
	if err != nil {
		return nil, err
	}
	defer object.Contents.Close()
	return io.ReadAll(object.Contents)
}

// Keys returns all the keys in a bucket, sorted.
func (s *Server) Keys(bucket string) (keys []string, err error) {
	listing, err := s.backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	if err != nil {
		return nil, err
	}
	for _, object := range listing.Contents {
		keys = append(keys, object.Key)
	}
	return keys, nil
}

// Refuse answers a request with one of S3's errors, such as 503 SlowDown.
func Refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body) // or the client may see a broken connection instead
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	type Error struct{ Code, Message string }
	_ = xml.NewEncoder(w).Encode(Error{code, http.StatusText(status)})
}
