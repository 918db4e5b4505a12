package rm

import (
	"log/slog"
	"strings"
	"time"

	"heddle/internal/yarn"
)

const (
	staleLogInterval = 10 * time.Second // the least time between two lines
	staleLogNames    = 10               // the most nodes that a line names
)

// A staleLog logs the nodes that are skipped for their silence. A fault of the network can silence thousands at once, and
// again every few seconds, so it gathers them. It is for one goroutine. Hadoop: CapacityScheduler.shouldSkipNodeSchedule.
type staleLog struct {
	names    []string
	count    int
	nextLine time.Duration // on the liveness clock
}

func (l *staleLog) add(node yarn.NodeID) {
	l.count++
	if len(l.names) < staleLogNames {
		l.names = append(l.names, node.String())
	}
}

// flush logs what has gathered, unless the last line is too recent.
func (l *staleLog) flush(now time.Duration, log *slog.Logger) {
	if l.count == 0 || now < l.nextLine {
		return
	}
	log.Info("nodes have missed their heartbeats, and get no containers until they report again",
		"count", l.count, "first", strings.Join(l.names, " "), "setting", "yarn.scheduler.skip.node.multiplier")
	*l = staleLog{nextLine: now + staleLogInterval}
}
