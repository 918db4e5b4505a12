package rest

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"heddle/internal/rm/schedconf"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// SchedulerConfRoot is the path of the mutable configuration, and its other routes are under it.
const SchedulerConfRoot = Root + "/scheduler-conf"

// WarningHeader has one of the validator's warnings about a change. Hadoop's bodies have no place for them.
const WarningHeader = "Heddle-Warning"

// A ConfRequest asks for another version of the configuration.
type ConfRequest struct {
	Action     string                            // schedconf's ActionUpdate, ActionFormat or ActionRollback
	ReadUpdate func() (*schedconf.Update, error) // for an update
	Version    int64                             // for a rollback
}

// SchedulerConf is what those routes ask of the ResourceManager, each on behalf of the context's caller.
type SchedulerConf interface {
	Current(ctx context.Context) (schedconf.Revision, error)
	// History has the newest change first.
	History(ctx context.Context) ([]schedconf.Change, error)
	// Validate gives the values that Change would store.
	Validate(ctx context.Context, request ConfRequest) (values schedconf.Values, warnings []string, err error)
	// Change returns once the new version is durable, and in effect.
	Change(ctx context.Context, request ConfRequest) (warnings []string, err error)
}

type confAPI struct{ rm SchedulerConf }

// SchedulerConfHandler serves all that is under SchedulerConfRoot.
func SchedulerConfHandler(rm SchedulerConf) *webapp.Mux {
	a := confAPI{rm}
	mux := new(webapp.Mux)
	for pattern, route := range map[string]confRoute{
		"GET ":           a.get,
		"PUT ":           a.update,
		"POST /validate": a.validate,
		"GET /version":   a.version,
		"GET /format":    a.format,
		"GET /history":   a.history,
		"POST /rollback": a.rollback,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" "+SchedulerConfRoot+path, route)
		mux.Handle(method+" "+SchedulerConfRoot+path+"/{$}", route)
	}
	// Java's AuthenticatedURL begins with OPTIONS, and gives up unless that succeeds.
	mux.HandleFunc("OPTIONS /", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("/", webapp.Unknown(mux))
	return mux
}

// A confRoute answers by itself. As in Hadoop, the body of a 400 is a sentence and no RemoteException.
type confRoute func(w http.ResponseWriter, r *http.Request) error

func (f confRoute) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch err := f(w, r); {
	case err == nil:
	case webapp.StatusOf(err) == http.StatusBadRequest:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		webapp.Refuse(w, r, err)
	}
}

func send(w http.ResponseWriter, r *http.Request, answer webapp.Answer) {
	webapp.Route(func(*http.Request) (webapp.Answer, error) { return answer, nil }).ServeHTTP(w, r)
}

func confInfo(values schedconf.Values) webapp.Answer {
	property := func(key string) webapp.Object { return webapp.Object{"name": key, "value": values[key]} }
	return webapp.Answer{Root: "configuration", Bare: true, Body: webapp.List("property", values.Keys(), property)}
}

func (a confAPI) get(w http.ResponseWriter, r *http.Request) error {
	current, err := a.rm.Current(r.Context())
	if err == nil {
		send(w, r, confInfo(current.Values))
	}
	return err
}

func (a confAPI) version(w http.ResponseWriter, r *http.Request) error {
	current, err := a.rm.Current(r.Context())
	if err == nil {
		send(w, r, webapp.Answer{Root: "configversion", Body: webapp.Object{"versionID": current.Version}})
	}
	return err
}

func (a confAPI) history(w http.ResponseWriter, r *http.Request) error {
	history, err := a.rm.History(r.Context())
	if err == nil {
		send(w, r, webapp.Answer{Root: "history", Body: webapp.List("change", history, changeInfo)})
	}
	return err
}

func changeInfo(change schedconf.Change) webapp.Object {
	info := webapp.List("edit", change.Edits, func(edit schedconf.Edit) webapp.Object {
		return webapp.Object{"key": edit.Key, "from": edit.From, "to": edit.To}
	})
	info["versionID"] = change.Version
	info["time"] = yarn.EpochMillis(change.Time)
	info["user"] = change.User
	info["action"] = change.Action
	return info
}

// ConfRequestOf reads a request for an action. A rollback's version is in the parameter "version".
func ConfRequestOf(r *http.Request, action string) (request ConfRequest, err error) {
	request.Action = action
	switch action {
	case schedconf.ActionUpdate:
		request.ReadUpdate = func() (*schedconf.Update, error) {
			update := new(schedconf.Update)
			return update, webapp.ReadBody(r, schedconf.BodyRoot, update)
		}
	case schedconf.ActionRollback:
		request.Version, err = number(r, "version", 1)
		if err == nil && request.Version == 0 {
			err = fmt.Errorf("name the version to go back to, as in %s/rollback?version=1", SchedulerConfRoot)
		}
	case schedconf.ActionFormat:
	default:
		err = fmt.Errorf("%.80q is not an action; give update, format or rollback", action)
	}
	return request, err
}

func (a confAPI) validate(w http.ResponseWriter, r *http.Request) error {
	request, _ := ConfRequestOf(r, schedconf.ActionUpdate) // its body is read later
	values, warnings, err := a.rm.Validate(r.Context(), request)
	if err != nil {
		return fmt.Errorf("CapacityScheduler configuration validation failed: %w", err)
	}
	addWarnings(w, warnings)
	send(w, r, confInfo(values))
	return nil
}

func (a confAPI) update(w http.ResponseWriter, r *http.Request) error {
	return a.change(w, r, schedconf.ActionUpdate, "Configuration change successfully applied.")
}

func (a confAPI) rollback(w http.ResponseWriter, r *http.Request) error {
	return a.change(w, r, schedconf.ActionRollback, "Configuration change successfully applied.")
}

// format is a GET that changes the cluster, so any page could have a browser send it.
func (a confAPI) format(w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodGet || webapp.FromBrowser(r) {
		return webapp.Errorf(http.StatusForbidden, "this would replace every queue, so it takes a GET from a program and none from a browser; "+
			"run `heddle schedulerconf -format`")
	}
	return a.change(w, r, schedconf.ActionFormat, "Configuration under store successfully formatted.")
}

// change answers with Hadoop's sentence. To a request in JSON that is a JSON string, since yarn-api-client parses every answer.
func (a confAPI) change(w http.ResponseWriter, r *http.Request, action, done string) error {
	request, err := ConfRequestOf(r, action)
	if err != nil {
		return err
	}
	warnings, err := a.rm.Change(r.Context(), request)
	if err != nil {
		return err
	}
	addWarnings(w, warnings)
	kind := "text/plain"
	if strings.Contains(strings.ToLower(r.Header.Get("Content-Type")), "/json") {
		kind = "application/json"
		done = strconv.Quote(done)
	}
	w.Header().Set("Content-Type", kind+";charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprint(w, done)
	return nil
}

// addWarnings stays within the 8 KB of headers that proxies take.
func addWarnings(w http.ResponseWriter, warnings []string) {
	const shown = 10
	for _, warning := range warnings[:min(len(warnings), shown)] {
		ascii := strings.Trim(strconv.QuoteToASCII(warning), `"`)
		w.Header().Add(WarningHeader, fmt.Sprintf("%.500s", strings.ReplaceAll(ascii, `\"`, `"`)))
	}
	if len(warnings) > shown {
		w.Header().Add(WarningHeader, fmt.Sprintf("and %d more", len(warnings)-shown))
	}
}
