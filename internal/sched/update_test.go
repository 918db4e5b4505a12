package sched

import (
	"strconv"
	"testing"

	"heddle/internal/yarn"
)

func TestOneCallCannotOverfillTheAskTable(t *testing.T) {
	asks, places := make([]yarn.Ask, MaxAsks+1), make([]yarn.Ask, MaxRows+1)
	for i := range asks {
		asks[i] = yarn.Ask{RequestID: int64(i), Place: yarn.Anywhere, Count: 1}
	}
	for i := range places {
		places[i] = yarn.Ask{Place: strconv.Itoa(i), Count: 1}
	}
	for name, rows := range map[string][]yarn.Ask{"asks": asks, "places": places} {
		if app := new(App); app.wouldOverflow(rows[1:]) || !app.wouldOverflow(rows) {
			t.Errorf("the limit on %s is not exactly %d", name, len(rows)-1)
		}
	}
}
