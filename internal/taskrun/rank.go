package taskrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// MASTER_PORT is below every system's ephemeral ports, so no outgoing connection takes it while rank 0 starts up. It is also
// below torchrun's defaults, 29400 and 29500.
const (
	firstPort      = 20_000
	portCount      = 9_000
	portStride     = 1_009 // it has no factor in common with portCount
	portCandidates = 64
	portLog        = "master-port"
)

// rankScript writes the file of hosts, and becomes the command. In rank 0 it first picks the first of some ports that no TCP
// socket of its host has, and reports it in portLog. It is shell, since heddle need not be able to run in an image.
// Linux lists ports in hexadecimal after a colon, and macOS's netstat in decimal after a dot.
const rankScript = `export HEDDLE_HOSTFILE="$PWD/.heddle-hosts"
printf %s "$HEDDLE_HOSTS" >"$HEDDLE_HOSTFILE" || exit
free_port() (
  PATH=$PATH:/usr/bin:/bin:/usr/sbin
  sockets=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null)
  test -n "$sockets" || sockets=$(netstat -an -p tcp) || exit
  for port in $HEDDLE_PORTS; do
    case $sockets in
      *":$(printf %04X $port) "* | *".$port "*) ;;
      *) echo $port; exit ;;
    esac
  done
  exit 1
)
if test -n "$HEDDLE_PORTS"; then
  MASTER_PORT=$(free_port) || { echo 'No free port was found for MASTER_PORT.' >&2; exit 1; }
  export MASTER_PORT
  echo $MASTER_PORT >"${LOG_DIRS%%,*}/` + portLog + `" || exit
fi
unset HEDDLE_HOSTS HEDDLE_PORTS
exec "$@"`

var gangVariables = []string{"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "HEDDLE_HOSTFILE"}

func (j Job) checkGangVariables() error {
	for _, name := range gangVariables {
		if _, given := j.Env[name]; given && j.Gang {
			return fmt.Errorf("--env %s: --gang sets that variable for each task; leave it out", name)
		}
	}
	return nil
}

// A layout says which ranks of a gang share a host.
type layout struct {
	hosts     []string       // by rank; the ranks of one host are consecutive
	firstRank map[string]int // by host
	slots     map[string]int
	hostFile  string // in the format of MPI
}

func newLayout(hosts []string) layout {
	l := layout{hosts: hosts, firstRank: map[string]int{}, slots: map[string]int{}}
	for rank, host := range hosts {
		if l.slots[host] == 0 {
			l.firstRank[host] = rank
		}
		l.slots[host]++
	}
	var file strings.Builder
	for _, host := range slices.Compact(slices.Clone(hosts)) {
		fmt.Fprintf(&file, "%s slots=%d\n", host, l.slots[host])
	}
	l.hostFile = file.String()
	return l
}

// describeRank returns the process of one rank, less its port.
func (m *appMaster) describeRank(l layout, rank int) am.Process {
	_, p := m.describe(task{Number: rank + 1})
	p.Command = slices.Concat([]string{"/bin/sh", "-c", rankScript, "heddle"}, p.Command)
	p.WaitForOutput = false // a child that outlives a failed rank must not keep the others waiting
	host := l.hosts[rank]
	localRank := rank - l.firstRank[host]
	localSize := l.slots[host]
	if m.Size.Custom[yarn.GPUName] > 0 { // programs take LOCAL_RANK for the number of their GPU, and a container sees only its own
		localRank = 0
		localSize = 1
	}
	p.Env["RANK"] = strconv.Itoa(rank)
	p.Env["WORLD_SIZE"] = strconv.Itoa(len(l.hosts))
	p.Env["LOCAL_RANK"] = strconv.Itoa(localRank)
	p.Env["LOCAL_WORLD_SIZE"] = strconv.Itoa(localSize)
	p.Env["MASTER_ADDR"] = l.hosts[0]
	p.Env["HEDDLE_HOSTS"] = l.hostFile
	p.Env["HEDDLE_PORTS"] = ""
	if _, given := p.Env["OMP_NUM_THREADS"]; !given { // else each rank starts a thread for every core of its host
		p.Env["OMP_NUM_THREADS"] = strconv.Itoa(max(1, m.Size.VCores))
	}
	return p
}

// candidatePorts lists the ports that an application's gang tries. Nothing holds a port from its choice until the command binds
// it, so applications that are submitted about the same time start from different ones.
func candidatePorts(app yarn.AppID) string {
	ports := make([]string, portCandidates)
	for i := range ports {
		offset := (uint64(app.Cluster) + uint64(app.Seq) + uint64(i)*portStride) % portCount
		ports[i] = strconv.FormatUint(firstPort+offset, 10)
	}
	return strings.Join(ports, " ")
}

// awaitPort returns the port that rank 0 has chosen, or "" if rank 0 has failed, or ctx has ended, before that.
func awaitPort(ctx context.Context, c *am.Container) (string, error) {
	answered := time.Now()
	for began := time.Now(); ; {
		pause, cancel := context.WithTimeout(ctx, yarnclient.PollInterval(began))
		exit := c.Wait(pause)
		cancel()
		var text strings.Builder
		err := c.CopyLog(ctx, &text, portLog)
		port, whole := strings.CutSuffix(text.String(), "\n")
		if err == nil || errors.Is(err, client.ErrNotFound) && exit != nil { // it may still be fetching its files
			answered = time.Now()
		}
		switch {
		case err == nil && whole:
			return port, nil
		case ctx.Err() != nil, exit != nil && !errors.Is(exit, context.DeadlineExceeded):
			return "", nil
		case errors.Is(err, webclient.ErrLogTokenIgnored):
			return "", yarnclient.Invalidf("cannot learn MASTER_PORT from rank 0: %v; run on Heddle's nodes", err)
		case time.Since(answered) > nodeRestartTimeout:
			return "", fmt.Errorf("cannot learn MASTER_PORT from rank 0: %w", err)
		case exit == nil:
			if err == nil {
				return "", fmt.Errorf("rank 0's log %s is cut short", portLog)
			}
			yarnclient.WaitToPoll(ctx, began)
		}
	}
}
