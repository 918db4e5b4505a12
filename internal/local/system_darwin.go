package local

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// machineMemoryMB is 0 if the system does not tell.
func machineMemoryMB() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size >> 20)
}

// On macOS an orphan goes to launchd, and a child gets no signal at its parent's death.

func becomeSubreaper() {}

func children() []int { return nil }

func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

// ownProgram returns a path by which a child can run this program, and the files that the child must inherit for that.
func ownProgram() (path string, inherited []*os.File, err error) {
	path, err = os.Executable()
	return path, nil, err
}

// markVariable carries the mark, since macOS has no unused limit. A process that clears its environment loses it.
const markVariable = "HEDDLE_LOCAL_MARK"

func markThisProcess() (processMark, error) {
	m := processMark(lowestMark + rand.Uint64N(highestMark-lowestMark))
	return m, os.Setenv(markVariable, fmt.Sprint(m))
}

// markEnv is what containers need in their environment to have the mark.
func markEnv() map[string]string { return map[string]string{markVariable: os.Getenv(markVariable)} }

func (m processMark) isOn(pid int) bool {
	return startedWith(pid, fmt.Sprintf("%s=%d", markVariable, m))
}

// startedWith reports whether a process was started with NAME=value in its environment.
func startedWith(pid int, pair string) bool {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid) // one that has ended has none
	return bytes.Contains(arguments, []byte("\x00"+pair+"\x00"))
}

// listProcesses lists this user's pids in ascending order, so that parents are normally killed before their children.
// Otherwise a shell could see its child die and go on to its next command.
func listProcesses() (pids []int, err error) {
	own, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, p := range own {
		pids = append(pids, int(p.Proc.P_pid))
	}
	slices.Sort(pids)
	return pids, err
}

func inspect(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	return process{
		pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), program: unix.ByteSliceToString(info.Proc.P_comm[:]),
		ignoresHangUp: info.Proc.P_sigignore&(1<<(syscall.SIGHUP-1)) != 0,
	}, nil
}

// waitsOnlyFor is false, since macOS does not tell what a process is waiting for.
func waitsOnlyFor(_, _ int) bool { return false }

// An exitWatch would learn the exit status of a process that is not our child. macOS does not tell it.
type exitWatch struct{}

func watchExit(int) exitWatch { return exitWatch{} }

func (exitWatch) status() (status syscall.WaitStatus, known bool) { return 0, false }

func (exitWatch) close() {}
