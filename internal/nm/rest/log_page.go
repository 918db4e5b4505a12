package rest

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"text/template"

	"heddle/internal/yarn"
)

// This file has the pages of a container's logs. Hue's job browser takes a log from the text of the page's content cell, and the
// names of the logs from that cell's links, as the last directory of each path. Hadoop: ContainerLogsPage.

// defaultStart is how much of a log's end its page shows.
const defaultStart = -4096

// A logPage is the format of one log's page. A negative offset counts from the log's end.
type logPage struct {
	r          *http.Request
	start, end int64
}

// serveLogPage shows one of a container's logs, or lists them if there is no name, to a caller who may read them.
func (n Node) serveLogPage(w http.ResponseWriter, r *http.Request, id yarn.ContainerID, name string) {
	if name == "" {
		n.serveLogList(w, r, id)
		return
	}
	start, startErr := parseOffset(r, "start", defaultStart)
	end, endErr := parseOffset(r, "end", math.MaxInt64)
	if err := errors.Join(startErr, endErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	n.sendLog(w, r, id, name, logPage{r: r, start: start, end: end})
}

func (n Node) serveLogList(w http.ResponseWriter, r *http.Request, id yarn.ContainerID) {
	view := n.Rolled(id)
	files, _ := n.list(id, view) // a container that has just started may have none
	out := beginPage(w, r, "Logs of "+id.String(), "")
	for _, f := range files {
		fmt.Fprintf(out, "<p>%s, %d bytes</p>\n", link(r, logPath(r, id, f.Name), f.Name, "start", strconv.Itoa(defaultStart)), f.Size)
	}
	if len(files) == 0 {
		fmt.Fprint(out, "<p>This container has no logs yet.</p>")
	}
	endPage(out)
}

func logPath(r *http.Request, id yarn.ContainerID, name string) string {
	return logPages + id.String() + "/" + url.PathEscape(r.PathValue("user")) + "/" + url.PathEscape(name) + "/"
}

func parseOffset(r *http.Request, parameter string, absent int64) (int64, error) {
	text := r.URL.Query().Get(parameter)
	if text == "" {
		return absent, nil
	}
	offset, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %.80q; give an offset in bytes, negative to count from the end of the log", parameter, text)
	}
	return offset, nil
}

func (p logPage) window(logSize int64) (from, to int64) {
	resolve := func(offset int64) int64 {
		if offset < 0 {
			return max(0, logSize+offset)
		}
		return min(offset, logSize)
	}
	from = resolve(p.start)
	return from, max(from, resolve(p.end))
}

func (p logPage) begin(w http.ResponseWriter, log sentLog) (content io.Writer, end func()) {
	from, to := p.window(log.size)
	path := logPath(p.r, log.id, log.name)
	beside := fmt.Sprintf("<p>%d of %d bytes</p><p>%s</p><p>%s</p><p>%s</p>", to-from, log.size,
		link(p.r, path, "Whole log", "start", "0"),
		link(p.r, "/ws/v1/node/containers/"+log.id.String()+"/logs/"+url.PathEscape(log.name), "Plain text"),
		link(p.r, strings.TrimSuffix(path, url.PathEscape(log.name)+"/"), "Other logs"))
	out := beginPage(w, p.r, log.name+" of "+log.id.String(), beside)
	fmt.Fprint(out, "<pre>")
	return htmlEscaper{out}, func() {
		fmt.Fprint(out, "</pre>")
		endPage(out)
	}
}

// An htmlEscaper writes bytes as HTML's text. It works byte by byte, so a character may be split between two writes.
type htmlEscaper struct{ to io.Writer }

func (e htmlEscaper) Write(b []byte) (int, error) {
	var escaped bytes.Buffer
	template.HTMLEscape(&escaped, b)
	if _, err := e.to.Write(escaped.Bytes()); err != nil {
		return 0, err
	}
	return len(b), nil
}

// link is an anchor that passes on the caller's name. The parameters are pairs of a name and a value.
func link(r *http.Request, path, text string, parameters ...string) string {
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	if user := r.URL.Query().Get("user.name"); user != "" {
		query.Set("user.name", user)
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return fmt.Sprintf(`<a href="%s">%s</a>`, html.EscapeString(path), html.EscapeString(text))
}

// nameFromDoAs lets doAs name the caller of a log page who gives no other name, as Hue does without Kerberos. That grants nothing,
// since without Kerberos user.name is taken on trust too.
func (n Node) nameFromDoAs(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !n.Filter.Kerberos && strings.HasPrefix(r.URL.Path, logPages) && query.Has("doAs") && !query.Has("user.name") {
			query.Set("user.name", query.Get("doAs"))
			query.Del("doAs")
			r = r.Clone(r.Context())
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})
}
