package s3

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// sendOnly answers with the headers and the first bytes of the real response.
func sendOnly(size int, w http.ResponseWriter, r *http.Request, next http.Handler) (whole bool) {
	response := httptest.NewRecorder()
	next.ServeHTTP(response, r)
	for name, value := range response.Header() {
		w.Header()[name] = value
	}
	w.WriteHeader(response.Code)
	_, _ = w.Write(response.Body.Next(size))
	_ = http.NewResponseController(w).Flush()
	return response.Body.Len() == 0
}

func (f *fixture) breakReadsAfter(size int) {
	f.onCall("get", func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if !sendOnly(size, w, r, next) {
			panic(http.ErrAbortHandler)
		}
		return true
	})
}

func (f *fixture) wantContent(changes values, name string, want []byte) {
	f.Helper()
	got, err := readFile(f.open(changes), name)
	if err != nil || !bytes.Equal(got, want) {
		f.Errorf("read %d bytes that differ from the %d of %s: %v", len(got), len(want), name, err)
	}
}

func TestAReadResumesForAsLongAsItMakesProgress(t *testing.T) {
	f := start(t)
	content := randomBytes(200_000)
	f.check(f.Put("data", "file", content))
	f.breakReadsAfter(10_000)
	f.wantContent(nil, "/file", content)
	f.wantCalls("get", 20)

	f.breakReadsAfter(0)
	_, err := readFile(f.open(nil), "/file")
	f.wantError(err, io.ErrUnexpectedEOF, "s3a://data/file")
	f.wantCalls("get", 8)
}

func TestAReadResumesAfterAStall(t *testing.T) {
	f := start(t)
	content := randomBytes(20_000)
	f.check(f.Put("data", "file", content))
	f.onCall("get", func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if n == 1 {
			sendOnly(5000, w, r, next)
			<-r.Context().Done()
		}
		return n == 1
	})
	f.wantContent(values{"fs.s3a.connection.timeout": "200ms", "fs.s3a.retry.limit": "100"}, "/file", content)
}

func TestAReadNoticesAReplacedObject(t *testing.T) {
	for name, c := range map[string]struct {
		mode    string
		replace func(*fixture)
	}{
		"same size":  {"server", func(f *fixture) { f.check(f.Put("data", "file", make([]byte, 20_000))) }},
		"by client":  {"client", func(f *fixture) { f.check(f.Put("data", "file", make([]byte, 20_000))) }},
		"no ETags":   {"none", func(f *fixture) { f.check(f.Put("data", "file", make([]byte, 30_000))) }},
		"shorter":    {"client", func(f *fixture) { f.store("file") }},
		"removed":    {"server", func(f *fixture) { f.check(f.open(nil).Remove("/file")) }},
		"by the 412": {"server", func(f *fixture) { f.refuse("get", 1, http.StatusPreconditionFailed, "PreconditionFailed") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.check(f.Put("data", "file", randomBytes(20_000)))
			f.breakReadsAfter(5000)
			file, err := f.open(values{"fs.s3a.change.detection.mode": c.mode}).Open("/file")
			f.check(err)
			defer file.Close()
			_, err = io.ReadFull(file, make([]byte, 5000))
			f.check(err)
			if sent := f.calls("get")[0].Header.Get("If-Match") != ""; sent != (c.mode == "server") {
				t.Errorf("If-Match was sent: %t", sent)
			}
			c.replace(f)
			rest, err := io.ReadAll(file)
			f.wantError(err, errChanged)
			if len(rest) > 0 {
				t.Errorf("read %d bytes of the new object", len(rest))
			}
		})
	}
}

func TestSeeking(t *testing.T) {
	f := start(t)
	content := randomBytes(500_000)
	f.check(f.Put("data", "file", content))
	file, err := f.open(nil).Open("/file")
	f.check(err)
	defer file.Close()
	for _, step := range []struct{ offset, requests int }{{100, 1}, {60_000, 1}, {400_000, 2}, {0, 3}} {
		_, err := file.Seek(int64(step.offset), io.SeekStart)
		f.check(err)
		got := make([]byte, 10)
		if _, err := io.ReadFull(file, got); err != nil || !bytes.HasPrefix(content[step.offset:], got) {
			t.Errorf("at %d, read %x: %v", step.offset, got, err)
		}
		f.wantCalls("get", step.requests)
	}

	f.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("ETag", `"`+file.(*reader).object.etag+`"`)
		w.Header().Set("Last-Modified", "Tue, 03 Feb 2026 04:05:06 GMT")
		_, _ = w.Write(content)
	})
	_, err = file.Seek(400_000, io.SeekStart)
	f.check(err)
	_, err = file.Read(make([]byte, 1))
	f.wantError(err, errRangeIgnored)
}

func TestAnEncodedObjectArrivesAsStored(t *testing.T) {
	f := start(t)
	changes := values{"fs.s3a.object.content.encoding": "gzip"}
	f.check(publish(f.open(changes), "/file", []byte("not gzip")))
	if got := f.calls("put")[0].Header.Get("Content-Encoding"); got != "gzip" {
		t.Errorf("the encoding is %q", got)
	}
	f.wantContent(changes, "/file", []byte("not gzip"))
}
