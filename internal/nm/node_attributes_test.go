package nm

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func TestAScriptsAttributesAreSentWhenTheyChange(t *testing.T) {
	answer := t.TempDir() + "/answer"
	say := func(text string) {
		ok(t, os.WriteFile(answer+".new", []byte(text), 0o600), os.Rename(answer+".new", answer))
	}
	say("\uFEFFNODE_ATTRIBUTE:os,STRING,linux\r\nnoise\r\n NODE_ATTRIBUTE: java , string , 17.0 \r\n")
	key := nodeAttributes.providerKey()
	c := startCluster(t, map[string]string{
		key: "script", key + ".script.path": "cat", key + ".script.opts": answer, key + ".fetch-interval-ms": "10",
	})
	c.with(func() {
		const want = "&[nm.yarn.io/java(STRING)=17.0 nm.yarn.io/os(STRING)=linux]"
		if got := fmt.Sprint(c.registrations[0].Attributes); got != want {
			t.Errorf("registered %s, want %s", got, want)
		}
	})
	say("NODE_ATTRIBUTE:os,linux\n")
	eventually(t, "the bad line is logged", func() bool { return strings.Contains(c.log.String(), "write NAME,STRING,VALUE") })
	isEmpty := func(b yarn.NodeHeartbeatRequest) bool { return b.Attributes != nil && len(*b.Attributes) == 0 }
	c.with(func() {
		if slices.ContainsFunc(c.requests, isEmpty) {
			t.Error("a bad line took the attributes away")
		}
	})
	say("")
	c.await(t, "the empty list is sent", func() bool { return slices.ContainsFunc(c.requests, isEmpty) })
}

func TestConfiguredAttributes(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "[] <nil>",
		"ssd,STRING,:\n  java,STRING,17:":    "[nm.yarn.io/java(STRING)=17 nm.yarn.io/ssd(STRING)=] <nil>",
		"java,INT,17":                        "write NAME,STRING,VALUE",
		"rm.yarn.io/java,STRING,17":          "cannot be an attribute's name",
		"java,STRING,17:java,STRING,21":      "given twice",
		"java,STRING,17 or later":            "cannot be the value",
		strings.Repeat("java,STRING,:", 129): "the limit is 128",
	} {
		if got := fmt.Sprintln(attributesFromSetting(text)); !strings.Contains(got, want) {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

// FuzzAttributesFromScript checks that what is accepted reads back the same from the setting's form.
func FuzzAttributesFromScript(f *testing.F) {
	f.Add("NODE_ATTRIBUTE:os,STRING,linux\nNODE_ATTRIBUTE:java,STRING,\n")
	f.Fuzz(func(t *testing.T, output string) {
		attributes, err := attributesFromScript(output)
		if err != nil {
			return
		}
		var entries []string
		for _, a := range attributes {
			entries = append(entries, a.Key.Name+",STRING,"+a.Value)
		}
		again, err := attributesFromSetting(strings.Join(entries, ":"))
		if err != nil || !slices.Equal(attributes, again) {
			t.Errorf("%v came back as %v, %v", attributes, again, err)
		}
	})
}
