package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// TestMain keeps the developer's own AWS account out of the tests.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	name, value, _ := strings.Cut(s3test.NoMetadata, "=")
	os.Setenv(name, value)
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

type values = map[string]string

// A fixture is a server with the bucket "data", and a record of the requests that it has had.
type fixture struct {
	*testing.T
	*s3test.Server

	mu       sync.Mutex
	requests []*http.Request
}

func start(t *testing.T) *fixture {
	f := &fixture{T: t, Server: s3test.Start("data")}
	t.Cleanup(f.Close)
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	return f
}

// intercept starts a new record of requests.
func (f *fixture) intercept(intercept s3test.Interceptor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = nil
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.mu.Lock()
		f.requests = append(f.requests, r.Clone(context.Background()))
		f.mu.Unlock()
		intercept(w, r, next)
	})
}

// onCall lets handle answer the nth request of a kind, from 1, if it returns true.
func (f *fixture) onCall(kind string, handle func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) bool) {
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if kindOf(r) != kind || !handle(len(f.calls(kind)), w, r, next) {
			next.ServeHTTP(w, r)
		}
	})
}

// refuse answers the first requests of a kind with an error.
func (f *fixture) refuse(kind string, times, status int, code string) {
	f.onCall(kind, func(n int, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if n <= times {
			s3test.Refuse(w, r, status, code)
		}
		return n <= times
	})
}

func kindOf(r *http.Request) string {
	switch query := r.URL.Query(); {
	case query.Has("uploads"):
		return "initiate"
	case query.Has("uploadId"):
		return values{"PUT": "part", "POST": "complete", "DELETE": "abort"}[r.Method]
	case query.Has("delete"):
		return "delete-batch"
	case query.Has("prefix"):
		return "list"
	}
	return strings.ToLower(r.Method)
}

func (f *fixture) calls(kind string) (found []*http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.requests {
		if kind == "" || kindOf(r) == kind {
			found = append(found, r)
		}
	}
	return found
}

func (f *fixture) wantCalls(kind string, want int) {
	f.Helper()
	if got := len(f.calls(kind)); got != want {
		f.Errorf("the server had %d requests of the kind %q, want %d", got, kind, want)
	}
}

// client has the server's settings with changes, in which an empty value removes a setting. It can connect only to loopback.
func (f *fixture) client(changes values) *Client {
	settings := f.Settings()
	settings["fs.s3a.retry.interval"] = "0"
	settings["fs.s3a.retry.throttle.interval"] = "0"
	settings["fs.s3a.buffer.dir"] = f.TempDir()
	maps.Copy(settings, changes)
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	c := New(ReadSettings(conf.FromMap(settings).Reader()))
	dial := c.dial
	c.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			f.Errorf("the client tried to connect to %s", address)
			return nil, permanentError{errors.New("not loopback")}
		}
		return dial(ctx, network, address)
	}
	return c
}

func (f *fixture) openBucket(bucket string, changes values) (storage.FS, error) {
	return f.client(changes).Open(f.Context(), yarn.URL{Scheme: "s3a", Host: bucket}, storage.Credentials{})
}

func (f *fixture) open(changes values) storage.FS {
	f.Helper()
	files, err := f.openBucket("data", changes)
	f.check(err)
	return files
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// wantError checks that err is of a kind, unless that is nil, holds each of the texts, and holds no secret.
func (f *fixture) wantError(err, kind error, texts ...string) {
	f.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		f.Fatalf("got the error %v, want %v with %q", err, kind, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.Errorf("%q is not in the error: %v", text, err)
		}
	}
	if strings.Contains(err.Error(), s3test.SecretKey) || strings.Contains(err.Error(), "hunter2") {
		f.Errorf("a secret is in the error: %v", err)
	}
}

func (f *fixture) store(keys ...string) {
	for _, key := range keys {
		f.check(f.Put("data", key, []byte(key)))
	}
}

func (f *fixture) wantKeys(want ...string) {
	f.Helper()
	got, err := f.Keys("data")
	if err != nil || !slices.Equal(got, want) {
		f.Errorf("the bucket holds %q (%v), want %q", got, err, want)
	}
}

func (f *fixture) wantListing(files storage.FS, dir string, want ...string) {
	f.Helper()
	entries, err := files.ReadDir(dir)
	f.check(err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name()+map[bool]string{true: "/"}[entry.IsDir()])
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		f.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func publish(files storage.FS, name string, content []byte) error {
	return files.Publish(name, 0o644, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func readFile(files storage.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func statError(files storage.FS, name string) error {
	_, err := files.Stat(name)
	return err
}

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func numbered(format string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}
