package store

import (
	"iter"
	"strings"
	"testing"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// ListEnded yields the applications of all pages.
func (s *Store) ListEnded(filter yarn.AppFilter) iter.Seq2[*core.EndedApp, error] {
	return func(yield func(*core.EndedApp, error) bool) {
		for page, err := range s.EndedPages(filter, yarn.AppID{}) {
			if err != nil {
				yield(nil, err)
			}
			for _, app := range page {
				if !yield(&app, nil) {
					return
				}
			}
		}
	}
}

func withLongDiagnostics(from, to int) (writes []core.Write) {
	for n := from; n <= to; n++ {
		app := sampleEnded(n)
		app.Report.Diagnostics = strings.Repeat("x", 60_000)
		writes = append(writes, core.Write{Ended: app})
	}
	return writes
}

// A transaction left open would block the writer for ever, once the file has to be mapped again.
func TestAListingThatHasStalledHoldsASmallPageAndNoTransaction(t *testing.T) {
	r := newRig(t).open().save(withLongDiagnostics(1, 20)...)
	listed := 0
	for page, err := range r.EndedPages(yarn.AppFilter{}, yarn.AppID{}) {
		check(t, err)
		if listed == 0 {
			r.save(withLongDiagnostics(21, 200)...)
		}
		listed += len(page)
		if len(page) > 5 {
			t.Errorf("a page has %d applications of 60 kB", len(page))
		}
	}
	same(t, listed, 20)
}
