// Package launch turns a ContainerLaunchContext into a running process, and later makes sure that all of the
// container's processes have gone.
//
// Start lays out the working directory and writes launch_container.sh, which sets the environment and runs the command
// in a session of its own. Wait ends every process that the container has started, including those that left its
// session.
//
// With recovery or cgroups, a small shell script, the wrapper, runs launch_container.sh. It first enters the
// container's cgroup. It writes the container's records, which are a pid file and an exit code file, so that a node
// that was down when the container ended can learn how. A restarted node finds the wrapper again, and adopts it.
//
// A container may run as another user than the node. Its files are then written, and its processes signalled, with that
// user's rights. Package executor starts it inside its cgroup, so it needs a wrapper only for recovery.
//
// The node copies the output of the SDK's containers itself where it can: see relay.go.
//
// Hadoop: ContainerLaunch, and launchContainer of the executors.
package launch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/threads"
	"heddle/internal/yarn"
)

// Settings are the same for every container of a node.
type Settings struct {
	Inherited map[string]string // plain text, which an application may override
	Admin     map[string]string // added to the application's values; $X is the application's X, else the node's
	NodeEnv   map[string]string // what $X in Admin can see of the node
	Home      string
	JavaHome  string        // the node's, if it has one
	KillDelay time.Duration // between SIGTERM and SIGKILL
	TailBytes int64         // of each error log, in diagnostics
	Adoptable bool          // containers may outlive the node
}

// Spec is one container, with its resources on disk and its directories chosen.
type Spec struct {
	ID       yarn.ContainerID
	User     string         // the application's owner
	RunAs    *executor.User // the Unix user; nil for the node's own
	IsAM     bool
	Runtime  Runtime // nil for the host's shell
	Node     yarn.NodeID
	HTTPPort int32
	Context  yarn.ContainerLaunchContext
	Links    map[string]string // the path of each resource, by the name of its link
	Counters string            // LOCALIZATION_COUNTERS
	Services map[string][]byte // what each auxiliary service tells containers
	Devices  map[string]string // the variables that name its GPUs

	Relaunch   bool              // WorkDir has the files of an earlier launch
	StaleLinks map[string]string // those that an earlier launch context had in Links

	// Only a Runtime uses these.
	Bundle      string   // its own directory, which no container in an image sees
	DeviceFiles []string // of its GPUs

	WorkDir   string
	LogDir    string // one of LogDirs
	RecordDir string // for the pid and the exit code
	LocalDirs []string
	UserDirs  []string
	LogDirs   []string

	Cgroup       Cgroup
	MaxProcesses int64 // its soft RLIMIT_NPROC; 0 for the node's
}

// A Cgroup is where a container runs. The zero value is the node's own.
type Cgroup struct {
	ProcsFiles []string     // the files to which a process writes 0 to enter
	Members    func() []int // lists the processes in it
}

// The files that a container starts with.
const (
	scriptFile   = "launch_container.sh"
	tokenFile    = "container_tokens"
	prelaunchOut = "prelaunch.out"
	prelaunchErr = "prelaunch.err"
)

// Process is a running container. Its owner must call Wait.
type Process struct {
	settings Settings
	id       yarn.ContainerID
	logDir   string
	record   string    // the path of its pid and exit code files, without the suffix
	first    *exec.Cmd // the wrapper or the script; nil if it was adopted
	relays   *relays   // nil unless the node copies its output
	tree     processTree
	gone     chan struct{} // closed once Wait has seen the last of its processes go

	isInImage bool
}

func newProcess(settings Settings, spec Spec) *Process {
	record := recordPath(spec)
	return &Process{
		settings: settings, id: spec.ID, logDir: spec.LogDir, record: record,
		tree: processTree{mark: markOf(record), user: spec.RunAs, cgroup: spec.Cgroup.Members},
		gone: make(chan struct{}), isInImage: spec.Bundle != "",
	}
}

// starts bounds the threads that launches can block.
var starts = threads.NewSemaphore()

// Start prepares a container's directories and starts it. The caller removes the working directory, even on failure.
// Hadoop: DefaultContainerExecutor.launchContainer.
func Start(settings Settings, spec Spec) (*Process, error) {
	defer starts.Acquire()()
	p := newProcess(settings, spec)
	if err := prepare(settings, spec, p.tree.mark); err != nil {
		return nil, err
	}
	script, err := firstScript(spec, p.tree.mark)
	if err != nil {
		return nil, err
	}
	stdout, err := createLog(spec, prelaunchOut)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := createLog(spec, prelaunchErr)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	if untilEOF, byNode := relayedByNode(settings, spec); byNode {
		p.relays, err = openRelays(spec, untilEOF)
		if err != nil {
			return nil, err
		}
	}
	p.tree.started = time.Now()
	if err := p.startFirst(spec, script, stdout, stderr); err != nil {
		p.relays.close()
		p.RemoveRecords()
		return nil, err
	}
	p.relays.start()
	p.tree.setSession(p.first.Process.Pid)
	return p, nil
}

// User is the Unix user that the container runs as, or nil for the node's own.
func (p *Process) User() *executor.User { return p.tree.user }

// PID is that of the container's first process.
func (p *Process) PID() int { return p.tree.session }

// LargestProcess is the peak resident size, in bytes, of the container's largest process, or 0 if that is not known.
// Call it after Wait. The kernel's figure starts at the size of the node's own process, so only a larger one says
// anything.
func (p *Process) LargestProcess() int64 {
	if p.first == nil {
		return 0
	}
	var own syscall.Rusage
	used := p.first.ProcessState.SysUsage().(*syscall.Rusage)
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil || used.Maxrss <= own.Maxrss {
		return 0
	}
	return used.Maxrss * maxrssUnit
}

// Signal passes on a signalToContainer command, to the container's process group as Hadoop does.
func (p *Process) Signal(signal yarn.Signal) {
	number, known := map[yarn.Signal]syscall.Signal{
		yarn.SignalThreadDump: syscall.SIGQUIT, yarn.SignalGraceful: syscall.SIGTERM, yarn.SignalForceful: syscall.SIGKILL,
	}[signal]
	if known {
		p.signalGroup(number)
	}
	if signal == yarn.SignalForceful {
		p.relays.cutShort()
	}
}

// Pause stops the container's process group until Resume.
func (p *Process) Pause() { p.signalGroup(syscall.SIGSTOP) }

// Resume lets a paused container go on.
func (p *Process) Resume() { p.signalGroup(syscall.SIGCONT) }

// signalGroup signals the first process's group, and that of a container in an image, which its runtime has put in a new session.
func (p *Process) signalGroup(signal syscall.Signal) {
	if p.isGone() {
		return
	}
	if p.isInImage {
		pids, _ := p.tree.list() // without a list, it is as if the runtime had not started yet
		for _, pid := range pids {
			if isInitOfImage(pid) {
				_ = p.tree.user.Kill(-pid, signal) // it may have just ended
			}
		}
	}
	_ = p.tree.signalGroup(signal) // likewise
}

// Kill ends all of the container's processes at once, with no time to clean up. It starts no process to do so.
func (p *Process) Kill() {
	if !p.isGone() {
		p.tree.kill()
	}
}

// Gone is closed when none of the container's processes is left.
func (p *Process) Gone() <-chan struct{} { return p.gone }

func (p *Process) isGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// ErrDetached, as the cause of a context's cancellation, makes Wait return it at once and leave the container running.
var ErrDetached = errors.New("the container is left to the node's next run")

// Wait returns the command's exit code, with a signal as 128+n, once none of the container's processes is left.
// If ctx ends first, Wait stops the container. The error names processes that could not be ended.
func (p *Process) Wait(ctx context.Context) (code int32, err error) {
	exited := make(chan struct{})
	returned := make(chan struct{})
	defer close(returned)
	defer ownersSessions.Delete(p.tree.session)
	var cutShort bool
	go func() {
		defer close(exited)
		if p.first == nil {
			p.awaitAdopted(returned)
		} else {
			awaitExit(p.first.Process.Pid)
			cutShort = p.relays.awaitEOF(ctx.Done()) // until it is reaped, no other session can get its pid
			_ = p.first.Wait()                       // ProcessState says how it went
		}
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrDetached) {
			return 0, ErrDetached
		}
	}
	err = p.tree.terminate(p.settings.KillDelay)
	<-exited
	lostOutput := p.relays.drain()
	close(p.gone)
	if p.first == nil {
		code, codeErr := p.recordedCode()
		return code, errors.Join(err, codeErr)
	}
	status := p.first.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case cutShort:
		return 128 + int32(syscall.SIGKILL), err
	case lostOutput:
		return exitLostOutput, err
	case status.Signaled():
		return 128 + int32(status.Signal()), err
	}
	return int32(status.ExitStatus()), err
}

// KillLeftovers kills the containers of an earlier run of the node that have a pid file in recordDir, unless that file
// is kept. It finds their processes by their marks alone, since a recorded pid may be another process's by now.
func KillLeftovers(settings Settings, recordDir string, kept dirs.Kept) error {
	entries, err := os.ReadDir(recordDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	results := make(chan error, len(entries))
	count := 0
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), pidSuffix); ok && !kept.Has(filepath.Join(recordDir, entry.Name())) {
			count++
			go func() {
				record := filepath.Join(recordDir, id)
				results <- processTree{mark: markOf(record), user: recordedUser(record)}.terminate(settings.KillDelay)
			}()
		}
	}
	for range count {
		err = errors.Join(err, <-results)
	}
	return err
}
