package cli

import (
	"maps"
	"strings"
	"testing"
)

func FuzzSchedulerConfGrammar(f *testing.F) {
	f.Add("capacity", "[memory=1024,vcores=2]")
	f.Add("queue-mappings", "u:ann:etl,g:ops:root.ops")
	f.Add("state", "")
	f.Fuzz(func(t *testing.T, key, value string) {
		_, _ = parseConfUpdate(map[string][]string{"-add": {key}, "-update": {key + ":" + value}, "-global": {value}})
		if key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, `=,\`) || strings.Contains(value, `\`) {
			return
		}
		update, err := parseConfUpdate(map[string][]string{"-global": {key + "=" + strings.ReplaceAll(value, ",", `\,`)}})
		if err != nil || !maps.Equal(update.Global, map[string]string{key: value}) {
			t.Errorf("got %+v and %v", update, err)
		}
	})
}
