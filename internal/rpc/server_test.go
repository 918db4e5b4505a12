package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/pb/field"
	"heddle/internal/pb/ipcpb"
)

// badStreams are whole connections that earn a fatal refusal from a server whose frames may be 100 KiB long.
var badStreams = []struct {
	stream       []byte
	class, words string
}{
	{[]byte("SSH-2.0-OpenSSH\r\n"), classServer, `opens with "SSH-"`},
	{[]byte("hrpc\x07\x00\x00"), classVersionMismatch, "IPC version 7"},
	{[]byte("hrpc\x09\x00\x05"), classServer, "unknown authentication protocol 5"},
	{slices.Concat(opening(authNone), callFrame(1, "echo", "")), classServer, "before the connection context"},
	{slices.Concat(opening(authNone), []byte{0, 1, 0, 1}), classServer, "over the limit of 65536"},
	{slices.Concat(opening(authNone), contextFrame("")), ClassAccessControl, "must name a user"},
	{slices.Concat(opening(authNone), contextFrame(strings.Repeat("u", 256))), ClassAccessControl, "at most 255"},
	{slices.Concat(opening(authNone), endFrame(beginRequest(nil, idContext, ""))), classServer, "malformed connection context"},
	{slices.Concat(opening(authNone), javaNegotiate), classServer, "after authentication was over"},
	{slices.Concat(opening(authSASL), contextFrame("alice")), classServer, "after authentication"},
	{slices.Concat(opening(authSASL), javaNegotiate, contextFrame("alice")), classServer, "after authentication"},
	{slices.Concat(opening(authSASL), javaNegotiate, javaNegotiate), ClassAccessControl, "unexpected SASL NEGOTIATE"},
	{slices.Concat(opening(authSASL), choose("SIMPLE", "", nil)), ClassAccessControl, "unexpected SASL INITIATE"},
	{slices.Concat(opening(authSASL), javaNegotiate, choose("KERBEROS", "GSSAPI", nil)), ClassAccessControl, "not offered"},
	{slices.Concat(opening(authSASL), javaNegotiate, choose("TOKEN", "DIGEST-MD5", nil)), ClassAccessControl, "lacks its username"},
	{slices.Concat(opening(authSASL), endFrame(beginRequest(nil, idSASL, ""))), classServer, "malformed SASL"},
	{slices.Concat(hello, contextFrame("root")), classServer, "must come once"},
	{slices.Concat(hello, []byte{0xff, 0xff, 0xff, 0xff}), classServer, "ipc.maximum.data.length"},
	{slices.Concat(hello, callFrame(1, "echo", strings.Repeat("x", 100<<10))), classServer, "over the limit of 102400"},
	{slices.Concat(hello, frameOf()), classServer, "malformed RPC header"},
	{slices.Concat(hello, frameOf(2, 0x22, 9)), classServer, "malformed RPC header"},
	{slices.Concat(hello, frameOf(1, 0x0b)), classServer, "unexpected group"},
	{slices.Concat(hello, frameOf(4, 0x08, 2, 0x10, 0)), classServer, "lacks its callId"},
	{slices.Concat(hello, frameOf(6, 0x08, 1, 0x10, 0, 0x18, 0)), classServer, "rpcKind 1"},
	{slices.Concat(hello, callFrame(-9, "echo", "")), classServer, "unknown call id -9"},
}

func TestABadStreamIsRefusedByNameAndHarmsNobody(t *testing.T) {
	config := either
	config.MaxFrame = 100 << 10
	f := serveTCP(t, config)
	bystander := f.client(ClientConfig{})
	for _, bad := range badStreams {
		wantFatal(t, f.raw(bad.stream), bad.class, bad.words)
		wantEcho(t, bystander, bad.words)
	}
}

func TestABadCallFailsAlone(t *testing.T) {
	conn := serveTCP(t, simpleOnly).raw(hello)
	named := field.Text(field.Text(nil, 1, "echo"), 2, testProtocol)
	for _, bad := range []struct {
		rest         []byte
		class, words string
	}{
		{nil, classBadRequest, "malformed request header"},
		{protowire.AppendBytes(nil, named), classBadRequest, "lacks its clientProtocolVersion"},
		{protowire.AppendBytes(nil, field.Int[int32](named, 3, 2)), classVersionMismatch, "version 2 of " + testProtocol},
		{appendTarget(nil, "other.Protocol", "echo"), ClassNoSuchProtocol, `"other.Protocol": this is the test port`},
		{appendTarget(nil, testProtocol, "echo"), classBadRequest, "bad StringValue"},
		{append(appendTarget(nil, testProtocol, "echo"), 1, 0xff), classBadRequest, "bad StringValue"},
	} {
		send(t, conn, endFrame(append(beginRequest(nil, 7, ""), bad.rest...)))
		r, err := readResponse(conn)
		if err != nil || r.id != 7 || r.refusal == nil || len(r.body) > 0 {
			t.Fatalf("got %+v, %v; want a bare refusal of call 7", r, err)
		}
		wantException(t, r.refusal, bad.class, bad.words)
	}
}

func TestHTTPIsToldWhatThePortIs(t *testing.T) {
	conn := serveTCP(t, tokenOnly).raw([]byte("GET /cluster HTTP/1.1\r\nHost: rm\r\n\r\n"))
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusNotFound || !bytes.HasPrefix(body, []byte("This is the test port.")) {
		t.Errorf("got %s, %q, %v", answer.Status, body, err)
	}
}

func TestHeadersMatchTheirSchemas(t *testing.T) {
	header := mustAppendMessage(nil, &ipcpb.RpcRequestHeaderProto{
		RpcKind: ipcpb.RpcKindProto_RPC_PROTOCOL_BUFFER.Enum(), RpcOp: ipcpb.RpcRequestHeaderProto_RPC_FINAL_PACKET.Enum(),
		CallId: new(int32(idContext)), ClientId: []byte("0123456789abcdef"),
	})
	if got := beginRequest(nil, idContext, "0123456789abcdef")[lengthSize:]; !bytes.Equal(got, header) {
		t.Errorf("request header %x, want %x", got, header)
	}
	var target ipcpb.RequestHeaderProto
	if err := readMessage(appendTarget(nil, "p", "m"), &target); err != nil ||
		target.GetMethodName() != "m" || target.GetDeclaringClassProtocolName() != "p" {
		t.Errorf("target %v, %v", &target, err)
	}
	var success ipcpb.RpcResponseHeaderProto
	if err := readMessage(beginSuccess(nil, idSASL)[lengthSize:], &success); err != nil || success.GetCallId() != 4294967263 {
		t.Errorf("response header %v, %v", &success, err)
	}
}

// Versions of Hadoop differ in the header's later fields: tracing, caller context, state ids.
func TestBytesMayTrickleAndHeadersGrow(t *testing.T) {
	conn := servePipes(t, simpleOnly).raw()
	header := field.Text(field.Int[int32]([]byte{0x08, 2, 0x10, 0, 0x18, 10}, 8, 77), 10, "authorization")
	grown := frameOf(append(appendTarget(protowire.AppendBytes(nil, header), testProtocol, "echo"), 0)...)
	for _, b := range slices.Concat(opening(authNone), pingFrame, contextFrame("alice"), pingFrame, grown) {
		send(t, conn, []byte{b})
	}
	wantAnswer(t, conn, 5, "")
}

func TestASlowCallIsOvertaken(t *testing.T) {
	f := serveTCP(t, simpleOnly)
	conn := f.raw(hello, callFrame(1, "wait", "slow"), callFrame(2, "echo", "quick"))
	wantAnswer(t, conn, 2, "quick")
	close(f.release)
	wantAnswer(t, conn, 1, "slow")
}

func TestAnAnnouncedFrameTakesNoMemory(t *testing.T) {
	s := splitter{limit: DefaultMaxFrame}
	err := s.split([]byte{0x07, 0xff, 0xff, 0xff, 1, 2, 3}, func([]byte) error { return errors.New("not whole yet") })
	if err != nil || cap(s.partial) > 64 {
		t.Errorf("holding %d bytes, %v", cap(s.partial), err)
	}
}

func TestStalledPeersAreDropped(t *testing.T) {
	for name, peer := range map[string]struct {
		stream []byte
		limit  time.Duration
	}{
		"half an opening":  {[]byte("hr"), handshakeTimeout},
		"no context":       {slices.Concat(opening(authNone), pingFrame), handshakeTimeout},
		"idle":             {hello, idleTimeout},
		"half a frame":     {slices.Concat(hello, []byte{0, 0, 1, 0, 1}), idleTimeout},
		"never reads":      {slices.Concat(hello, bytes.Repeat(callFrame(1, "echo", ""), maxCallsInFlight+9)), writeTimeout},
		"unread rejection": {[]byte("GET / HTTP/1.1"), lingerTime},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := servePipes(t, simpleOnly)
				conn := f.raw(peer.stream)
				time.Sleep(peer.limit - time.Millisecond)
				wantEcho(t, f.client(ClientConfig{}), "bystander")
				if gone(conn) {
					t.Error("dropped early")
				}
				time.Sleep(sweepInterval + time.Second)
				if !gone(conn) {
					t.Error("not dropped")
				}
			})
		})
	}
}

func TestPingsAndSlowCallsAreNotIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, simpleOnly)
		pinging, waiting := f.raw(hello), f.raw(hello, callFrame(1, "wait", "slow"))
		for range 3 {
			time.Sleep(idleTimeout - time.Minute)
			send(t, pinging, pingFrame)
		}
		close(f.release)
		wantAnswer(t, waiting, 1, "slow")
	})
}

func TestCallsInFlightAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, simpleOnly)
		const calls = maxCallsInFlight + 9
		conn := f.raw(hello, bytes.Repeat(callFrame(1, "wait", ""), calls))
		synctest.Wait()
		if len(f.entered) != maxCallsInFlight {
			t.Errorf("%d calls are running, want %d", len(f.entered), maxCallsInFlight)
		}
		close(f.release)
		for range calls {
			wantAnswer(t, conn, 1, "")
		}
	})
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, ServerConfig{MaxConnections: 1})
		first, second := f.client(ClientConfig{}), f.client(ClientConfig{})
		wantEcho(t, first, "fits")
		_, err := ask(t.Context(), second, "echo", "")
		wantConnError(t, err, false, "cannot reach")
		wantFatal(t, f.raw(), classBusy, "limit of 1 connections")
		first.Close()
		synctest.Wait()
		wantEcho(t, second, "fits now")
	})
}

// A faultyListener fails each Accept with the next of its errors.
type faultyListener struct {
	net.Listener
	faults []error
}

func (l *faultyListener) Close() error { return nil }

func (l *faultyListener) Accept() (net.Conn, error) {
	err := l.faults[0]
	l.faults = l.faults[1:]
	return nil, err
}

func TestServeOutlastsAFaultButNotItsListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		faults := append(slices.Repeat([]error{errors.New("too many open files")}, 60), net.ErrClosed)
		err := NewServer(simpleOnly, slog.New(slog.NewTextHandler(&log, nil))).Serve(t.Context(), &faultyListener{faults: faults})
		if !errors.Is(err, net.ErrClosed) || strings.Count(log.String(), "too many open files") != 1 {
			t.Errorf("got %v, and the log %q", err, &log)
		}
	})
}

// FuzzStream feeds a server any bytes. It must not panic, and must still serve others and stop cleanly.
func FuzzStream(f *testing.F) {
	f.Add(slices.Concat(hello, pingFrame, callFrame(1, "echo", "hi"), callFrame(2, "strict", "")))
	for _, bad := range badStreams {
		f.Add(bad.stream[:min(len(bad.stream), 512)])
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		synctest.Test(t, func(t *testing.T) {
			server := servePipes(t, either)
			conn := server.raw()
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			_, _ = conn.Write(stream) // the server may hang up first
			wantEcho(t, server.client(ClientConfig{}), "bystander")
		})
	})
}

// FuzzSplit checks that frames do not depend on where the stream was cut, and that a client can read any of them.
func FuzzSplit(f *testing.F) {
	f.Add(slices.Concat(endFrame(beginSuccess(nil, 1)), failureFrame(nil, 2, errorf("C", fatalHeader, "no")), frameOf()), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		split := func(size int) (frames []string) {
			s := splitter{limit: 1000}
			for chunk := range slices.Chunk(stream, size) {
				if s.split(chunk, func(frame []byte) error {
					_, _ = cutResponse(frame)
					frames = append(frames, string(frame))
					return nil
				}) != nil {
					return append(frames, "refused")
				}
			}
			return frames
		}
		if whole, pieces := split(len(stream)+1), split(int(step)+1); !slices.Equal(whole, pieces) {
			t.Errorf("whole: %q; in pieces: %q", whole, pieces)
		}
	})
}

// BenchmarkIdleConnection reports the heap and stack that a connection holds between calls. The heap includes the
// other end's socket.
func BenchmarkIdleConnection(b *testing.B) {
	const connections = 400
	inUse := func() float64 {
		runtime.GC()
		runtime.GC() // the second empties the pools
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	for b.Loop() {
		f, before := serveTCP(b, simpleOnly), inUse()
		var conns []net.Conn
		for range connections {
			conns = append(conns, f.raw(hello, callFrame(1, "echo", "")))
			wantAnswer(b, conns[len(conns)-1], 1, "")
		}
		b.ReportMetric((inUse()-before)/connections, "B/connection")
		f.stop()
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
}
