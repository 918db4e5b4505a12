package ui

import (
	"fmt"
	"mime"
	"net/http"

	"heddle/internal/webapp"
)

// serveRawLog sends the whole of a log as it is, as plain text or as a file to save.
func (p *Pages) serveRawLog(w http.ResponseWriter, r *http.Request) {
	app, container, err := p.findContainer(r)
	if err == nil {
		_, err = p.backend.AuthorizeLogs(r.Context(), &app, &container)
	}
	if err == nil {
		name := r.PathValue("file")
		out := &rawLog{w: w}
		if r.URL.Query().Has("download") {
			out.saveAs = container.ID.String() + "." + name + ".txt"
		}
		err = p.readLogs(r.Context(), viewerOf(r), &app, &container, func(source logSource) error {
			return source.with(name, func(file logFile) error { return out.send(r, file) })
		})
		if err != nil {
			err = webapp.Errorf(http.StatusNotFound, "no log to show: %v", err)
		}
	}
	if err != nil {
		p.render(func(*http.Request, viewer) (page, error) { return nil, err })(w, r)
	}
}

// A rawLog is a sink that is an HTTP response.
type rawLog struct {
	w      http.ResponseWriter
	saveAs string
	begun  bool
}

func (l *rawLog) send(r *http.Request, file logFile) error {
	if r.Method == http.MethodHead {
		l.begin(0)
		return nil
	}
	err := file.read(0, file.Size, l)
	if err != nil && l.begun {
		panic(http.ErrAbortHandler) // so that the browser sees that the body was cut short
	}
	return err
}

func (l *rawLog) begin(offset int64) {
	l.begun = true
	setSecurityHeaders(l.w)
	l.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	l.w.Header().Set("Cache-Control", "no-store")
	if l.saveAs != "" {
		l.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": l.saveAs}))
	}
	if offset > 0 {
		fmt.Fprintf(l.w, "[heddle: the first %d bytes are no longer kept, or cannot be read now]\n", offset)
	}
}

func (l *rawLog) Write(p []byte) (int, error) { return l.w.Write(p) }
