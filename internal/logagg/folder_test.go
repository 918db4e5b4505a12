package logagg

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/dfs"
	"heddle/internal/yarn"
)

func containerNumber(n int64) yarn.ContainerID {
	return yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 2}, Number: 1}, 0, n)
}

func segmentOf(container int64, name string, offset int, text string) Log {
	return Log{
		Container: containerNumber(container), Name: name, Offset: int64(offset), Size: int64(len(text)), Content: strings.NewReader(text),
	}
}

func writeNodeFile(path string, compress bool, logs ...Log) {
	var file bytes.Buffer
	w := NewWriter(&file, Header{Owner: "alice"}, compress)
	for _, log := range logs {
		must(0, w.Add(log))
	}
	must(0, w.Close())
	must(0, os.WriteFile(path, file.Bytes(), 0o600))
}

func visitAll(dir string, filter NodeFilter) (logs []string, unreadable []error) {
	folder := NewFolder(dfs.Local{}, dir)
	defer folder.Close()
	files, _, err := folder.List(filter)
	must(0, err)
	unreadable = must(folder.Visit(files, func(log StoredLog) error {
		var text strings.Builder
		_, err := log.Copy(&text, 0, log.Size)
		logs = append(logs, fmt.Sprintf("%d %s %d %.20s", log.Container.ID, log.Name, log.Size, text.String()))
		return err
	}))
	return logs, unreadable
}

func TestSegmentsAreJoinedInOrder(t *testing.T) {
	dir := t.TempDir()
	writeNodeFile(dir+"/n1_7_999999", false, segmentOf(1, "out", 0, "a"), segmentOf(2, "pruned", 5, "f"), segmentOf(2, "twice", 0, "x"))
	writeNodeFile(dir+"/n1_7_1000000", true, segmentOf(1, "empty", 0, ""), segmentOf(1, "out", 1, "bc"), segmentOf(2, "twice", 0, "y"))
	writeNodeFile(dir+"/n1_70", false, segmentOf(3, "out", 0, "other"))
	writeNodeFile(dir+"/.n1_7_1000002.abc.tmp", false, segmentOf(1, "out", 3, "unfinished"))
	must(0, os.WriteFile(dir+"/n1_7_1000001", []byte("damaged"), 0o600))

	want := []string{"1 empty 0 ", "1 out 3 abc", "2 pruned 6 f", "2 twice 2 xy"}
	logs, unreadable := visitAll(dir, OfNode(yarn.NodeID{Host: "n1", Port: 7}))
	if !slices.Equal(logs, want) || len(unreadable) != 1 || !strings.Contains(unreadable[0].Error(), "n1_7_1000001") {
		t.Errorf("got %q and %v, want %q", logs, unreadable, want)
	}
	logs, _ = visitAll(dir, OfHost("n1"))
	if !slices.Equal(logs, append(want, "3 out 5 other")) {
		t.Errorf("the host has %q", logs)
	}
	_, unfinished, err := ListFiles(dfs.Local{}, dir, OfNode(yarn.NodeID{Host: "n1", Port: 7}))
	if err != nil || !slices.Equal(unfinished, []string{dir + "/.n1_7_1000002.abc.tmp"}) {
		t.Errorf("unfinished: %q, %v", unfinished, err)
	}
}

func TestAnyRangeOfALogIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < 3<<20 {
		fmt.Fprintln(&text, random.Int64())
	}
	whole := text.String()
	for _, compress := range []bool{false, true} {
		dir := t.TempDir()
		cuts := []int{0, chunkSize, 2 << 20, len(whole)}
		for i := range len(cuts) - 1 {
			writeNodeFile(filepath.Join(dir, TimedFileName("n1_7", int64(1e6+i))), compress,
				segmentOf(1, "fills a block", 0, whole[:minBlockSize]),
				segmentOf(2, "before", 0, "text"),
				segmentOf(2, "out", cuts[i], whole[cuts[i]:cuts[i+1]]))
		}
		folder := NewFolder(dfs.Local{}, dir)
		log := must(folder.LogsOf(containerNumber(2), OfHost("n1")))[1]
		for range 40 {
			from := random.IntN(len(whole))
			to := from + random.IntN(min(len(whole)-from, 1<<20))
			var got strings.Builder
			if _, err := log.Copy(&got, int64(from), int64(to)); err != nil || got.String() != whole[from:to] {
				t.Fatalf("compress=%v: bytes %d to %d are wrong: %v", compress, from, to, err)
			}
		}
		folder.Close()
	}
}

func TestAFileWithoutALogIndexIsVisited(t *testing.T) {
	dir := t.TempDir()
	file := must(os.ReadFile("testdata/hadoop-gz.tfile"))
	must(0, os.WriteFile(dir+"/n1_7", file, 0o600))
	var want []string
	must(0, Read(bytes.NewReader(file), func(_ Header, log Log) error {
		want = append(want, fmt.Sprintf("%d %s %d %.20s", log.Container.ID, log.Name, log.Size, must(io.ReadAll(log.Content))))
		return nil
	}))
	if logs, unreadable := visitAll(dir, OfHost("n1")); len(want) == 0 || !slices.Equal(logs, want) || unreadable != nil {
		t.Errorf("got %q and %v, want %q", logs, unreadable, want)
	}
}

func TestDamageToTheIndexIsAnErrorOrHarmless(t *testing.T) {
	dir := t.TempDir()
	writeNodeFile(dir+"/n1_7", false, segmentOf(1, "out", 0, "text"))
	file := must(os.ReadFile(dir + "/n1_7"))
	refused := 0
	for i := range file {
		damaged := slices.Clone(file)
		damaged[i] ^= 0x81
		must(0, os.WriteFile(dir+"/n1_7", damaged, 0o600))
		folder := NewFolder(dfs.Local{}, dir)
		logs, err := folder.LogsOf(containerNumber(1), OfHost("n1"))
		for _, log := range logs {
			_, err = log.Copy(io.Discard, 0, log.Size)
		}
		if err != nil {
			refused++
		}
		folder.Close()
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
