package listen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serveBound serves on a listener whose limits the test has lowered, and gives a way to open a connection and write to it.
func serveBound(t *testing.T, connections, held int, handler http.HandlerFunc) (say func(text string) net.Conn) {
	listener := Bound(must(net.Listen("tcp", "127.0.0.1:0")), connections, HTTPBusy, slog.New(slog.DiscardHandler)).(*bounded)
	listener.limiter.Limit = held
	server := &http.Server{Handler: limitRequests(handler), ConnContext: withConn}
	go func() { _ = server.Serve(webListener{listener}) }()
	t.Cleanup(func() { _ = server.Close() })
	return func(text string) net.Conn {
		conn := must(net.Dial("tcp", listener.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		must(io.WriteString(conn, text))
		return conn
	}
}

func statusFrom(conn net.Conn) int {
	answer := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer answer.Body.Close()
	return answer.StatusCode
}

func TestAFullPortSaysSoUntilAConnectionCloses(t *testing.T) {
	const get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	say := serveBound(t, 1, 0, func(http.ResponseWriter, *http.Request) {})
	first := say(get)
	if got := fmt.Sprint(statusFrom(first), statusFrom(say(get))); got != "200 503" {
		t.Errorf("got %s", got)
	}
	must(io.WriteString(first, "GET / HTTP/1.0\r\n\r\n"))
	must(io.ReadAll(first))
	if got := statusFrom(say(get)); got != http.StatusOK {
		t.Errorf("below the limit again, got %d", got)
	}
}

func TestAStalledBodyMakesWayForAPromptOne(t *testing.T) {
	begun, ended := make(chan struct{}, 2), make(chan error, 2)
	say := serveBound(t, 9, 1500, func(_ http.ResponseWriter, r *http.Request) {
		must(io.CopyN(io.Discard, r.Body, 1000))
		begun <- struct{}{}
		_, err := io.ReadAll(r.Body)
		ended <- err
	})
	const post = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%1000s"
	say(fmt.Sprintf(post, 2000, ""))
	<-begun
	if got := statusFrom(say(fmt.Sprintf(post, 1000, ""))); got != http.StatusOK {
		t.Errorf("the prompt one got %d", got)
	}
	if err := errors.Join(<-ended, <-ended); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the stalled one ended with %v", err)
	}
}

func TestRequestsUnderWayAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		handler := limitRequests(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
		get := func() int {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
			return answer.Code
		}
		for range maxRequests {
			go get()
		}
		synctest.Wait()
		busy := get()
		close(release)
		synctest.Wait()
		if busy != http.StatusServiceUnavailable || get() != http.StatusOK {
			t.Errorf("got %d when full, and then %d", busy, get())
		}
	})
}

type pipeHolder struct {
	net.Conn
	held int
}

func (*pipeHolder) CloseWrite() error { return nil }
func (p *pipeHolder) Hold(bytes int)  { p.held += bytes }

func TestASlowReaderIsServedAndAStalledOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn := &pipeHolder{Conn: near}
		go func() {
			for range 3 {
				time.Sleep(writeTimeout - time.Second)
				must(io.CopyN(io.Discard, far, writeChunk))
			}
		}()
		sent, err := webConn{conn}.Write(make([]byte, 4*writeChunk))
		if sent != 3*writeChunk || !errors.Is(err, os.ErrDeadlineExceeded) || conn.held != 0 {
			t.Errorf("sent %d, with %v, and holds %d", sent, err, conn.held)
		}
	})
}
