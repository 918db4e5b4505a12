package nm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// configOf takes key=value pairs, where a key that starts with a dot is the node's.
func configOf(pairs ...string) *conf.Config {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if rest, short := strings.CutPrefix(key, "."); short {
			key = prefix + rest
		}
		values[key] = value
	}
	return conf.FromMap(values)
}

func parse(t *testing.T, pairs ...string) Settings {
	t.Helper()
	s, err := ParseSettings(configOf(pairs...))
	ok(t, err)
	return s
}

func TestAddresses(t *testing.T) {
	for want, pairs := range map[string][]string{
		"n1 on n1:0 and n1:8042":        {".hostname= n1 "},
		"::1 on ::1:0 and ::1:8042":     {".hostname=::1"},
		"n1 on n1:45454 and n2:8042":    {".hostname=n1", ".address=${yarn.nodemanager.hostname}:45454", ".webapp.address=n2"},
		"n3 on 0.0.0.0:1 and 0.0.0.0:2": {".address=n3:1", ".webapp.address=n3:2", ".bind-host=0.0.0.0"},
	} {
		s := parse(t, pairs...)
		if got := fmt.Sprintf("%s on %s:%s and %s:%s", s.host, s.containers.host, s.containers.port, s.web.host, s.web.port); got != want {
			t.Errorf("%q: got %s, want %s", pairs, got, want)
		}
	}
}

func TestDirectoriesMayBeURIs(t *testing.T) {
	s := parse(t, "hadoop.tmp.dir=/t", ".log-dirs=file:///a%20b/,\n  file:/c, /d:e,/c,")
	if got := slices.Concat(s.localDirs, s.logDirs); !slices.Equal(got, []string{"/t/nm-local-dir", "/a b", "/c", "/d:e"}) {
		t.Errorf("got %q", got)
	}
}

func TestSizes(t *testing.T) {
	s := parse(t, ".resource.memory-mb=-1", ".resource.cpu-vcores=3", "yarn.resource-types=yarn.io/gpu", ".resource-type.yarn.io/gpu=2")
	if s.size != (yarn.Resource{8192, 3, 2}) {
		t.Errorf("got %d", s.size)
	}
	machine := readHardware()
	if s := parse(t, ".resource.detect-hardware-capabilities=true"); s.size != yarn.Size(machine.memoryMB*8/10, int64(machine.cores)) {
		t.Errorf("detected %v on %+v", s.size, machine)
	}
	for want, pairs := range map[yarn.Resource][]string{
		{8000, 4}: nil,
		{9000, 8}: {".resource.system-reserved-memory-mb=1000", ".resource.count-logical-processors-as-cores=true"},
		{8000, 5}: {".resource.percentage-physical-cpu-limit=60", ".resource.pcores-vcores-multiplier=2"},
		{8000, 1}: {".resource.percentage-physical-cpu-limit=1"},
	} {
		if got := readDetection(configOf(pairs...).Reader())(hardware{memoryMB: 10000, cores: 4, threads: 8}); got != want {
			t.Errorf("%q: got %v, want %v", pairs, got, want)
		}
	}
}

func TestWhatContainersGetFromTheNode(t *testing.T) {
	t.Setenv("LISTED", "1")
	t.Setenv("UNLISTED", "2")
	s := parse(t, ".env-whitelist=LISTED,NEVER_SET", ".admin-env=A=1, B=x=y", ".admin-env.A=2,3").launch
	want := []map[string]string{{"LISTED": "1"}, {"A": "2,3", "B": "x=y"}}
	if diff := cmp.Diff(want, []map[string]string{s.Inherited, s.Admin}); diff != "" {
		t.Error(diff)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for _, pair := range []string{
		".hostname=n1:80", ".address=n1:http", ".webapp.address=n1:70000", ".local-dirs=", ".local-dirs=hdfs://nn/x",
		".log-dirs=${unset}/logs", ".log-dirs=file://relative/x", ".resource.memory-mb=0", ".resource.memory-mb=8g", ".resource.cpu-vcores=-2",
	} {
		key, _, _ := strings.Cut(pair, "=")
		_, err := ParseSettings(configOf(pair))
		wantError(t, err, "yarn.nodemanager"+key+":")
	}
	for want, pair := range map[string]string{
		"celeborn": ".aux-services=celeborn", "yarn.resource-types": ".resource-type.fpga=1",
		`"A-B"`: ".env-whitelist=A-B", `"b"`: ".admin-env=A=a,b",
	} {
		if warnings := fmt.Sprint(parse(t, pair).warnings); !strings.Contains(warnings, want) {
			t.Errorf("%s: warnings %s, want %s named", pair, warnings, want)
		}
	}
}
