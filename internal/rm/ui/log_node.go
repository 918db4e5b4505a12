package ui

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	// listTimeout is short, so that a page soon turns from a dead node to the aggregated logs.
	listTimeout = 3 * time.Second
	// readTimeout is longer, since a node may read the start of a rolled log from the store.
	readTimeout = 20 * time.Second
	maxListing  = 4 << 20
)

// nodeLogs reads logs from the address that a node has registered and from no other: it takes no proxy and no redirect.
//
// The client in package yarnclient does not suit a daemon. It follows redirects, is bound to one user, reads listings of
// many megabytes, and quotes the body of an error answer, which a page would then show to its viewer.
type nodeLogs struct {
	client      *http.Client
	scheme      yarn.Scheme
	listTimeout time.Duration
}

func newNodeLogs(web webclient.Settings) *nodeLogs {
	return &nodeLogs{scheme: web.Scheme, listTimeout: listTimeout, client: &http.Client{
		Transport:     web.Transport(&http.Transport{IdleConnTimeout: time.Minute}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// source gives the logs in the order of preference, so that a reader who keeps the best so far reads only one.
func (n *nodeLogs) source(ctx context.Context, user string, c *core.ContainerRecord) logSource {
	at := url.URL{Scheme: n.scheme.String(), Host: c.NodeHTTP, Path: "/ws/v1/node/containers/" + c.ID.String() + "/logs"}
	return logSource{each: func(visit func(logFile) error) error {
		files, err := n.list(ctx, at, user)
		if err != nil {
			return err
		}
		slices.SortStableFunc(files, func(a, b logFile) int { return b.preference() - a.preference() })
		for _, file := range files {
			log := nodeLog{node: n, at: at, user: user, size: file.Size}
			log.at.Path += "/" + file.Name
			file.read = func(from, to int64, into logSink) error { return log.read(ctx, from, to, into) }
			if err := visit(file); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (n *nodeLogs) get(ctx context.Context, at url.URL, query url.Values) (*http.Response, error) {
	at.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := n.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the node does not answer: %w", errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	response.Body.Close()
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusTemporaryRedirect, http.StatusFound:
		return nil, errors.New("the node has no logs of this container")
	}
	return nil, fmt.Errorf("the node answers %s", response.Status)
}

// A logListing is the answer of Hadoop's NMWebServices.getContainerLogsInfo, whose releases wrap it in up to two objects.
type logListing struct {
	Outer yarnclient.OneOrMany[logListing] `json:"containerLogsInfoes"`
	Inner yarnclient.OneOrMany[logListing] `json:"containerLogsInfo"`
	Files yarnclient.OneOrMany[logFile]    `json:"containerLogInfo"`
}

func allFiles(listings []logListing) (files []logFile) {
	for _, l := range listings {
		files = slices.Concat(files, l.Files, allFiles(l.Outer), allFiles(l.Inner))
	}
	return files
}

// list names each log once. Hadoop's node lists its own files first, and then those that it has aggregated.
func (n *nodeLogs) list(ctx context.Context, at url.URL, user string) ([]logFile, error) {
	ctx, cancel := context.WithTimeout(ctx, n.listTimeout)
	defer cancel()
	response, err := n.get(ctx, at, url.Values{"user.name": {user}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var listings yarnclient.OneOrMany[logListing]
	if err := json.NewDecoder(io.LimitReader(response.Body, maxListing)).Decode(&listings); err != nil {
		return nil, errors.New("the node's answer is not a list of logs")
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(allFiles(listings), func(f logFile) bool {
		skip := seen[f.Name] || f.Size < 0
		seen[f.Name] = true
		return skip
	}), nil
}

// A nodeLog is one log on a node.
type nodeLog struct {
	node *nodeLogs
	at   url.URL
	user string
	size int64 // when the node last said
}

var errLogGrew = errors.New("the log grows faster than it can be read")

// read asks again if the log has grown by more than the slack, since Hadoop's node counts from the log's end.
func (l nodeLog) read(ctx context.Context, from, to int64, into logSink) (err error) {
	if from == to {
		into.begin(from)
		return nil
	}
	const tries = 5
	slack := int64(16 << 10)
	for range tries {
		before := l.size
		err = l.readOnce(ctx, from, to, slack, into)
		if !errors.Is(err, errLogGrew) {
			break
		}
		slack += 2 * (l.size - before)
	}
	return err
}

// readOnce asks in two ways at once. Heddle's node sends exactly the range. Hadoop's knows only the parameter "size", and sends
// a header and then the log's start or end, of which the rest is left unread.
func (l *nodeLog) readOnce(ctx context.Context, from, to, slack int64, into logSink) error {
	size := to
	if from > 0 {
		size = -(l.size - from + slack)
	}
	watch := newWatchdog(ctx, readTimeout)
	defer watch.stop()
	response, err := l.node.get(watch.ctx, l.at, url.Values{
		"user.name": {l.user}, "size": {strconv.FormatInt(size, 10)}, protocol.LogRangeParameter: {fmt.Sprintf("%d-%d", from, to)},
	})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	out := watchedWriter{into, watch}
	if offset, err := strconv.ParseInt(response.Header.Get(protocol.LogOffsetHeader), 10, 64); err == nil {
		offset = min(max(offset, from), to)
		into.begin(offset)
		_, err = io.Copy(out, io.LimitReader(response.Body, to-offset))
		return err
	}

	body := bufio.NewReader(response.Body)
	l.size, err = yarnclient.ReadLogHeader(body)
	if err != nil {
		return err
	}
	var first int64
	if size < 0 {
		first = max(l.size+size, 0)
	}
	if first > from {
		return errLogGrew
	}
	to = min(to, l.size) // it may have been truncated
	from = min(from, to)
	_, err = io.CopyN(io.Discard, body, from-first)
	if err == nil {
		into.begin(from)
		_, err = io.CopyN(out, body, to-from)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the node's answer was cut short")
	}
	return err
}
