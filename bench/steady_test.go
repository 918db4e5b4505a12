package main

import "testing"

func TestSearchEndsNearTheLimitInFewSteps(t *testing.T) {
	for limit := 0; limit <= 60_000; limit += 700 {
		s, steps := search{first: 10_000, most: 50_000}, 0
		for nodes := s.next(); nodes > 0; nodes = s.next() {
			steps++
			if nodes <= limit {
				s.held = nodes
			} else {
				s.missed = nodes
			}
		}
		if want := min(limit, s.most); s.held > want || s.held < min(want*5/6, want-1000) || steps > 6 {
			t.Errorf("with a limit of %d, it found %d in %d steps", limit, s.held, steps)
		}
	}
}
