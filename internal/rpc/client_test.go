package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/pb/ipcpb"
)

func TestCallersShareOneConnection(t *testing.T) {
	f := serveTCP(t, simpleOnly)
	var dials atomic.Int32
	c := f.client(ClientConfig{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return f.dial(ctx, network, address)
	}})
	var callers sync.WaitGroup
	for caller := range 2 * maxCallsInFlight {
		callers.Go(func() {
			for i := range 10 {
				wantEcho(t, c, strings.Repeat(fmt.Sprint(caller, i), i*caller))
			}
		})
	}
	callers.Go(func() { wantEcho(t, c, strings.Repeat("large", 1<<20)) })
	callers.Wait()
	if dials.Load() != 1 {
		t.Errorf("dialled %d times, want once", dials.Load())
	}
}

func TestAFailedCallSparesItsConnection(t *testing.T) {
	c := serveTCP(t, simpleOnly).client(ClientConfig{})
	wantEcho(t, c, "first")
	conn := c.conn.Load()
	for method, want := range map[string]Error{
		"refuse":     {Class: "Refusal", Message: "no"},
		"fail":       {Class: classInternal, Message: "short write"},
		"panic":      {Class: classInternal, Message: "handler broke"},
		"strict":     {Class: classBadRequest, Message: "TokenProto.password not set"},
		"incomplete": {Class: classServer, Message: "cannot encode TokenProto"},
		"missing":    {Class: ClassNoSuchMethod, Message: `unknown method "missing"`},
	} {
		_, err := ask(t.Context(), c, method, "no")
		wantException(t, err, want.Class, want.Message)
	}
	if _, err := ask(t.Context(), c, "refuse", strings.Repeat("é", 1<<20)); err == nil || len(err.Error()) > maxMessage+3 {
		t.Errorf("a long refusal arrived as %d bytes", len(fmt.Sprint(err)))
	}
	if err := c.Call(t.Context(), "echo", new(ipcpb.TokenProto), new(text)); !strings.Contains(fmt.Sprint(err), "cannot encode") {
		t.Errorf("an incomplete request gave %v", err)
	}
	if err := c.Call(t.Context(), "echo", new(text), new(ipcpb.TokenProto)); !strings.Contains(fmt.Sprint(err), "bad answer") {
		t.Errorf("an incomplete answer gave %v", err)
	}
	wantEcho(t, c, "last")
	if c.conn.Load() != conn {
		t.Error("the client had to reconnect")
	}
}

func TestGivingUpACallSparesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, simpleOnly)
		c := f.client(ClientConfig{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := ask(ctx, c, "wait", "late"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the deadline", err)
		}
		conn := c.conn.Load()
		wantEcho(t, c, "while it waits")
		close(f.release)
		synctest.Wait()
		wantEcho(t, c, "after its late answer")
		if c.conn.Load() != conn {
			t.Error("the client had to reconnect")
		}
	})
}

func TestCallersCanGiveUpOnAServerThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, simpleOnly)
		c := f.client(ClientConfig{})
		for range maxCallsInFlight + 3 { // one waits for a slot, one is half written, and one is never sent
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if _, err := ask(ctx, c, "wait", ""); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the deadline", err)
			}
			cancel()
		}
		conn := c.conn.Load()
		close(f.release)
		wantEcho(t, c, "the stream is whole")
		if c.conn.Load() != conn {
			t.Error("the client had to reconnect")
		}
	})
}

func TestAnOversizedRequestLearnsWhy(t *testing.T) {
	overBoth(t, ServerConfig{MaxFrame: 1000}, func(t *testing.T, f *fixture) {
		c := f.client(ClientConfig{})
		_, err := ask(t.Context(), c, "echo", strings.Repeat("x", 8<<20))
		wantException(t, err, classServer, "raise ipc.maximum.data.length")
		wantEcho(t, c, "on a new connection")
	})
}

func TestClientDropsASilentServerAndRedials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := servePipes(t, simpleOnly).client(ClientConfig{})
		wantEcho(t, c, "first")
		time.Sleep(DefaultTimeout + time.Second) // the timeout runs only while a call is outstanding
		start := time.Now()
		_, err := ask(t.Context(), c, "wait", "")
		wantConnError(t, err, true, "no answer within 2m")
		if time.Since(start) != DefaultTimeout {
			t.Errorf("gave up after %v", time.Since(start))
		}
		wantEcho(t, c, "again")
		time.Sleep(2 * idleTimeout)
		wantEcho(t, c, "after the server closed the idle connection")
	})
}

func TestStoppingTheServerFailsCalls(t *testing.T) {
	f := serveTCP(t, simpleOnly)
	c := f.client(ClientConfig{})
	refuseDials := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("nobody listens") }
	wantEcho(t, c, "first")
	c.config.Dial = refuseDials // another process may take the port once it is closed
	go func() {
		<-f.entered
		f.stop()
	}()
	_, err := ask(t.Context(), c, "wait", "")
	wantConnError(t, err, true, "lost the connection to "+f.address)
	_, err = ask(t.Context(), c, "echo", "")
	wantConnError(t, err, false, "cannot reach "+f.address+": nobody listens")
}

func TestCloseFailsCalls(t *testing.T) {
	f := serveTCP(t, simpleOnly)
	c := f.client(ClientConfig{})
	go func() {
		<-f.entered
		c.Close()
	}()
	for _, method := range []string{"wait", "echo"} {
		if _, err := ask(t.Context(), c, method, ""); !errors.Is(err, ErrClosed) {
			t.Errorf("%s gave %v, want ErrClosed", method, err)
		}
	}
}

// scripted makes a client whose server reads everything, and sends each answer after one of the client's writes.
func scripted(t *testing.T, config ClientConfig, answers ...[]byte) *Client {
	config.Dial = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			for _, answer := range answers {
				_, _ = far.Read(make([]byte, chunkSize))
				if answer != nil {
					_, _ = far.Write(answer)
				}
			}
			_, _ = io.Copy(io.Discard, far)
		}()
		return near, nil
	}
	c := NewClient(config)
	t.Cleanup(c.Close)
	return c
}

func TestClientSurvivesWrongAnswers(t *testing.T) {
	for words, answer := range map[string][]byte{
		"check that this is an RPC port": []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
		"not Hadoop RPC":                 frameOf(1, 0xff),
		"which was not waiting":          endFrame(beginSuccess(nil, 99)),
	} {
		_, err := ask(t.Context(), scripted(t, ClientConfig{}, nil, answer), "echo", "")
		wantConnError(t, err, true, words)
	}
}

func TestClientGivesUpOnAStalledHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := ask(t.Context(), scripted(t, holding(goodToken)), "echo", "")
		wantConnError(t, err, false, "no answer within 20s")
		if errors.Is(err, context.DeadlineExceeded) {
			t.Error("the error passes for the caller's own deadline")
		}
	})
}

func BenchmarkCall(b *testing.B) {
	for _, connections := range []int{1, 256} {
		b.Run(fmt.Sprint(connections, "-connections"), func(b *testing.B) {
			f := serveTCP(b, tokenOnly)
			clients := make([]*Client, connections)
			for i := range clients {
				clients[i] = f.client(holding(goodToken))
				wantEcho(b, clients[i], "connect")
			}
			payload := strings.Repeat("x", 200)
			var made atomic.Int64
			var callers sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for _, c := range clients {
				callers.Go(func() {
					for made.Add(1) <= int64(b.N) {
						if _, err := ask(b.Context(), c, "echo", payload); err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}
