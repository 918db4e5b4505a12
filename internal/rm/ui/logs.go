package ui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/logagg"
	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	tailSize          = 64 << 10
	nodePatience      = 3 * time.Second
	aggregatePatience = 20 * time.Second
)

type containerPage struct {
	frame
	core.ContainerRecord
	App    yarn.AppReport
	Kind   string
	Lasted time.Duration
	Log    logTail
}

// A logTail is the end of one of a container's logs.
type logTail struct {
	Files   []logFile
	Name    string
	Text    string
	Cut     bool
	Source  string
	Problem string
}

type logFile struct {
	Name string `json:"fileName"`
	Size int64  `json:"fileSize,string"`
}

// Length is the file's size in words.
func (f logFile) Length() string {
	switch {
	case f.Size < 1<<10:
		return fmt.Sprintf("%d B", f.Size)
	case f.Size < 1<<20:
		return fmt.Sprintf("%d KB", f.Size>>10)
	}
	return memory(f.Size >> 20)
}

func (p *Pages) container(r *http.Request, v viewer) (page, error) {
	id, err := yarn.ParseContainerID(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	d, err := p.backend.App(r.Context(), id.Attempt.App, id)
	if err != nil {
		return nil, err
	}
	record, known := d.Container(id)
	if !known {
		return nil, webapp.Errorf(http.StatusNotFound, "%v is not among the last containers of its application. If it ran, this prints its logs: "+
			"yarn logs -applicationId %v -containerId %[1]v", id, id.Attempt.App)
	}
	page := containerPage{
		frame: frame{v, "container", id.String(), "apps", false}, ContainerRecord: record, App: d.Report,
		Kind: kindOf(record), Lasted: cmp.Or(record.Finished, v.Now).Sub(record.Created),
	}
	file := r.URL.Query().Get("file")
	page.Log, err = p.tailOnNode(r.Context(), v.User, &record, file)
	if err != nil && d.Report.State.Ended() && d.Report.LogStatus != yarn.LogsDisabled {
		if tail, second := p.tailAggregated(r.Context(), &d.Report, &record, file); second != nil {
			err = fmt.Errorf("%w. Among the aggregated logs: %w", err, second)
		} else {
			page.Log, page.Still, err = tail, true, nil
		}
	}
	if err != nil {
		page.Log.Problem = err.Error()
	}
	return page, nil
}

// choose takes the wanted file, or else the one that is likeliest to say what went wrong.
func (t *logTail) choose(wanted string) error {
	rank := func(f logFile) int {
		if f.Size == 0 {
			return -1
		}
		return 1 + slices.Index([]string{"stdout", "syslog", "stderr"}, f.Name)
	}
	if len(t.Files) == 0 {
		return errors.New("none was found")
	}
	t.Name = cmp.Or(wanted, slices.MaxFunc(t.Files, func(a, b logFile) int { return rank(a) - rank(b) }).Name)
	i := slices.IndexFunc(t.Files, func(f logFile) bool { return f.Name == t.Name })
	if i < 0 {
		return fmt.Errorf("it has no log %q", t.Name)
	}
	t.Cut = t.Files[i].Size > tailSize
	return nil
}

func (t *logTail) setText(text []byte) {
	if _, whole, found := bytes.Cut(text, []byte("\n")); t.Cut && found && len(whole) > 0 {
		text = whole
	}
	t.Text = strings.ToValidUTF8(string(text), "\uFFFD")
}

// newNodeClient talks to the address that a node registered and to no other: it takes no proxy and no redirect.
func newNodeClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{IdleConnTimeout: time.Minute}, Timeout: nodePatience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (p *Pages) tailOnNode(ctx context.Context, user string, c *core.ContainerRecord, wanted string) (logTail, error) {
	tail := logTail{Source: c.NodeHTTP}
	at := url.URL{Scheme: "http", Host: c.NodeHTTP, Path: "/ws/v1/node/containers/" + c.ID.String() + "/logs"}
	query := url.Values{"user.name": {user}}
	body, err := p.fetch(ctx, at, query)
	if err == nil {
		tail.Files, err = parseListing(body)
	}
	if err == nil {
		err = tail.choose(wanted)
	}
	if err == nil {
		query.Set("size", strconv.Itoa(-tailSize))
		at.Path += "/" + tail.Name
		body, err = p.fetch(ctx, at, query)
	}
	if err != nil {
		return tail, fmt.Errorf("on %s: %w", c.NodeHTTP, err)
	}
	// Hadoop: LogToolUtils.formatContainerLogHeader, and the trailer in NMWebServices.getLogs.
	_, body, _ = bytes.Cut(body, []byte("LogContents:\n"))
	if end := bytes.LastIndex(body, []byte("End of LogType:"+tail.Name)); end >= 0 {
		body = body[:end]
	}
	tail.setText(body)
	return tail, nil
}

func (p *Pages) fetch(ctx context.Context, at url.URL, query url.Values) ([]byte, error) {
	at.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := p.nodes.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the node does not answer: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, 2*tailSize))
	case http.StatusNotFound, http.StatusTemporaryRedirect, http.StatusFound:
		return nil, errors.New("the node has no logs of this container")
	}
	return nil, fmt.Errorf("the node answers %s", response.Status)
}

// oneOrMore is a list as Hadoop's JSON has it, where a list of one may be just its element.
type oneOrMore[T any] []T

func (l *oneOrMore[T]) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("{")) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(l))
}

func parseListing(body []byte) (files []logFile, err error) {
	var answer struct {
		Listings oneOrMore[struct {
			Files oneOrMore[logFile] `json:"containerLogInfo"`
		}] `json:"containerLogsInfo"`
	}
	if json.Unmarshal(body, &answer) != nil {
		return nil, errors.New("the node's answer is not a list of logs")
	}
	for _, listing := range answer.Listings {
		files = append(files, listing.Files...)
	}
	return files, nil
}

// tailAggregated passes over the node's file once. It keeps the end of each log that is the best choice so far.
func (p *Pages) tailAggregated(ctx context.Context, app *yarn.AppReport, c *core.ContainerRecord, wanted string) (logTail, error) {
	ctx, cancel := context.WithTimeout(ctx, aggregatePatience)
	defer cancel()
	tail := logTail{Source: "the aggregated logs"}
	err := p.backend.ReadAggregated(ctx, app, c.Node, func(log logagg.Log) error {
		if log.Container != c.ID {
			return ctx.Err()
		}
		tail.Files = append(tail.Files, logFile{log.Name, log.Size})
		if chosen := tail.choose(wanted) == nil && tail.Name == log.Name; !chosen {
			return nil
		}
		if _, err := io.CopyN(io.Discard, log.Content, max(log.Size-tailSize, 0)); err != nil {
			return err
		}
		text, err := io.ReadAll(log.Content)
		tail.setText(text)
		return err
	})
	return tail, cmp.Or(err, tail.choose(wanted))
}
