package protocol

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/conf"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestPeers(t *testing.T) {
	values := map[string]string{
		FailoverKey: "true", RMIDsKey: " a,\n b", rmPrefix + "address": "unused:1",
		rmPrefix + "hostname.a": "one", rmPrefix + "address.b": "two", rmPrefix + "admin.address.b": "other:7",
	}
	s, err := ReadSettings(conf.FromMap(values))
	got := fmt.Sprint(s.AtEachRM(s.Tracker), s.AtEachRM(s.Admin), s.AtEachRM("node:1"), err)
	if want := "[one:8031 two:8031] [one:8033 other:7] [node:1] <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for ids, want := range map[string]string{"a": "two or more", "a,a": "two or more", "a,c": "hostname.c"} {
		values[RMIDsKey] = ids
		if _, err := ReadSettings(conf.FromMap(values)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", ids, err)
		}
	}
}

// serveGroups serves Groups, answering with its own name after a delay. Until a given time it answers as a standby.
func (n *network) serveGroups(t *testing.T, address string, delay time.Duration, activeFrom time.Time) {
	n.serve(t, address, rpc.ServerConfig{}, func(s *rpc.Server) {
		s.Register(adminService.name, rpc.Methods{wire.Groups.Name: func(ctx context.Context, _ []byte) (proto.Message, error) {
			if time.Now().Before(activeFrom) {
				return nil, exception(yarn.ErrStandby.Errorf("not yet"))
			}
			select {
			case <-time.After(delay):
			case <-ctx.Done():
			}
			return &pb.GetGroupsForUserResponseProto{Groups: []string{address}}, nil
		}})
	})
}

func TestLeavesASilentActiveOnlyForItsSuccessor(t *testing.T) {
	for delay, want := range map[time.Duration]string{time.Hour: "[b:2] <nil> 10s", 5 * time.Second: "[a:1] <nil> 5s"} {
		synctest.Test(t, func(t *testing.T) {
			var n network
			start := time.Now()
			n.serveGroups(t, "a:1", delay, start)
			n.serveGroups(t, "b:2", 0, start.Add(9500*time.Millisecond))
			groups, err := closing(t, NewAdminClient(n.options("a:1", "b:2"))).Groups(t.Context(), "ann")
			if got := fmt.Sprint(groups, err, time.Since(start)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
