package taskrun

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// FuzzTaskList checks that each task is one line of text, however the list's bytes arrive.
func FuzzTaskList(f *testing.F) {
	for _, seed := range []string{"a\nb c \n\n", "\uFEFFa\r\nb\rc\r", "\xff\xfea\x00\r\x00\n\x00", "a\t\n\xe9", "a\r\r"} {
		f.Add([]byte(seed))
	}
	read := func(list io.Reader) (tasks []string, err error) {
		err = eachLine("list", list, func(task string) error {
			tasks = append(tasks, task)
			return nil
		})
		return tasks, err
	}
	f.Fuzz(func(t *testing.T, list []byte) {
		tasks, err := read(bytes.NewReader(list))
		slowly, slowErr := read(iotest.OneByteReader(bytes.NewReader(list)))
		if (err == nil) != (slowErr == nil) || !slices.Equal(tasks, slowly) || err == nil && len(tasks) == 0 {
			t.Fatalf("got %q (%v), and byte by byte %q (%v)", tasks, err, slowly, slowErr)
		}
		for _, task := range tasks {
			if strings.TrimSpace(task) == "" || strings.ContainsAny(task, "\r\n\x00") || !utf8.ValidString(task) || len(task) > maxInput {
				t.Errorf("%q is taken for a task", task)
			}
		}
	})
}
