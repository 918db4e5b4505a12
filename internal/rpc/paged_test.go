package rpc

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type list = fieldmaskpb.FieldMask

func entry(i int) string { return fmt.Sprintf("%01000d", i) }

// listMethod gives as many pages of about 1 kB as it is asked for, and then fails if the request ends in an exclamation mark.
var listMethod = Handle(func(_ context.Context, in *text) (Paged, error) {
	number, fails := strings.CutSuffix(in.Value, "!")
	count, err := strconv.Atoi(number)
	return Paged{Message: new(list), Pages: func(yield func(proto.Message, error) bool) {
		for i := range count {
			if !yield(&list{Paths: []string{entry(i)}}, nil) {
				return
			}
		}
		if fails {
			yield(nil, &Error{Class: "Refusal", Message: "the last page is damaged"})
		}
	}}, err
})

func serveLists(t *testing.T, config ServerConfig, listener net.Listener, dial DialFunc) *fixture {
	config.SpoolDir = t.TempDir()
	f := &fixture{tb: t, dial: dial, address: listener.Addr().String()}
	server := NewServer(config, slog.New(slog.DiscardHandler))
	server.Register(testProtocol, Methods{"list": listMethod})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		cancel()
		failure := <-done
		if left, err := os.ReadDir(config.SpoolDir); failure != nil || err != nil || len(left) > 0 {
			t.Errorf("Serve gave %v, and left %v, %v", failure, left, err)
		}
	})
	return f
}

func serveListsOnTCP(t *testing.T, config ServerConfig) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return serveLists(t, config, listener, new(net.Dialer).DialContext)
}

func askForList(t *testing.T, c *Client, request string) error {
	return c.Call(t.Context(), "list", wrapperspb.String(request), new(list))
}

func wantList(t *testing.T, c *Client, count int) {
	t.Helper()
	var got list
	if err := c.Call(t.Context(), "list", wrapperspb.String(strconv.Itoa(count)), &got); err != nil || len(got.Paths) != count {
		t.Fatalf("got %d of %d entries, and %v", len(got.Paths), count, err)
	}
	for i, path := range got.Paths {
		if path != entry(i) {
			t.Fatalf("entry %d of %d is wrong", i, count)
		}
	}
}

func TestPagesArriveAsOneReply(t *testing.T) {
	c := serveListsOnTCP(t, simpleOnly).client(ClientConfig{})
	for _, count := range []int{0, 1, 130, 131, 132, 5000} { // around the size at which a reply leaves memory
		wantList(t, c, count)
	}
}

func TestAFailureOnTheLastPageIsARefusal(t *testing.T) {
	c := serveListsOnTCP(t, simpleOnly).client(ClientConfig{})
	wantException(t, askForList(t, c, "5000!"), "Refusal", "the last page is damaged")
	wantList(t, c, 1)
}

func TestAReplyThatIsTooLargeSaysSo(t *testing.T) {
	f := serveListsOnTCP(t, ServerConfig{maxReply: 2 << 20})
	wantException(t, askForList(t, f.client(ClientConfig{}), "3000"), classServer, "too large: Hadoop RPC carries at most 2 MiB")

	modest := f.client(ClientConfig{MaxReply: 1 << 20})
	wantException(t, askForList(t, modest, "1500"), classServer, "too large: it has 1504")
}

func TestALongReplyDoesNotFillTheDisk(t *testing.T) {
	c := serveListsOnTCP(t, ServerConfig{spareDisk: math.MaxInt64, maxOverflow: 4 << 20}).client(ClientConfig{})
	for range 3 { // each reply, and each refusal, gives its memory back
		wantException(t, askForList(t, c, "5000"), classServer, "free some space there")
		wantList(t, c, 1500)
	}
}

func TestALongReplyOutlastsAFailingDisk(t *testing.T) {
	p := &port{Server: NewServer(ServerConfig{SpoolDir: t.TempDir()}, slog.New(slog.DiscardHandler))}
	s := &spool{port: p}
	defer s.close()
	for i, piece := range []string{"on disk, ", "then in ", "memory"} {
		if refusal := s.add(&buffer{bytes: []byte(piece)}); refusal != nil {
			t.Fatal(refusal)
		}
		if i == 0 {
			p.config.spareDisk = math.MaxInt64
		} else {
			p.config.spareDisk = 0 // disk space that comes back must not change the order
		}
	}
	var sent strings.Builder
	if err := s.sendTo(&sent, func() {}); err != nil || sent.String() != "on disk, then in memory" {
		t.Errorf("sent %q, and got %v", sent.String(), err)
	}
}

func TestUnreadRepliesOnDiskAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		f := serveLists(t, ServerConfig{maxSpooled: 5 << 20}, l, l.dial)
		var stalled []net.Conn
		for range 2 {
			stalled = append(stalled, f.raw(slices.Concat(opening(authNone), contextFrame("ann"), callFrame(1, "list", "2000"))))
			synctest.Wait()
		}
		wantList(t, f.client(ClientConfig{}), 2000)
		const size = 2000 * 1000
		if _, err := io.CopyN(io.Discard, stalled[0], size); err == nil {
			t.Error("the oldest reply was kept")
		}
		if _, err := io.CopyN(io.Discard, stalled[1], size); err != nil {
			t.Errorf("the second was dropped, though it was within the limit: %v", err)
		}
	})
}
