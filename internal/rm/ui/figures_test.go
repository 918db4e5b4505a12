package ui

import (
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func TestFormatting(t *testing.T) {
	for _, c := range [][2]string{
		{count(1234567), "1,234,567"}, {count(-123), "-123"}, {memory(1023), "1023 MB"}, {memory(1536), "1.5 GB"},
		{memory(125 << 20), "125 TB"}, {duration(61 * time.Second), "1m 01s"}, {duration(49 * time.Hour), "2d 01h"}, {percent(1, 0), "0%"},
		{inPageUnits("needs <memory:2048, vCores:1>."), "needs 2 GB / 1 vcore."}, {inPageUnits("needs <memory:2048>."), "needs 2 GB."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestQueueBarHasItsGuaranteeInTheMiddle(t *testing.T) {
	mb := func(n int64) yarn.Resource { return yarn.Size(n, 0) }
	queue := &core.QueueTree{}
	queue.Partitions = []sched.PartitionView{
		{Guaranteed: mb(100), MaxCapacity: mb(160), Allocated: mb(120), ResourceUsage: sched.ResourceUsage{Pending: mb(900)}},
	}
	row := newQueueRow(viewer{}, yarn.Memory, queue, &queue.Partitions[0], 0)
	got := [4]string{row.WithinShareBar.String(), row.AllocatedBar.String(), row.MaxBar.String(), row.DemandBar.String()}
	if got != [4]string{"50.00%", "60.00%", "80.00%", "100.00%"} {
		t.Errorf("the bars within the guarantee, and of the allocation, the maximum and the demand, end at %v", got)
	}
}

func TestSamplesReachBackAnHour(t *testing.T) {
	var s samples
	now := time.Now()
	for range 1000 {
		s.add(sample{at: now})
		now = now.Add(sampleEvery)
	}
	if age := now.Sub(s.upTo(sample{at: now})[0].at); age != time.Hour {
		t.Errorf("the oldest is %v old", age)
	}
}
