package protocol

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func patient(o Options) Options {
	o.RetryTimeout = time.Minute
	return o
}

func TestGivesUpNamingEveryAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		start := time.Now()
		err := closing(t, NewAdminClient(patient(n.options("a:1", "b:2")))).RefreshQueues(t.Context())
		const want = "no answer from a:1: connection refused; no answer from b:2: connection refused"
		if !errors.Is(err, ErrUnreachable) || err.Error() != want || time.Since(start) != time.Minute {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestWaitsForADaemonToStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		start := time.Now()
		time.AfterFunc(20*time.Second, func() { n.serveFake(t, "rm:1") })
		err := closing(t, NewAdminClient(patient(n.options("rm:1")))).RefreshQueues(t.Context())
		if err != nil || time.Since(start) > 20*time.Second+maxBackoff {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestContextEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start := time.Now()
		err := closing(t, NewAdminClient(patient(n.options("rm:1")))).RefreshQueues(ctx)
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "rm:1") || time.Since(start) != 5*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestFailsOverAndStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		standby, active := n.serveFake(t, "b:1"), n.serveFake(t, "c:1")
		standby.expect(nil, yarn.ErrStandby)
		client := closing(t, NewAdminClient(n.options("a:1", "b:1", "c:1")))
		for range 2 {
			if err := client.RefreshQueues(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if len(standby.seen()) != 1 || len(active.seen()) != 2 {
			t.Errorf("the standby saw %v, and the active one %v", standby.seen(), active.seen())
		}
	})
}

func TestRepeatsOnlyWhatMayPass(t *testing.T) {
	for kind, calls := range map[yarn.Kind]int{
		yarn.ErrRetriable: 3, yarn.ErrNodeNotReady: 3, yarn.ErrStandby: 3, yarn.ErrRefused: 1, yarn.ErrAccessDenied: 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			var n network
			f := n.serveFake(t, "rm:1")
			f.expect(nil, kind, kind)
			err := closing(t, NewAdminClient(patient(n.options("rm:1")))).RefreshQueues(t.Context())
			if len(f.seen()) != calls || (err == nil) != (calls == 3) {
				t.Errorf("%v: %d calls ended in %v; want %d", kind, len(f.seen()), err, calls)
			}
		})
	}
}

func TestLostReplyRepeatsAStopButNotAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			n     network
			conn  atomic.Value
			calls atomic.Int32
		)
		loseFirst := func(context.Context, []byte) (proto.Message, error) {
			if calls.Add(1) == 1 {
				return &pb.Empty{}, conn.Load().(net.Conn).Close()
			}
			return &pb.Empty{}, nil
		}
		n.serve(t, "nm:1", rpc.ServerConfig{}, func(s *rpc.Server) {
			s.Register(containerManagementService.name, rpc.Methods{"startContainers": loseFirst, "stopContainers": loseFirst})
		})
		o := patient(n.options("nm:1"))
		o.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			c, err := n.dial(ctx, network, address)
			conn.Store(c)
			return c, err
		}
		client := closing(t, NewContainersClient(o))
		if _, err := client.Start(t.Context(), nil); !errors.Is(err, ErrUnreachable) || calls.Swap(0) != 1 {
			t.Errorf("start: %v", err)
		}
		if _, err := client.Stop(t.Context(), nil); err != nil || calls.Load() != 2 {
			t.Errorf("stop: %v, after %d calls", err, calls.Load())
		}
	})
}
