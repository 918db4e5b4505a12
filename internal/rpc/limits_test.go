package rpc

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/structpb"
)

// gone reports whether the server has closed a pipe, which says so without a read.
func gone(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) != nil }

func TestPeersWithIncompleteFramesAreDroppedOldestFirst(t *testing.T) {
	large := callFrame(1, "echo", strings.Repeat("x", 100<<10))
	for name, stream := range map[string][]byte{"half a frame": large[:len(large)-1], "an unread reply": large} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := servePipes(t, ServerConfig{maxHeld: 1 << 20})
				idle := f.raw(hello)
				var stalled []net.Conn
				for range 30 {
					stalled = append(stalled, f.raw(hello, stream))
					synctest.Wait()
				}
				wantEcho(t, f.client(ClientConfig{}), strings.Repeat("prompt", 20<<10))
				synctest.Wait()
				kept := slices.IndexFunc(stalled, func(c net.Conn) bool { return !gone(c) })
				if kept < 20 || slices.ContainsFunc(stalled[kept:], gone) || gone(idle) {
					t.Errorf("the first stalled peer kept is number %d; want the last ten or fewer, and the idle peer", kept)
				}
			})
		})
	}
}

func TestCallsWaitWhileALargeReplyIsUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, large := servePipes(t, simpleOnly), strings.Repeat("x", maxUnsent)
		close(f.release)
		conn := f.raw(hello, callFrame(1, "echo", large))
		synctest.Wait()
		send(t, conn, callFrame(2, "wait", "later"))
		synctest.Wait()
		if len(f.entered) != 0 {
			t.Error("a call ran for a peer that does not read")
		}
		for unread := len(endFrame(mustAppendMessage(beginSuccess(nil, 1), &text{Value: large}))); unread > 0; {
			n, err := conn.Read(make([]byte, unread))
			unread -= n
			if err != nil {
				t.Fatal(err)
			}
		}
		wantAnswer(t, conn, 2, "later")
	})
}

func TestABusyPortSaysSoAndTheCallMayBeRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, ServerConfig{maxCalls: 2})
		waiting := f.raw(hello, callFrame(1, "wait", ""), callFrame(1, "wait", ""))
		synctest.Wait()
		c := f.client(ClientConfig{})
		_, err := ask(t.Context(), c, "echo", "")
		wantConnError(t, err, false, "limit of 2 calls")
		close(f.release)
		wantAnswer(t, waiting, 1, "")
		wantEcho(t, c, "below the limit again")
	})
}

// nestedList is a request that holds a list with one entry, which is a list of so many.
func nestedList(entries int) []byte {
	inner := protowire.AppendBytes([]byte{6<<3 | 2}, bytes.Repeat([]byte{1<<3 | 2, 0}, entries))
	return protowire.AppendBytes(nil, protowire.AppendBytes([]byte{1<<3 | 2}, inner))
}

func TestEntriesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	method := Handle(func(context.Context, *structpb.ListValue) (*text, error) { return new(text), nil })
	_, err := method(t.Context(), nestedList(maxEntries))
	wantException(t, err, classBadRequest, "more than 1000000 entries")
	if tooManyEntries(nestedList(maxEntries-1), new(structpb.ListValue).ProtoReflect().Descriptor()) {
		t.Error("a request at the limit is refused")
	}
}

func TestPackedNumbersAreEntriesToo(t *testing.T) {
	for count, want := range map[int]bool{maxEntries: false, maxEntries + 1: true} {
		list := &descriptorpb.SourceCodeInfo_Location{Path: make([]int32, count)}
		encoded, err := proto.Marshal(list)
		if got := tooManyEntries(protowire.AppendBytes(nil, encoded), list.ProtoReflect().Descriptor()); err != nil || got != want {
			t.Errorf("%d numbers are refused: %v (%v)", count, got, err)
		}
	}
}

func BenchmarkLargeCall(b *testing.B) {
	for _, size := range []int{2 << 20, 20 << 20} {
		b.Run(fmt.Sprint("bytes=", size), func(b *testing.B) {
			c, value := serveTCP(b, simpleOnly).client(ClientConfig{}), strings.Repeat("x", size)
			for b.Loop() {
				wantEcho(b, c, value)
			}
		})
	}
}

// BenchmarkConnections opens so many, and makes one call on each.
func BenchmarkConnections(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint("count=", count), func(b *testing.B) {
			for b.Loop() {
				f, conns := serveTCP(b, simpleOnly), make([]net.Conn, count)
				for i := range conns {
					conns[i] = f.raw(hello, callFrame(1, "echo", ""))
					wantAnswer(b, conns[i], 1, "")
				}
				f.stop()
				for _, conn := range conns {
					_ = conn.Close()
				}
			}
		})
	}
}
