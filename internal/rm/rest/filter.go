package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"heddle/internal/port/ws"
	"heddle/internal/yarn"
)

// optional are the fields of an application that deSelects may name.
var optional = []string{"resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"}

func (a *api) apps(r *http.Request) (ws.Answer, error) {
	dropped, err := readDeselected(r)
	if err != nil {
		return ws.Answer{}, err
	}
	reports, err := a.selected(r)
	if err == nil && len(reports) == 0 { // a queue that is gone may still have its history
		err = a.checkQueues(r)
	}
	if err != nil {
		return ws.Answer{}, err
	}
	shapes, err := a.appShapes(r.Context(), reports, dropped)
	return ws.Answer{Root: "apps", Body: ws.List("app", shapes, func(o ws.Object) ws.Object { return o })}, err
}

func (a *api) checkQueues(r *http.Request) error {
	for _, name := range ws.Params(r, "queue") {
		if q, err := a.rm.Queue(r.Context(), yarn.QueueQuery{Name: name}); q == nil {
			return cmp.Or(err, fmt.Errorf("there is no queue %.200q; %s/scheduler lists them", name, Root))
		}
	}
	return nil
}

// selected applies the limit last, where Hadoop applies it before finalStatus.
func (a *api) selected(r *http.Request) ([]yarn.AppReport, error) {
	filter, err := readFilter(r)
	if err != nil {
		return nil, err
	}
	name := r.URL.Query().Get("finalStatus")
	if name == "" {
		return a.rm.Apps(r.Context(), filter)
	}
	status, err := ws.Enum("finalStatus", name, yarn.StatusUndefined, yarn.StatusEnded)
	if err != nil {
		return nil, err
	}
	// A filter has no final status, so look ever further back, and not at all of history for the sake of a few.
	for limit := filter.Limit; ; filter.Limit *= 8 {
		reports, err := a.rm.Apps(r.Context(), filter)
		sawAll := limit == 0 || int64(len(reports)) < filter.Limit
		reports = slices.DeleteFunc(reports, func(r yarn.AppReport) bool { return r.FinalStatus != status })
		if limit > 0 && int64(len(reports)) >= limit {
			return reports[:limit], err
		}
		if err != nil || sawAll {
			return reports, err
		}
	}
}

func readFilter(r *http.Request) (f yarn.AppFilter, err error) {
	f = yarn.AppFilter{
		Types: ws.Params(r, "applicationTypes"), Users: ws.Params(r, "user"), Queues: ws.Params(r, "queue"), Name: r.URL.Query().Get("name"),
	}
	for _, tag := range ws.Params(r, "applicationTags") { // Java's clients lower the case of those that they submit
		f.Tags = append(f.Tags, tag, strings.ToLower(tag))
	}
	var errs [4]error
	f.States, errs[0] = readStates(r)
	f.Limit, errs[1] = number(r, "limit", 1)
	f.StartedFrom, f.StartedTo, errs[2] = readSpan(r, "startedTime")
	f.FinishedFrom, f.FinishedTo, errs[3] = readSpan(r, "finishedTime")
	return f, errors.Join(errs[:]...)
}

func readStates(r *http.Request) (states []yarn.AppState, err error) {
	for _, name := range ws.Params(r, "states", "state") {
		state, err := ws.Enum("a state", name, yarn.AppNew, yarn.AppKilled)
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

func readSpan(r *http.Request, name string) (from, to time.Time, err error) {
	const farFuture = 1 << 50 // in place of the largest long, which people write for "no end"
	begin, beginErr := number(r, name+"Begin", 0)
	end, endErr := number(r, name+"End", 0)
	if begin > 0 {
		from = time.UnixMilli(min(begin, farFuture))
	}
	if r.URL.Query().Get(name+"End") != "" && endErr == nil {
		if to = time.UnixMilli(min(end, farFuture)).Add(time.Millisecond - 1); end < begin {
			endErr = fmt.Errorf("%sEnd must be greater than %[1]sBegin", name)
		}
	}
	return from, to, errors.Join(beginErr, endErr)
}

func readDeselected(r *http.Request) (fields []string, err error) {
	for _, name := range ws.Params(r, "deSelects") {
		i := slices.IndexFunc(optional, func(field string) bool { return strings.EqualFold(field, name) })
		if i < 0 {
			return nil, fmt.Errorf("deSelects has %.80q; it may have %s", name, strings.Join(optional, ", "))
		}
		fields = append(fields, optional[i])
	}
	return fields, nil
}

func (a *api) statistics(r *http.Request) (ws.Answer, error) {
	states, err := readStates(r)
	if err != nil {
		return ws.Answer{}, err
	}
	kind, types := "*", ws.Params(r, "applicationTypes")
	if len(types) > 1 {
		return ws.Answer{}, fmt.Errorf("applicationTypes has %d types; give at most one", len(types))
	} else if len(types) == 1 {
		kind = strings.ToLower(types[0])
	}
	reports, err := a.rm.Apps(r.Context(), yarn.AppFilter{States: states, Types: types})
	counts := map[yarn.AppState]int{}
	for _, report := range reports {
		counts[report.State]++
	}
	var items []ws.Object
	for state := yarn.AppNew; state <= yarn.AppKilled; state++ {
		if states == nil || slices.Contains(states, state) {
			items = append(items, ws.Object{"state": state.String(), "type": kind, "count": counts[state]})
		}
	}
	return ws.Answer{Root: "appStatInfo", Body: ws.Object{"statItem": items}}, err
}
