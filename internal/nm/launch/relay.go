package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"heddle/internal/nm/executor"
	"heddle/internal/nm/threads"
	"heddle/internal/yarnclient"
)

// The SDK wraps a command in a script whose relays copy its stdout and stderr from pipes to the logs: see yarnclient.RelayLog. That
// script takes half of a short container's CPU time. A node that recognizes it leaves it out, and does the same work itself.

// relayedByNode reports whether the node copies a container's output, and for how long.
func relayedByNode(settings Settings, spec Spec) (untilEOF, byNode bool) {
	switch {
	case !awaitsExitWithoutReaping:
		return false, false
	case settings.Adoptable || spec.IsAM: // it goes on while the node is down, and its pipes must still be read
		return false, false
	case len(spec.Cgroup.ProcsFiles) > 0 || spec.Runtime != nil: // the copying must count against its limits
		return false, false
	case settings.Inherited["BASH_ENV"]+settings.Admin["BASH_ENV"]+spec.Context.Env["BASH_ENV"] != "": // for the script's own bash
		return false, false
	}
	return yarnclient.IsRelayScript(spec.Context.Command)
}

// relayedCommand ends launch_container.sh in place of the SDK's script. It has the pipes as descriptors 3 and 4. As in that script,
// the command does not lead its session, and the shell outlives a signal to the process group.
const relayedCommand = `trap : ` + yarnclient.RelaySignals + `
(exec >&3 2>&4 3>&- 4>&-; eval "$` + yarnclient.CommandVariable + `")
`

// skipLocale keeps the shell from loading the locale that LANG names, which is a seventh of the CPU time of a short container's
// processes. The SDK's command line is ASCII, so it reads the same in any locale. The variable is not exported, and a script
// in which a value may refer to it goes without.
const skipLocale = "LC_ALL=C\n"

// drainTimeout is how long the relays may take once the container's processes have gone. Only a process that has escaped, or a disk
// that hangs, makes them take so long.
const drainTimeout = 5 * time.Second

// exitLostOutput is the exit code of a container whose logs could not be written. It is dd's.
const exitLostOutput = 1

// relays copy one container's output. A nil *relays does nothing.
type relays struct {
	untilEOF       bool
	user           *executor.User
	report         *os.File
	stdout, stderr relay
	done           chan struct{} // closed once both have ended, and the report is written
	cut            chan struct{} // closed once the container has been told to end at once
	cutOnce        sync.Once
	failed         bool // a write has; set before done is closed
}

type relay struct {
	name          string
	from, to, log *os.File // the container writes in to
	size          int64
	err           error
}

// openRelays makes the pipes and the logs. The caller must call start or close.
func openRelays(spec Spec, untilEOF bool) (r *relays, err error) {
	r = &relays{untilEOF: untilEOF, user: spec.RunAs, done: make(chan struct{}), cut: make(chan struct{})}
	r.stdout.name = "stdout"
	r.stderr.name = "stderr"
	err = spec.RunAs.Do(func() error { // the pipes must be the user's, or /dev/stdout could not be opened
		r.report, err = openLog(spec, yarnclient.RelayLog, os.O_TRUNC)
		if err != nil {
			return err
		}
		_, err = r.report.WriteString(yarnclient.RelayHeading + "\n")
		return errors.Join(err, r.stdout.open(spec), r.stderr.open(spec))
	})
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *relay) open(spec Spec) (err error) {
	r.log, err = openLog(spec, r.name, 0)
	if err == nil {
		r.from, r.to, err = os.Pipe()
	}
	return err
}

// failed is false for a relay that has only been given up.
func (r *relay) failed() bool { return r.err != nil && !errors.Is(r.err, os.ErrClosed) }

// close is for relays that have not been started.
func (r *relays) close() {
	if r == nil {
		return
	}
	for _, file := range []*os.File{r.report, r.stdout.from, r.stdout.to, r.stdout.log, r.stderr.from, r.stderr.to, r.stderr.log} {
		_ = file.Close() // it may be nil
	}
}

// start is called once the container's first process has the pipes.
func (r *relays) start() {
	if r == nil {
		return
	}
	_ = r.stdout.to.Close()
	_ = r.stderr.to.Close()
	go func() {
		defer close(r.done)
		var copying sync.WaitGroup
		copying.Go(func() { r.copy(&r.stderr) })
		r.copy(&r.stdout)
		copying.Wait()
		var err error
		if r.stdout.err == nil && r.stderr.err == nil {
			err = r.write(r.report, fmt.Appendf(nil, "%d bytes copied\n%d bytes copied\n", r.stderr.size, r.stdout.size))
		}
		r.failed = errors.Join(err, r.report.Close()) != nil || r.stdout.failed() || r.stderr.failed()
	}()
}

// copy closes the pipe if the log cannot be written, so that the writer gets SIGPIPE.
func (r *relays) copy(stream *relay) {
	const pipeBytes = 64 << 10
	buffer := make([]byte, 512) // most commands write little
	for stream.err == nil {
		n, err := stream.from.Read(buffer)
		if errors.Is(err, io.EOF) {
			break
		}
		stream.err = err
		if n > 0 {
			stream.err = r.write(stream.log, buffer[:n])
			stream.size += int64(n)
		}
		if n == len(buffer) && n < pipeBytes {
			buffer = make([]byte, pipeBytes)
		}
	}
	stream.err = errors.Join(stream.err, stream.log.Close())
	if stream.failed() {
		_ = r.write(r.report, fmt.Appendf(nil, "%v\n", stream.err)) // the exit code tells of the failure too
	}
	_ = stream.from.Close()
}

// logWrites bounds the threads that the output of many containers can block.
var logWrites = threads.NewSemaphore()

// write has the user's rights, so that the user's quota applies, and the blocks that are reserved for root stay free.
func (r *relays) write(file *os.File, data []byte) error {
	defer logWrites.Acquire()()
	return r.user.Do(func() error {
		_, err := file.Write(data)
		return err
	})
}

// awaitEOF is called when the command has exited. It waits for the processes that still hold a pipe, until stop is closed. It
// reports whether they were cut short by SIGKILL.
func (r *relays) awaitEOF(stop <-chan struct{}) (killed bool) {
	if r == nil {
		return false
	}
	var timeout <-chan time.Time
	if !r.untilEOF {
		timeout = time.After(yarnclient.RelayGrace)
	}
	select {
	case <-r.done:
	case <-r.cut:
	case <-timeout:
	case <-stop:
	}
	select {
	case <-r.cut:
		return true
	default:
		return false
	}
}

// cutShort ends the wait for processes that hold a pipe, since one outside the process group gets no signal.
func (r *relays) cutShort() {
	if r != nil {
		r.cutOnce.Do(func() { close(r.cut) })
	}
}

// drain is called when the container's processes have gone. It reports whether output may have been lost.
func (r *relays) drain() (failed bool) {
	if r == nil {
		return false
	}
	for range 2 {
		select {
		case <-r.done:
			return r.failed
		case <-time.After(drainTimeout):
			_ = r.stdout.from.Close() // the report then has no counts, as when the script's relays are killed
			_ = r.stderr.from.Close()
		}
	}
	return true
}
