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
	"heddle/internal/yarn"
)

// authorizeContainer parses the container ID of a request, and checks that the caller may view its logs. If not, it
// writes the error response.
func (n Node) authorizeContainer(w http.ResponseWriter, r *http.Request) (id yarn.ContainerID, allowed bool) {
	id, err := yarn.ParseContainerID(r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return id, false
	}
	return id, n.authorizeApp(w, r, id.Attempt.App)
}

// authorizeApp checks that the caller may view an application's logs. If not, it writes the error response.
func (n Node) authorizeApp(w http.ResponseWriter, r *http.Request, app yarn.AppID) (allowed bool) {
	user := r.URL.Query().Get("user.name")
	allowed = n.MayView(user, app)
	if !allowed {
		http.Error(w, fmt.Sprintf("user.name=%q may not view the logs of %s", user, app), http.StatusForbidden)
	}
	return allowed
}

// serveLog sends one log file between a header and a trailer. Hadoop: NMWebServices.getLogs.
func (n Node) serveLog(w http.ResponseWriter, r *http.Request) {
	id, allowed := n.authorizeContainer(w, r)
	if !allowed {
		return
	}
	name := r.PathValue("file")
	size, sizeErr := parseSize(r.URL.Query().Get("size"))
	if err := errors.Join(sizeErr, checkName(name)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	running := n.Running(id) // before the file is read, so that a log that is reported as complete really is
	file, info, err := n.LogDirs.OpenLog(dirs.LogDir(id), name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, fmt.Sprintf("%s has no log %q on this node", id, name), http.StatusNotFound)
		return
	case err != nil:
		http.Error(w, fmt.Sprintf("%q is not a readable file inside the log directory of %s", name, id), http.StatusForbidden)
		return
	}
	defer file.Close()

	var offset int64
	length := min(size, info.Size())
	if size < 0 {
		offset = max(0, info.Size()+size)
		length = info.Size() - offset
	}
	head := n.header(id, name, info)
	tail := trailer(id, name, running)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.FormatInt(int64(len(head)+len(tail))+length, 10))
	body := io.MultiReader(strings.NewReader(head), io.NewSectionReader(file, offset, length), strings.NewReader(tail))
	_, _ = io.Copy(deadlineWriter{w}, body) // the length tells the client of a body that was cut short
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

func (n Node) header(id yarn.ContainerID, name string, info fs.FileInfo) string {
	title := fmt.Sprintf("Container: %s on %s", id, n.ID)
	return fmt.Sprintf("%s\nLogAggregationType: LOCAL\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		title, strings.Repeat("=", len(title)), name, info.ModTime().Format(time.RubyDate), info.Size())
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
