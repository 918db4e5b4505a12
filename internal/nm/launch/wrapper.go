package launch

import (
	"os"
	"os/exec"
	"syscall"
)

// wrapperName is a wrapper's $0, and the pid file is its $1. A restarted node adopts the wrappers that an earlier version has
// started, so both are a stored format, and so is what the wrappers write.
const wrapperName = "container"

// The wrappers trap the signals that are meant for the container, so that they live to record the exit code. The script runs in
// a shell of its own, because commands take $$ for their own pid.
const (
	// wrapper runs as the node's user. It takes the pid file, the exit code file, the script and then a cgroup's ProcsFiles.
	wrapper = `trap : HUP INT QUIT TERM; echo $$ >"$1"; record=$2 script=$3; shift 3; ` +
		`for door; do echo 0 >"$door" || exit; done; /bin/bash "$script"; code=$?; echo $code >"$record"; exit $code`
	// ownersWrapper runs as another user. It takes the pid file and the script, and has the exit code file as descriptor 3.
	ownersWrapper = `trap : HUP INT QUIT TERM; /bin/bash "$2" 3>&-; code=$?; echo $code >&3; exit $code`
)

// firstEnv is the environment that the first process starts with. Without SHELL, each bash would look up its user's
// login shell, which may mean a call to a directory server.
var firstEnv = []string{"SHELL=/bin/bash"}

// startFirst starts the container's first process. A wrapper that would have nothing to do is left out, since it is an eighth of
// the cost of a launch.
func (p *Process) startFirst(spec Spec, script string, stdout, stderr *os.File) error {
	p.first = &exec.Cmd{Path: "/bin/bash", Args: []string{"/bin/bash", script}, Dir: spec.WorkDir, Env: firstEnv}
	p.first.Stdout = stdout
	p.first.Stderr = stderr
	if p.relays != nil {
		p.first.ExtraFiles = []*os.File{p.relays.stdout.to, p.relays.stderr.to}
		p.first.Args[1] = scriptFile // the shell names it in the stderr of a command that is not found
	}
	if spec.RunAs != nil {
		return p.startAsOwner(spec, script)
	}
	if p.settings.Adoptable || len(spec.Cgroup.ProcsFiles) > 0 {
		p.useWrapper(wrapper, append([]string{p.record + exitSuffix, script}, spec.Cgroup.ProcsFiles...)...)
	} else if err := recordUser(p.record, nil); err != nil {
		return err
	}
	p.first.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return p.first.Start()
}

func (p *Process) startAsOwner(spec Spec, script string) error {
	if err := recordUser(p.record, spec.RunAs); err != nil {
		return err
	}
	if p.settings.Adoptable {
		exitFile, err := createExitFile(p.record)
		if err != nil {
			return err
		}
		defer exitFile.Close()
		p.first.ExtraFiles = []*os.File{exitFile}
		p.useWrapper(ownersWrapper, script)
	}
	return spec.RunAs.Start(p.first, spec.Cgroup.ProcsFiles)
}

func (p *Process) useWrapper(text string, args ...string) {
	p.first.Path = "/bin/sh"
	p.first.Args = append([]string{"/bin/sh", "-c", text, wrapperName, p.record + pidSuffix}, args...)
}
