package ui

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type appPage struct {
	frame
	core.Detail
	Lasted      time.Duration
	Done        length
	Failed      bool
	Tracking    string // the link to the application's own pages, if it has any
	Waits       []waitBar
	LastFailure *core.ContainerRecord
	LogOf       yarn.ContainerID // the one whose log is likeliest to help; zero if there is none
	Timeline    timeline
	Localities  []localityBar
	Sizes       []sizeAdvice
	Preempted   []preemption
}

// A timeline sets containers against one axis of time.
type timeline struct {
	From, To time.Time
	Rows     []timelineRow
}

type timelineRow struct {
	core.ContainerRecord
	Start, Width length
	Lasted       time.Duration
	Kind         string
}

type localityBar struct {
	Level  sched.Locality
	Count  int64
	Length length
}

func (p *Pages) app(r *http.Request, v viewer) (page, error) {
	id, err := yarn.ParseAppID(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	d, err := p.backend.App(r.Context(), id, yarn.ContainerID{})
	if err != nil {
		return nil, err
	}
	report, totals := &d.Report, d.Containers.Totals
	page := appPage{
		frame: frame{v, "app", cmp.Or(report.Name, id.String()), "apps", false}, Detail: d,
		Lasted: cmp.Or(report.Finished, v.Now).Sub(report.Submitted), Done: length(report.Progress),
		Failed: report.State == yarn.AppFailed || report.FinalStatus == yarn.StatusFailed,
		Waits:  waitBars(d.Waited, nil), Timeline: newTimeline(&d, v.Now),
	}
	if tracking := strings.TrimSpace(report.OriginalTrackingURL); tracking != "" && tracking != "N/A" && report.State <= yarn.AppFinished {
		page.Tracking = v.To("/proxy/" + id.String() + "/")
	}
	for i, record := range d.Containers.Records {
		if core.ExitFailed(record.ExitStatus) {
			page.LastFailure = &d.Containers.Records[i]
		}
	}
	if page.LogOf = d.AM.ID; page.Failed && page.LastFailure != nil {
		page.LogOf = page.LastFailure.ID
	}
	page.Preempted = preemptions(id, d.Containers.Records)
	for level, n := range totals.ByLocality {
		page.Localities = append(page.Localities, localityBar{sched.Locality(level), n, lengthOf(n, totals.Count())})
	}
	for _, use := range totals.Sizes {
		page.Sizes = append(page.Sizes, advise(use, p.backend.RoundMemory))
	}
	return page, nil
}

// toAttempt leads from Hadoop's page of an attempt to the application's, which lists them all.
func (p *Pages) toAttempt(w http.ResponseWriter, r *http.Request) {
	id, err := yarn.ParseAttemptID(r.PathValue("id"))
	if err != nil {
		p.render(func(*http.Request, viewer) (page, error) { return nil, err })(w, r)
		return
	}
	http.Redirect(w, r, viewerOf(r).ToApp(id.App)+"#attempts", http.StatusFound)
}

// A preemption is a container that was taken, and the application that its diagnostics say it made room for.
type preemption struct {
	core.ContainerRecord
	For yarn.AppID
}

func preemptions(victim yarn.AppID, records []core.ContainerRecord) (taken []preemption) {
	for _, r := range records {
		if r.ExitStatus != yarn.ExitPreempted {
			continue
		}
		p := preemption{ContainerRecord: r}
		for word := range strings.FieldsSeq(r.Diagnostics) {
			if id, err := yarn.ParseAppID(strings.Trim(word, ".,;:()")); err == nil && id != victim {
				p.For = id
			}
		}
		taken = append(taken, p)
	}
	return taken
}

func newTimeline(d *core.Detail, now time.Time) timeline {
	t := timeline{From: d.Report.Submitted, To: cmp.Or(d.Report.Finished, now)}
	records := slices.SortedFunc(slices.Values(d.Containers.Records), func(a, b core.ContainerRecord) int { return a.ID.Compare(b.ID) })
	for _, r := range records { // an AM lives on after its application has finished
		if end := cmp.Or(r.Finished, now); end.After(t.To) {
			t.To = end
		}
	}
	for _, r := range records {
		lasted, whole := cmp.Or(r.Finished, now).Sub(r.Created), t.To.Sub(t.From)
		const thinnest = 0.004
		t.Rows = append(t.Rows, timelineRow{
			r, min(lengthOf(r.Created.Sub(t.From), whole), 1-thinnest), max(lengthOf(lasted, whole), thinnest), lasted, kindOf(r),
		})
	}
	return t
}

func kindOf(r core.ContainerRecord) string {
	switch {
	case r.Finished.IsZero():
		return "running"
	case core.ExitFailed(r.ExitStatus):
		return "failed"
	case r.ExitStatus == 0:
		return "succeeded"
	}
	return "released"
}

// sizeAdvice sets the memory that containers asked for against what they used.
type sizeAdvice struct {
	core.SizeUse
	MeanMB, SuggestedMB int64
	Mean, Peak          length
}

// advise suggests a fifth more than the highest peak. Of a container that was killed we know only that it wanted more
// than it had, so that gets half as much again.
func advise(use core.SizeUse, round func(mb int64) int64) sizeAdvice {
	wanted := use.PeakMB + use.PeakMB/5
	if use.Killed > 0 {
		wanted = max(wanted, use.MemoryMB+use.MemoryMB/2)
	}
	const step = 128
	mean := use.SumMB / max(use.Count, 1)
	return sizeAdvice{use, mean, round((wanted + step - 1) / step * step), lengthOf(mean, use.MemoryMB), lengthOf(use.PeakMB, use.MemoryMB)}
}
