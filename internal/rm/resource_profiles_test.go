package rm

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"heddle/internal/yarn"
)

const sampleProfiles = "\uFEFF" + `{"___asflicense__": ["text"], "default": {"memory-mb": 2048, "vcores": "2"},
	"large": {"memory-mb": "4096Mi", "vcores": 4}}`

func TestResourceProfilesReachClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := newRig(t, nil).clients.ResourceProfiles(as("ann"))
		refused(t, err, yarn.ErrFeatureOff)

		dir := t.TempDir()
		ok(t, os.WriteFile(filepath.Join(dir, "resource-profiles.json"), []byte(sampleProfiles), 0o600))
		got, err := startRig(t, dir, map[string]string{profilesKey: "true"}).clients.ResourceProfiles(as("ann"))
		want := yarn.ResourceProfiles{
			"default": yarn.Size(2048, 2), "large": yarn.Size(4096, 4), "minimum": yarn.Size(1024, 1), "maximum": yarn.Size(8192, 4),
		}
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestBadResourceProfilesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		``:                              "unexpected end",
		`{}`:                            "no profile named default",
		`{"default": {"memory-mb": 1}}`: "must have memory-mb and vcores",
		`{"maximum": {}}`:               "scheduler's limits",
		`{"default": {"memory-mb": "4Gi", "vcores": 1}}`:       `memory-mb is "4Gi"`,
		`{"default": {"memory-mb": 1, "vcores": -1}}`:          "vcores is -1",
		`{"default": {"memory-mb": 1, "vcores": 1, "tpu": 1}}`: "not in yarn.resource-types",
	} {
		if _, err := parseProfiles([]byte(text), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func FuzzResourceProfiles(f *testing.F) {
	f.Add(sampleProfiles)
	f.Add(`{"default": {"memory-mb": 1, "vcores": 1, "yarn.io/gpu": 2}, "a": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		profiles, _ := parseProfiles([]byte(text), yarn.ResourceTypes{"yarn.io/gpu"})
		for name, size := range profiles {
			if !(yarn.Resource{}).FitsIn(size) {
				t.Errorf("%s has %v", name, size)
			}
		}
	})
}
