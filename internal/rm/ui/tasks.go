package ui

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/tasklist"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// maxLiveTaskList is the size beyond which a list is too dear to read again at every update.
const maxLiveTaskList = 32 << 20

type tasksPage struct {
	layout
	App        yarn.AppReport
	Path       string
	Tab        tasklist.State
	Search     string
	Tabs       []tab
	Rows       []taskRow
	Pager      pager
	Total      int
	NotStarted int
	Kept       int
	TooLong    bool
	Pruned     bool
	Problem    string
}

type taskRow struct {
	tasklist.Task
	Name     string
	Shown    []tryRow
	Unlisted int // earlier tries
	Stderr   template.HTML
}

type tryRow struct {
	tasklist.Try
	Number         int
	Link, NodeLink string
	End            string
	Bad            bool
}

// ToTasks links to the tasks of an application of `heddle run` that have a search text. It is empty for any other application.
func (v viewer) ToTasks(app yarn.AppReport, search string) string {
	if app.Type != tasklist.ApplicationType {
		return ""
	}
	return v.To("/cluster/app/"+app.ID.String()+"/tasks", "q", search)
}

func (p *Pages) tasks(r *http.Request, v viewer) (page, error) {
	id, err := yarn.ParseAppID(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	d, err := p.backend.App(r.Context(), id, yarn.ContainerID{})
	if err != nil {
		return nil, err
	}
	if d.Report.Type != tasklist.ApplicationType {
		return redirection(v.ToApp(id)), nil
	}
	query := r.URL.Query()
	page := tasksPage{
		layout: layout{viewer: v, template: "tasks", Title: "Tasks of " + cmp.Or(d.Report.Name, id.String()), Section: "apps"},
		App:    d.Report, Path: "/cluster/app/" + id.String() + "/tasks",
		Tab: tasklist.State(query.Get("state")), Search: strings.TrimSpace(query.Get("q")),
	}
	if page.Tab != "" && page.Tab != retried && !slices.Contains(taskOrder, page.Tab) {
		return nil, webapp.Errorf(http.StatusBadRequest, "%.80q is no state of a task; those are %v", page.Tab, taskOrder)
	}
	past, _ := strconv.Atoi(query.Get("past")) // anything else is the first page
	table, size, err := p.readTasks(r.Context(), v, &d, taskTable{tab: page.Tab, search: page.Search, past: past})
	if err != nil {
		page.Problem = err.Error()
		page.Static = size > maxLiveTaskList
		return page, nil
	}
	page.fill(table)
	page.TooLong = size > maxLiveTaskList && !table.ended
	page.Static = page.TooLong || table.ended && v.Now.Sub(d.Report.Finished) > settleTime
	return page, nil
}

// readTasks reads the list of the latest AM that has started, which repeats the results of earlier ones.
func (p *Pages) readTasks(ctx context.Context, v viewer, d *core.AppDetail, wanted taskTable) (_ *taskTable, size int64, err error) {
	var am core.ContainerRecord
	for _, attempt := range d.Attempts {
		if attempt.AM.ID != (yarn.ContainerID{}) {
			am, _ = d.Container(attempt.AM.ID)
		}
	}
	wanted.ended = d.Report.State.Ended()
	table := wanted
	if am.ID == (yarn.ContainerID{}) {
		return &table, 0, nil
	}
	err = p.readLogs(ctx, v, &d.Report, &am, func(source logSource) error {
		table = wanted
		return source.with(tasklist.LogName, func(file logFile) error {
			size = file.Size
			return p.scan(ctx, func() error { return table.read(file) })
		})
	})
	return &table, size, err
}

func (page *tasksPage) fill(t *taskTable) {
	link := func(state tasklist.State, past string) string {
		return page.To(page.Path, "state", string(state), "q", page.Search, "past", past)
	}
	page.Total = t.header.Tasks
	page.Kept = t.header.Kept
	page.Pruned = t.pruned
	page.NotStarted = max(t.header.Tasks-t.header.Kept-t.listed, 0)
	page.Tabs = []tab{{Label: "all", Link: link("", ""), Current: page.Tab == ""}}
	for _, state := range append(slices.Clone(taskOrder), retried) {
		if n := t.counts[state]; n > 0 || state == page.Tab {
			page.Tabs = append(page.Tabs, tab{Label: string(state), Link: link(state, ""), Count: count(n), Current: page.Tab == state})
		}
	}
	for _, line := range t.rows {
		page.Rows = append(page.Rows, page.row(line.parse(), t.name(line.number)))
	}
	page.Pager = pager{First: t.skipped + 1, Last: t.skipped + len(t.rows), Total: t.found}
	switch {
	case len(t.earlier) > tasksPerPage:
		page.Pager.Previous = link(page.Tab, strconv.Itoa(t.earlier[0]))
	case t.skipped > 0:
		page.Pager.Previous = link(page.Tab, "")
	}
	if page.Pager.Last < t.found {
		page.Pager.Next = link(page.Tab, strconv.Itoa(t.rows[len(t.rows)-1].key()))
	}
}

func (page *tasksPage) row(task tasklist.Task, name string) taskRow {
	row := taskRow{Task: task, Name: name, Unlisted: max(task.Count-len(task.Tries), 0)}
	row.Stderr = new(logRenderer).render([]byte(strings.TrimSpace(task.Tail)))
	for i, try := range task.Tries {
		shown := tryRow{Try: try, Number: row.Unlisted + i + 1, NodeLink: page.toNodeNamed(try.Node), End: string(try.Outcome)}
		if id, err := yarn.ParseContainerID(try.Container); err == nil {
			shown.Link = page.To("/cluster/container/"+id.String(), "node", try.Node)
		}
		switch try.Outcome {
		case tasklist.Exited:
			shown.End = exitMeaning(try.ExitStatus)
			shown.Bad = try.ExitStatus != 0
		case tasklist.TimedOut, tasklist.Lost:
			shown.Bad = true
		case tasklist.Interrupted:
		default:
			shown.End = string(task.State)
			if task.State == tasklist.Running && !try.Started.IsZero() {
				shown.Took = max(page.Now.Sub(try.Started), time.Second)
			}
		}
		row.Shown = append(row.Shown, shown)
	}
	return row
}
