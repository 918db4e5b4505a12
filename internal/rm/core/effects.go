package core

import (
	"time"

	"heddle/internal/yarn"
)

// Effects are what a turn asks of its caller, to be done in the order of the fields.
type Effects struct {
	Writes                 []Write
	AppChanges             []AppChange
	AMChanges              []AMChange
	Launches               []Launch
	HeartbeatResponseParts []HeartbeatResponsePart
	Replies                []Reply
	LogRecords             []LogRecord
	Wake                   time.Time // when to take the next turn, even without events; zero for never

	// Overhead counts the accounts that the scheduler visited without making a grant. In global mode, a turn's inputs share that cost.
	Overhead int

	returned bool // by Turn, so the next one starts afresh
}

func (e *Effects) reset() {
	*e = Effects{
		Writes:                 emptied(e.Writes),
		AppChanges:             emptied(e.AppChanges),
		AMChanges:              emptied(e.AMChanges),
		Launches:               emptied(e.Launches),
		HeartbeatResponseParts: emptied(e.HeartbeatResponseParts),
		Replies:                emptied(e.Replies),
		LogRecords:             emptied(e.LogRecords),
	}
}

// emptied keeps a slice's capacity, and lets go of what it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// An AppChange says that an application has been accepted or recovered, or that it has ended and its AM has gone. Either is
// durable by then. The caller renews the application's tokens in between.
type AppChange struct {
	ID         yarn.AppID
	User       string
	Submission *yarn.Submission // nil at the end
}

// An AMChange says that an attempt's AM may call from now on (Open), or may no longer. The caller opens or closes the
// AM's session.
type AMChange struct {
	Attempt        yarn.AttemptID
	Open           bool
	User           string
	LogAggregation yarn.LogAggregationContext
}

// A Launch asks the caller to start an AM's container on its NodeManager, and to report the outcome as Launched.
// Hadoop: AMLauncher.
type Launch struct {
	Container  yarn.Container // its token is yet to be signed
	Submission *yarn.Submission
	User       string
	Submitted  time.Time
}

// A HeartbeatResponsePart is what one turn adds to the response to a NodeManager's next heartbeat. The caller gathers these
// in the node's session until the node calls, and so answers a heartbeat without waiting for a turn. It may keep the
// slices. Hadoop: RMNodeImpl.setAndUpdateNodeHeartbeatResponse.
type HeartbeatResponsePart struct {
	Session Session

	// ContainersToCleanup are to be killed: they have been released, preempted or expired, their attempt has ended,
	// or the core does not know them. Their resources are already free. See container.end and
	// node.handleUnknownContainer.
	ContainersToCleanup []yarn.ContainerID
	// ContainersToBeRemovedFromNM have exited, and the node may stop reporting them, since their AM has acknowledged
	// that or no AM needs to know. See node.removeFromNM.
	ContainersToBeRemovedFromNM []yarn.ContainerID
	// ApplicationsToCleanup have ended, and that is durable, so the node may delete their files and aggregate their
	// logs. See app.cleanUp and node.holdsFilesOf.
	ApplicationsToCleanup []yarn.AppID

	Signals  []yarn.ContainerSignal // containersToSignal
	Resized  []yarn.Container       // containersToUpdate
	Size     yarn.Resource          // if not zero, the size that an operator has given the node
	Shutdown bool                   // the node is decommissioned
}

// A LogRecord is a line for the log.
type LogRecord struct {
	Event   string
	Subject any // an id
	Detail  string
	Fields  []any // more keys and values, in turn
}
