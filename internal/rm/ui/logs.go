package ui

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/tasklist"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// maxTabs bounds the logs that a page names. Any other can be opened by the parameter "file".
const maxTabs = 300

// A logQuery is what a URL asks of the log viewer.
type logQuery struct {
	File   string // empty for the log that is most likely wanted
	Search string
	Node   string // for a container that the ResourceManager has forgotten

	place logPlace
	past  int64 // where a search starts
	shown int64 // the first byte that a follower still shows
}

func parseLogQuery(query url.Values) (q logQuery, err error) {
	q = logQuery{File: query.Get("file"), Search: strings.TrimSpace(query.Get("q")), Node: query.Get("node")}
	if len(q.Search) > maxSearchText {
		return q, webapp.Errorf(http.StatusBadRequest, "the search text has %d bytes; at most %d are allowed", len(q.Search), maxSearchText)
	}
	offset := func(name string) (n int64, given bool) {
		text := strings.ReplaceAll(strings.TrimSpace(query.Get(name)), ",", "")
		number, isPercent := strings.CutSuffix(text, "%")
		if percent, bad := strconv.ParseFloat(strings.TrimSpace(number), 64); name == "at" && isPercent && bad == nil && percent >= 0 {
			q.place.fraction = min(percent/100, 1)
			return 0, true
		}
		n, bad := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
		if bad != nil || n < 0 {
			err = webapp.Errorf(http.StatusBadRequest, "%.80q is no place in a log; give a number of bytes, or a share such as 50%%", text)
		}
		return n, text != ""
	}
	for _, a := range []anchor{startingAt, endingAt, following, around} {
		if n, given := offset(anchorParameters[a]); given {
			q.place.anchor = a
			q.place.offset = n
		}
	}
	q.past, _ = offset("past")
	q.shown, _ = offset("shown")
	return q, err
}

var anchorParameters = [...]string{startingAt: "from", endingAt: "to", following: "after", around: "at"}

// listsMatches reports whether the page is the result of a search. With a place too, it shows that place, and marks the text.
func (q logQuery) listsMatches() bool { return q.Search != "" && q.place.anchor == atEnd }

func (q logQuery) follows() bool {
	return q.place.anchor == following || q.place.anchor == atEnd && q.Search == ""
}

// A logViewer is the part of a container's page that shows one of its logs.
type logViewer struct {
	viewer
	logQuery
	Container  yarn.ContainerID
	Files      []logFile
	MoreFiles  int
	Name       string
	Window     logWindow
	Found      *logSearch
	Aggregated bool
	NodeHTTP   string
	Problem    string
	Follows    bool // more may be written, and the window is at the end
}

// Length formats the file's size.
func (f logFile) Length() string { return byteSize(f.Size) }

func byteSize(n int64) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d B", n)
	case n < 1<<20:
		return fmt.Sprintf("%d KB", n>>10)
	}
	return memory(n >> 20)
}

// preference is highest for the log to open first: one with the program's own text, then a stdout that may get some, and
// last those that tell only of the launch.
func (f logFile) preference() int {
	usual := 1 + slices.Index([]string{"stdout", "syslog", "stderr"}, f.Name)
	internal := []string{
		"prelaunch.out", "launch_container.sh", "directory.info", yarnclient.RelayLog, tasklist.LogName, tasklist.SpecLogName,
	}
	switch {
	case slices.Contains(internal, f.Name):
		return 0
	case f.Size > 0:
		return 3 + usual
	case f.Name == "stdout":
		return 2
	}
	return min(usual, 1)
}

func (p *Pages) viewLog(ctx context.Context, v viewer, app *yarn.AppReport, c *core.ContainerRecord, q logQuery) logViewer {
	blank := logViewer{viewer: v, logQuery: q, Container: c.ID, NodeHTTP: c.NodeHTTP}
	log := blank
	err := p.readLogs(ctx, v, app, c, func(source logSource) error {
		listed := log.Files
		log = blank
		err := log.read(source, func(file logFile) (err error) {
			if !q.listsMatches() {
				log.Window, err = readWindow(file, q.place, q.Search)
				return err
			}
			return p.scan(ctx, func() error {
				log.Found, err = searchLog(file, q.Search, q.past)
				return err
			})
		})
		if len(log.Files) == 0 {
			log.Files = listed
		}
		return err
	})
	if err != nil {
		log.Problem = err.Error()
	}
	slices.SortFunc(log.Files, func(a, b logFile) int { return compareNaturally(a.Name, b.Name) })
	return log
}

// read passes over the logs once. Without a name, it shows each log that is the best so far.
func (l *logViewer) read(source logSource, show func(logFile) error) error {
	l.Aggregated = source.aggregated
	best := -1
	err := source.each(func(file logFile) error {
		chosen := file.Name == l.File || l.File == "" && file.preference() > best
		if chosen || len(l.Files) < maxTabs {
			l.Files = append(l.Files, file)
		} else {
			l.MoreFiles++
		}
		if !chosen {
			return nil
		}
		best = file.preference()
		l.Name = file.Name
		return show(file)
	})
	switch {
	case err != nil:
		return err
	case len(l.Files) == 0:
		return errNoLogs
	case best < 0:
		return errNoSuchLog(l.File)
	case l.File == "" && best == 0: // a follower would keep to it, and miss the program's own logs
		l.Name = ""
		l.Window = logWindow{}
	}
	return nil
}

// Path is that of the container's page.
func (l logViewer) Path() string { return "/cluster/container/" + l.Container.String() }

// ToFile links to the end of one of the container's logs.
func (l logViewer) ToFile(name string) string { return l.To(l.Path(), "file", name, "node", l.Node) }

// ToPlace links to a place in this log, and keeps the search text.
func (l logViewer) ToPlace(parameter string, offset int64) string {
	return l.To(l.Path(), "file", l.Name, "node", l.Node, "q", l.Search, parameter, strconv.FormatInt(offset, 10))
}

// ToRaw links to the whole log as plain text.
func (l logViewer) ToRaw() string { return l.To(l.Path()+"/logs/"+l.Name, "node", l.Node) }

// ToDownload links to the whole log as a file to save.
func (l logViewer) ToDownload() string {
	return l.To(l.Path()+"/logs/"+l.Name, "node", l.Node, "download", "true")
}

// Next is where a follower gets more. It keeps to the log that it has text from, and until then lets the choice be made again.
func (l logViewer) Next() string {
	if l.Window.Size == 0 {
		return l.ToFile(l.File)
	}
	return l.ToPlace("after", l.Window.next)
}

// First is the offset of the first byte on the page. A follower keeps what it had before.
func (l logViewer) First() int64 {
	if l.Window.Continues {
		return min(l.shown, l.Window.Start)
	}
	return l.Window.Start
}

// OpensAtEnd reports whether the text is first scrolled to its end.
func (l logViewer) OpensAtEnd() bool { return l.follows() || l.place.anchor == endingAt }

// Where describes an offset of the searched log.
func (l logViewer) Where(offset int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(offset)/float64(max(l.Found.Size, 1)))
}
