package launch

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// markCommand is empty: macOS has no unused limit to carry a mark.
func markCommand(uint64) string { return "" }

// runsAs is true, since macOS shows only the node's own wrappers.
func runsAs(_, _ int) bool { return true }

func isInitOfImage(int) bool { return false }

// maxrssUnit is that of Rusage.Maxrss, in bytes.
const maxrssUnit = 1

// ProcessTrees lists the processes of each container.
func ProcessTrees(containers []*Process) (trees [][]int, err error) {
	trees = make([][]int, len(containers))
	for i, p := range containers {
		trees[i], err = p.tree.members()
		if err != nil {
			return nil, err
		}
	}
	return trees, nil
}

// members lists the live processes of the session, and their descendants.
func (t processTree) members() (pids []int, err error) {
	const zombie = 5 // SZOMB
	if t.session == 0 {
		return nil, nil
	}
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	children := map[int][]int{}
	for _, p := range all {
		if p.Proc.P_stat == zombie {
			continue
		}
		pid := int(p.Proc.P_pid)
		parent := int(p.Eproc.Ppid)
		if session, err := unix.Getsid(pid); err == nil && session == t.session {
			pids = append(pids, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(pids); i++ {
		pids = slices.Concat(pids, children[pids[i]])
	}
	return pids, err
}

func sessionLeaders() (pids []int, err error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range all {
		if pid := int(p.Proc.P_pid); leadsSession(pid) {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// argumentsOf returns a process's arguments, each ended by a NUL. One that has ended, or is another user's, has none.
func argumentsOf(pid int) ([]byte, error) {
	arguments, err := unix.SysctlRaw("kern.procargs2", pid)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ESRCH) {
		return nil, nil
	}
	return arguments, err
}

func (processTree) isKnownEmpty() bool { return false }
