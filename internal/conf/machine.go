package conf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Findings are the results of checking whether a daemon could start. Err would stop it, Warnings would not, and Notes
// are only information.
type Findings struct {
	Notes, Warnings []*Error
	Err             error
}

// A Machine collects the problems that a daemon would have if it started on this machine, as this user. `heddle check`
// prints them.
type Machine struct {
	// IsDaemons says that the daemon is known to run here. Otherwise the files may be meant for another machine.
	IsDaemons bool
	Findings

	config *Config
	daemon string
}

// Machine returns a Machine for the named daemon, with no findings yet.
func (c *Config) Machine(daemon string, isDaemons bool) *Machine {
	return &Machine{IsDaemons: isDaemons, config: c, daemon: daemon}
}

// Finding describes a problem with the named setting, and records nothing.
func (m *Machine) Finding(name, problem, fix string) *Error {
	p, _ := m.config.Lookup(name)
	return &Error{At: p, Problem: problem, Fix: fix, OnThisMachine: true}
}

// Note records something that need not be wrong.
func (m *Machine) Note(name, problem, fix string) {
	m.Notes = append(m.Notes, m.Finding(name, problem, fix))
}

// Warn records a problem that would not stop the daemon.
func (m *Machine) Warn(name, problem, fix string) {
	m.Warnings = append(m.Warnings, m.Finding(name, problem, fix))
}

// StopFor is Stop for an *Error, and does nothing for nil.
func (m *Machine) StopFor(err error) {
	refusal, refused := errors.AsType[*Error](err)
	if !refused {
		return
	}
	finding := m.Finding(refusal.At.Name, refusal.Problem, refusal.Fix)
	if refusal.At.File != "" { // which may be one that the daemon reads apart from the others
		finding.At = refusal.At
	}
	m.stop(finding)
}

// Stop records something that would stop the daemon. That is an error only on the daemon's own machine.
func (m *Machine) Stop(name, problem, fix string) { m.stop(m.Finding(name, problem, fix)) }

func (m *Machine) stop(finding *Error) {
	if m.IsDaemons {
		m.Err = errors.Join(m.Err, finding)
		return
	}
	finding.Problem = "would stop the " + m.daemon + ": " + finding.Problem
	finding.StopsDaemon = true
	m.Warnings = append(m.Warnings, finding)
}

// CanWriteIn returns why this user could not make dir, if need be, and write in it. It changes nothing.
func CanWriteIn(dir string) error {
	info, err := os.Stat(dir)
	switch parent := filepath.Dir(dir); {
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		if _, err := os.Lstat(dir); err == nil {
			return fmt.Errorf("%s is a link to nothing", dir)
		}
		return CanWriteIn(parent)
	case err != nil:
		return err
	case !info.IsDir():
		return &fs.PathError{Op: "write in", Path: dir, Err: syscall.ENOTDIR}
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "write in", Path: dir, Err: err}
	}
	return CheckOwnersInTmp(dir)
}

// CanRun returns why this user could not run a program or a script. It runs nothing.
func CanRun(program string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // a binary need not be readable
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // what the kernel reads
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	switch {
	case !isScript || len(words) == 0:
		return nil
	case strings.HasSuffix(line, "\r\n"):
		return fmt.Errorf("%s has Windows line ends, so its interpreter is not found", path)
	}
	interpreter := words[0]
	if filepath.Base(interpreter) == "env" && len(words) == 2 && !strings.HasPrefix(words[1], "-") {
		interpreter = words[1]
	}
	if _, err := exec.LookPath(interpreter); err != nil {
		return fmt.Errorf("%s needs %s, which is not here", path, interpreter)
	}
	return nil
}
