package rpc

import (
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCallsAreCountedByMethodAndByWhoseFaultAnErrorIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stats Stats
		f := servePipes(t, ServerConfig{Stats: &stats})
		client := f.client(ClientConfig{})
		for _, method := range []string{"echo", "echo", "refuse", "fail", "panic", "invented1", "invented2"} {
			_, _ = ask(t.Context(), client, method, "x")
		}
		go func() {
			<-f.entered
			time.Sleep(2 * time.Second)
			f.release <- struct{}{}
		}()
		if _, err := ask(t.Context(), client, "wait", "x"); err != nil {
			t.Fatal(err)
		}
		_, _ = io.ReadAll(f.raw([]byte("GET / HTTP/1.1\r\n\r\n")))

		snapshot := stats.Snapshot()
		var got []string
		for _, m := range snapshot.Methods {
			got = append(got, fmt.Sprintf("%s: %d in %v s, %d refused, %d internal",
				m.Name, m.Durations.Count(), m.Durations.Seconds, m.Refused, m.Internal))
		}
		want := []string{
			"echo: 2 in 0 s, 0 refused, 0 internal",
			"fail: 1 in 0 s, 0 refused, 1 internal",
			"panic: 1 in 0 s, 0 refused, 1 internal",
			"refuse: 1 in 0 s, 1 refused, 0 internal",
			"wait: 1 in 2 s, 0 refused, 0 internal",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if snapshot.Invalid != 2 || snapshot.RefusedConnections != 1 {
			t.Errorf("%d invalid calls and %d refused connections, want 2 and 1", snapshot.Invalid, snapshot.RefusedConnections)
		}
	})
}

func TestAHandlerMayCallAnOrdinaryExceptionInternal(t *testing.T) {
	var stats methodStats
	for _, err := range []*Error{{Class: "Refusal", Internal: true}, {Class: classStandby}, {Class: classBusy}} {
		stats.observe(0, exception(err, classInternal, detailApplication))
	}
	if internal, retriable := stats.internal.Load(), stats.retriable.Load(); internal != 1 || retriable != 2 {
		t.Errorf("%d internal and %d retriable, want 1 and 2", internal, retriable)
	}
}

// BenchmarkCountingACall is all that the metrics add to a call.
func BenchmarkCountingACall(b *testing.B) {
	server := NewServer(ServerConfig{}, nil)
	stats := server.config.Stats.method(testProtocol, "echo")
	b.ReportAllocs()
	for b.Loop() {
		began := server.uptime()
		stats.observe(server.uptime()-began, nil)
	}
}
