package subprocess

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(format string, args ...any) Command {
	return Command{Path: "/bin/sh", Args: []string{"-c", fmt.Sprintf(format, args...)}}
}

func TestOutputUpToTheLimitIsWhole(t *testing.T) {
	output, err := shell("head -c %d /dev/zero", MaxOutput).Output(t.Context())
	if len(output) != MaxOutput || err != nil {
		t.Errorf("got %d bytes, and %v", len(output), err)
	}
}

func TestAProgramThatPrintsTooMuchIsKilled(t *testing.T) {
	for _, c := range []Command{shell("head -c %d /dev/zero", MaxOutput+1), shell("yes; sleep 3600")} {
		output, err := c.Output(t.Context())
		if output != nil || err == nil || !strings.Contains(err.Error(), "/bin/sh printed more than the limit of 4 MiB") {
			t.Errorf("%v: got %d bytes, and %v", c.Args, len(output), err)
		}
	}
}

func TestAFailureHasTheStartOfTheStandardError(t *testing.T) {
	output, err := shell("echo out; printf oops >&2; head -c %d /dev/zero >&2; exit 3", 2*maxStderr).Output(t.Context())
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed || string(output) != "out\n" {
		t.Fatalf("got %q, and %v", output, err)
	}
	if len(exit.Stderr) != maxStderr || !strings.HasPrefix(string(exit.Stderr), "oops") {
		t.Errorf("the standard error has %d bytes: %.10q", len(exit.Stderr), exit.Stderr)
	}
}

func TestTruncatedOutputLetsTheProgramEnd(t *testing.T) {
	output, truncated, err := shell("head -c %d /dev/zero && exit 3", 2*MaxOutput).TruncatedOutput(t.Context())
	if len(output) != MaxOutput || !truncated || fmt.Sprint(err) != "exit status 3" {
		t.Errorf("got %d bytes, truncated: %t, and %v", len(output), truncated, err)
	}
}

func TestAScriptNeedsNoInterpreterLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(path, []byte(`echo "$1,$WORD"`), 0o700); err != nil {
		t.Fatal(err)
	}
	output, err := Command{Path: path, Args: []string{"a b"}, Env: []string{"WORD=c"}}.Output(t.Context())
	if string(output) != "a b,c\n" || err != nil {
		t.Errorf("got %q, and %v", output, err)
	}
}
