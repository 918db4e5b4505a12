package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A logWindow selects the part of each log that -size asks for, and enforces -size_limit_mb over all of them.
type logWindow struct {
	size    int64 // bytes from the start of each file, or from its end if negative
	limitMB int64 // negative for no limit
	taken   int64 // bytes selected so far
}

func (w *logWindow) of(f yarnclient.LogFile) (from, to int64, err error) {
	from = 0
	to = min(f.Size, w.size)
	if w.size < 0 {
		from = max(0, f.Size+w.size)
		to = f.Size
	}
	w.taken += to - from
	if w.limitMB >= 0 && w.taken > w.limitMB<<20 {
		err = fmt.Errorf("the logs are over %d MB; ask for less with -size or -log_files, or give -size_limit_mb -1", w.limitMB)
	}
	return from, to, err
}

// A logDumper prints each log between Hadoop's header and trailer, or writes them to a file for each container.
type logDumper struct {
	window  *logWindow
	dir     *os.Root // nil for stdout
	written map[string]bool
}

func newLogDumper(window *logWindow, dir string) (*logDumper, error) {
	d := &logDumper{window: window, written: map[string]bool{}}
	if dir == "" {
		return d, nil
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		d.dir, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, returnedf("-out needs a directory: %w", err)
	}
	return d, nil
}

func (d *logDumper) print(f yarnclient.LogFile) error {
	from, to, err := d.window.of(f)
	if err != nil {
		return err
	}
	if d.dir != nil {
		file, err := d.open(f)
		if err != nil {
			return err
		}
		return errors.Join(dumpLog(file, f, from, to), file.Close())
	}
	if !onTerminal() {
		return dumpLog(os.Stdout, f, from, to)
	}
	return dumpLog(&lineWriter{emit: func(line string) error { // the trailer ends the last line
		_, err := fmt.Print(printable(line))
		return err
	}}, f, from, to)
}

// open opens a container's file under -out. It truncates a file of an earlier run, and appends to one of this run.
func (d *logDumper) open(f yarnclient.LogFile) (*os.File, error) {
	folder := strings.ReplaceAll(f.Node, ":", "_")
	if err := d.dir.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	name := filepath.Join(folder, f.Container.String())
	mode := os.O_TRUNC
	if d.written[name] {
		mode = os.O_APPEND
	}
	d.written[name] = true
	return d.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o666)
}

func (d *logDumper) finish(bool) error {
	if d.dir == nil {
		return nil
	}
	return d.dir.Close()
}

func logTitle(f yarnclient.LogFile) string {
	return fmt.Sprintf("Container: %v on %s", f.Container, oneLine(f.Node))
}

func logSource(f yarnclient.LogFile) string {
	if f.Aggregated {
		return "AGGREGATED"
	}
	return "LOCAL"
}

// dumpLog writes one log between Hadoop's header and trailer. The trailer depends on where the log comes from.
// Hadoop: NMWebServices for a node's log, and LogAggregationFileController for an aggregated one.
func dumpLog(w io.Writer, f yarnclient.LogFile, from, to int64) error {
	var head plainText
	head.linef("%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%s\nLogContents:",
		logTitle(f), logSource(f), strings.Repeat("=", len(logTitle(f))), f.Name, cmp.Or(f.Modified, yarn.NotAvailable), f.Size)
	if _, err := io.WriteString(w, head.String()); err != nil {
		return err
	}
	if _, err := f.Copy(w, from, to); err != nil {
		return err
	}
	end := "End of LogType:" + oneLine(f.Name)
	stars := strings.Repeat("*", len(end)+50)
	var err error
	switch {
	case f.Aggregated:
		_, err = fmt.Fprintf(w, "\n%s\n%s\n\n", end, stars)
	case f.Running:
		const warning = "This log file belongs to a running container (%v) and so may not be complete."
		_, err = fmt.Fprintf(w, "%s."+warning+"\n%s\n\n\n", end, f.Container, stars)
	default:
		_, err = fmt.Fprintf(w, "%s.\n%s\n\n\n", end, stars)
	}
	return err
}

// A lineWriter passes whole lines, with their line breaks, to emit, so that no character is cut in two. It holds an
// incomplete line back until flush.
type lineWriter struct {
	emit func(line string) error
	rest []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longest = 1 << 20
	for line := range bytes.Lines(p) {
		w.rest = append(w.rest, line...)
		if line[len(line)-1] == '\n' || len(w.rest) >= longest {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() error {
	if len(w.rest) == 0 {
		return nil
	}
	line := string(w.rest)
	w.rest = w.rest[:0]
	return w.emit(line)
}
