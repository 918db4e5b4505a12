package ui

import (
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func TestASuggestedSizeIsAboveThePeakAndWithinTheMaximum(t *testing.T) {
	rules := sizeRules{round: func(mb int64) int64 { return mb }, maxMB: 6016}
	for _, c := range []struct {
		use      core.SizeUse
		measured bool
		verdict  sizeVerdict
		mb       int64
	}{
		{core.SizeUse{MemoryMB: 4096, PeakMB: 2000}, true, oversized, 2432},
		{core.SizeUse{MemoryMB: 1024, PeakMB: 7}, false, tooEarly, 0},
		{core.SizeUse{MemoryMB: 2432, PeakMB: 2000}, true, fitting, 0},
		{core.SizeUse{MemoryMB: 2048, PeakMB: 2000}, false, tight, 2432},
		{core.SizeUse{MemoryMB: 2048, PeakMB: 2048, Killed: 1}, false, killed, 3072},
		{core.SizeUse{MemoryMB: 4608, PeakMB: 4813, Killed: 1}, false, killed, 6016},
		{core.SizeUse{MemoryMB: 4608, PeakMB: 7000, Killed: 1}, false, atMaximum, 0},
		{core.SizeUse{MemoryMB: 6016, PeakMB: 6016, Killed: 1}, false, atMaximum, 0},
		{core.SizeUse{MemoryMB: 6016, PeakMB: 5900}, true, atMaximum, 0},
	} {
		if got := advise(c.use, c.measured, rules); got.Verdict != c.verdict || got.SuggestedMB != c.mb {
			t.Errorf("%+v: got %q and %d MB, want %q and %d", c.use, got.Verdict, got.SuggestedMB, c.verdict, c.mb)
		}
	}
}

func TestWhatCountsAsEvidenceOfAPeak(t *testing.T) {
	now := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		lived time.Duration
		ended bool
		exit  int32
		want  bool
	}{
		"just started":         {3 * time.Second, false, 0, false},
		"long running":         {time.Minute, false, 0, true},
		"succeeded":            {3 * time.Second, true, 0, true},
		"failed on the way":    {time.Hour, true, 1, false},
		"released at once":     {3 * time.Second, true, yarn.ExitKilledByAM, false},
		"released after a day": {24 * time.Hour, true, yarn.ExitKilledByAM, true},
	} {
		r := core.ContainerRecord{Size: yarn.Size(1024, 1), PeakMemoryMB: 7, Created: now.Add(-c.lived), ExitStatus: c.exit}
		if c.ended {
			r.Finished = now
		} else {
			r.FirstPeak = r.Created
		}
		records := []core.ContainerRecord{r}
		if got := isMeasured(core.SizeUse{MemoryMB: 1024}, records, now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
		if isMeasured(core.SizeUse{MemoryMB: 2048}, records, now) {
			t.Errorf("%s: it counts for containers of another size", name)
		}
	}
}
