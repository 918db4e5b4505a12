package fair

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func load(t testing.TB, body string) (*Config, sched.Settings, error) {
	path := filepath.Join(t.TempDir(), defaultFile)
	if err := os.WriteFile(path, []byte("<allocations>"+body+"</allocations>"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := conf.FromMap(map[string]string{fileKey: path})
	settings := sched.ParseSettings(c.Reader(), nil)
	config, _, err := Load(c, settings)
	return config, settings, err
}

func TestFormsOfResourceBound(t *testing.T) {
	types := yarn.ResourceTypes{"gpu"}
	for text, want := range map[string]string{ // "" for an error
		"1024 mb,2 vcores":                "1024 MB, 2 vcores, 0 gpu",
		"2vcores 1024.9MB":                "1024 MB, 2 vcores, 0 gpu",
		"1024 mb,\r\n  2 vcores,":         "1024 MB, 2 vcores, 0 gpu",
		"memory-mb = 1024,\n gpu=1":       "1024 MB, 1 gpu",
		"vcores=50%":                      "50% of vcores",
		"12.5 %":                          "12.5% of the cluster",
		"20% CPU, 30% memory":             "30% of memory, 20% of vcores, 0 gpu",
		"vcores=999999999999999999999999": "none",

		"": "", "1024": "", "1024 mb": "", "1 mb, 2 mb": "", "-1 mb, 2 vcores": "", "5% mb, 2 vcores": "", "vcores=": "", "fpga=1": "",
	} {
		got := ""
		if b, err := parseResourceBound(text, types, infinite); err == nil {
			got = b.describe(types)
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func TestAllocationFile(t *testing.T) {
	dir := t.TempDir()
	for value, want := range map[string]string{
		" ":                  filepath.Join(dir, defaultFile),
		"50%.xml":            filepath.Join(dir, "50%.xml"),
		"/etc/q.xml":         "/etc/q.xml",
		"file:///etc/q.xml":  "/etc/q.xml",
		"hdfs://nn/fair.xml": "",
	} {
		c, err := conf.Load(dir, []string{fileKey + "=" + value})
		if err != nil {
			t.Fatal(err)
		}
		if got := AllocationFile(c); got != want {
			t.Errorf("%q is looked for at %q, want %q", value, got, want)
		}
	}
}

func TestAbsurdNestingIsRefused(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat(`<queue name="q">`, depth) + strings.Repeat("</queue>", depth)
	}
	config, settings, err := load(t, nested(maxDepth))
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := load(t, nested(maxDepth+1)); err == nil || !strings.Contains(err.Error(), "nested more than") {
		t.Errorf("a file one level too deep gave %v", err)
	}
	s := sched.New(settings, config, 0)
	if _, _, err := s.AddApp(sched.AppSubmission{Queue: strings.Repeat("x.", maxDepth) + "x"}); err == nil || s.QueueAt("root.x") != nil {
		t.Errorf("a submission one level too deep gave %v", err)
	}
}
