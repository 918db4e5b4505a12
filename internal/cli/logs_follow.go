package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"heddle/internal/yarnclient"
)

// A logFollower prints the lines that it has not printed yet: under a heading for each file, as tail does, or as JSON.
type logFollower struct {
	window           *logWindow
	out              *bufio.Writer
	asJSON, terminal bool

	byName  map[string]*followedLog
	inOrder []*followedLog
	current string // the file whose heading was printed last
}

type followedLog struct {
	lineWriter
	offset int64
	rolled bool // its node has said so
}

type logLineJSON struct {
	Container string `json:"container"`
	File      string `json:"file"`
	Line      string `json:"line"`
}

func newLogFollower(window *logWindow, asJSON bool) *logFollower {
	return &logFollower{
		window:   window,
		out:      bufio.NewWriter(os.Stdout),
		asJSON:   asJSON,
		terminal: onTerminal(),
		byName:   map[string]*followedLog{},
	}
}

func (l *logFollower) print(f yarnclient.LogFile) (err error) {
	name := f.Container.String() + "/" + f.Name
	to := f.Size
	log := l.byName[name]
	if log == nil {
		log = &followedLog{lineWriter: lineWriter{emit: func(line string) error { return l.printLine(f, name, line) }}}
		log.offset, to, err = l.window.of(f)
		if err != nil {
			return err
		}
		l.byName[name] = log
		l.inOrder = append(l.inOrder, log)
	}
	log.rolled = log.rolled || f.Rolled
	switch {
	case to >= log.offset:
	case log.rolled: // its node has gone, and had served more than it had uploaded
		return nil
	default: // it was rotated
		log.offset = 0
	}
	copied, err := f.Copy(log, log.offset, to)
	log.offset += copied
	if err == nil && !f.Running {
		err = log.flush()
	}
	return errors.Join(err, l.out.Flush())
}

func (l *logFollower) printLine(f yarnclient.LogFile, name, line string) error {
	if l.asJSON {
		return writeJSON(l.out, logLineJSON{f.Container.String(), f.Name, strings.TrimSuffix(line, "\n")}, "")
	}
	if l.current != name {
		if l.current != "" {
			fmt.Fprintln(l.out)
		}
		fmt.Fprintf(l.out, "==> %s <==\n", oneLine(name))
		l.current = name
	}
	if l.terminal {
		line = printable(line)
	}
	_, err := l.out.WriteString(line)
	return err
}

func (l *logFollower) finish(bool) error {
	for _, log := range l.inOrder {
		if err := log.flush(); err != nil {
			return err
		}
	}
	return l.out.Flush()
}
