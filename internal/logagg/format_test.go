package logagg

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestIntegers(t *testing.T) {
	for n, want := range map[int64]string{
		0: "00", 127: "7f", -32: "e0", 128: "cc80", -33: "cbdf", 5119: "dfff", -5120: "b800", 5120: "a81400", -5121: "a7ebff",
		1<<20 - 1: "b7ffff", -1 << 20: "980000", 1 << 20: "90100000", 1<<27 - 1: "97ffffff", -1 << 27: "88000000",
		1 << 27: "8308000000", -1 << 31: "8380000000", 1 << 31: "840080000000",
		math.MaxInt64: "877fffffffffffffff", math.MinInt64: "878000000000000000",
	} {
		coded := appendInt(nil, n)
		if back := must(readInt(bytes.NewReader(coded))); hex.EncodeToString(coded) != want || back != n {
			t.Errorf("%d is written %x, not %s, and read as %d", n, coded, want, back)
		}
	}
}

func TestTextIsJavas(t *testing.T) {
	const text, want = "a\x00é数😀", "000e61c080c3a9e695b0eda0bdedb880"
	coded := appendUTF(nil, text)
	if back := must(readUTF(bytes.NewReader(coded))); hex.EncodeToString(coded) != want || back != text {
		t.Errorf("written %x, and read as %q", coded, back)
	}
}

var (
	big    = strings.Repeat("0123456789", 20_000)
	sample = [][3]string{
		{"container_1_0002_01_000001", "empty", ""},
		{"container_1_0002_01_000001", "std😀", "text\n"},
		{"container_e03_1_0002_01_000002", "stdout", big},
	}
)

func write(out io.Writer, logs [][3]string, compress bool) error {
	w := NewWriter(out, Header{Owner: "alice", ACLs: yarn.AppACLs{View: new("bob ops")}}, compress)
	for _, log := range logs {
		if err := w.Add(Log{must(yarn.ParseContainerID(log[0])), log[1], int64(len(log[2])), strings.NewReader(log[2]), 0}); err != nil {
			return err
		}
	}
	return w.Close()
}

func written(logs [][3]string, compress bool) []byte {
	var file bytes.Buffer
	must(0, write(&file, logs, compress))
	return file.Bytes()
}

// read takes at most limit bytes of each log.
func read(file []byte, limit int64) (header Header, logs [][3]string, err error) {
	err = Read(bytes.NewReader(file), func(h Header, log Log) error {
		content, err := io.ReadAll(io.LimitReader(log.Content, limit))
		header, logs = h, append(logs, [3]string{log.Container.String(), log.Name, string(content)})
		return err
	})
	return header, logs, err
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for _, compress := range []bool{false, true} {
		file := written(sample, compress)
		h, logs, err := read(file, math.MaxInt64)
		if err != nil || !slices.Equal(logs, sample) || h.Owner != "alice" || *h.ACLs.View != "bob ops" || h.ACLs.Modify != nil {
			t.Errorf("compress=%v: got %+v, %.40q, %v", compress, h, logs, err)
		}
		if _, logs, err = read(file, 2); err != nil || len(logs) != 3 || logs[2][2] != "01" {
			t.Errorf("compress=%v, reading a little of each: got %q, %v", compress, logs, err)
		}
		if compress != (len(file) < len(big)/10) {
			t.Errorf("compress=%v gave %d bytes", compress, len(file))
		}
	}
}

// Hadoop 3.5.0's AggregatedLogFormat.LogWriter wrote these files.
func TestHadoopsFilesAreRead(t *testing.T) {
	for _, name := range []string{"none", "gz"} {
		h, logs, err := read(must(os.ReadFile("testdata/hadoop-"+name+".tfile")), math.MaxInt64)
		want := [][3]string{{"container_1_0002_01_000001", "stderr", ""}, {"container_1_0002_01_000001", "stdout", "out é\n"}}
		if name == "gz" { // long enough for several chunks and blocks
			want = append(want, [3]string{"container_1_0002_01_000002", "big", strings.Repeat("x", 3<<20)})
		}
		if err != nil || !slices.Equal(logs, want) || h.Owner != "alice" || *h.ACLs.View != "bob ops" {
			t.Errorf("%s: got %+v, %.40q, %v", name, h, logs, err)
		}
	}
}

func TestADamagedFileIsAnError(t *testing.T) {
	file := written(sample[:2], false)
	for size := range file {
		if _, _, err := read(file[:size], 1); err == nil {
			t.Errorf("the first %d bytes passed as a whole file", size)
		}
	}
	for want, damaged := range map[string][]byte{
		`"lzoX"`:         bytes.Replace(file, []byte(plain), []byte("lzoX"), 1),
		"unexpected EOF": bytes.Replace(file, []byte("\x00\x015"), []byte("\x00\x019"), 1),
		"is damaged":     bytes.Replace(file, []byte("\x00\x015"), []byte("\x00\x01-"), 1),
	} {
		if _, _, err := read(damaged, 1); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestWritingFails(t *testing.T) {
	for _, compress := range []bool{false, true} {
		if err := write(fullDisk{}, sample, compress); !errors.Is(err, os.ErrClosed) {
			t.Errorf("compress=%v: got %v", compress, err)
		}
	}
	if err := NewWriter(io.Discard, Header{}, false).Add(Log{Size: 2, Content: strings.NewReader("x")}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a log that has shrunk gave %v", err)
	}
}

// FuzzRead checks that any input is either refused, or gives logs that can be written and read again.
func FuzzRead(f *testing.F) {
	f.Add(written(sample[:2], false))
	f.Add(written(sample[:2], true))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, logs, err := read(file, 1<<10)
		if err != nil {
			return
		}
		if _, again, err := read(written(logs, false), 1<<10); err != nil || !slices.Equal(logs, again) {
			t.Errorf("read %q, and then %q, %v", logs, again, err)
		}
	})
}
