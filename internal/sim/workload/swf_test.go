package workload

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"heddle/internal/conf"
)

func swfLine(number, submit, run, given, requested, estimate any) string {
	return fmt.Sprintf("%v %v -1 %v %v 1.5 -1 %v %v -1 1 7 3 -1 2 -1 -1 -1\n", number, submit, run, given, requested, estimate)
}

var smallLog = "; Installation: A site\n; MaxNodes: 2\n; MaxProcs: 4\n;\n" +
	swfLine(1, 100, 50, 1, 2, 60) + // the processors requested count
	swfLine(2, 130, 90, 3, -1, 60) + // or else those given; it is cut off
	swfLine(3, 120, 20, 4, 4, -1) + // out of order, and with no estimate
	swfLine(4, 140, 0, 1, 1, 60) + swfLine(5, 140, 9, 0, -1, 60) + swfLine(6, 140, 9, 5, 5, 60) + swfLine(7, -1, 9, 1, 1, 60)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a buffer takes it all
	w.Close()
	return out.String()
}

// load writes the files, and loads the first.
func load(t *testing.T, namesAndTexts ...string) (*Workload, error) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, namesAndTexts[0]))
}

func describeLog(t *testing.T, w *Workload) string {
	t.Helper()
	arrivals, err := w.Arrivals(1)
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("%d nodes, %d skipped", len(w.Nodes), w.Log.Skipped)
	for _, a := range arrivals {
		st := a.Job.Stages[0]
		text += fmt.Sprintf("; %s at %v: %d for %v of %v", a.Job.Name, a.At, st.Tasks, st.Duration(0, 0), a.Job.TimeLimit)
	}
	return text
}

func TestALogIsCleanedHoweverItWasSaved(t *testing.T) {
	const want = "4 nodes, 4 skipped; 1 at 0s: 2 for 50s of 1m0s; 3 at 20s: 4 for 20s of 20s; 2 at 30s: 3 for 1m0s of 1m0s"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallLog)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain.swf":           smallLog,
		"packed.swf.gz":       gzipped(smallLog),
		"unpacked.swf.gz":     smallLog,
		"packed":              gzipped(smallLog),
		"joined.gz":           gzipped(smallLog[:90]) + gzipped(smallLog[90:]),
		"windows.txt":         "\ufeff" + strings.ReplaceAll(smallLog, "\n", "\r\n"),
		"utf16.txt":           utf16,
		"carriage-returns":    strings.ReplaceAll(smallLog, "\n", "\r"),
		"blanks":              "\n \n" + strings.ReplaceAll(strings.ReplaceAll(smallLog, " ", " \t"), "\n", "  \n\n  "),
		"no-last-newline.swf": strings.TrimSuffix(smallLog, "\n"),
		"comments.swf":        strings.ReplaceAll(smallLog, "-1\n", "-1 ; a remark\n"),
		"only-nodes.swf":      strings.Replace(strings.Replace(smallLog, "MaxProcs: 4", "MaxProcs: -1", 1), "MaxNodes: 2", "maxnodes : 4", 1),
	} {
		w, err := load(t, name, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describeLog(t, w); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestABadLogIsRefusedWithItsLine(t *testing.T) {
	const header = "; MaxProcs: 4\n"
	good := swfLine(1, 0, 5, 1, 1, 5)
	packed := gzipped(header + strings.Repeat(good, 50))
	for message, text := range map[string]string{
		`:3: a job in the Standard Workload Format has 18 numbers, and this line has 3: "2 0 5"`: header + good + "2 0 5\n",
		`:2: column 4 is "1,5"`:                       header + swfLine(1, 0, "1,5", 1, 1, 5),
		`:2: column 9 is "NaN"`:                       header + swfLine(1, 0, 5, 1, 1, "NaN"),
		":2: the time in column 2, 1700000000000, is": header + swfLine(1, 1700000000000, 5, 1, 1, 5),
		":3: this job comes over 50 years after":      header + good + swfLine(2, 1700000000, 5, 1, 1, 5),
		":1: the log does not give the machine's":     good,
		`:1: the machine's size is "1,024"`:           "; MaxProcs: 1,024\n" + good,
		":1: 163840 processors would make more":       "; MaxProcs: 163840\n" + good,
		":2: the log has no job that can be played":   header + swfLine(1, 0, 5, 9, 9, 5),
		":1: the log has no job":                      "",
		"it is damaged or cut short, at this line":    packed[:len(packed)-12],
		":1: it is packed with bzip2":                 "BZh91AY",
		":1: it is packed with gzip twice":            gzipped(packed),
		":2: this line is longer than 64 KiB":         gzipped(header + strings.Repeat("1", 1<<20)),
		":2000001: the log goes past its limit":       gzipped(strings.Repeat("\n", 3_000_000)),
	} {
		if _, err := load(t, "bad.swf", text); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

// endless repeats its text, as a decompression bomb would.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestAnEndlessLogIsRefused(t *testing.T) {
	_, err := ReadLog("bomb", endless(strings.Repeat(";", 2000)+"\n"))
	if err == nil || !strings.Contains(err.Error(), "past its limit") {
		t.Errorf("got %v", err)
	}
}

func TestAWorkloadPutsALogOnItsOwnNodesAndQueues(t *testing.T) {
	const text = "nodes: {count: 3, memory: 64g, vcores: 16}\nlog: {file: small.gz, memory: 4g, queue: other, queues: {2: batch}}"
	w, err := load(t, "site.yaml", text, "small.gz", gzipped(smallLog))
	if err != nil {
		t.Fatal(err)
	}
	j := w.Jobs[0]
	file := filepath.Base(w.FileOf(j))
	got := fmt.Sprint([]any{len(w.Nodes), len(w.Jobs), j.Queue, j.User, j.Groups, j.Stages[0].Size.MemoryMB, file, j.Line})
	if want := "[3 3 batch user7 [group3] 4096 small.gz 5]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := load(t, "site.yaml", text); err == nil || !strings.Contains(err.Error(), "site.yaml:2: the log cannot be read") {
		t.Errorf("without the log, got %v", err)
	}
}

// FuzzReadLog checks that a refusal has a line and a fix, and that every job that is taken can be played.
func FuzzReadLog(f *testing.F) {
	f.Add([]byte(smallLog))
	f.Add([]byte(gzipped(smallLog)))
	f.Fuzz(func(t *testing.T, text []byte) {
		w, err := ReadLog("log", bytes.NewReader(text))
		if e, ok := errors.AsType[*conf.Error](err); err != nil && (!ok || e.At.Line < 1 || e.Fix == "") {
			t.Fatalf("the refusal lacks a line or a fix: %v", err)
		}
		if err != nil {
			return
		}
		for _, j := range w.Jobs {
			st := j.Stages[0]
			if took := st.Duration(0, 0); j.at[0] < 0 || took <= 0 || took > j.TimeLimit || st.Tasks < 1 || st.Tasks > len(w.Nodes) {
				t.Fatalf("%d tasks arrive at %v, and take %v of %v", st.Tasks, j.at[0], took, j.TimeLimit)
			}
		}
	})
}
