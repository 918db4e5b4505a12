package taskrun

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"

	"heddle/client/am"
	"heddle/internal/yarnclient"
)

const (
	outputVariable = "HEDDLE_OUTPUT"
	// unsharedOutput is the value of outputVariable if only the client sees --output. No such file can exist, so a script
	// that uses the variable gets an error, and never a directory that the client has only partly filled.
	unsharedOutput = "/dev/null/--output is not shared with the nodes"

	// thenScript pipes Feed into the user's line of shell, which is its $0. It starts that line once Feed has written an
	// empty line. It fails if Feed does, and survives the SIGTERM that Feed may send to the process group.
	thenScript = `set -o pipefail; trap : HUP INT TERM; ./` + binaryName + ` ` + AMCommand + ` ` + FeedFlag +
		` | { read -r && exec /bin/sh -c "$0"; }`
)

// runThen puts the tasks' stdout where any node can read it in order, and runs --then.
func (m *appMaster) runThen(ctx context.Context, finished []bool) error {
	m.thenInput = thenInput{User: m.User, FileSettings: m.FileSettings}
	if m.output != nil {
		m.thenInput.Dir = m.Output
		m.thenInput.Parts = m.Tasks
		m.thenInput.Size = m.journal.stdout + m.KeptStdout
	} else {
		name := fmt.Sprint("then-stdin-", m.Attempt())
		dir := m.journal.dir
		if m.SharesStaging {
			m.thenInput.Dir = dir.URL
			m.thenInput.File = name
		} else {
			dir = ownLogDir()
			m.thenInput.Log = yarnclient.LogURL(m.ownLogs() + name)
		}
		write := func(w io.Writer) (err error) {
			m.thenInput.Size, err = m.journal.copyStdout(w)
			return err
		}
		if err := retryWrite(ctx, func() error { return dir.Put(name, 0o644, write) }); err != nil {
			return fmt.Errorf("cannot collect the tasks' stdout for --then: %w", err)
		}
		defer func() { _ = dir.Remove(dir.Path(name)) }() // if this fails, the file is removed with its directory
	}
	then := func() (task, error) { return task{Number: m.Tasks + 1}, nil }
	return m.runAll(ctx, 1, then, finished)
}

// describeThen runs --then on the host even if the tasks have an image, since Feed needs the node's view of the file systems.
func (m *appMaster) describeThen(process *am.Process) {
	if m.Image != "" {
		maps.DeleteFunc(process.Env, func(name, _ string) bool { return strings.HasPrefix(name, yarnclient.RuntimePrefix) })
	}
	process.Command = []string{"/bin/bash", "-c", thenScript, string(m.Then)}
	process.Files = append(process.Files, binaryName)
	input, _ := json.Marshal(m.thenInput) // it holds only numbers and text
	process.Env[feedVariable] = string(input)
	switch {
	case m.output != nil:
		process.Env[outputVariable] = nameOf(m.Output)
	case m.Output.Path != "":
		process.Env[outputVariable] = unsharedOutput
	}
}

// A section is where the journal has one task's stdout.
type section struct {
	batch        string
	offset, size int64
}

// copyStdout writes the stdout of all the tasks, in their order, and returns its size.
func (j *journal) copyStdout(to io.Writer) (size int64, err error) {
	sections := make([]section, j.Tasks)
	err = j.eachResult(func(batch string, r result) {
		if r.Event == "" && r.Task >= 1 && r.Task <= j.Tasks && !r.failed() && !r.Saved && sections[r.Task-1].batch == "" {
			sections[r.Task-1] = section{batch, r.offset, r.Stdout}
		}
	})
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(to)
	for i, s := range sections {
		if s.batch == "" {
			return 0, fmt.Errorf("the output of task %d is not in %s", i+1, nameOf(j.dir.URL))
		}
		if err := j.copySection(out, s); err != nil {
			return 0, fmt.Errorf("task %d: %w", i+1, err)
		}
		size += s.size
	}
	return size, out.Flush()
}

func (j *journal) copySection(to io.Writer, s section) error {
	if s.size == 0 {
		return nil
	}
	batch, err := j.dir.Open(j.dir.Path(s.batch))
	if err != nil {
		return err
	}
	defer batch.Close()
	if _, err := batch.Seek(s.offset, io.SeekStart); err != nil {
		return err
	}
	_, err = io.CopyN(to, batch, s.size)
	return err
}
