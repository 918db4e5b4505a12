package sched

import (
	"strconv"
	"testing"

	"heddle/internal/yarn"
)

func TestOneCallCannotOverfillTheAskTable(t *testing.T) {
	asks, places := make([]yarn.ResourceRequest, MaxAsks+1), make([]yarn.ResourceRequest, MaxRows+1)
	for i := range asks {
		asks[i] = yarn.ResourceRequest{RequestID: int64(i), ResourceName: yarn.Anywhere, Count: 1}
	}
	for i := range places {
		places[i] = yarn.ResourceRequest{ResourceName: strconv.Itoa(i), Count: 1}
	}
	for name, rows := range map[string][]yarn.ResourceRequest{"asks": asks, "places": places} {
		if app := new(App); app.wouldOverflow(rows[1:]) || !app.wouldOverflow(rows) {
			t.Errorf("the limit on %s is not exactly %d", name, len(rows)-1)
		}
	}
}
