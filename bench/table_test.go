package main

import (
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestRatiosAreAgainstHadoopsBest(t *testing.T) {
	var results table
	results.add(harness.Hadoop, []figure{
		{containerRate, "fair", 10_000, true}, {containerRate, "capacity", 5000, false},
		{serverCPU, "fair", 100, false}, {serverCPU, "capacity", 200, false},
	})
	results.add(harness.Heddle, []figure{
		{containerRate, "fair", 80_000, false}, {containerRate, "capacity", 40_000, false},
		{serverCPU, "fair", 5, true}, {serverCPU, "capacity", 8, false}, {startTime, "", 25, false},
	})
	want := `| Containers a second, fair | **VOID** (10000) | 80000 | 8.00 | 5 |
| Containers a second, capacity | 5000 | 40000 | 4.00 | 5: **missed** |
| Server CPU per container, fair | 100 µs | **VOID** (5.00 µs) |  |  |
| Server CPU per container, capacity | 200 µs | 8.00 µs | 12.5 |  |
| Start-up of both daemons |  | 25.0 ms |  | 30 |
`
	if got := results.markdown(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end with\n%s", got, want)
	}
}
