package ui

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	appsPerPage = 50
	// searchLimit bounds the applications that one request looks at. A search that reaches it links to the next part.
	searchLimit = 20_000
)

// A search is the parsed search text: terms such as user:ann, which become a filter, and words to find in any field.
type search struct {
	filter yarn.AppFilter
	words  []string
	single bool // the text is an application id, so only the first candidate is looked at
}

func parseSearch(text string) (s search) {
	f := &s.filter
	fields := map[string]*[]string{"user": &f.Users, "queue": &f.Queues, "type": &f.Types, "tag": &f.Tags}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, ":")
		if name == "tag" {
			value = strings.ToLower(value) // tags are stored in lower case
		}
		if field := fields[name]; field != nil && value != "" {
			*field = append(*field, value)
		} else {
			s.words = append(s.words, strings.ToLower(word))
		}
	}
	return s
}

func (s *search) matches(r *yarn.AppReport) bool {
	if !s.filter.Selects(r) {
		return false
	}
	if len(s.words) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(append([]string{r.ID.String(), r.Name, r.User, r.Queue, r.Type, outcome(*r)}, r.Tags...), " "))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}

type appTable struct {
	viewer
	Rows           []appRow
	Next           string // the next page has the ids below this one; empty on the last page
	HitSearchLimit bool   // the page ended at searchLimit, not because it was full
}

type appRow struct {
	core.AppView
	Elapsed     time.Duration
	ProgressBar length
	Note        string
}

func (p *Pages) findApps(ctx context.Context, v viewer, s search, before yarn.AppID, limit int) (appTable, error) {
	table := appTable{viewer: v}
	seen := 0
	for view, err := range p.backend.Apps(ctx, s.filter, before) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return table, err
		}
		if s.matches(&view.AppReport) {
			if len(table.Rows) == limit {
				table.Next = table.Rows[limit-1].ID.String()
				break
			}
			table.Rows = append(table.Rows, newAppRow(view, v.Now))
		}
		if s.single {
			break
		}
		seen++
		if seen == searchLimit {
			table.Next = view.ID.String()
			table.HitSearchLimit = true
			break
		}
	}
	return table, nil
}

func newAppRow(view core.AppView, now time.Time) appRow {
	row := appRow{AppView: view, Elapsed: cmp.Or(view.Finished, now).Sub(view.Submitted), ProgressBar: length(view.Progress)}
	if view.Visible && view.FinalStatus != yarn.StatusSucceeded {
		row.Note = fmt.Sprintf("%.240s", view.Diagnostics)
		if !view.State.Ended() {
			row.Note = inPageUnits(row.Note)
		}
	}
	return row
}

type appsPage struct {
	layout
	Table        appTable
	State, Query string
	Path         string
	Paged        bool
	Tabs         []tab
}

// A tab is one choice in a row of links, such as a state, a resource type or a partition.
type tab struct {
	Label, Link string
	Count       string
	Current     bool
}

func (p *Pages) apps(r *http.Request, v viewer) (page, error) {
	query := r.URL.Query()
	page := appsPage{
		layout: layout{viewer: v, template: "apps", Title: "Applications", Section: "apps"},
		Query:  strings.TrimSpace(query.Get("q")),
		Path:   r.URL.Path,
		Paged:  query.Get("before") != "",
	}
	s := parseSearch(page.Query)
	state, err := parseState(r.PathValue("state"), yarn.AppKilled)
	if err != nil {
		return nil, err
	}
	if state != 0 {
		s.filter.States = []yarn.AppState{state}
	}
	var before yarn.AppID
	if page.Paged {
		before, err = yarn.ParseAppID(query.Get("before"))
		if err != nil {
			return nil, err
		}
	} else if id, err := yarn.ParseAppID(page.Query); err == nil {
		before = yarn.AppID{Cluster: id.Cluster, Seq: id.Seq + 1}
		s.single = true
	}

	summary := p.backend.Summary()
	counts := map[yarn.AppState]string{yarn.AppRunning: count(summary.Running), yarn.AppAccepted: count(summary.Accepted)}
	page.Tabs = []tab{{Label: "all", Link: v.To("/cluster/apps", "q", page.Query), Current: state == 0}}
	for _, each := range []yarn.AppState{yarn.AppRunning, yarn.AppAccepted, yarn.AppFinished, yarn.AppFailed, yarn.AppKilled} {
		link := v.To("/cluster/apps/"+each.String(), "q", page.Query)
		page.Tabs = append(page.Tabs, tab{Label: strings.ToLower(each.String()), Link: link, Count: counts[each], Current: each == state})
	}
	page.Table, err = p.findApps(r.Context(), v, s, before, appsPerPage)
	return page, err
}

// parseState finds the state with a name, in upper or lower case, among the values 1 to last. An empty name gives 0.
func parseState[S interface {
	~int32
	fmt.Stringer
}](name string, last S) (S, error) {
	if name == "" {
		return 0, nil
	}
	return webapp.Enum("the state", name, 1, last)
}
