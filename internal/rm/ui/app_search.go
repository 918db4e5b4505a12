package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const stateWaiting = "waiting"

// appStates has each state that can be searched for, with the states that such an application may be in. An AM reports its
// own failure by finishing, so a row that reads "failed" or "killed" may be FINISHED.
func appStates() map[string][]yarn.AppState {
	states := map[string][]yarn.AppState{
		stateWaiting: {yarn.AppAccepted, yarn.AppRunning},
		"succeeded":  {yarn.AppFinished},
		"failed":     {yarn.AppFinished},
		"killed":     {yarn.AppFinished},
	}
	for state := yarn.AppState(1); state <= yarn.AppKilled; state++ {
		name := strings.ToLower(state.String())
		states[name] = append(states[name], state)
	}
	return states
}

const stateAdvice = "a state is one of running, waiting, accepted, succeeded, failed, killed and finished"

var appFields = []string{"user", "queue", "type", "tag", "name", "state", "id"}

// A search selects applications. The zero search selects all.
type search struct {
	terms   []term
	state   string         // of the tab, if any
	filter  yarn.AppFilter // the part that the indexes can answer
	waiting map[yarn.AppID]core.BriefWait
	only    yarn.AppID // the application that the text names by its whole id, if any
}

// pastedID finds an id in any text, such as a URL. A MapReduce job has the numbers of its application.
var pastedID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:application|job|appattempt|container(?:_e\d+)?)_(\d+_\d+)(?:_\d+)*\b`)
})

func (p *Pages) newSearch(text, state string) search {
	s := search{terms: parseTerms(text, appFields...), state: state, waiting: p.backend.Waiting()}
	f := &s.filter
	states := appStates()
	for i, t := range s.terms {
		switch t.field {
		case "user":
			f.Users = append(f.Users, t.value)
		case "type":
			f.Types = append(f.Types, t.value)
		case "tag":
			f.Tags = append(f.Tags, strings.ToLower(t.value)) // tags are stored in lower case
		case "state":
			s.terms[i].value = strings.ToLower(t.value)
			f.States = append(f.States, states[s.terms[i].value]...)
		case "", "id":
			if match := pastedID().FindStringSubmatch(t.value); match != nil {
				s.terms[i] = term{"id", "application_" + match[1]}
			}
		}
	}
	if len(s.terms) == 1 && s.terms[0].field == "id" {
		s.only, _ = yarn.ParseAppID(s.terms[0].value) // it stays zero for a part of an id
	}
	if state != "" {
		f.States = states[state]
	}
	return s
}

func (s *search) matches(app *core.AppView) bool {
	r := &app.AppReport
	if !s.filter.Selects(r) || s.state != "" && !s.inState(app, s.state) {
		return false
	}
	return matchTerms(s.terms, func(t term) bool {
		switch t.field {
		case "":
			// A number beside other words is more likely to be part of a name, unless it is written as in an id.
			mayBeID := len(s.terms) == 1 || strings.Contains(t.value, "_") || strings.HasPrefix(t.value, "00")
			return containsFold(t.value, r.Name, r.User, r.Queue, r.Type, outcome(*r)) || containsFold(t.value, r.Tags...) ||
				mayBeID && isPartOfID(t.value, r.ID)
		case "id":
			return isPartOfID(t.value, r.ID)
		case "name":
			return containsFold(t.value, r.Name)
		case "queue":
			return containsFold("."+t.value+".", "."+r.Queue+".")
		case "state":
			return s.inState(app, t.value)
		}
		return true // the filter has the other fields
	})
}

// inState never finds an application waiting that the viewer may not view, since its report does not say so either.
func (s *search) inState(app *core.AppView, state string) bool {
	if state == stateWaiting {
		return app.Visible && s.waiting[app.ID].Reason != sched.NotWaiting
	}
	return state == outcome(app.AppReport) || strings.EqualFold(state, app.State.String())
}

// isPartOfID reports whether a text is an application's number, or whole parts of its id with their underscores.
func isPartOfID(text string, id yarn.AppID) bool {
	if number, err := strconv.Atoi(text); err == nil {
		return number == int(id.Seq)
	}
	return strings.Contains(text, "_") && containsFold("_"+strings.Trim(text, "_")+"_", "_"+id.String()+"_")
}

// hint says how a search that has found nothing might be changed.
func (s *search) hint() string {
	fields := strings.Join(appFields, ": ") + ":"
	for _, t := range s.terms {
		name, _, hasField := strings.Cut(t.value, ":")
		switch {
		case t.field == "" && hasField:
			return fmt.Sprintf("“%.80s” is not a field; the fields are %s", name, fields)
		case t.field == "state" && appStates()[t.value] == nil:
			return stateAdvice + "."
		}
	}
	switch {
	case s.only != yarn.AppID{}:
		return "it may be of another cluster, or older than the history that this one keeps."
	case len(s.filter.Users)+len(s.filter.Tags)+len(s.filter.Types) > 0:
		return `user:, type: and tag: take the whole value. Put quotes around one that has a space, as in user:"ann lee".`
	case len(s.terms) > 0:
		return "every word must be in the name, user, queue, type, tags or state. The fields are " + fields
	}
	return ""
}
