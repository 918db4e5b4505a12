package cli

import "testing"

func TestLimitLabelChangesOnlyTheStartOfAName(t *testing.T) {
	for name, want := range map[string]string{
		"ceiling":                          "maximum capacity",
		"guarantee in ceiling":             "guaranteed capacity in ceiling",
		"running at once for user ceiling": "running at once for user ceiling",
	} {
		if got := limitLabel(name); got != want {
			t.Errorf("limitLabel(%q) = %q, want %q", name, got, want)
		}
	}
}
