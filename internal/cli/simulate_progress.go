package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// A progressLine is one line of a terminal that is written over and over. Work that is quick never shows it.
type progressLine struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

const progressInterval = 250 * time.Millisecond

func newProgressLine(out *os.File) *progressLine {
	line := &progressLine{terminal: io.Discard, next: time.Now().Add(progressInterval)}
	if term.IsTerminal(int(out.Fd())) {
		line.terminal = out
	}
	return line
}

func (l *progressLine) show(format string, args ...any) {
	if now := time.Now(); !now.Before(l.next) {
		fmt.Fprintf(l.terminal, "\r%s\x1b[K", fmt.Sprintf(format, args...))
		l.next = now.Add(progressInterval)
		l.shown = true
	}
}

func (l *progressLine) clear() {
	if l.shown {
		fmt.Fprint(l.terminal, "\r\x1b[K")
	}
}
