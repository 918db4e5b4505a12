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
	layout
	core.AppDetail
	Elapsed     time.Duration
	ProgressBar length
	Failed      bool
	Tracking    string // the link to the application's own pages, if it has any
	Waits       []waitBar
	LastFailure *core.ContainerRecord
	LogOf       yarn.ContainerID // the container whose log is shown: the AM's, or the last to fail; zero if there is none
	Timeline    timeline
	Localities  []localityBar
	Sizes       []sizeAdvice
	Preempted   []preemption
}

// Scheduling is what the application's tags say of its gang and its time limit. Malformed tags say nothing.
func (p appPage) Scheduling() yarn.SchedulingTags {
	tags, _ := yarn.ParseTags(p.Report.Tags)
	return tags
}

// Excerpt is the start of a message, in the units of the pages.
func (appPage) Excerpt(message string) string { return excerpt(inPageUnits(message)) }

// A timeline draws the lifetimes of containers on one time axis.
type timeline struct {
	From, To time.Time
	Rows     []timelineRow
}

type timelineRow struct {
	core.ContainerRecord
	Start, Width length
	Elapsed      time.Duration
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
	report := &d.Report
	totals := d.Containers.Totals
	page := appPage{
		layout:      layout{viewer: v, template: "app", Title: cmp.Or(report.Name, id.String()), Section: "apps"},
		AppDetail:   d,
		Elapsed:     cmp.Or(report.Finished, v.Now).Sub(report.Submitted),
		ProgressBar: length(report.Progress),
		Failed:      report.State == yarn.AppFailed || report.FinalStatus == yarn.StatusFailed,
		Waits:       waitBars(d.Waited, nil),
		Timeline:    newTimeline(&d, v.Now),
	}
	tracking := strings.TrimSpace(report.OriginalTrackingURL)
	if tracking != "" && tracking != yarn.NotAvailable && report.State <= yarn.AppFinished {
		page.Tracking = v.To("/proxy/" + id.String() + "/")
	}
	for i, record := range d.Containers.Records {
		if core.ExitFailed(record.ExitStatus) {
			page.LastFailure = &d.Containers.Records[i]
		}
	}
	page.LogOf = d.AM.ID
	if page.Failed && page.LastFailure != nil {
		page.LogOf = page.LastFailure.ID
	}
	page.Preempted = preemptions(id, d.Containers.Records)
	for level, n := range totals.ByLocality {
		page.Localities = append(page.Localities, localityBar{sched.Locality(level), n, lengthOf(n, totals.Count())})
	}
	rules := sizeRules{p.backend.RoundMemory, p.backend.MaxMemory(report.Queue)}
	for _, use := range totals.Sizes {
		page.Sizes = append(page.Sizes, advise(use, isMeasured(use, d.Containers.Records, v.Now), rules))
	}
	return page, nil
}

// redirectAttempt redirects Hadoop's URL of an attempt to the application's page, which lists all attempts.
func (p *Pages) redirectAttempt(w http.ResponseWriter, r *http.Request) {
	id, err := yarn.ParseAttemptID(r.PathValue("id"))
	if err != nil {
		p.render(func(*http.Request, viewer) (page, error) { return nil, err })(w, r)
		return
	}
	http.Redirect(w, r, viewerOf(r).ToAttempt(id), http.StatusFound)
}

// A preemption is a preempted container, and the application that its diagnostics say it was preempted for.
type preemption struct {
	core.ContainerRecord
	For yarn.AppID
}

func preemptions(victim yarn.AppID, records []core.ContainerRecord) (preempted []preemption) {
	for _, r := range records {
		if r.ExitStatus != yarn.ExitPreempted {
			continue
		}
		p := preemption{ContainerRecord: r}
		for word := range strings.FieldsSeq(r.Diagnostics) {
			if id, err := yarn.ParseAppID(strings.Trim(word, ".,;:()")); err == nil && id != victim {
				p.For = id
				break // its name follows, which may hold another id
			}
		}
		preempted = append(preempted, p)
	}
	return preempted
}

func newTimeline(d *core.AppDetail, now time.Time) timeline {
	t := timeline{From: d.Report.Submitted, To: cmp.Or(d.Report.Finished, now)}
	records := slices.SortedFunc(slices.Values(d.Containers.Records), func(a, b core.ContainerRecord) int { return a.ID.Compare(b.ID) })
	for _, r := range records { // an AM lives on after its application has finished
		if end := cmp.Or(r.Finished, now); end.After(t.To) {
			t.To = end
		}
	}
	for _, r := range records {
		elapsed := cmp.Or(r.Finished, now).Sub(r.Created)
		whole := t.To.Sub(t.From)
		const thinnest = 0.004 // keeps the bar of a short container visible
		t.Rows = append(t.Rows, timelineRow{
			ContainerRecord: r,
			Start:           min(lengthOf(r.Created.Sub(t.From), whole), 1-thinnest),
			Width:           max(lengthOf(elapsed, whole), thinnest),
			Elapsed:         elapsed,
			Kind:            kindOf(r),
		})
	}
	return t
}

// kindOf is the CSS class for a container's state.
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
