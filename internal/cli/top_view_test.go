package cli

import (
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func TestTopKeys(t *testing.T) {
	g := glance{apps: []yarn.AppReport{
		{Name: "few", User: "zoe", Usage: yarn.Usage{Containers: 2}},
		{Name: "many", User: "ann", Usage: yarn.Usage{Containers: 10}},
	}}
	for keys, want := range map[string]struct {
		first     string
		showsUser bool
	}{
		"":        {"many", true},
		"R":       {"few", true},
		"s u":     {"few", true},
		"s z":     {"many", true},
		"f u":     {"many", false},
		"f u f U": {"many", true},
		"h q":     {"many", true},
	} {
		view := newTopView()
		for _, key := range strings.Fields(keys) {
			if view.press(key) {
				t.Errorf("%q quits", keys)
			}
		}
		lines := view.lines(g)
		if first := lines[len(lines)-2]; !strings.HasSuffix(first, " "+want.first) || strings.Contains(lines[len(lines)-3], "USER") != want.showsUser {
			t.Errorf("after %q, want %+v, got:\n%s", keys, want, strings.Join(lines, "\n"))
		}
		if !view.press("q") {
			t.Errorf("after %q, q does not quit", keys)
		}
	}
}
