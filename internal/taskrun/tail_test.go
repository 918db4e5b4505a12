package taskrun

import (
	"io"
	"strings"
	"testing"

	"heddle/internal/yarnclient"
)

func TestATailPassesOnWholeLinesOnce(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	nodes := yarnclient.New(yarnclient.Settings{})
	defer nodes.Close()
	var tail logTail
	log := ""
	for _, step := range []struct {
		written string
		broken  int32
		toEnd   bool
		want    string
	}{
		{written: "a\nb", want: "a\n"},
		{written: long},
		{},
		{written: "c\nd\ne", broken: 1},
		{want: "b" + long + "c\nd\n"},
		{written: "f", toEnd: true, want: "ef"},
		{toEnd: true},
	} {
		log += step.written
		tail.log = yarnclient.LogURL(serveLogs(t, map[string]string{"stdout": log}, step.broken) + "stdout")
		var got strings.Builder
		err := tail.read(t.Context(), nodes, step.toEnd, func(lines io.Reader) error {
			_, err := io.Copy(&got, lines)
			return err
		})
		if got.String() != step.want || (err != nil) != (step.broken > 0) || err != nil && !isNodeError(err) {
			t.Fatalf("after %.20q: got %.20q (%d bytes), %v; want %.20q", step.written, got.String(), got.Len(), err, step.want)
		}
	}
}

// FuzzCopyLines checks that each line gets one prefix, and is otherwise as it was.
func FuzzCopyLines(f *testing.F) {
	for _, seed := range []string{"", "\n\n", "a\r\nb", strings.Repeat("x", 4096) + "\n" + strings.Repeat("y", 8192)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want strings.Builder
		for line := range strings.Lines(text) {
			want.WriteString("[1] " + strings.TrimSuffix(line, "\n") + "\n")
		}
		if err := copyLines(&got, strings.NewReader(text), "[1] ", true); err != nil || got.String() != want.String() {
			t.Errorf("got %q, %v; want %q", got.String(), err, want.String())
		}
	})
}
