package yarn_test

import (
	"regexp"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

// The patterns state the grammar. The daemons do without them, since compiling them would take memory at every start.
func FuzzIDsAndNamesFollowTheirGrammar(f *testing.F) {
	for _, seed := range []string{
		"", "_", "gpu", "-gpu", "a-b_c", "a.b", "a b", "gpü", "a\n", strings.Repeat("a", 255), strings.Repeat("a", 256),
		"application_1700000000000_0042", "application_1_", "application_1_+2", "application_1_2_3", "application_1_2147483648",
		"application_9223372036854775807_1", "appattempt_1700000000000_0042_000001", "appattempt_1_2", "appattempt_1_2_-3",
		"container_1700000000000_0042_01_000002", "container_e17_1700000000000_0042_01_000002", "container_e_1_2_3_4",
		"container_e1_2_3_4", "container_0_1_2_3_4", "container_e1234567_1_2_3_4", "container_1_2_3_1099511627776",
	} {
		f.Add(seed)
	}
	grammar := map[*regexp.Regexp]func(string) bool{
		regexp.MustCompile(`^application_\d{1,18}_\d{1,9}$`):                            accepts(yarn.ParseAppID),
		regexp.MustCompile(`^appattempt_\d{1,18}_\d{1,9}_\d{1,9}$`):                     accepts(yarn.ParseAttemptID),
		regexp.MustCompile(`^container_(e\d{1,6}_)?\d{1,18}_\d{1,9}_\d{1,9}_\d{1,12}$`): accepts(yarn.ParseContainerID),
		regexp.MustCompile(`^[0-9a-zA-Z][-\w]{0,254}$`):                                 yarn.ValidLabel,
		regexp.MustCompile(`^([0-9a-zA-Z][-\w.]{0,254})?$`):                             accepts(withValue),
	}
	f.Fuzz(func(t *testing.T, text string) {
		for pattern, valid := range grammar {
			if got := valid(text); got != pattern.MatchString(text) {
				t.Errorf("%q is accepted: %t, and the grammar is %v", text, got, pattern)
			}
		}
	})
}

func accepts[T any](parse func(string) (T, error)) func(string) bool {
	return func(text string) bool {
		_, err := parse(text)
		return err == nil
	}
}

func withValue(value string) (yarn.NodeAttributes, error) {
	return yarn.NewNodeAttributes(yarn.PrefixCentralized, []yarn.NodeAttribute{{Key: yarn.ParseAttributeKey("java"), Value: value}})
}

func TestAContainerIDReadsBackWithAndWithoutAnEpoch(t *testing.T) {
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1700000000000, Seq: 42}, Number: 3}
	for _, epoch := range []int64{0, 17} {
		id := yarn.NewContainerID(attempt, epoch, 5)
		if got, err := yarn.ParseContainerID(id.String()); got != id || err != nil {
			t.Errorf("%v reads as %v, %v", id, got, err)
		}
	}
}
