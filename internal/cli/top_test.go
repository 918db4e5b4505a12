package cli

import (
	"testing"

	"heddle/internal/yarn"
)

func TestTopCountsNoQueueTwice(t *testing.T) {
	queue := func(path string, containers int64) *yarn.QueueReport {
		return &yarn.QueueReport{Path: path, Stats: yarn.QueueStats{AllocatedContainers: containers}}
	}
	queues := []*yarn.QueueReport{queue("root.a.x", 1), queue("root.a", 10), queue("root.ab", 100), queue("root.a", 10)}
	if got := totalStats(queues).AllocatedContainers; got != 110 {
		t.Errorf("got %d containers", got)
	}
}
