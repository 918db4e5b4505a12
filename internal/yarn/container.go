package yarn

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Container is a granted container, as its AM receives it. Hadoop: Container.
type Container struct {
	ID        ContainerID
	Node      NodeID
	NodeHTTP  string // host:port
	Size      Resource
	Priority  int32
	RequestID int64
	Version   int32  // rises with each change of size
	Label     string // the node label expression of its request
	Tags      []string
	Token     Token // the container token, with which the AM starts it
}

// ContainerStatus says whether a container has ended, and how. Hadoop: ContainerStatus.
type ContainerStatus struct {
	ID          ContainerID
	State       ContainerState
	ExitStatus  int32
	Diagnostics string
	Size        Resource // zero if the sender leaves it out
	// PeakMemoryMB is the most that its processes have held. It is 0 from Hadoop's nodes, which do not say.
	PeakMemoryMB int64
	// Use is nil from Hadoop's nodes, and in most heartbeats while the container runs. What it points to never changes.
	Use *ContainerUse
}

// ContainerUse is what a node has measured of a container, since the launch or the node's own restart.
type ContainerUse struct {
	Millis         int64 // for how long it has measured memory and processor time
	MemoryMBMillis int64 // resident memory, times how long
	CPUMillis      int64
	GPUMillis      int64 // for how long it has measured GPUs, added up over them
	GPUBusyMillis  int64
}

// Fields lists the figures.
func (u *ContainerUse) Fields() [5]*int64 {
	return [...]*int64{&u.Millis, &u.MemoryMBMillis, &u.CPUMillis, &u.GPUMillis, &u.GPUBusyMillis}
}

// Add is u + o.
func (u ContainerUse) Add(o ContainerUse) ContainerUse {
	others := o.Fields()
	for i, figure := range u.Fields() {
		*figure += *others[i]
	}
	return u
}

// Sub is u - o, with no figure below zero.
func (u ContainerUse) Sub(o ContainerUse) ContainerUse {
	others := o.Fields()
	for i, figure := range u.Fields() {
		*figure = max(*figure-*others[i], 0)
	}
	return u
}

// Exit statuses that YARN itself gives. Any other is the process's own, with a signal as 128+n.
// Hadoop: ContainerExitStatus.
const (
	ExitNone           int32 = -1000
	ExitAborted        int32 = -100 // released, expired, or on a lost node
	ExitDisksFailed    int32 = -101
	ExitPreempted      int32 = -102
	ExitVirtualMemory  int32 = -103
	ExitPhysicalMemory int32 = -104
	ExitKilledByAM     int32 = -105
	ExitKilledByRM     int32 = -106
	ExitAppFinished    int32 = -107
	ExitExcessLogs     int32 = -109
	ExitTimeLimit      int32 = -124 // Heddle's own: see TimeLimitTag
)

// ContainerReport describes a container to a client. Hadoop: ContainerReport.
type ContainerReport struct {
	ID          ContainerID
	Size        Resource
	Node        NodeID
	NodeHTTP    string // a URL
	Priority    int32
	Created     time.Time
	Finished    time.Time
	Diagnostics string
	LogURL      string
	ExitStatus  int32
	State       ContainerState

	// Only Hadoop's ResourceManager sets these.
	Opportunistic bool
	ExposedPorts  string // Docker's mapping of ports, as JSON
}

// Signal is what signalToContainer sends. Hadoop: SignalContainerCommand.
type Signal int32

// The signals: SIGQUIT, SIGTERM and SIGKILL.
const (
	SignalThreadDump Signal = iota + 1
	SignalGraceful
	SignalForceful
)

var signalNames = []string{"", "OUTPUT_THREAD_DUMP", "GRACEFUL_SHUTDOWN", "FORCEFUL_SHUTDOWN"}

func (s Signal) String() string { return enumName(signalNames, int32(s)) }

// SignalNames lists the signals, for help and errors.
func SignalNames() string { return strings.Join(signalNames[SignalThreadDump:], ", ") }

// ParseSignal reads a signal's name, in any case.
func ParseSignal(name string) (Signal, error) {
	signal := Signal(slices.Index(signalNames, strings.ToUpper(name)))
	if signal < SignalThreadDump {
		return 0, fmt.Errorf("%.80q is not a signal; give one of %s", name, SignalNames())
	}
	return signal, nil
}

// ContainerSignal is a Signal for one container. Hadoop: SignalContainerRequest.
type ContainerSignal struct {
	ID     ContainerID
	Signal Signal
}
