package core

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An Input is something that has happened. It is a plain value, with groups and racks already looked up.
type Input interface{ apply(c *Core, t Ticket) }

// An Event is an Input, and its Ticket if it is a call.
type Event struct {
	Ticket Ticket
	Input  Input
}

// The calls of clients and operators. Each that changes an application is answered once the change is durable, and
// with yarn.ErrAppNotFound if the application is not live.
type (
	// Submit is answered with Done, also if it repeats an earlier one, or if the application has failed at once.
	Submit struct {
		Submission *yarn.Submission
		By         acl.User
	}
	// Kill is answered with whether the application has ended.
	Kill struct {
		App         yarn.AppID
		By          acl.User
		Diagnostics string
	}
	// FailAttempt is answered with Done.
	FailAttempt struct {
		Attempt yarn.AttemptID
		By      acl.User
	}
	// Move is answered with Done.
	Move struct {
		App   yarn.AppID
		By    acl.User
		Queue string
	}
	// SetPriority is answered with the int32 that now holds.
	SetPriority struct {
		App      yarn.AppID
		By       acl.User
		Priority int32
	}
	// SetExpiry is answered with the time.Time that now holds.
	SetExpiry struct {
		App yarn.AppID
		By  acl.User
		At  time.Time
	}
	// Signal is answered with Done.
	Signal struct {
		Signal yarn.ContainerSignal
		By     acl.User
	}
	// Reconfigure is answered with Done.
	Reconfigure struct{ Queues sched.Config }
	// SetRules is answered with Done.
	SetRules struct{ Rules acl.Rules }
)

// The calls of AMs. The caller keeps responseIds, and passes on neither a repeated call nor one out of order.
type (
	// Register is answered with a yarn.Registration whose tokens are yet to be signed.
	Register struct {
		Attempt yarn.AttemptID
		Info    yarn.RegisterAMRequest
	}
	// Allocate is answered with a *yarn.AllocateResponse whose tokens are yet to be signed. It acknowledges the one before.
	Allocate struct {
		Attempt yarn.AttemptID
		Request *yarn.AllocateRequest
		Spare   *yarn.AllocateResponse // if not nil, an earlier answer whose lists this one may overwrite
	}
	// Unregister is answered with Done.
	Unregister struct {
		Attempt yarn.AttemptID
		Outcome yarn.FinishAMRequest
	}
)

// News of AMs.
type (
	// NMTokenKeyChanged says that their tokens for nodes are signed with a key that is on its way out.
	NMTokenKeyChanged struct{}
	// Launched says how a Launch went. Failure is empty if the node took it.
	Launched struct {
		Attempt yarn.AttemptID
		Failure string
	}
	// AMExpired says that an AM has not been heard for MasterExpiry.
	AMExpired struct{ Attempt yarn.AttemptID }
)

// A Session is one registration of a node. Numbers rise, so that news of an earlier one can be told and dropped.
type Session struct {
	Node   yarn.NodeID
	Number uint64
}

// News of nodes.
type (
	// NodeJoined is a call, answered with the yarn.Resource that an operator has given the node, or a zero one.
	NodeJoined struct {
		Session      Session
		Registration *yarn.RegisterNodeManagerRequest
		Rack         string
		Excluded     *Exclusion // if the host lists rule it out
	}
	// NodeReported is a heartbeat. In global mode one that says what the last one said may be left out.
	// The core keeps no part of Beat.Containers, which is reused after the turn.
	NodeReported struct {
		Session   Session
		Heartbeat *yarn.NodeHeartbeatRequest
	}
	// NodeStale says that a node has missed a few heartbeats. Its next one must be passed on.
	NodeStale struct{ Session Session }
	// NodeLeft is a call, answered with Done, if the node has said so itself; else it has been silent for too long.
	NodeLeft struct {
		Session Session
		Lost    bool
	}
)

// Ping changes nothing. Its answer shows that turns are being taken.
type Ping struct{}

func (Ping) serve(_ *Core, from caller[Done]) { from.reply(Done{}) }
