package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	startLimit = 3 * time.Minute
	stopLimit  = 20 * time.Second
)

// A Daemon is a ResourceManager or a NodeManager. It can be started again after it has ended, on the same ports and state.
type Daemon struct {
	Name      string
	Addresses []string // it is ready when all of these accept
	Log       string   // the file that its output is appended to

	line, env []string
	cmd       *exec.Cmd
	ended     chan struct{} // closed once cmd has its ProcessState
}

// Start starts the process, and returns within a millisecond or two of its being ready.
func (d *Daemon) Start(ctx context.Context) error {
	log, err := os.OpenFile(d.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(d.line[0], d.line[1:]...)
	ended := make(chan struct{})
	cmd.Dir = filepath.Dir(d.Log)
	cmd.Env = d.env
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", d.Name, err)
	}
	d.cmd = cmd
	d.ended = ended
	go func() {
		_ = cmd.Wait() // ProcessState says the same
		close(ended)
	}()
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for _, address := range d.Addresses {
		if err := d.await(ctx, address); err != nil {
			return fmt.Errorf("%s did not open %s: %w\n%s", d.Name, address, err, Tail(d.Log))
		}
	}
	return nil
}

func (d *Daemon) await(ctx context.Context, address string) error {
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return conn.Close()
		}
		select {
		case <-d.ended:
			return fmt.Errorf("it ended with %v", d.cmd.ProcessState)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
}

// PID is the id of the process that was started last.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Freeze is SIGSTOP. It returns once every thread has stopped, which on a busy machine takes a while.
func (d *Daemon) Freeze() error {
	if err := d.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := syscall.Wait4(d.PID(), nil, syscall.WUNTRACED, nil)
	return err
}

// Thaw is SIGCONT.
func (d *Daemon) Thaw() error { return d.cmd.Process.Signal(syscall.SIGCONT) }

// Stop sends SIGTERM, and SIGKILL if that is not enough. It returns an error unless the process exits with 0.
func (d *Daemon) Stop() error {
	if d.cmd == nil {
		return nil
	}
	_ = d.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	_ = d.Thaw()
	select {
	case <-d.ended:
	case <-time.After(stopLimit):
		_ = d.Kill()
	}
	if !d.cmd.ProcessState.Success() {
		return fmt.Errorf("%s ended with %v", d.Name, d.cmd.ProcessState)
	}
	return nil
}

// Kill is kill -9. It returns once the process is gone, with an error if it had ended by itself.
func (d *Daemon) Kill() error {
	err := d.cmd.Process.Kill()
	<-d.ended
	if err != nil {
		return fmt.Errorf("%s had already ended with %v", d.Name, d.cmd.ProcessState)
	}
	return nil
}

// Tail is the end of a log, to show beside a failure.
func Tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-4000):])
}
