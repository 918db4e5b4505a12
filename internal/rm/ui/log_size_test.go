package ui

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sort"
	"strings"
	"testing"

	"heddle/internal/dfs"
	"heddle/internal/logagg"
)

const hugeLog = 5 << 30

// A sparseFile is a file in memory that holds only its bytes that are not zero.
type sparseFile struct {
	size    int64
	offsets []int64
	values  []byte
}

func (f *sparseFile) Write(p []byte) (int, error) {
	var zeros [512]byte
	for at := 0; at < len(p); at += len(zeros) {
		part := p[at:min(at+len(zeros), len(p))]
		if bytes.Equal(part, zeros[:len(part)]) {
			continue
		}
		for i, value := range part {
			if value != 0 {
				f.offsets = append(f.offsets, f.size+int64(at+i))
				f.values = append(f.values, value)
			}
		}
	}
	f.size += int64(len(p))
	return len(p), nil
}

func (f *sparseFile) ReadAt(p []byte, at int64) (int, error) {
	clear(p)
	i := sort.Search(len(f.offsets), func(i int) bool { return f.offsets[i] >= at })
	for ; i < len(f.offsets) && f.offsets[i] < at+int64(len(p)); i++ {
		p[f.offsets[i]-at] = f.values[i]
	}
	return len(p), nil
}

// A sparseFS opens its one file, whatever the name.
type sparseFS struct {
	dfs.Local
	file *sparseFile
}

func (s sparseFS) Open(string) (io.ReadSeekCloser, error) {
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(s.file, 0, s.file.size), io.NopCloser(nil)}, nil
}

// largeLogs has a log of zeros, with a line at its start, middle and end, in each place where a log can be.
func largeLogs(t testing.TB, size int64) map[string]*oneContainer {
	lines := map[int64]string{0: "the start\n", size/2 - 1: "\nthe middle\n", size - 9: "\nthe end\n"}
	places := map[string]*oneContainer{"Heddle": newOneContainer(t), "Hadoop": newOneContainer(t), "aggregated": newOneContainer(t)}
	places["Heddle"].onHeddlesNode()
	places["Hadoop"].onHadoopsNode(0)
	for _, c := range places {
		file, err := os.OpenFile(filepath.Join(c.dir, "stdout"), os.O_CREATE|os.O_WRONLY, 0o600)
		c.check(err)
		for at, line := range lines {
			_, err := file.WriteAt([]byte(line), at)
			c.check(err)
		}
		c.check(file.Close())
	}

	var content, stored sparseFile
	for _, at := range []int64{0, size/2 - 1, size - 9} {
		content.size = at
		_, _ = content.Write([]byte(lines[at])) // it cannot fail
	}
	c := places["aggregated"]
	w := logagg.NewWriter(&stored, logagg.Header{Owner: "ann"}, false)
	c.check(w.Add(logagg.Log{Container: theContainer, Name: "stdout", Size: size, Content: io.NewSectionReader(&content, 0, size)}))
	c.check(w.Close())
	c.aggregated(0)
	c.stored = func(visit func(logagg.StoredLog) error) error {
		folder := logagg.NewFolder(sparseFS{file: &stored}, "")
		defer folder.Close()
		unreadable, err := folder.Visit([]logagg.NodeFile{{Path: "n1_7", Node: "n1_7"}}, visit)
		c.check(unreadable...)
		return err
	}
	return places
}

// allocatedBy counts what the ResourceManager and the node allocate together, which is more than they hold at any time.
func allocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// A countingResponse keeps nothing of a body.
type countingResponse struct {
	http.ResponseWriter
	size int64
}

func (r *countingResponse) Write(p []byte) (int, error) {
	r.size += int64(len(p))
	return len(p), nil
}

func (c *oneContainer) sizeOf(url string) int64 {
	answer := &countingResponse{ResponseWriter: httptest.NewRecorder()}
	c.send(answer, url)
	return answer.size
}

const maxAllocated = 8 << 20

func TestOpeningAHugeLogCostsConstantMemory(t *testing.T) {
	for place, c := range largeLogs(t, hugeLog) {
		for query, want := range map[string]string{"": "the end", "?from=0": "the start", "?at=50%25": "the middle"} {
			c.show(containerPath+query, want, "of 5,368,709,120")
			if allocated := allocatedBy(func() { c.sizeOf(containerPath + query) }); allocated > maxAllocated {
				t.Errorf("%s: %q allocates %d bytes", place, query, allocated)
			}
		}
	}
}

func TestSearchAndDownloadDoNotHoldTheLog(t *testing.T) {
	const size = 8 * maxAllocated
	for place, c := range largeLogs(t, size) {
		c.show(containerPath)
		var matches int
		var downloaded int64
		allocated := allocatedBy(func() {
			downloaded = c.sizeOf(containerPath + "/logs/stdout")
			for link := containerPath + "?q=the+"; link != ""; {
				page := c.show(link)
				matches += strings.Count(page, "data-row")
				link = linkOf(page, "further")
			}
		})
		if allocated > maxAllocated || matches != 3 || downloaded != size {
			t.Errorf("%s: allocated %d bytes, for %d matches and %d bytes", place, allocated, matches, downloaded)
		}
	}
}

func TestNoLogMakesAPageOfAMegabyte(t *testing.T) {
	c := newOneContainer(t)
	c.onHeddlesNode()
	c.write("stdout", "\x1b[1;2;3;4;97;47m"+strings.Repeat("\x1b[9m&", windowSize/5))
	if size := c.sizeOf(containerPath + "?from=0&q=%26"); size < windowSize || size > 1e6 {
		t.Errorf("the page has %d bytes", size)
	}
}

// BenchmarkHugeLog shows that B/op is a small part of 5 GB, for a page and for the whole log.
func BenchmarkHugeLog(b *testing.B) {
	for place, c := range largeLogs(b, hugeLog) {
		for name, rest := range map[string]string{"end": "", "middle": "?at=50%25", "download": "/logs/stdout"} {
			b.Run(place+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					c.sizeOf(containerPath + rest)
				}
			})
		}
	}
}
