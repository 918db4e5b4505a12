package yarn

import "strconv"

func enumName(names []string, value int32) string {
	if value < 0 || int(value) >= len(names) || names[value] == "" {
		return strconv.Itoa(int(value))
	}
	return names[value]
}

// AppState is an application's state as clients see it. Hadoop: YarnApplicationState.
type AppState int32

// The states of an application, in the order in which it passes them.
const (
	AppNew AppState = iota + 1
	AppNewSaving
	AppSubmitted
	AppAccepted
	AppRunning
	AppFinished
	AppFailed
	AppKilled
)

var appStates = []string{"", "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"}

func (s AppState) String() string { return enumName(appStates, int32(s)) }

// Ended reports whether the state is final.
func (s AppState) Ended() bool { return s >= AppFinished }

// AttemptState is an attempt's state as clients see it. Hadoop: YarnApplicationAttemptState.
type AttemptState int32

// The states of an attempt.
const (
	AttemptNew AttemptState = iota + 1
	AttemptSubmitted
	AttemptScheduled
	AttemptAllocatedSaving
	AttemptAllocated
	AttemptLaunched
	AttemptFailed
	AttemptRunning
	AttemptFinishing
	AttemptFinished
	AttemptKilled
)

var attemptStates = []string{
	"", "NEW", "SUBMITTED", "SCHEDULED", "ALLOCATED_SAVING", "ALLOCATED", "LAUNCHED", "FAILED", "RUNNING", "FINISHING",
	"FINISHED", "KILLED",
}

func (s AttemptState) String() string { return enumName(attemptStates, int32(s)) }

// FinalStatus is the outcome of an application, as its AM reports it. Hadoop: FinalApplicationStatus.
type FinalStatus int32

// The final statuses. It is StatusUndefined until the application ends.
const (
	StatusUndefined FinalStatus = iota
	StatusSucceeded
	StatusFailed
	StatusKilled
	StatusEnded
)

var finalStatuses = []string{"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"}

func (s FinalStatus) String() string { return enumName(finalStatuses, int32(s)) }

// ContainerState is a container's state as nodes and reports give it. Hadoop: ContainerState.
type ContainerState int32

// The states of a container. A node reports one as running from its start request on.
const (
	ContainerNew ContainerState = iota + 1
	ContainerRunning
	ContainerComplete
)

var containerStates = []string{"", "NEW", "RUNNING", "COMPLETE"}

func (s ContainerState) String() string { return enumName(containerStates, int32(s)) }

// NodeState is a node's state at the ResourceManager. Hadoop: NodeState.
type NodeState int32

// The states of a node.
const (
	NodeNew NodeState = iota + 1
	NodeRunning
	NodeUnhealthy
	NodeDecommissioned
	NodeLost
	NodeRebooted
	NodeDecommissioning
	NodeShutdown
)

var nodeStates = []string{
	"", "NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN",
}

func (s NodeState) String() string { return enumName(nodeStates, int32(s)) }

// QueueState says whether a queue takes applications. Hadoop: QueueState.
type QueueState int32

// The states of a queue. A stopped queue is draining while applications remain in it.
const (
	QueueStopped QueueState = iota + 1
	QueueRunning
	QueueDraining
)

var queueStates = []string{"", "STOPPED", "RUNNING", "DRAINING"}

func (s QueueState) String() string { return enumName(queueStates, int32(s)) }
