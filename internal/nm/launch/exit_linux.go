package launch

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const awaitsExitWithoutReaping = true

// awaitExit returns when a child has exited, and leaves it for wait to reap. Unlike wait, it blocks no thread
// meanwhile.
func awaitExit(pid int) {
	if awaitPidfd(pid) == nil {
		return
	}
	// The kernel is older than 5.3, or the node is out of file descriptors.
	for poll := time.Millisecond; !hasExited(pid); poll = min(2*poll, longestPoll) {
		time.Sleep(poll)
	}
}

func awaitPidfd(pid int) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true) // only then does NewFile give it to the runtime's poller
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	if err != nil {
		return err
	}
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Read(func(uintptr) bool { return hasExited(pid) })
}

func hasExited(pid int) bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return info.Signo != 0 || errors.Is(err, unix.ECHILD)
}
