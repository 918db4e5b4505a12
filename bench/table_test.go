package main

import (
	"strings"
	"testing"
)

func TestRatiosAreAgainstHadoopsBest(t *testing.T) {
	rate, cpu := metric{name: "Rate", more: true, target: 5}, metric{name: "CPU", unit: " µs"}
	held := metric{name: "Held", more: true, target: 3, least: 500}
	var results table
	results.add(shipped, figure{rate, "capacity", 4000, false}, figure{cpu, "capacity", 100, false}, figure{held, "", 400, false})
	results.add(tuned, figure{rate, "fair", 10_000, true}, figure{rate, "capacity", 5000, false}, figure{cpu, "capacity", 200, false})
	results.add(heddle,
		figure{rate, "fair", 80_000, false}, figure{rate, "capacity", 40_000, false}, figure{rate, "fifo", 90_000, true},
		figure{cpu, "capacity", 8, false}, figure{held, "", 500, false}, figure{held, "small", 499, false}, figure{startTime, "", 25, false},
	)
	results.add(heddle, figure{peakAdded, "RPC", 199, false}, figure{peakAdded, "REST", 201, false})
	want := `| Rate, capacity | 4000 | 5000 | 40000 | 4.00 | 5x | **no** |
| Rate, fair |  | 10000 (void) | 80000 | 8.00 | 5x | yes |
| Rate, fifo |  |  | **VOID** (90000) |  | 5x | **no** |
| CPU, capacity | 100 µs | 200 µs | 8.00 µs | 12.5 |  |  |
| Held | 400 |  | 500 | 1.25 | 3x, or 500 | yes |
| Held, small |  |  | 499 | 1.25 | 3x, or 500 | **no** |
| Start-up of both daemons |  |  | 25.0 ms |  | 30x |  |
| Listing the history: added to the server's peak memory, RPC |  |  | 199 MB |  | at most 200 MB | yes |
| Listing the history: added to the server's peak memory, REST |  |  | 201 MB |  | at most 200 MB | **no** |
`
	if got := results.markdown(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end with\n%s", got, want)
	}
}
