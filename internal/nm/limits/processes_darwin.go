package limits

import "math"

// A processCounter finds no limit on macOS, so the node learns of one only when a launch is refused.
type processCounter struct{}

func (*processCounter) tightest(int64) processLimit { return processLimit{max: math.MaxInt32} }

func softProcessLimit() int64 { return 0 }

// countThreads counts processes alone, as the limits of macOS do.
func countThreads(pids []int) int64 { return int64(len(pids)) }
