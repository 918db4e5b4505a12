package taskrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/client"
	"heddle/internal/webclient"
)

// A fakeContainer has its logs on a node that breaks its answers off until some time.
type fakeContainer struct {
	logs   map[string]string
	backAt time.Time
}

func (c fakeContainer) CopyLog(_ context.Context, to io.Writer, name string) error {
	text, found := c.logs[name]
	if !found {
		return client.ErrNotFound
	}
	if name == "stdout" && time.Now().Before(c.backAt) {
		_, err := io.WriteString(to, text[:1])
		return errors.Join(err, client.ErrUnreachable)
	}
	_, err := io.WriteString(to, text)
	return err
}

// A closedContainer is on one of Hadoop's nodes that demands SPNEGO.
type closedContainer struct{}

func (closedContainer) CopyLog(context.Context, io.Writer, string) error {
	return webclient.ErrLogTokenIgnored
}

func TestANodeThatTakesNoLogTokenEndsTheRunAtOnce(t *testing.T) {
	err := new(spooledResult).fetch(t.Context(), closedContainer{})
	if err == nil || errors.Is(err, errOutputUnavailable) || !strings.Contains(err.Error(), "--detach") {
		t.Errorf("got %v", err)
	}
}

func TestFetchingATasksOutput(t *testing.T) {
	const counts, full = "3 bytes copied\n4 bytes copied\n", "0 bytes copied\ndd: No space left on device\n2 bytes copied\n"
	type logs = map[string]string
	whole := logs{"relay": counts, "stdout": "out.", "stderr": "err"}
	for name, test := range map[string]struct {
		status       int
		logs         logs
		outage       time.Duration
		output, says string
		again        bool
	}{
		"whole":          {logs: whole, output: "out.err"},
		"node restarts":  {logs: whole, outage: 15 * time.Second, output: "out.err"},
		"node is gone":   {logs: whole, outage: time.Hour, again: true},
		"truncated":      {logs: logs{"relay": counts, "stdout": "ou", "stderr": "err"}, again: true},
		"all truncated":  {logs: logs{"relay": "", "stdout": "", "stderr": ""}, again: true},
		"deleted":        {logs: logs{"relay": counts}, again: true},
		"killed":         {status: 137, logs: logs{"relay": "", "stdout": "ou", "stderr": ""}, output: "ou"},
		"disk is full":   {status: 1, logs: logs{"relay": full, "stdout": "ou", "stderr": ""}, says: "No space left on device"},
		"filled a disk":  {status: -109, logs: whole},
		"never launched": {status: -1000, says: "no logs"},
	} {
		synctest.Test(t, func(t *testing.T) {
			spool, err := newSpool(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer spool.Close()
			s := spooledResult{result: result{ExitStatus: test.status}, output: spool}
			err = s.fetch(t.Context(), fakeContainer{test.logs, time.Now().Add(test.outage)})
			output, _ := io.ReadAll(s.contents())
			if string(output) != test.output || errors.Is(err, errOutputUnavailable) != test.again || !strings.Contains(s.Diagnostics, test.says) {
				t.Errorf("%s: got %q, %v, diagnostics %q", name, output, err, s.Diagnostics)
			}
		})
	}
}

func TestAnAMThatCannotStoreOutputDoesNotRunTheTaskAgain(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	s := spooledResult{output: readOnly}
	err = s.fetch(t.Context(), fakeContainer{logs: map[string]string{"relay": "0 bytes \n1 byte \n", "stdout": "x"}})
	if errors.Is(err, errOutputUnavailable) || !strings.Contains(fmt.Sprint(err), "cannot store") {
		t.Errorf("got %v", err)
	}
}
