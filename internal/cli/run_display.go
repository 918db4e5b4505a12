package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"heddle/client/am"
	"heddle/internal/taskrun"
)

const (
	// The reason for a wait is shown once no task has ended for reasonDelay. Without a terminal, the reason and the counts
	// are printed when they change, at most once in each repeatInterval.
	reasonDelay    = time.Second
	repeatInterval = 10 * time.Second
	redrawInterval = 100 * time.Millisecond

	barCells    = 24
	reasonLines = 4
)

// A runDisplay shows on stderr how a job is going: a bar on a terminal, and else plain lines.
type runDisplay struct {
	command  string // which begins its notes
	screen   io.Writer
	width    func() int // nil without a terminal
	terse    bool       // print no counts or summary: a single copy without a terminal is just a remote command
	began    time.Time
	working  time.Time // when the first task started
	changed  time.Time // when a task last ended
	latest   taskrun.Progress
	drawn    []string // lines of the bar that are on the screen
	midLine  bool     // a task's output has left the cursor in the middle of a line
	drawnAt  time.Time
	reason   throttle
	progress throttle
}

// A throttle limits how often one kind of line is printed.
type throttle struct {
	last string
	at   time.Time
}

// do calls show if the text differs from the last that was shown, and that was at least repeatInterval ago.
func (t *throttle) do(text string, show func()) {
	if text == t.last || time.Since(t.at) < repeatInterval {
		return
	}
	t.last = text
	t.at = time.Now()
	show()
}

func newRunDisplay(job taskrun.Job) *runDisplay {
	now := time.Now()
	d := &runDisplay{command: "run", screen: os.Stderr, began: now, changed: now, progress: throttle{at: now}}
	if fd := int(os.Stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		d.width = func() int {
			if width, _, err := term.GetSize(fd); err == nil && width > 1 {
				return width
			}
			return 80
		}
	}
	d.terse = d.width == nil && job.Copies == 1 && job.TaskList == "" && len(job.Globs) == 0
	return d
}

func (d *runDisplay) output() taskrun.Output {
	return taskrun.Output{
		Stdout: d.clearingBar(os.Stdout), Stderr: d.clearingBar(os.Stderr), Progress: d.update, Summary: d.summarize,
		Warn: func(text string) { d.note("warning: " + text) }, Note: d.note,
	}
}

// clearingBar returns a writer to file. If file is a terminal, the writer erases the bar before each write.
func (d *runDisplay) clearingBar(file *os.File) io.Writer {
	if d.width == nil || !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return barClearingWriter{d, file}
}

type barClearingWriter struct {
	display *runDisplay
	to      io.Writer
}

func (w barClearingWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.display.clear()
		w.display.midLine = p[len(p)-1] != '\n'
	}
	return w.to.Write(p)
}

func (d *runDisplay) clear() {
	if d.drawn != nil {
		fmt.Fprint(d.screen, "\r"+strings.Repeat("\x1b[A", len(d.drawn)-1)+"\x1b[J")
		d.drawn = nil
	}
}

// startLine erases the bar, and moves the cursor to the start of a line.
func (d *runDisplay) startLine() {
	d.clear()
	if d.midLine {
		fmt.Fprintln(d.screen)
		d.midLine = false
	}
}

func (d *runDisplay) note(text string) {
	d.startLine()
	fmt.Fprintf(d.screen, "%s %s: %s\n", program(), d.command, printable(text))
}

func (d *runDisplay) update(p taskrun.Progress) {
	if p.Done != d.latest.Done || p.Failed != d.latest.Failed {
		d.changed = time.Now()
	}
	d.latest = p
	if d.working.IsZero() && p.Running+p.Done+p.Failed > 0 {
		d.working = time.Now()
	}
	if time.Since(d.changed) < reasonDelay {
		p.Reason = ""
	}
	if d.width != nil {
		d.draw(p)
		return
	}
	if p.Reason != "" {
		d.reason.do(p.Reason, func() { d.note("waiting: " + p.Reason) })
	}
	if !d.terse {
		d.progress.do(taskCounts(p), func() { d.note(taskCounts(p) + d.timeLeft(p)) })
	}
}

func taskCounts(p taskrun.Progress) string {
	return fmt.Sprintf("%d waiting, %d running, %d done, %d failed", p.Waiting, p.Running, p.Done, p.Failed)
}

func (d *runDisplay) timeLeft(p taskrun.Progress) string {
	ended := p.Done + p.Failed
	left := p.Waiting + p.Running
	if ended == 0 || left == 0 {
		return ""
	}
	perTask := time.Since(d.working) / time.Duration(ended)
	return fmt.Sprintf(", %v left", max(perTask*time.Duration(left), time.Second).Round(time.Second))
}

func (d *runDisplay) draw(p taskrun.Progress) {
	if d.drawn != nil && time.Since(d.drawnAt) < redrawInterval {
		return
	}
	width := d.width() - 1 // a full line would wrap on some terminals
	text := taskCounts(p) + d.timeLeft(p)
	if cells := min(barCells, width-len(text)-len("[] ")); cells > 0 {
		full := cells * (p.Done + p.Failed) / max(1, p.Waiting+p.Running+p.Done+p.Failed)
		text = "[" + strings.Repeat("#", full) + strings.Repeat("-", cells-full) + "] " + text
	}
	lines := []string{text[:min(len(text), width)]}
	if p.Running == 0 && p.Reason != "" {
		for part := range slices.Chunk([]rune(printable(strings.Join(strings.Fields(p.Reason), " "))), width) {
			lines = append(lines, string(part))
		}
		lines = lines[:min(len(lines), 1+reasonLines)]
	}
	if !slices.Equal(lines, d.drawn) {
		d.startLine()
		fmt.Fprint(d.screen, strings.Join(lines, "\n"))
		d.drawn = lines
		d.drawnAt = time.Now()
	}
}

func (d *runDisplay) summarize(s taskrun.Summary) {
	if d.terse || s.Done+s.Failed == 0 {
		return
	}
	round := func(t time.Duration) time.Duration { return t.Round(10 * time.Millisecond) }
	average := s.Total / time.Duration(s.Done+s.Failed)
	text := fmt.Sprintf("%d of %s done in %v", s.Done, plural(s.Tasks, "task"), round(time.Since(d.began)))
	if s.Kept > 0 {
		text += fmt.Sprintf(", and %d kept from before", s.Kept)
	}
	text += fmt.Sprintf("\n  time per task: %v to %v, %v on average", round(s.Shortest), round(s.Longest), round(average))
	text += fmt.Sprintf("\n  retries: %d after a failure, %d after a lost container", s.Retries, s.Restarts)
	if withLocality := s.Localities[am.NodeLocal] + s.Localities[am.RackLocal] + s.Localities[am.OffSwitch]; withLocality > 0 {
		var shares []string
		for _, l := range []am.Locality{am.NodeLocal, am.RackLocal, am.OffSwitch} {
			shares = append(shares, fmt.Sprintf("%.1f%% %s", 100*float64(s.Localities[l])/float64(withLocality), l))
		}
		text += "\n  locality: " + strings.Join(shares, ", ")
	}
	d.note(text)
}
