package ui

import (
	"fmt"
	"html/template"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/usagereport"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// functions are those that templates may call.
func functions(types yarn.ResourceTypes) template.FuncMap {
	return template.FuncMap{
		"clock":       func(t time.Time) string { return t.Format("2 Jan 15:04:05") },
		"count":       count[int64],
		"duration":    duration,
		"exit":        exitMeaning,
		"gbHours":     gbHours,
		"hours":       hours,
		"inPageUnits": inPageUnits,
		"locality":    locality,
		"lower":       strings.ToLower,
		"memory":      memory,
		"number":      count[int],
		"outcome":     outcome,
		"percent":     percent,
		"reason":      reason,
		"recentUsage": recentUsage,
		"shareName":   shareName,
		"size":        func(r yarn.Resource) string { return size(r, types) },
		"utilization": usagereport.Utilization,
	}
}

// count groups digits in threes.
func count[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func memory(mb int64) string {
	if mb == 0 {
		return "0"
	}
	amount := float64(mb)
	units := []string{"MB", "GB", "TB", "PB"}
	for amount >= 1024 && len(units) > 1 {
		amount /= 1024
		units = units[1:]
	}
	digits := 1
	if amount >= 100 {
		digits = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', digits, 64), ".0") + " " + units[0]
}

// size leaves out the custom types of which r has none.
func size(r yarn.Resource, types yarn.ResourceTypes) string {
	text := memory(r[yarn.Memory]) + ", " + count(r[yarn.VCores]) + " vcore"
	if r[yarn.VCores] != 1 {
		text += "s"
	}
	for i, name := range types {
		if amount := r[yarn.FirstCustom+i]; amount != 0 {
			text += ", " + count(amount) + " " + name
		}
	}
	return text
}

var hadoopSize = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<memory:\d+(, vCores:\d+(, [^\s:]+: \d+)*)?>`) })

// inPageUnits rewrites the sizes in a message of the scheduler: "<memory:2048, vCores:1>" becomes "2 GB / 1 vcore".
func inPageUnits(sentence string) string {
	return hadoopSize().ReplaceAllStringFunc(sentence, func(text string) string {
		var r yarn.Resource
		found, err := fmt.Sscanf(text, "<memory:%d, vCores:%d", &r[yarn.Memory], &r[yarn.VCores])
		if found == 1 && !strings.Contains(text, ",") {
			return memory(r[yarn.Memory])
		} else if err != nil {
			return text
		}
		words := strings.Replace(size(r, nil), ", ", " / ", 1)
		for _, custom := range strings.Split(strings.TrimSuffix(text, ">"), ", ")[yarn.FirstCustom:] {
			name, amount, _ := strings.Cut(custom, ": ")
			words += " / " + amount + " " + name
		}
		return words
	})
}

// duration gives a duration in its two largest units.
func duration(d time.Duration) string {
	s := int64(max(d, 0) / time.Second)
	switch {
	case s == 0:
		return "<1s"
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	}
	return fmt.Sprintf("%dd %02dh", s/86400, s/3600%24)
}

func ratio[N int64 | float64 | time.Duration](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func percent(part, whole int64) string { return fmt.Sprintf("%.0f%%", 100*ratio(part, whole)) }

// A length is part of a bar's width, in the form that an SVG attribute takes.
type length float64

func (l length) String() string { return fmt.Sprintf("%.2f%%", 100*min(max(l, 0), 1)) }

func lengthOf[N int64 | float64 | time.Duration](part, whole N) length {
	return length(ratio(part, whole))
}

func reason(r sched.Reason) string {
	if words, known := reasons[r]; known {
		return words
	}
	return string(r)
}

var reasons = map[sched.Reason]string{
	sched.Recovering:       "Recovery",
	sched.NoNodes:          "No usable node",
	sched.AppCount:         "Application limit",
	sched.AMLimit:          "AM limit",
	sched.UserLimit:        "User limit",
	sched.QueueMaxCapacity: "Maximum capacity",
	sched.NoLargeNode:      "No node large enough",
	sched.StrictLocality:   "Strict locality",
	sched.Blacklisted:      "Blacklist",
	sched.LocalityDelay:    "Locality delay",
	sched.ClusterFull:      "Cluster full",
	sched.BehindOthers:     "Behind others",
	sched.AMLaunching:      "ApplicationMaster starting",
	sched.EmptyPartition:   "No node in the partition",
	sched.Constraint:       "Placement constraint",
	sched.Preempting:       "Awaiting preemption",
	sched.GangIncomplete:   "Gang not asked for in full",
	sched.GangTooLarge:     "Gang too large",
	sched.GangWaiting:      "Room for the whole gang",
	sched.GangAMHeld:       "ApplicationMaster held back",
	sched.SavedForOther:    "Saved up for another",
}

// shareName is what a scheduler calls the figure in the middle of a queue's bar.
func shareName(scheduler string) string {
	if scheduler == sched.FairScheduler {
		return "Fair share"
	}
	return "Guarantee"
}

func locality(l sched.Locality) string { return [...]string{"node-local", "rack-local", "any node"}[l] }

var exits = map[int32]string{
	0:                       "succeeded",
	yarn.ExitAborted:        "released",
	yarn.ExitDisksFailed:    "disks failed",
	yarn.ExitPreempted:      "preempted",
	yarn.ExitVirtualMemory:  "over virtual memory",
	yarn.ExitPhysicalMemory: "out of memory",
	yarn.ExitKilledByAM:     "stopped by its ApplicationMaster",
	yarn.ExitKilledByRM:     "stopped by the cluster",
	yarn.ExitAppFinished:    "application ended",
	yarn.ExitExcessLogs:     "too much log, or filled a disk",
	yarn.ExitTimeLimit:      "over its time limit",
	yarn.ExitNone:           "no exit status",
	137:                     "SIGKILL (137)",
	143:                     "SIGTERM (143)",
}

func exitMeaning(status int32) string {
	if words, known := exits[status]; known {
		return words
	}
	return fmt.Sprintf("exit %d", status)
}

// outcome is an application's state, or for one that has finished, the final status that its AM reported.
func outcome(r yarn.AppReport) string {
	if r.State == yarn.AppFinished && r.FinalStatus != yarn.StatusUndefined && r.FinalStatus != yarn.StatusEnded {
		return strings.ToLower(r.FinalStatus.String())
	}
	return strings.ToLower(r.State.String())
}

// A waitBar is the time waited for one reason. Its length is relative to that of the longest wait.
type waitBar struct {
	core.Waited
	Length length
	Now    int // applications that wait for this reason now
}

// waitBars expects the longest wait first.
func waitBars(waited []core.Waited, now map[sched.Reason]int) (bars []waitBar) {
	for _, w := range waited {
		bars = append(bars, waitBar{w, lengthOf(w.For, waited[0].For), now[w.Reason]})
	}
	return bars
}

// recentUsage gives the figures by which a queue or a user is ordered under a usage half-life.
func recentUsage(u *sched.RecentUsage) string {
	return fmt.Sprintf("%.1f%% of recent usage (%s GB-hours, half-life %s): counts as asking %s later",
		100*u.Share, count(int64(u.Seconds[yarn.Memory]/1024/3600+0.5)), duration(u.HalfLife), duration(u.Penalty))
}
