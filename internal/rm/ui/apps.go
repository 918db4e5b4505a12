package ui

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

type appsPage struct {
	layout
	Table        appTable
	Query, Path  string
	Tabs         []tab
	Hint         string // if nothing is found
	InAllStates  string // the link to the same search without the tab's state
	Sorted       bool
	Pager        pager  // of a sorted table
	Newer, Older string // of a table in the order of ids
	Newest       string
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
	}
	state := strings.ToLower(r.PathValue("state"))
	if state != "" && appStates()[state] == nil {
		return nil, fmt.Errorf("the state is %.80q; %s", r.PathValue("state"), stateAdvice)
	}
	s := p.newSearch(page.Query, state)
	if id := pastedID().FindString(page.Query); len(s.terms) == 1 && id != s.only.String() && v.toID(id) != "" {
		return redirection(v.toID(id)), nil // an attempt's or a container's
	}
	if query.Has("newer") {
		last, err := yarn.ParseAppID(query.Get("newer"))
		if err != nil {
			return nil, err
		}
		before, err := p.newerPage(r.Context(), s, last)
		return redirection(page.link("before", before)), err
	}

	order := sorting{query.Get("sort"), func(sort string) string { return page.link("sort", sort) }}
	var err error
	if compare := appOrders().chosen(order); compare != nil {
		err = p.fillSorted(r, &page, s, compare)
	} else {
		err = p.fillNewestFirst(r, &page, s)
	}
	page.Table.sorting = order
	page.Tabs = p.appTabs(&page, state, len(s.waiting))
	page.Hint = s.hint()
	if state != "" && page.Query != "" {
		page.InAllStates = page.Tabs[0].Link
	}
	return page, err
}

// link links to this tab and search.
func (p *appsPage) link(parameters ...string) string {
	return p.To(p.Path, append(parameters, "q", p.Query)...)
}

func (p *Pages) fillSorted(r *http.Request, page *appsPage, s search, compare func(a, b appRow) int) (err error) {
	page.Sorted = true
	page.Newest = page.link()
	page.Table, err = p.sortApps(r.Context(), page.viewer, s, compare)
	page.Table.Rows, page.Pager = paginate(page.Table.Rows, offsetOf(r), appsPerPage, func(from string) string {
		return page.link("sort", r.URL.Query().Get("sort"), "from", from)
	})
	return err
}

func (p *Pages) fillNewestFirst(r *http.Request, page *appsPage, s search) (err error) {
	var before yarn.AppID
	if text := r.URL.Query().Get("before"); text != "" {
		before, err = yarn.ParseAppID(text)
		if err != nil {
			return err
		}
		page.Newest = page.link()
		page.Newer = page.link("newer", text)
	}
	page.Table, err = p.findApps(r.Context(), page.viewer, s, before, appsPerPage)
	if page.Table.Next != "" {
		page.Older = page.link("before", page.Table.Next)
	}
	return err
}

// appTabs has counts only without a search, since they are the whole cluster's.
func (p *Pages) appTabs(page *appsPage, current string, waiting int) []tab {
	var counts map[string]string
	if page.Query == "" {
		summary := p.backend.Summary()
		counts = map[string]string{
			"running": count(summary.Running), "accepted": count(summary.Accepted), stateWaiting: count(waiting),
		}
	}
	states := []string{"running", stateWaiting, "accepted", "succeeded", "failed", "killed"}
	if current != "" && !slices.Contains(states, current) {
		states = append(states, current)
	}
	link := func(path string) string { return page.To(path, "q", page.Query, "sort", page.Table.Sort) }
	tabs := []tab{{Label: "all", Link: link("/cluster/apps"), Current: current == ""}}
	for _, state := range states {
		tabs = append(tabs, tab{Label: state, Link: link("/cluster/apps/" + state), Count: counts[state], Current: state == current})
	}
	return tabs
}
