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
	// searchBudget bounds the applications that one request looks at. A search that uses it up offers to go on.
	searchBudget = 20_000
)

// A search is what was typed: terms such as user:ann, which the store has indexes for, and words to find anywhere.
type search struct {
	filter yarn.AppFilter
	words  []string
	single bool // it is for one id, and starts there
}

func parseSearch(text string) (s search) {
	f := &s.filter
	fields := map[string]*[]string{"user": &f.Users, "queue": &f.Queues, "type": &f.Types, "tag": &f.Tags}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, ":")
		if name == "tag" {
			value = strings.ToLower(value) // as tags are kept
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
	if selected := s.filter.Selects(r); !selected || len(s.words) == 0 {
		return selected
	}
	text := strings.ToLower(strings.Join(append([]string{r.ID.String(), r.Name, r.User, r.Queue, r.Type, outcome(*r)}, r.Tags...), " "))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}

type appTable struct {
	viewer
	Rows   []appRow
	Next   string // the id that the next page lies below, if there may be one
	GaveUp bool   // the budget ended this page
}

type appRow struct {
	core.View
	Lasted time.Duration
	Done   length
	Note   string
}

func (p *Pages) findApps(ctx context.Context, v viewer, s search, before yarn.AppID, limit int) (appTable, error) {
	table, seen := appTable{viewer: v}, 0
	for view, err := range p.backend.Apps(ctx, s.filter, before) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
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
		if seen++; seen == searchBudget {
			table.Next, table.GaveUp = view.ID.String(), true
			break
		}
	}
	return table, nil
}

func newAppRow(view core.View, now time.Time) appRow {
	row := appRow{View: view, Lasted: cmp.Or(view.Finished, now).Sub(view.Submitted), Done: length(view.Progress)}
	if view.Visible && view.FinalStatus != yarn.StatusSucceeded {
		row.Note = fmt.Sprintf("%.240s", view.Diagnostics)
		if !view.State.Ended() {
			row.Note = plainly(row.Note)
		}
	}
	return row
}

type appsPage struct {
	frame
	Table        appTable
	State, Query string
	Path         string
	Paged        bool
	Tabs         []tab
}

// A tab leads to the part of a list that is in one state.
type tab struct {
	Label, Link string
	Count       string
	Current     bool
}

func (p *Pages) apps(r *http.Request, v viewer) (page, error) {
	query := r.URL.Query()
	page := appsPage{frame: frame{v, "apps", "Applications", "apps", false}, Query: strings.TrimSpace(query.Get("q")), Path: r.URL.Path}
	s := parseSearch(page.Query)
	state, err := parseState(r.PathValue("state"), yarn.AppKilled)
	if err != nil {
		return nil, err
	}
	if state != 0 {
		s.filter.States = []yarn.AppState{state}
	}
	var before yarn.AppID
	if page.Paged = query.Get("before") != ""; page.Paged {
		if before, err = yarn.ParseAppID(query.Get("before")); err != nil {
			return nil, err
		}
	} else if id, err := yarn.ParseAppID(page.Query); err == nil {
		before, s.single = yarn.AppID{Cluster: id.Cluster, Seq: id.Seq + 1}, true
	}

	summary := p.backend.Summary()
	counts := map[yarn.AppState]string{yarn.AppRunning: count(summary.Running), yarn.AppAccepted: count(summary.Accepted)}
	page.Tabs = []tab{{Label: "all", Link: v.To("/cluster/apps", "q", page.Query), Current: state == 0}}
	for _, each := range []yarn.AppState{yarn.AppRunning, yarn.AppAccepted, yarn.AppFinished, yarn.AppFailed, yarn.AppKilled} {
		link := v.To("/cluster/apps/"+each.String(), "q", page.Query)
		page.Tabs = append(page.Tabs, tab{strings.ToLower(each.String()), link, counts[each], each == state})
	}
	page.Table, err = p.findApps(r.Context(), v, s, before, appsPerPage)
	return page, err
}

// parseState finds a state, of those from 1 to last, by its name in either case. It gives 0 for no name.
func parseState[S interface {
	~int32
	fmt.Stringer
}](name string, last S) (S, error) {
	if name == "" {
		return 0, nil
	}
	return webapp.Enum("the state", name, 1, last)
}
