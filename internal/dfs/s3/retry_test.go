package s3

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7"
)

func TestHowLongARequestIsRepeated(t *testing.T) {
	for _, c := range []struct {
		settings values
		status   int
		requests int
		paused   time.Duration
	}{
		{nil, 500, 8, 61500 * time.Millisecond},
		{nil, 503, 21, 381100 * time.Millisecond},
		{nil, 501, 1, 0},
		{nil, 404, 1, 0},
		{values{"fs.s3a.retry.limit": "1", "fs.s3a.attempts.maximum": "2", "fs.s3a.retry.interval": "1s"}, 502, 3, 3 * time.Second},
		{values{"fs.s3a.retry.throttle.limit": "1", "fs.s3a.retry.throttle.interval": "2m"}, 429, 2, 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := &bucket{bucketSettings: readBucketSettings(settingsOf(c.settings).options("data"))}
			b.client.Store(&regionalClient{})
			began, requests := time.Now(), 0
			err := b.do(t.Context(), func(*minio.Core) error {
				requests++
				return minio.ErrorResponse{StatusCode: c.status}
			})
			if paused := time.Since(began); statusOf(err) != c.status || requests != c.requests || (paused-c.paused).Abs() > c.paused/4 {
				t.Errorf("%v, status %d: gave up after %d requests and %v: %v", c.settings, c.status, requests, paused, err)
			}
		})
	}
}

func TestClosingEndsAWait(t *testing.T) {
	f := start(t)
	files := f.open(values{"fs.s3a.retry.interval": "1h"})
	f.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		files.Close()
		<-r.Context().Done()
	})
	f.wantError(statError(files, "/file"), context.Canceled)
}

func TestAFrozenServer(t *testing.T) {
	f := start(t)
	f.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	for _, timeout := range []string{"fs.s3a.connection.timeout", "fs.s3a.connection.request.timeout"} {
		files := f.open(values{timeout: "20ms", "fs.s3a.retry.limit": "1", "fs.s3a.attempts.maximum": "1"})
		f.wantError(statError(files, "/file"), nil, "no answer from 127.0.0.1", "timeout", "fs.s3a.endpoint")
	}
}

func TestTLSMistakesAreNotRetried(t *testing.T) {
	f := start(t)
	bare := values{"fs.s3a.endpoint": strings.TrimPrefix(f.URL, "http://"), "fs.s3a.retry.interval": "1h"}
	f.wantError(statError(f.open(bare), "/"), nil, "fs.s3a.connection.ssl.enabled")
	bare["fs.s3a.connection.ssl.enabled"] = "false"
	f.check(statError(f.open(bare), "/"))

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	bare["fs.s3a.endpoint"] = untrusted.URL
	f.wantError(statError(f.open(bare), "/"), nil, "certificate", "SSL_CERT_FILE")
}

func TestABucketInAnotherRegion(t *testing.T) {
	f := start(t)
	f.store("file")
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/far-1/") {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>far-1</Region></Error>")
	})
	f.wantContent(nil, "/file", []byte("file"))
	fixed := f.open(values{"fs.s3a.cross.region.access.enabled": "false"})
	f.wantError(statError(fixed, "/file"), nil, `"far-1"`, "fs.s3a.endpoint.region")
}

// The server acts as the proxy too, so the endpoint's name is never resolved.
func TestAProxyAndABucketInTheHostName(t *testing.T) {
	f := start(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:right")) {
			http.Error(w, "who?", http.StatusProxyAuthRequired)
			return
		}
		fmt.Fprint(w, "<ListBucketResult/>")
	})
	proxy, err := url.Parse(f.URL)
	f.check(err)
	changes := values{
		"fs.s3a.endpoint": "http://store.invalid", "fs.s3a.path.style.access": "", "fs.s3a.retry.interval": "1h",
		"fs.s3a.proxy.host": proxy.Hostname(), "fs.s3a.proxy.port": proxy.Port(),
		"fs.s3a.proxy.username": "ann", "fs.s3a.proxy.password": "right",
	}
	f.check(statError(f.open(changes), "/"))
	if u := f.calls("list")[0].URL; u.Host != "data.store.invalid" || u.Path != "/" {
		t.Errorf("the proxy was asked for %s", u)
	}
	changes["fs.s3a.proxy.password"] = "hunter2"
	for _, scheme := range []string{"http", "https"} {
		changes["fs.s3a.endpoint"] = scheme + "://store.invalid"
		f.wantError(statError(f.open(changes), "/"), errProxyLogin)
	}
}

func TestAnErrorPageIsNotQuoted(t *testing.T) {
	f := start(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, "you sent "+r.Header.Get("X-Amz-Security-Token"), http.StatusTeapot)
	})
	files := f.open(values{"fs.s3a.session.token": "hunter2", "fs.s3a.aws.credentials.provider": ""})
	f.wantError(statError(files, "/"), nil, "answers 418")
}
