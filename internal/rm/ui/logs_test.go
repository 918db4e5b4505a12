package ui

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"heddle/internal/auth/httpauth"
	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/logs"
	"heddle/internal/nm/rest"
	"heddle/internal/rm/core"
	"heddle/internal/rpc"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

var (
	theContainer  = yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}, 0, 2)
	theNode       = yarn.NodeID{Host: "n1", Port: 7}
	containerPath = "/cluster/container/" + theContainer.String()
)

// oneContainer is a cluster with one application of one container, whose logs are the files of a directory.
type oneContainer struct {
	Backend
	t         testing.TB
	pages     http.Handler
	dir       string
	report    yarn.AppReport
	nodeHTTP  string
	forgotten bool
	denied    error
	stored    func(visit func(logagg.StoredLog) error) error
}

func newOneContainer(t testing.TB) *oneContainer {
	c := &oneContainer{t: t, dir: filepath.Join(t.TempDir(), dirs.LogDir(theContainer))}
	c.check(os.MkdirAll(c.dir, 0o700))
	c.report = yarn.AppReport{ID: theContainer.Attempt.App, State: yarn.AppRunning, LogStatus: yarn.LogsDisabled}
	pages := New(c, nil, webclient.Settings{}, slog.New(slog.DiscardHandler))
	pages.nodeLogs.listTimeout = time.Minute // for a busy machine
	c.pages = pages.Handler()
	return c
}

func (c *oneContainer) check(errs ...error) {
	c.t.Helper()
	if err := errors.Join(errs...); err != nil {
		c.t.Fatal(err)
	}
}

func (c *oneContainer) App(context.Context, yarn.AppID, yarn.ContainerID) (d core.AppDetail, err error) {
	d.Report = c.report
	if !c.forgotten {
		d.Containers.Records = []core.ContainerRecord{{ID: theContainer, Node: theNode, NodeHTTP: c.nodeHTTP, Created: time.Now()}}
		d.Attempts = []core.AttemptRecord{{AM: core.AMRecord{ID: theContainer}}}
	}
	return d, nil
}

func (c *oneContainer) Node(_ context.Context, id yarn.NodeID) (d core.NodeDetail, err error) {
	if id != theNode {
		return d, errors.New("no such node")
	}
	d.Report.HTTPAddress = c.nodeHTTP
	return d, nil
}

func (c *oneContainer) AuthorizeLogs(context.Context, *yarn.AppReport, *core.ContainerRecord) (yarn.Token, error) {
	return yarn.Token{}, c.denied
}

func (c *oneContainer) ReadAggregated(_ context.Context, _ *yarn.AppReport, _ yarn.NodeID, visit func(logagg.StoredLog) error) error {
	return c.stored(visit)
}

func (c *oneContainer) write(name, text string) {
	file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	c.check(err)
	_, err = file.WriteString(text)
	c.check(err, file.Close())
}

func (c *oneContainer) serve(node http.HandlerFunc) {
	server := httptest.NewServer(node)
	c.t.Cleanup(server.Close)
	c.nodeHTTP = server.Listener.Addr().String()
}

// onHeddlesNode lets only ann read the logs.
func (c *oneContainer) onHeddlesNode() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.check(err)
	c.nodeHTTP = listener.Addr().String()
	node := rest.Node{
		ID: theNode, LogDirs: []string{filepath.Dir(filepath.Dir(c.dir))}, Filter: new(httpauth.Filter),
		Running: func(yarn.ContainerID) bool { return true },
		Rolled:  func(yarn.ContainerID) logs.View { return logs.View{} },
		MayView: func(caller rpc.Caller, _ yarn.AppID) bool { return caller.User == "ann" },
	}
	go func(ctx context.Context) { _ = rest.Serve(ctx, listener, node, slog.New(slog.DiscardHandler)) }(c.t.Context())
}

// onHadoopsNode knows only the parameter "size". Its listing is stale, as that of a log that grows fast is.
func (c *oneContainer) onHadoopsNode(stale int64) {
	c.serve(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "logs" {
			var files []string
			entries, _ := os.ReadDir(c.dir)
			for _, entry := range entries {
				info, _ := entry.Info()
				files = append(files, fmt.Sprintf(`{"fileName":%q,"fileSize":"%d"}`, entry.Name(), max(info.Size()-stale, 0)))
			}
			fmt.Fprintf(w, `{"containerLogsInfo":[{"containerLogInfo":[%s]},{"containerLogInfo":%s}]}`, strings.Join(files, ","), files[0])
			return
		}
		file, _ := os.Open(filepath.Join(c.dir, path.Base(r.URL.Path)))
		defer file.Close()
		length, _ := file.Seek(0, io.SeekEnd)
		size, _ := strconv.ParseInt(r.URL.Query().Get("size"), 10, 64)
		part := io.NewSectionReader(file, 0, size)
		if size < 0 {
			part = io.NewSectionReader(file, max(length+size, 0), length)
		}
		fmt.Fprintf(w, "Container: c on n\nLogType:x\nLogLength:%d\nLogContents:\n", length)
		_, _ = io.Copy(w, part) // the reader may leave early
		fmt.Fprint(w, "End of LogType:x.\n***\n\n")
	})
}

// aggregated has lost so many bytes at the start of each log.
func (c *oneContainer) aggregated(pruned int64) {
	c.serve(http.NotFound)
	c.report.State = yarn.AppFinished
	c.report.LogStatus = yarn.LogsSucceeded
	c.stored = func(visit func(logagg.StoredLog) error) error {
		err := visit(logagg.StoredLog{Name: "stderr", Size: 1}) // of another container
		entries, _ := os.ReadDir(c.dir)
		for i := 0; i < len(entries) && err == nil; i++ {
			text, _ := os.ReadFile(filepath.Join(c.dir, entries[i].Name()))
			err = visit(logagg.StoredLog{
				Container: theContainer, Name: entries[i].Name(), Start: pruned, Size: int64(len(text)),
				Copy: func(w io.Writer, from, to int64) (int64, error) {
					return io.Copy(w, io.LimitReader(strings.NewReader(string(text[from:])), to-from))
				},
			})
		}
		return err
	}
}

func everywhere(t *testing.T, test func(*testing.T, *oneContainer)) {
	for name, place := range map[string]func(*oneContainer){
		"Heddle":     (*oneContainer).onHeddlesNode,
		"Hadoop":     func(c *oneContainer) { c.onHadoopsNode(0) },
		"aggregated": func(c *oneContainer) { c.aggregated(0) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newOneContainer(t)
			place(c)
			test(t, c)
		})
	}
}

func (c *oneContainer) send(w http.ResponseWriter, url string) {
	ctx := rpc.WithCaller(c.t.Context(), rpc.Caller{User: "ann"})
	c.pages.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, url, nil))
}

func (c *oneContainer) get(url string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	c.send(answer, url)
	return answer
}

// show checks that a page has each text, and lacks those that start with "!".
func (c *oneContainer) show(url string, texts ...string) string {
	c.t.Helper()
	answer := c.get(url)
	if policy := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		c.t.Errorf("the Content-Security-Policy is %q", policy)
	}
	page := answer.Body.String()
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(page, text) == unwanted {
			_, main, _ := strings.Cut(page, "<main")
			c.t.Errorf("%s: has %q is %v:\n%.4000s", url, text, unwanted, main)
		}
	}
	return page
}

// found is the first group of a pattern, or empty.
func found(page, pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if match == nil {
		return ""
	}
	return match[1]
}

func linkOf(page, id string) string {
	return html.UnescapeString(found(page, `id="`+id+`"[^>]* href="([^"]*)"`))
}

func nextOf(page string) string { return html.UnescapeString(found(page, `data-next="([^"]*)"`)) }

func textOf(page string) string {
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(found(page, `(?s)<pre id="text"[^>]*>(.*)</pre>`), ""))
}

// mixedLog has short lines, and one that is longer than a window and full of colours and letters of several bytes.
func mixedLog() (raw, plain string) {
	var b strings.Builder
	for i := range 12000 {
		fmt.Fprintf(&b, "line %d <é>\n", i)
		if i == 6000 {
			b.WriteString(strings.Repeat("\x1b[1;31m日本\x1b[0m語", 7000) + "\n")
		}
	}
	return b.String(), strings.NewReplacer("\x1b[1;31m", "", "\x1b[0m", "").Replace(b.String())
}

func TestPagingThroughALogShowsEachByteOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, c *oneContainer) {
		raw, plain := mixedLog()
		c.write("stdout", raw)
		var forwards, backwards string
		for link := containerPath; link != ""; {
			page := c.show(link, "!<é>")
			backwards = textOf(page) + backwards
			link = linkOf(page, "log-earlier")
		}
		for link := linkOf(c.show(containerPath), "log-start"); link != ""; {
			page := c.show(link, "data-static")
			forwards += textOf(page)
			link = linkOf(page, "log-later")
		}
		if forwards != plain || backwards != plain {
			t.Errorf("of %d bytes, Later shows %d and Earlier %d", len(plain), len(forwards), len(backwards))
		}
		c.show(containerPath+"?at=10%25", `<span id="target">line 2`)
		c.show(containerPath+"?at=100%25", "line 11999")
		c.show(containerPath+"?from=9223372036854775807", "Bytes ")
		c.show(containerPath+"?at=half", "no place in a log")
		c.show(containerPath+"?file=../../conf", "it has no log &#34;../../conf&#34;")
	})
}

func TestHadoopsNodeIsAskedAgainIfTheLogHasGrown(t *testing.T) {
	c := newOneContainer(t)
	c.onHadoopsNode(100_000)
	raw, _ := mixedLog()
	c.write("stdout", raw)
	if text := textOf(c.show(containerPath + "?from=20000")); len(text) < windowSize/2 || !strings.HasPrefix(raw[20000:], text[:1000]) {
		t.Errorf("got %.100q", text)
	}
}

func TestSearchFindsLinesAnywhereAndLeadsToThem(t *testing.T) {
	everywhere(t, func(t *testing.T, c *oneContainer) {
		raw, _ := mixedLog()
		long := strings.Repeat("x", searchPiece-5) + "Échec: <disk>" + strings.Repeat("y", searchPiece) + "\n"
		c.write("stdout", "\x1b[31mÉCHEC\x1b[0m: <disk> is full\n"+raw+long+raw+"échec: <disk>")
		page := c.show(containerPath+"?file=stdout&q=%C3%A9chec:+<disk>", "3 found", "<mark>ÉCHEC: &lt;disk&gt;</mark> is full", "!further")
		for _, match := range regexp.MustCompile(`data-row href="([^"]*)"`).FindAllStringSubmatch(page, -1) {
			if target := found(c.show(html.UnescapeString(match[1])), `(?s)id="target">(.*)`); !strings.Contains(target, "&lt;disk&gt;</mark>") {
				t.Errorf("%s does not show its match", match[1])
			}
		}
		matches := 0
		for link := containerPath + "?file=stdout&q=00+<"; link != ""; link = linkOf(page, "further") {
			page = c.show(link)
			matches += strings.Count(page, "data-row")
		}
		if matches != 2*119 {
			t.Errorf("found %d lines", matches)
		}
		c.show(containerPath+"?file=stdout&q=absent", "No line has “absent”.")
	})
}

func TestAFollowerKeepsItsLogAndGetsOnlyWhatIsNew(t *testing.T) {
	c := newOneContainer(t)
	c.onHeddlesNode()
	c.write("prelaunch.err", "")
	c.write("launch_container.sh", "exec")
	next := nextOf(c.show(containerPath, "It has written nothing yet"))
	c.write("stdout", "")
	c.write("stderr", "")
	next = nextOf(c.show(next, "stdout is empty"))
	c.write("stdout", "\x1b[32mone\ntw")
	next = nextOf(c.show(next, `<span id="partial"><span class="f2">tw</span>`, "!data-continues"))
	c.write("stderr", "a warning\n")
	c.write("stdout", "o\n")
	next = nextOf(c.show(next, "data-continues", `<span class="f2">two`+"\n", "!>one", "!a warning"))
	c.write("stdout", strings.Repeat("more\n", windowSize/4))
	next = nextOf(c.show(next, "data-continues data-behind"))
	c.write("stdout", strings.Repeat("flood\n", maxBehind/5)+"last\n")
	next = nextOf(c.show(next, "last\n", "!data-continues"))
	c.check(os.Truncate(filepath.Join(c.dir, "stdout"), 9))
	c.show(next, ">one\n", "!data-continues")
}

func TestRawLogIsWholeAndStaysText(t *testing.T) {
	everywhere(t, func(t *testing.T, c *oneContainer) {
		raw, _ := mixedLog()
		raw = "<html>\xff\nEnd of LogType:x.\n" + raw
		c.write(`a "b" ?é.html`, raw)
		page := c.show(containerPath)
		for id, disposition := range map[string]string{"raw": "", "download": "attachment"} {
			answer := c.get(linkOf(page, id))
			header := answer.Header()
			kind, _, _ := strings.Cut(header.Get("Content-Disposition"), ";")
			isText := strings.HasPrefix(header.Get("Content-Type"), "text/plain") && header.Get("X-Content-Type-Options") == "nosniff"
			if answer.Body.String() != raw || kind != disposition || !isText {
				t.Errorf("%s has %d of %d bytes, under %v", id, answer.Body.Len(), len(raw), header)
			}
		}
		c.show(containerPath+"/logs/absent", "it has no log")
		c.denied = errors.New("ann may not")
		for _, url := range []string{linkOf(page, "raw"), containerPath, containerPath + "?q=line"} {
			c.show(url, "ann may not", "!line 1")
		}
	})
}

func TestNodeCannotRedirectTheResourceManager(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	c := newOneContainer(t)
	c.serve(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	c.show(containerPath, "No log to show", "heddle logs")
}

func TestAForgottenContainerIsReadOnlyFromAKnownNode(t *testing.T) {
	c := newOneContainer(t)
	c.onHeddlesNode()
	c.write("stdout", "answer")
	c.forgotten = true
	c.show(containerPath, "heddle logs -containerId")
	c.show(containerPath+"?node="+c.nodeHTTP, "does not know its node", "!answer")
	c.show(linkOf(c.show(containerPath+"?node=n1:7", "answer", "!Granted"), "raw"), "answer")
}

func TestAggregatedLogTakesOverFromTheNode(t *testing.T) {
	c := newOneContainer(t)
	c.aggregated(0)
	c.show(containerPath, "the node has no logs of this container. Among the aggregated logs: none was found")
	c.write("stdout", strings.Repeat("lost\n", 20_000)+"kept\n")
	c.aggregated(100_000)
	c.report.State = yarn.AppRunning // its logs roll
	c.report.LogStatus = yarn.LogsRunning
	c.show(containerPath, "kept\n", "!lost", "earlier bytes are no longer kept", "from the aggregated logs")
	c.show(containerPath+"?q=kept", "at=100000")
	c.show(containerPath+"/logs/stdout", "the first 100000 bytes are no longer kept", "\nkept\n")
}

func TestLogsThatHadoopHasRolledUnderOneNameCanEachBeOpened(t *testing.T) {
	c := newOneContainer(t)
	c.aggregated(0)
	c.stored = func(visit func(logagg.StoredLog) error) (err error) {
		for _, text := range []string{"monday", "tuesday"} {
			copyAll := func(w io.Writer, _, _ int64) (int64, error) { return io.Copy(w, strings.NewReader(text)) }
			err = errors.Join(err, visit(logagg.StoredLog{Container: theContainer, Name: "syslog", Size: int64(len(text)), Copy: copyAll}))
		}
		return err
	}
	c.show(containerPath, "monday", "syslog (2)")
	c.show(containerPath+"?file=syslog+(2)", "tuesday", "!monday")
}

func TestEscapeSequencesBecomeStylesOrNothing(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mred\x1b[22m thin\x1b[m plain":          `<span class="f1 s1">red</span><span class="f1"> thin</span> plain`,
		"\x1b[38;5;46;44ma\x1b[38:2::250:9:9;49mb":        `<span class="f2 b4">a</span><span class="f1">b</span>`,
		"\x1b[92ma\x1b[39;8mshown":                        `<span class="f10">a</span>shown`,
		"\x1b[2K\x1b[?25l\x1b(Ba\x1b]8;;http://x\x1b\\b":  "ab",
		"\x1b]0;never ended\nnext \x1b[3":                 "]0;never ended\nnext [3",
		"10%\r20%\r\n\rdone\x00\xff<script>&\x1b[38;5m\t": "10%\n20%\ndone␀\uFFFD&lt;script&gt;&amp;\t",
	} {
		if got := new(logRenderer).render([]byte(text)); string(got) != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzALogStaysText(f *testing.F) {
	f.Add("\x1b[1;38;5;200m<b>É\x1b]8;;x\a\r\n", "<B")
	ownTags := regexp.MustCompile(`<span class="[a-z0-9 ]+">|</span>|</?mark>`)
	f.Fuzz(func(t *testing.T, text, marked string) {
		got := string((&logRenderer{marked: marked}).render([]byte(text)))
		if strings.ContainsAny(ownTags.ReplaceAllString(got, ""), "<>\x1b") || !utf8.ValidString(got) {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
