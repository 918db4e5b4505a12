package store

import (
	"iter"

	"heddle/internal/core"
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
				if !yield(app, nil) {
					return
				}
			}
		}
	}
}
