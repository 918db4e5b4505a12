package yarnclient

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// RelayLog is the log in which a container's relays report how much they have copied, or why they could not.
const RelayLog = "relay"

// A node that does the relays' work itself needs these too.
const (
	// RelayHeading is the first line of the RelayLog.
	RelayHeading = "Copied to stderr, and then to stdout"
	// RelaySignals are those that end the command, and not its relays.
	RelaySignals = "HUP INT QUIT ABRT USR1 USR2 PIPE ALRM TERM XFSZ"
	// RelayGrace is how long untilExitScript waits for the processes that hold a pipe.
	RelayGrace = 5 * time.Second
)

// A relay is a process in a container that copies the command's stdout or stderr from a pipe to the log of that name.
//
// relayScript defines the shell function "relayed", which runs its argument with stdout on descriptor 3 and stderr on
// descriptor 1, and copies both from pipes to the logs. If stdout were the log itself, a process that opens /dev/stdout
// would erase what it has written. The pipelines are nested because bash before 4.4 cannot wait for a process substitution.
//
//   - The relays and the shells outlive a signal to the process group, as from `kill 0` or from the node. They ignore
//     it from before their fork, since the command may send one at once. The command's own shell catches it instead,
//     which exec turns into the default; `trap -` there does nothing in bash 4.2.
//   - Only exec redirects the command. Otherwise bash 3.2 would pass on its saved copies of the pipes.
//   - A relay is dd because dd counts its bytes. POSIXLY_CORRECT keeps GNU's from also counting at SIGUSR1.
//   - The inner shell holds the stdout pipe until the stderr relay has ended, so the counts come in a fixed order.
//   - The heading allocates a disk block for the relay log, so that dd can still report a full disk there.
//   - With pipefail, the exit status is that of a relay that has failed, or else the command's.
const relayScript = `set -o pipefail
signals='` + RelaySignals + `'
trap '' $signals
run_command() { trap : $signals; exec </dev/null 2>&1 >&3 3>&- 4>&-; eval "$` + CommandVariable + `"; }
relay() { LC_ALL=C POSIXLY_CORRECT=1 exec /bin/dd bs=65536 2>><LOG_DIR>/` + RelayLog + ` >><LOG_DIR>/$1; }
relayed() {
  echo '` + RelayHeading + `' ><LOG_DIR>/` + RelayLog + ` || return
  { $1 | relay stderr; } 3>&1 | relay stdout
}
`

// untilEOFScript lasts until every process has closed both pipes, as their reader would.
const untilEOFScript = relayScript + `relayed run_command`

// untilExitScript ends with the command, as a YARN container does. If a process that the command has left behind holds a
// pipe open, the relays get five more seconds. Descriptor 4 carries the command's exit status, and then theirs.
// In old releases of bash, the command starts with SIGINT and SIGQUIT ignored, as one in the background does.
const untilExitScript = relayScript + `report_exit() { (run_command); echo $? >&4; }
exec 4< <(exec 4>&1; relayed report_exit; echo $?)
read -u 4 command_status || exit 137
if read -u 4 -t 5 relay_status && test $relay_status != 0; then
  echo 'The output could not be written to the logs. The log named ` + RelayLog + ` may say why.' >&2
  exit $relay_status
fi
exit $command_status`

// inDoubleQuotes escapes a script for the double quotes in which a NodeManager's launch script passes a command to bash -c.
var inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

var relayCommands = sync.OnceValues(func() (untilEOF, untilExit string) {
	return inDoubleQuotes.Replace(untilEOFScript), inDoubleQuotes.Replace(untilExitScript)
})

// IsRelayScript reports whether a launch context's command is that of Launch or of LaunchUntilEOF, to the letter.
func IsRelayScript(command []string) (isUntilEOF, is bool) {
	if len(command) != 1 {
		return false, false
	}
	untilEOF, untilExit := relayCommands()
	return command[0] == untilEOF, command[0] == untilEOF || command[0] == untilExit
}

// A RelayReport is what a container's RelayLog says.
type RelayReport struct {
	// Complete says that both relays have copied all that was written, and that the logs have these sizes.
	Complete       bool
	Stdout, Stderr int64
	// Failure is a relay's error message, if there is one.
	Failure string
}

// byteCount matches the last line of the dd of GNU, BSD and BusyBox.
var byteCount = regexp.MustCompile(`^(\d{1,18}) bytes? `)

// ParseRelayLog reads a RelayLog, which may be cut short.
func ParseRelayLog(text string) (report RelayReport) {
	var sizes []int64
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		count := byteCount.FindStringSubmatch(line)
		switch {
		case count != nil:
			size, _ := strconv.ParseInt(count[1], 10, 64) // 18 digits fit
			sizes = append(sizes, size)
		case report.Failure == "" && strings.Contains(line, ": "):
			report.Failure = line
		}
	}
	if len(sizes) == 2 && report.Failure == "" {
		return RelayReport{Complete: true, Stderr: sizes[0], Stdout: sizes[1]}
	}
	return report
}
