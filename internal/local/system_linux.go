package local

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// machineMemoryMB is 0 if the system does not tell.
func machineMemoryMB() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit) >> 20
}

// becomeSubreaper makes this process the parent of any descendant whose own parent ends.
func becomeSubreaper() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, there is still the process group
}

func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// ownProgram returns a path by which a child can run this program, and the files that the child must inherit for that.
// The path works even after the executable has been replaced, or deleted as `go run` does.
func ownProgram() (path string, inherited []*os.File, err error) {
	fd, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil, &os.PathError{Op: "open", Path: "/proc/self/exe", Err: err}
	}
	return "/proc/self/fd/3", []*os.File{os.NewFile(uintptr(fd), "heddle")}, nil
}

// markThisProcess stores a new mark as the hard limit on file locks, which Linux does not enforce. NodeManagers mark
// containers with the soft limit. A hard limit can only be lowered, so a cluster inside another takes a mark below the
// outer one's. The mark is 0 if an administrator has set the limit.
func markThisProcess() (processMark, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil || limit.Max <= lowestMark {
		return 0, err
	}
	limit.Max = lowestMark + rand.Uint64N(min(limit.Max, highestMark)-lowestMark)
	limit.Cur = min(limit.Cur, limit.Max)
	return processMark(limit.Max), unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// markEnv is what containers need in their environment to have the mark.
func markEnv() map[string]string { return nil }

var hardLockLimit = regexp.MustCompile(`Max file locks +\S+ +(\d+)`)

// isOn reports whether a process has the mark. It is false for a zombie.
func (m processMark) isOn(pid int) bool {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	if errors.Is(err, unix.EPERM) && unix.Kill(pid, 0) == nil { // it has changed its group, or we are root in a container
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
		if match := hardLockLimit.FindSubmatch(text); match != nil {
			limit.Max, err = strconv.ParseUint(string(match[1]), 10, 64)
		}
	}
	if err != nil || processMark(limit.Max) != m {
		return false
	}
	stat, err := readStat(pid)
	return err == nil && (stat.field(statState) != "Z" || stat.number(statThreads) > 1)
}

// startedWith reports whether a process was started with NAME=value in its environment. It is false for a zombie.
func startedWith(pid int, pair string) bool {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // another user's cannot be read
	return slices.Contains(strings.Split(string(environment), "\x00"), pair)
}

// listProcesses lists all pids in ascending order, so that parents are normally killed before their children. Otherwise a
// shell could see its child die and go on to its next command.
func listProcesses() (pids []int, err error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids, err
}

func children() []int {
	pids, _ := listProcesses() // the mark finds what this misses
	return slices.DeleteFunc(pids, func(pid int) bool {
		stat, err := readStat(pid)
		return err != nil || stat.number(statParent) != os.Getpid()
	})
}

// A stat is the fields of /proc/PID/stat from the name on.
type stat []string

// The fields' numbers, as in proc_pid_stat(5).
const (
	statName           = 2
	statState          = 3
	statParent         = 4
	statGroup          = 5
	statThreads        = 20
	statIgnoredSignals = 33
	statExitStatus     = 52
)

func readStat(pid int) (stat, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	open := bytes.IndexByte(text, '(')
	end := bytes.LastIndexByte(text, ')')
	if err != nil || open < 0 || end < open {
		return nil, errors.Join(os.ErrProcessDone, err)
	}
	return append(stat{string(text[open+1 : end])}, strings.Fields(string(text[end+1:]))...), nil
}

func (s stat) field(number int) string {
	if number-statName >= len(s) {
		return ""
	}
	return s[number-statName]
}

func (s stat) number(field int) int {
	n, _ := strconv.Atoi(s.field(field))
	return n
}

func inspect(pid int) (process, error) {
	stat, err := readStat(pid)
	if err != nil {
		return process{}, err
	}
	p := process{
		pid: pid, parent: stat.number(statParent), group: stat.number(statGroup), program: stat.field(statName),
		ignoresHangUp: stat.number(statIgnoredSignals)&(1<<(syscall.SIGHUP-1)) != 0,
	}
	if path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil { // a script's process has the script's name
		p.program = filepath.Base(strings.TrimSuffix(path, " (deleted)"))
	}
	return p, nil
}

// waitsOnlyFor reports whether a process with one thread is blocked in wait, and has no other child.
// The children are read twice, since a shell may start or reap another command meanwhile.
func waitsOnlyFor(pid, child int) bool {
	read := func(name string) string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/%s", pid, name)) // not every kernel has these
		return strings.TrimSpace(string(text))
	}
	onlyChild := func() bool { return read("children") == strconv.Itoa(child) }
	if !onlyChild() || read("wchan") != "do_wait" {
		return false
	}
	return onlyChild()
}

// An exitWatch learns how a process that is not our child has ended.
type exitWatch struct{ pid, pidfd int }

func watchExit(pid int) exitWatch {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		pidfd = -1
	}
	return exitWatch{pid, pidfd}
}

// status must be called after the process has exited. Before Linux 6.15, it is known only until the process's parent reaps it.
func (w exitWatch) status() (status syscall.WaitStatus, known bool) {
	stat, err := readStat(w.pid)
	notReaped := unix.PidfdSendSignal(w.pidfd, 0, nil, 0) == nil // so the pid had not been reused when stat was read
	if err == nil && notReaped && stat.field(statExitStatus) != "" {
		return syscall.WaitStatus(stat.number(statExitStatus)), true
	}
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	err = unix.IoctlPidfdInfo(w.pidfd, &info)
	return syscall.WaitStatus(info.Exit_code), err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0
}

func (w exitWatch) close() { _ = unix.Close(w.pidfd) }
