package core

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/replybuf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An Input is something that has happened. It is a plain value, with groups and racks already looked up. One that gets
// a Reply is also a Call.
type Input interface{ apply(c *Core, t Ticket) }

// An Event is an Input, and its Ticket if it is a call.
type Event struct {
	Ticket Ticket
	Input  Input
}

// The calls of clients and operators. Each that changes an application is answered once the change is durable, and
// with yarn.ErrAppNotFound if the core does not have the application. Hadoop: ClientRMService and AdminService.
type (
	// Submit is submitApplication. It also succeeds if it repeats an earlier one, or if the application has failed at once.
	Submit struct {
		Submission *yarn.Submission
		By         acl.User
		Failure    string // if not empty, the application fails at once with these diagnostics
	}
	// Kill is forceKillApplication. It is answered with whether the application has ended; if not, the client asks again.
	Kill struct {
		App         yarn.AppID
		By          acl.User
		Diagnostics string
	}
	// FailAttempt is failApplicationAttempt.
	FailAttempt struct {
		Attempt yarn.AttemptID
		By      acl.User
	}
	// Move is moveApplicationAcrossQueues.
	Move struct {
		App   yarn.AppID
		By    acl.User
		Queue string
	}
	// SetPriority is updateApplicationPriority. It is answered with the priority that the application now has.
	SetPriority struct {
		App      yarn.AppID
		By       acl.User
		Priority int32
	}
	// SetExpiry is updateApplicationTimeouts. It is answered with the new end of the lifetime, which the queue may cap.
	SetExpiry struct {
		App yarn.AppID
		By  acl.User
		At  time.Time
	}
	// Signal is signalToContainer. It is not stored, and reaches the NodeManager in its next heartbeat response.
	Signal struct {
		Signal yarn.ContainerSignal
		By     acl.User
	}
	// Reconfigure is refreshQueues.
	Reconfigure struct {
		Queues sched.Config
		Past   *sched.PastUsage // for the usage half-lives that it sets or changes, or nil
	}
	// SetRules is refreshAdminAcls.
	SetRules struct{ Rules acl.Rules }
)

// The calls of AMs. The caller checks responseIds, and passes on neither a repeated call nor one out of order.
// Hadoop: DefaultAMSProcessor, behind ApplicationMasterService.
type (
	// Register is registerApplicationMaster. The tokens in its response are yet to be signed.
	Register struct {
		Attempt yarn.AttemptID
		Info    yarn.RegisterAMRequest
	}
	// Allocate is the AM's heartbeat. The tokens in its response are yet to be signed. Each call acknowledges the
	// response before it.
	Allocate struct {
		Attempt yarn.AttemptID
		Request *yarn.AllocateRequest
		Spare   *replybuf.Spare // if not nil, memory that the response's lists may overwrite
	}
	// Unregister is finishApplicationMaster. It is answered once the application's end is durable.
	Unregister struct {
		Attempt yarn.AttemptID
		Outcome yarn.FinishAMRequest
	}
)

// Inputs about AMs that get no reply.
type (
	// NMTokenKeyActivated says that a new master key for NM tokens is active, so every AM needs new NM tokens.
	NMTokenKeyActivated struct{}
	// Launched says how a Launch went. Failure is empty if the NodeManager accepted the AM's container.
	Launched struct {
		Attempt yarn.AttemptID
		Failure string
	}
	// AMExpired says that an AM has not called for Settings.AMExpiry. Hadoop: AMLivelinessMonitor.
	AMExpired struct{ Attempt yarn.AttemptID }
)

// A Session is one registration of a NodeManager. Numbers rise, so that an input from an earlier registration can be
// recognised and dropped.
type Session struct {
	Node   yarn.NodeID
	Number uint64
}

// Inputs about NodeManagers. Hadoop: ResourceTrackerService.
type (
	// NodeRegistered is registerNodeManager. It is answered with the size that an operator has given the node, or zero.
	NodeRegistered struct {
		Session      Session
		Registration *yarn.RegisterNodeManagerRequest
		Rack         string
		Excluded     *Exclusion // if the host lists rule it out
	}
	// NodeHeartbeat is nodeHeartbeat. It gets no reply: see HeartbeatResponsePart. In global mode the caller may leave out
	// one that says what the last one said. The core keeps no part of Heartbeat.Containers, which is reused after the turn.
	NodeHeartbeat struct {
		Session   Session
		Heartbeat *yarn.NodeHeartbeatRequest
	}
	// NodeStale says that a node has missed a few heartbeats. It gets no new containers until its next one, which the
	// caller must therefore pass on.
	NodeStale struct{ Session Session }
	// NodeRemoved is unRegisterNodeManager. With Lost it says instead that the node has expired, and gets no reply.
	// Hadoop: NMLivelinessMonitor.
	NodeRemoved struct {
		Session Session
		Lost    bool
	}
)

// Ping changes nothing. Its reply shows that turns are being taken.
type Ping struct{}

func (Ping) serve(_ *Core, from sender[Done]) { from.reply(Done{}) }
