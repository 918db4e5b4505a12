package cli

import (
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

func TestTopKeys(t *testing.T) {
	snapshot := clusterSnapshot{apps: []topApp{
		{yarn.AppReport{Name: "few", User: "zoe", Usage: yarn.Usage{Containers: 2}}, &internalapi.Pending{Containers: 900}},
		{yarn.AppReport{Name: "many", User: "ann", Usage: yarn.Usage{Containers: 10}}, &internalapi.Pending{}},
	}}
	for keys, want := range map[string]struct {
		first     string
		showsUser bool
	}{
		"":        {"many", true},
		"R":       {"few", true},
		"s u":     {"few", true},
		"s d":     {"few", true},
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
		lines := view.lines(snapshot)
		heading := lines[len(lines)-3]
		first := lines[len(lines)-2]
		if !strings.HasSuffix(first, " "+want.first) || strings.Contains(heading, "USER") != want.showsUser {
			t.Errorf("after %q, want %+v, got:\n%s", keys, want, strings.Join(lines, "\n"))
		}
		if !view.press("q") {
			t.Errorf("after %q, q does not quit", keys)
		}
	}
}

func TestTopDoesNotPassUnknownDemandForNone(t *testing.T) {
	lines := newTopView().lines(clusterSnapshot{apps: []topApp{{AppReport: yarn.AppReport{Name: "job"}}}})
	if row := lines[len(lines)-1]; !strings.HasSuffix(row, "N/A     N/A     N/A job") {
		t.Errorf("got %q", row)
	}
}

func TestTopTakesADelayThatIsTooLowForTheDefault(t *testing.T) {
	for given, want := range map[string]time.Duration{"0": 3 * time.Second, "-1": 3 * time.Second, "1": time.Second} {
		got, err := topDelay(&commandLine{given: map[string][]string{"-delay": {given}}})
		if got != want || err != nil {
			t.Errorf("-delay %s gives %v and %v, want %v", given, got, err, want)
		}
	}
}
