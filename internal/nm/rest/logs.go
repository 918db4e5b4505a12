package rest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// serveLog sends one log file between a header and a trailer. Hadoop: NMWebServices.getLogs.
func (n Node) serveLog(w http.ResponseWriter, r *http.Request) {
	if n.followTrackingURL(w, r) {
		return
	}
	id, allowed := n.authorizeContainer(w, r)
	if !allowed {
		return
	}
	if r.URL.Query().Has(protocol.LogRangeParameter) {
		n.serveLogRange(w, r, id)
		return
	}
	size, err := parseSize(r.URL.Query().Get("size"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	n.sendLog(w, r, id, r.PathValue("file"), plainLog{node: n.ID, size: size})
}

// A logFormat says which part of a log is sent, and in what form.
type logFormat interface {
	window(logSize int64) (from, to int64)
	// begin writes what comes before the log's bytes, which go to content. end writes what comes after them.
	begin(w http.ResponseWriter, log sentLog) (content io.Writer, end func())
}

// A sentLog describes a log, and the part of it that is sent.
type sentLog struct {
	id        yarn.ContainerID
	name      string
	source    string // LOCAL or AGGREGATED
	modified  time.Time
	size      int64
	running   bool
	isOneFile bool // exactly the bytes of the window will follow
}

// sendLog sends a log from wherever it is, to a caller who may read it.
func (n Node) sendLog(w http.ResponseWriter, r *http.Request, id yarn.ContainerID, name string, format logFormat) {
	if err := checkName(name); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	running := n.Running(id) // before the file is read, so that a log that is reported as complete really is
	if view := n.Rolled(id); view.Hides(name) {
		serveRolled(w, r, logRequest{id, name, format, running}, view)
		return
	}
	file, info, err := n.LogDirs.OpenLog(dirs.LogDir(id), name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		noSuchLog(w, id, name)
		return
	case err != nil:
		http.Error(w, fmt.Sprintf("%q is not a readable file inside the log directory of %s", name, id), http.StatusForbidden)
		return
	}
	defer file.Close()

	from, to := format.window(info.Size())
	content, end := format.begin(w, sentLog{
		id: id, name: name, source: "LOCAL", modified: info.ModTime(), size: info.Size(), running: running, isOneFile: true,
	})
	window := io.LimitReader(io.NewSectionReader(file, from, to-from), to-from) // the limit sizes the buffer of io.Copy
	if _, err := io.Copy(content, window); err != nil {
		panic(http.ErrAbortHandler) // so that the client sees that the body was cut short
	}
	end()
}

// plainLog is the format of the REST API: text, between a header and a trailer.
type plainLog struct {
	node yarn.NodeID
	size int64 // of the log's start, or of its end if it is negative
}

func (p plainLog) window(logSize int64) (from, to int64) {
	if p.size < 0 {
		return max(0, logSize+p.size), logSize
	}
	return 0, min(p.size, logSize)
}

func (p plainLog) begin(w http.ResponseWriter, log sentLog) (content io.Writer, end func()) {
	head := header(p.node, log)
	tail := trailer(log.id, log.name, log.running)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if log.isOneFile { // the length tells the client of a file that has shrunk
		from, to := p.window(log.size)
		w.Header().Set("Content-Length", strconv.FormatInt(int64(len(head)+len(tail))+to-from, 10))
	}
	out := deadlineWriter{w}
	fmt.Fprint(out, head)
	return out, func() { fmt.Fprint(out, tail) }
}

func noSuchLog(w http.ResponseWriter, id yarn.ContainerID, name string) {
	http.Error(w, fmt.Sprintf("%s has no log %q on this node", id, name), http.StatusNotFound)
}

func parseSize(text string) (int64, error) {
	if text == "" {
		return math.MaxInt64, nil
	}
	size, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("size is %q; give a number of bytes, negative for the end of the log", text)
	}
	return size, nil
}

func checkName(name string) error {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, "/\x00\r\n") {
		return fmt.Errorf("%q is not the name of a log file", name)
	}
	return nil
}

func header(node yarn.NodeID, log sentLog) string {
	title := fmt.Sprintf("Container: %s on %s", log.id, node)
	return fmt.Sprintf("%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		title, log.source, strings.Repeat("=", len(title)), log.name, log.modified.Format(time.RubyDate), log.size)
}

func trailer(id yarn.ContainerID, name string, running bool) string {
	end := "End of LogType:" + name
	var note string
	if running {
		note = fmt.Sprintf("This log file belongs to a running container (%s) and so may not be complete.", id)
	}
	return fmt.Sprintf("%s.%s\n%s\n\n", end, note, strings.Repeat("*", len(end)+50))
}

// A deadlineWriter lets a download take any time, but drops a client that reads nothing for a minute.
type deadlineWriter struct{ to http.ResponseWriter }

func (p deadlineWriter) Write(b []byte) (int, error) {
	if err := http.NewResponseController(p.to).SetWriteDeadline(time.Now().Add(time.Minute)); err != nil {
		return 0, err
	}
	return p.to.Write(b)
}
