package rest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"heddle/internal/protocol/wire"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// The routes that read and change one property of an application. A successful PUT answers as a GET would afterwards.

const (
	lifetime = "LIFETIME"
	// iso8601 is Hadoop's Times.ISO8601_DATE_FORMAT.
	iso8601 = "2006-01-02T15:04:05.000-0700"
)

// bare is an answer whose JSON is not wrapped in an object named after its root.
func bare(root string, body webapp.Object) (webapp.Answer, error) {
	return webapp.Answer{Root: root, Body: body, Bare: true}, nil
}

// afterChange answers with the error of a change, or if there is none, with the application as it is now.
func (a *api) afterChange(err error, r *http.Request, id yarn.AppID, read appRoute) (webapp.Answer, error) {
	if err != nil {
		return webapp.Answer{}, a.rm.Denied(r.Context(), id, err)
	}
	return a.withApp(read)(r)
}

func state(_ *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	return bare("appstate", webapp.Object{"state": report.State.String()})
}

func (a *api) kill(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	var body struct {
		State       string `xml:"state"`
		Diagnostics string `xml:"diagnostics"`
	}
	err := webapp.ReadBody(r, "appstate", &body)
	switch {
	case err != nil:
		return webapp.Answer{}, err
	case body.State == report.State.String():
		return state(r, report)
	case body.State != yarn.AppKilled.String():
		return webapp.Answer{}, fmt.Errorf("only KILLED is allowed as a target state, not %.80q", body.State)
	}
	asked, err := asByRPC(wire.Kill.Request, nil, wire.ForApp[string]{ID: report.ID, Value: body.Diagnostics})
	if err != nil {
		return webapp.Answer{}, err
	}
	done, err := a.rm.Kill(r.Context(), report.ID, asked.Value)
	answer, err := a.afterChange(err, r, report.ID, state)
	if !done {
		answer.Status = http.StatusAccepted
		answer.Location = a.Scheme.URL(r.Host) + r.URL.Path
	}
	return answer, err
}

func queue(_ *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	return bare("appqueue", webapp.Object{"queue": report.Queue})
}

func (a *api) move(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	var body struct {
		Queue string `xml:"queue"`
	}
	err := webapp.ReadBody(r, "appqueue", &body)
	switch {
	case err != nil:
	case body.Queue == "" || len(body.Queue) > 1000:
		err = errors.New(`name the queue to move to, as in {"queue": "etl"}`)
	case body.Queue != report.Queue:
		err = a.rm.Move(r.Context(), report.ID, body.Queue)
	}
	return a.afterChange(err, r, report.ID, queue)
}

func priority(_ *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	return bare("applicationpriority", webapp.Object{"priority": report.Priority})
}

func (a *api) setPriority(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	var body struct {
		Priority *int32 `xml:"priority"`
	}
	err := webapp.ReadBody(r, "applicationpriority", &body)
	switch {
	case err != nil:
	case body.Priority == nil:
		err = errors.New(`give the priority, as in {"priority": 5}`)
	case *body.Priority != report.Priority && !report.State.Ended():
		_, err = a.rm.SetPriority(r.Context(), report.ID, *body.Priority)
	}
	return a.afterChange(err, r, report.ID, priority)
}

func timeoutInfo(r yarn.AppReport, now time.Time) webapp.Object {
	if r.Expires.IsZero() {
		return webapp.Object{"type": lifetime, "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}
	}
	left := max(r.Expires.Sub(now), 0)
	if r.State.Ended() {
		left = 0
	}
	return webapp.Object{"type": lifetime, "expiryTime": r.Expires.Format(iso8601), "remainingTimeInSeconds": int64(left.Seconds())}
}

func timeouts(_ *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	return webapp.Answer{Root: "timeouts", Body: webapp.Object{"timeout": []webapp.Object{timeoutInfo(report, time.Now())}}}, nil
}

func timeout(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	return webapp.Answer{Root: "timeout", Body: timeoutInfo(report, time.Now())}, checkTimeoutType(r.PathValue("type"))
}

func checkTimeoutType(name string) error {
	if name != "" && !strings.EqualFold(name, lifetime) {
		return fmt.Errorf("the type of timeout is %.80q; the only one is %s", name, lifetime)
	}
	return nil
}

func (a *api) setTimeout(r *http.Request, report yarn.AppReport) (webapp.Answer, error) {
	var body struct {
		Type   string `xml:"type"`
		Expiry string `xml:"expiryTime"`
	}
	readErr := webapp.ReadBody(r, "timeout", &body)
	if err := errors.Join(readErr, checkTimeoutType(body.Type)); err != nil {
		return webapp.Answer{}, err
	}
	at, err := time.Parse(iso8601, body.Expiry)
	if err != nil {
		return webapp.Answer{}, fmt.Errorf("expiryTime is %.80q; write it like 2030-12-05T22:51:00.000+0000", body.Expiry)
	}
	if !report.State.Ended() {
		_, err = a.rm.SetExpiry(r.Context(), report.ID, at)
	}
	return a.afterChange(err, r, report.ID, timeout)
}

func (a *api) signal(r *http.Request) (webapp.Answer, error) {
	id, err := yarn.ParseContainerID(r.PathValue("container"))
	if err != nil {
		return webapp.Answer{}, err
	}
	signal, err := yarn.ParseSignal(r.PathValue("command"))
	if err != nil {
		return webapp.Answer{}, err
	}
	err = a.rm.Signal(r.Context(), yarn.ContainerSignal{ID: id, Signal: signal})
	return webapp.Answer{}, a.rm.Denied(r.Context(), id.Attempt.App, err)
}
