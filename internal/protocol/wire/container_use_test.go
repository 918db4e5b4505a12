package wire

import (
	"strings"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func TestOnlyANodeMaySayWhenAContainerEnded(t *testing.T) {
	ended := yarn.NodeContainer{ContainerStatus: yarn.ContainerStatus{State: yarn.ContainerComplete}, Finished: time.UnixMilli(5)}
	var d decoder
	d.allocationTags(withEndedTag(&ended))
	if d.err == nil || !strings.Contains(d.err.Error(), endedTag) {
		t.Errorf("a request with that tag gets %v", d.err)
	}
}

func TestTheTagOfAnEndStaysWithinTheLimitOnTags(t *testing.T) {
	ended := yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{State: yarn.ContainerComplete}, Finished: time.UnixMilli(5),
		Tags: make([]string, maxAllocationTags),
	}
	if tags := withEndedTag(&ended); len(tags) != maxAllocationTags || ended.Tags[maxAllocationTags-1] != "" {
		t.Errorf("the node sends %d tags, and keeps %q", len(tags), ended.Tags)
	}
}

func FuzzUse(f *testing.F) {
	for _, seed := range []string{"1,2,3,4,5", "1,2", "-1,2,3,4,5", "1,2,3,4,5,6", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		use := parseUse(text)
		if use != nil && (use.Sub(yarn.ContainerUse{}) != *use || *parseUse(formatUse(use)) != *use) {
			t.Errorf("%q reads as %+v", text, use)
		}
	})
}
