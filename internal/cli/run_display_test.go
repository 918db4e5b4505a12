package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/taskrun"
)

func TestTheBarMakesWayForOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		d := &runDisplay{screen: &screen, width: func() int { return 60 }}
		want := func(text string) {
			t.Helper()
			if screen.String() != text {
				t.Errorf("wrote %q, want %q", screen.String(), text)
			}
			screen.Reset()
			time.Sleep(2 * time.Second)
		}
		d.update(taskrun.Progress{Waiting: 2, Reason: "The queue\nis \x1b full."})
		want("[------------------] 2 waiting, 0 running, 0 done, 0 failed\nThe queue is \\x1b full.")
		d.update(taskrun.Progress{Waiting: 1, Running: 1, Reason: "The queue is full."})
		want("\r\x1b[A\x1b[J[------------------] 1 waiting, 1 running, 0 done, 0 failed")
		_, _ = barClearingWriter{d, &screen}.Write([]byte("no newline"))
		d.update(taskrun.Progress{Running: 1, Done: 1})
		want("\r\x1b[Jno newline\n[####-----] 0 waiting, 1 running, 1 done, 0 failed, 2s left")
	})
}
