package rest

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// deselectable are the fields of an application that deSelects may name.
var deselectable = []string{"resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"}

func (a *api) apps(r *http.Request) (webapp.Answer, error) {
	deselected, err := readDeselected(r)
	if err != nil {
		return webapp.Answer{}, err
	}
	pages, err := a.selected(r)
	return a.streamed("apps", func(w *writer) error {
		count, err := writePages(w, "app", pages, func(app *core.ListedApp) {
			w.app(&app.AppReport, &app.AppInspection, deselected, time.Now())
		})
		if err == nil && count == 0 { // checked last, since a removed queue may still have ended applications
			err = a.checkQueues(r)
		}
		return err
	}), err
}

func (a *api) checkQueues(r *http.Request) error {
	for _, name := range webapp.Params(r, "queue") {
		exists := false
		for _, err := range a.rm.QueuePages(r.Context(), yarn.QueueQuery{Name: name}) {
			if err != nil {
				return err
			}
			exists = true
		}
		if !exists {
			return fmt.Errorf("there is no queue %.200q; %s/scheduler lists them", name, Root)
		}
	}
	return nil
}

// selected lists the applications that the query selects. It applies limit after finalStatus; Hadoop applies it before.
func (a *api) selected(r *http.Request) (iter.Seq2[[]core.ListedApp, error], error) {
	filter, err := readFilter(r)
	if err != nil {
		return nil, err
	}
	name := r.URL.Query().Get("finalStatus")
	if name == "" {
		return a.rm.InspectedAppPages(r.Context(), filter), nil
	}
	status, err := webapp.Enum("finalStatus", name, yarn.StatusUndefined, yarn.StatusEnded)
	if err != nil {
		return nil, err
	}
	left := cmp.Or(filter.Limit, math.MaxInt64)
	filter.Limit = 0 // an AppFilter cannot select by final status, so the limit is applied here
	return func(yield func([]core.ListedApp, error) bool) {
		for page, err := range a.rm.InspectedAppPages(r.Context(), filter) {
			page = slices.DeleteFunc(page, func(app core.ListedApp) bool { return app.FinalStatus != status })
			page = page[:min(int64(len(page)), left)]
			left -= int64(len(page))
			if !yield(page, err) || left == 0 {
				return
			}
		}
	}, nil
}

func readFilter(r *http.Request) (f yarn.AppFilter, err error) {
	f = yarn.AppFilter{
		Types:  webapp.Params(r, "applicationTypes"),
		Users:  webapp.Params(r, "user"),
		Queues: webapp.Params(r, "queue"),
		Name:   r.URL.Query().Get("name"),
	}
	for _, tag := range webapp.Params(r, "applicationTags") { // Java's clients lower the case of those that they submit
		f.Tags = append(f.Tags, tag, strings.ToLower(tag))
	}
	var errs [4]error
	f.States, errs[0] = readStates(r)
	f.Limit, errs[1] = number(r, "limit", 1)
	f.StartedFrom, f.StartedTo, errs[2] = readTimeRange(r, "startedTime")
	f.FinishedFrom, f.FinishedTo, errs[3] = readTimeRange(r, "finishedTime")
	return f, errors.Join(errs[:]...)
}

func readStates(r *http.Request) (states []yarn.AppState, err error) {
	for _, name := range webapp.Params(r, "states", "state") {
		state, err := webapp.Enum("a state", name, yarn.AppNew, yarn.AppKilled)
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

func readTimeRange(r *http.Request, name string) (from, to time.Time, err error) {
	const farFuture = 1 << 50 // in place of the largest long, which people write for "no end"
	begin, beginErr := number(r, name+"Begin", 0)
	end, endErr := number(r, name+"End", 0)
	if begin > 0 {
		from = time.UnixMilli(min(begin, farFuture))
	}
	if r.URL.Query().Get(name+"End") != "" && endErr == nil {
		to = time.UnixMilli(min(end, farFuture)).Add(time.Millisecond - 1)
		if end < begin {
			endErr = fmt.Errorf("%sEnd must be greater than %[1]sBegin", name)
		}
	}
	return from, to, errors.Join(beginErr, endErr)
}

func readDeselected(r *http.Request) (fields []string, err error) {
	for _, name := range webapp.Params(r, "deSelects") {
		i := slices.IndexFunc(deselectable, func(field string) bool { return strings.EqualFold(field, name) })
		if i < 0 {
			return nil, fmt.Errorf("deSelects has %.80q; it may have %s", name, strings.Join(deselectable, ", "))
		}
		fields = append(fields, deselectable[i])
	}
	return fields, nil
}

func (a *api) statistics(r *http.Request) (webapp.Answer, error) {
	states, err := readStates(r)
	if err != nil {
		return webapp.Answer{}, err
	}
	types := webapp.Params(r, "applicationTypes")
	if len(types) > 1 {
		return webapp.Answer{}, fmt.Errorf("applicationTypes has %d types; give at most one", len(types))
	}
	kind := "*"
	if len(types) == 1 {
		kind = strings.ToLower(types[0])
	}
	if kind == "*" { // only this route takes it for any type, as in Hadoop
		types = nil
	}
	counts := map[yarn.AppState]int{}
	for page, err := range a.rm.AppPages(r.Context(), yarn.AppFilter{States: states, Types: types}) {
		if err != nil {
			return webapp.Answer{}, err
		}
		for i := range page {
			counts[page[i].State]++
		}
	}
	var items []webapp.Object
	for state := yarn.AppNew; state <= yarn.AppKilled; state++ {
		if states == nil || slices.Contains(states, state) {
			items = append(items, webapp.Object{"state": state.String(), "type": kind, "count": counts[state]})
		}
	}
	return webapp.Answer{Root: "appStatInfo", Body: webapp.Object{"statItem": items}}, nil
}
