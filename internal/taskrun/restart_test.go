package taskrun

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"heddle/client"
	"heddle/client/am"
)

func TestEveryKindOfRestartIsBounded(t *testing.T) {
	for _, test := range []struct {
		cause      error
		containers int
		says       string
	}{
		{&am.ExitError{Status: -102}, 50, "preempted 50 times"},
		{fmt.Errorf("cannot start: %w", &am.ExitError{Status: -102}), 50, "preempted 50 times"},
		{&am.ExitError{Status: -100, Diagnostics: "lost node"}, 10, "10 of its containers were lost, the last with exit status -100: lost node"},
		{&am.ExitError{Status: -101}, 10, "were lost"},
		{&am.ExitError{Status: -106}, 10, "were lost"},
		{&am.ExitError{Status: -107}, 10, "were lost"},
		{errOutputUnavailable, 5, "its output cannot be fetched"},
		{errors.New("bad token"), 5, "bad token"},
		{client.ErrInvalid, 1, "invalid"},
	} {
		var r restarts
		var final error
		containers := 0
		for final == nil && containers < 1000 {
			containers++
			_, final = r.count(test.cause)
		}
		if containers != test.containers || !strings.Contains(fmt.Sprint(final), test.says) {
			t.Errorf("%v: after %d containers, %v; want %d and %q", test.cause, containers, final, test.containers, test.says)
		}
	}
}

func TestATaskWaitsForANodeThatRestarts(t *testing.T) {
	var r restarts
	var waited time.Duration
	for pause, final := r.count(client.ErrUnreachable); final == nil; pause, final = r.count(client.ErrUnreachable) {
		waited += pause
	}
	if waited != 30*time.Second {
		t.Errorf("it pauses for %v in all", waited)
	}
}

func TestOnlyTheNodesOwnReasonIsShown(t *testing.T) {
	const report = "Exception from container-launch.\nContainer id: c\nExit code: 1\nLast 4096 bytes of stderr :\nboom"
	for diagnostics, want := range map[string]string{
		report:                                  "",
		"[2026-01-01 10:00:00.000]" + report:    "",
		"It has the most processes.\n" + report: "It has the most processes.",
		"It has the most processes.":            "It has the most processes.",
	} {
		if got := nodeDiagnostics(&am.ExitError{Status: 1, Diagnostics: diagnostics}); got != want {
			t.Errorf("%q: got %q, want %q", diagnostics, got, want)
		}
	}
}
