package sched_test

import (
	"slices"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// Skein uses a priority again once it is served, so one call can have the 0 for the old size and the count for a new one.
func TestACountOfZeroWithdrawsOnlyItsOwnSizeFromTheSameCall(t *testing.T) {
	request := func(times int64, count int32) yarn.ResourceRequest {
		return yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: minSize.Times(times), Count: count}
	}
	only := func(host string, times int64, count int32) []yarn.ResourceRequest {
		asks := slices.Repeat([]yarn.ResourceRequest{request(times, count)}, 3)
		asks[0].NoRelaxLocality = true
		asks[1].ResourceName, asks[1].NoRelaxLocality = "/r", true
		asks[2].ResourceName = host
		return asks
	}
	for name, c := range map[string]struct {
		asks   []yarn.ResourceRequest
		grants int
	}{
		"smaller":   {[]yarn.ResourceRequest{request(1, 1), request(2, 0)}, 1},
		"larger":    {[]yarn.ResourceRequest{request(1, 0), request(2, 1)}, 1},
		"the same":  {[]yarn.ResourceRequest{request(1, 1), request(1, 0)}, 0},
		"no size":   {[]yarn.ResourceRequest{request(1, 1), request(0, 0)}, 0},
		"on a host": {slices.Concat(only("n", 1, 1), only("n", 2, 0)), 1},
	} {
		s := sched.New(sched.Settings{MinSize: minSize, MaxSize: maxSize, Heartbeat: time.Second}, fifo.Config{MinSize: minSize}, 0)
		s.AddNode(yarn.NodeID{Host: "n"}, "/r", "", maxSize)
		app, _, err := s.AddApp(sched.AppSubmission{User: acl.User{Name: "ann"}, Unmanaged: true})
		if err != nil {
			t.Fatal(err)
		}
		s.StartAttempt(app, yarn.AttemptID{Number: 1}, nil)
		s.Apply(app, sched.Update{Asks: c.asks})
		if grants, _ := s.Schedule(time.Unix(1, 0), 10); len(grants) != c.grants {
			t.Errorf("%s: %d grants, want %d", name, len(grants), c.grants)
		}
	}
}
