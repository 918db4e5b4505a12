package sched

import (
	"strconv"
	"testing"

	"heddle/internal/yarn"
)

func TestOneCallCannotOverfillTheAskTable(t *testing.T) {
	asks := make([]yarn.ResourceRequest, MaxAsks+1)
	locations := make([]yarn.ResourceRequest, MaxLocations+1)
	for i := range asks {
		asks[i] = yarn.ResourceRequest{RequestID: int64(i), ResourceName: yarn.Anywhere, Count: 1}
	}
	for i := range locations {
		locations[i] = yarn.ResourceRequest{ResourceName: strconv.Itoa(i), Count: 1}
	}
	for name, requests := range map[string][]yarn.ResourceRequest{"asks": asks, "locations": locations} {
		if app := new(App); app.wouldOverflow(requests[1:]) || !app.wouldOverflow(requests) {
			t.Errorf("the limit on %s is not exactly %d", name, len(requests)-1)
		}
	}
}
