package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"heddle/internal/pb/ipcpb"
)

const testProtocol = "test.Protocol"

type text = wrapperspb.StringValue

var goodToken = Token{Identifier: []byte("job-1"), Password: []byte("secret")}

func testTokens(identifier []byte) (Identity, error) {
	switch string(identifier) {
	case "job-1":
		return Identity{Password: goodToken.Password, User: "owner", Parsed: 1}, nil
	case "standby":
		return Identity{}, &Error{Class: "StandbyException", Message: "not active"}
	case "no password":
		return Identity{User: "owner"}, nil
	case "panic":
		panic("lookup broke")
	}
	return Identity{}, errors.New("no such job")
}

var (
	simpleOnly = ServerConfig{Name: "the test port"}
	tokenOnly  = ServerConfig{Name: "the test port", Tokens: testTokens, RequireToken: true}
	either     = ServerConfig{Name: "the test port", Tokens: testTokens}
)

// A fixture is a running server. Its "wait" method announces itself on entered, then blocks until released.
type fixture struct {
	tb      testing.TB
	dial    DialFunc
	address string
	entered chan struct{}
	release chan struct{}
	stop    func()
}

func (f *fixture) methods() Methods {
	return Methods{
		"echo": Handle(func(_ context.Context, in *text) (*text, error) { return in, nil }),
		"who": Handle(func(ctx context.Context, _ *text) (*text, error) {
			c := CallerOf(ctx)
			return wrapperspb.String(fmt.Sprintf("%s/%s/%s/%v/%t", c.User, c.RealUser, c.Identifier, c.Parsed, c.Remote != nil)), nil
		}),
		"refuse": Handle(func(_ context.Context, in *text) (*text, error) {
			return nil, &Error{Class: "Refusal", Message: in.Value, detail: fatalUnknown} // as if relayed from elsewhere
		}),
		"fail":  Handle(func(context.Context, *text) (*text, error) { return nil, io.ErrShortWrite }),
		"panic": Handle(func(context.Context, *text) (*text, error) { panic("handler broke") }),
		"strict": Handle(func(context.Context, *ipcpb.TokenProto) (*text, error) {
			return new(text), nil
		}),
		"incomplete": Handle(func(context.Context, *text) (*ipcpb.TokenProto, error) { return new(ipcpb.TokenProto), nil }),
		"wait": Handle(func(ctx context.Context, in *text) (*text, error) {
			f.entered <- struct{}{}
			select {
			case <-f.release:
				return in, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}),
	}
}

func serve(tb testing.TB, config ServerConfig, listener net.Listener, dial DialFunc) *fixture {
	f := &fixture{
		tb: tb, dial: dial, address: listener.Addr().String(),
		entered: make(chan struct{}, 2*maxCallsInFlight), release: make(chan struct{}),
	}
	server := NewServer(config, slog.New(slog.DiscardHandler))
	server.Register(testProtocol, f.methods())
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			tb.Errorf("Serve: %v", err)
		}
	})
	tb.Cleanup(f.stop)
	return f
}

func serveTCP(tb testing.TB, config ServerConfig) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	return serve(tb, config, listener, new(net.Dialer).DialContext)
}

// servePipes is for tests on fake time.
func servePipes(tb testing.TB, config ServerConfig) *fixture {
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	return serve(tb, config, l, l.dial)
}

// overBoth runs a test on sockets, and then on pipes, where a refusal waits only lingerTime for its reader.
func overBoth(t *testing.T, config ServerConfig, test func(*testing.T, *fixture)) {
	test(t, serveTCP(t, config))
	synctest.Test(t, func(t *testing.T) { test(t, servePipes(t, config)) })
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
func (l *pipeListener) Close() error   { close(l.closed); return nil }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// client makes a client of alice's, unless config names another user.
func (f *fixture) client(config ClientConfig) *Client {
	config.Address, config.Protocol = f.address, testProtocol
	if config.Dial == nil {
		config.Dial = f.dial
	}
	if config.User == "" {
		config.User = "alice"
	}
	c := NewClient(config)
	f.tb.Cleanup(c.Close)
	return c
}

func holding(token Token) ClientConfig { return ClientConfig{Token: func() Token { return token }} }

// raw opens a connection and sends the given bytes in one write.
func (f *fixture) raw(parts ...[]byte) net.Conn {
	conn, err := f.dial(context.Background(), "tcp", f.address)
	if err != nil {
		f.tb.Fatal(err)
	}
	f.tb.Cleanup(func() { _ = conn.Close() })
	if len(parts) > 0 {
		send(f.tb, conn, parts...)
	}
	return conn
}

func send(tb testing.TB, conn net.Conn, parts ...[]byte) {
	tb.Helper()
	if _, err := conn.Write(slices.Concat(parts...)); err != nil {
		tb.Fatal(err)
	}
}

func contextFrame(user string) []byte {
	context := &ipcpb.IpcConnectionContextProto{UserInfo: &ipcpb.UserInformationProto{EffectiveUser: &user}}
	return endFrame(mustAppendMessage(beginRequest(nil, idContext, ""), context))
}

func callFrame(id int32, method, value string) []byte {
	return endFrame(mustAppendMessage(appendTarget(beginRequest(nil, id, ""), testProtocol, method), wrapperspb.String(value)))
}

func frameOf(payload ...byte) []byte { return endFrame(append(beginFrame(nil), payload...)) }

var (
	hello     = slices.Concat(opening(authNone), contextFrame("alice"))
	pingFrame = endFrame(beginRequest(nil, idPing, ""))
)

func ask(ctx context.Context, c *Client, method, value string) (string, error) {
	var reply text
	err := c.Call(ctx, method, wrapperspb.String(value), &reply)
	return reply.Value, err
}

func wantEcho(tb testing.TB, c *Client, value string) {
	tb.Helper()
	if got, err := ask(context.Background(), c, "echo", value); err != nil || got != value {
		tb.Errorf("echo %.20q = %.20q, %v", value, got, err)
	}
}

func wantAnswer(tb testing.TB, conn net.Conn, id int32, value string) {
	tb.Helper()
	var reply text
	r, err := readResponse(conn)
	if err != nil || r.refusal != nil || r.id != id || readMessage(r.body, &reply) != nil || reply.Value != value {
		tb.Fatalf("got %+v, %v; want %q for call %d", r, err, value, id)
	}
}

func wantException(tb testing.TB, err error, class, words string) {
	tb.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Class != class || !strings.Contains(e.Message, words) {
		tb.Errorf("got %#v, want a %s that says %q", err, class, words)
	}
}

func wantConnError(tb testing.TB, err error, sent bool, words string) {
	tb.Helper()
	if e, ok := errors.AsType[*ConnError](err); !ok || e.Sent != sent || !strings.Contains(e.Error(), words) {
		tb.Errorf("got %#v (%v), want a ConnError with Sent=%t that says %q", err, err, sent, words)
	}
}

// wantFatal reads past any successes to a fatal refusal, and then expects the connection to end.
func wantFatal(tb testing.TB, conn net.Conn, class, words string) {
	tb.Helper()
	var err error
	for err == nil {
		_, err = readResponse(conn)
	}
	wantException(tb, err, class, words)
	if rest, err := io.ReadAll(conn); len(rest) > 0 || err != nil {
		tb.Errorf("after the refusal came %q, %v; want the end", rest, err)
	}
}
