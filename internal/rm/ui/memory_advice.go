package ui

import (
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// sampledEnough is how long a container must have lived for its node's samples to stand for it: twenty of them, at the
// default interval.
const sampledEnough = time.Minute

// A sizeVerdict is what the peaks of some containers say about their size.
type sizeVerdict string

const (
	tooEarly  sizeVerdict = "too early" // there is no evidence yet
	fitting   sizeVerdict = "fitting"
	oversized sizeVerdict = "oversized"
	tight     sizeVerdict = "tight"
	killed    sizeVerdict = "killed"
	atMaximum sizeVerdict = "at maximum" // more is needed than may be asked for
)

// sizeAdvice compares the memory that containers asked for with what they used.
type sizeAdvice struct {
	core.SizeUse
	Verdict     sizeVerdict
	SuggestedMB int64 // 0 if the verdict comes with no size
	MaxMB       int64
	MeanMB      int64
	Mean, Peak  length
}

// sizeRules are the sizes that an application's queue grants.
type sizeRules struct {
	round func(mb int64) int64
	maxMB int64
}

// advise suggests 20% more than the highest peak, within the maximum. A container that was killed for its memory never
// reached its peak, so then the suggestion is at least 50% more than was asked for. A peak may be lower than the true
// one and never higher, so only a smaller size needs evidence.
func advise(use core.SizeUse, measured bool, rules sizeRules) sizeAdvice {
	wanted := use.PeakMB + use.PeakMB/5
	if use.Killed > 0 {
		wanted = max(wanted, use.MemoryMB+use.MemoryMB/2)
	}
	const step = 128
	wanted = rules.round((wanted + step - 1) / step * step)
	suggested := min(wanted, rules.maxMB)
	mean := use.SumMB / max(use.Count, 1)
	a := sizeAdvice{
		SizeUse: use,
		MaxMB:   rules.maxMB,
		MeanMB:  mean,
		Mean:    lengthOf(mean, use.MemoryMB),
		Peak:    lengthOf(use.PeakMB, use.MemoryMB),
	}
	switch {
	case wanted > suggested && (suggested <= use.MemoryMB || suggested <= use.PeakMB):
		a.Verdict = atMaximum
	case use.Killed > 0:
		a.Verdict, a.SuggestedMB = killed, suggested
	case suggested > use.MemoryMB:
		a.Verdict, a.SuggestedMB = tight, suggested
	case !measured:
		a.Verdict = tooEarly
	case suggested < use.MemoryMB:
		a.Verdict, a.SuggestedMB = oversized, suggested
	default:
		a.Verdict = fitting
	}
	return a
}

// isMeasured reports whether the peak of some container of a size is evidence of what it needs. It is if the container
// has run to success, when its node reads the true peak from the cgroup or from rusage, or if it has been sampled enough
// and has not failed.
func isMeasured(use core.SizeUse, records []core.ContainerRecord, now time.Time) bool {
	return slices.ContainsFunc(records, func(r core.ContainerRecord) bool {
		switch {
		case r.Size[yarn.Memory] != use.MemoryMB || r.AM != use.AM || r.PeakMemoryMB == 0:
			return false
		case r.Finished.IsZero():
			return now.Sub(r.FirstPeak) >= sampledEnough
		}
		return r.ExitStatus == 0 || !core.ExitFailed(r.ExitStatus) && r.Finished.Sub(r.Created) >= sampledEnough
	})
}
