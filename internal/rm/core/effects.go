package core

import (
	"time"

	"heddle/internal/yarn"
)

// Effects are what a turn asks of its caller, to be done in the order of the fields.
type Effects struct {
	Writes             []Write
	AMChanges          []AMChange
	Launches           []Launch
	HeartbeatResponses []HeartbeatResponse
	Replies            []Reply
	LogRecords         []LogRecord
	Wake               time.Time // when to take the next turn, even without events; zero for never

	// Overhead counts the accounts that the engine visited for no grant. In global mode, a turn's inputs share that cost.
	Overhead int

	returned bool
}

func (e *Effects) reset() {
	*e = Effects{
		Writes: emptied(e.Writes), AMChanges: emptied(e.AMChanges), Launches: emptied(e.Launches), HeartbeatResponses: emptied(e.HeartbeatResponses),
		Replies: emptied(e.Replies), LogRecords: emptied(e.LogRecords),
	}
}

// emptied keeps a slice's room, and lets go of what it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// A AMChange says that an attempt's AM may call from now on, or may no longer.
type AMChange struct {
	Attempt        yarn.AttemptID
	Open           bool
	User           string
	LogAggregation yarn.LogAggregationContext
}

// A Launch asks for an AM to be started, and for Launched as the answer.
type Launch struct {
	Container  yarn.Container // its token is yet to be signed
	Submission *yarn.Submission
	User       string
	Submitted  time.Time
}

// Orders are for a node's next heartbeat. The caller may keep the slices.
type HeartbeatResponse struct {
	Session                                          Session
	ContainersToCleanup, ContainersToBeRemovedFromNM []yarn.ContainerID
	ApplicationsToCleanup                            []yarn.AppID
	Signals                                          []yarn.ContainerSignal
	Resized                                          []yarn.Container
	Size                                             yarn.Resource // if not zero, the size that an operator has given the node
	Shutdown                                         bool          // it is decommissioned
}

// A LogRecord is a line for the log.
type LogRecord struct {
	Event   string
	Subject any // an id
	Detail  string
}
