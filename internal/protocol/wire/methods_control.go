package wire

import (
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// None is the request or response of a method whose message has no fields that we use.
type None struct{}

var nothing = message(
	func(*encoder, None) *pb.Empty { return &pb.Empty{} },
	func(*decoder, *pb.Empty) None { return None{} })

// ForApp is a request that names an application and one thing more.
type ForApp[T any] struct {
	ID    yarn.AppID
	Value T
}

// NewApplication gives out an id.
var NewApplication = method("getNewApplication",
	nothing,
	message(
		func(e *encoder, v yarn.NewApplication) *pb.GetNewApplicationResponseProto {
			return &pb.GetNewApplicationResponseProto{ApplicationId: e.appID(&v.ID), MaximumCapability: e.resource(v.MaxSize)}
		},
		func(d *decoder, p *pb.GetNewApplicationResponseProto) yarn.NewApplication {
			return yarn.NewApplication{ID: d.appID(p.GetApplicationId()), MaxSize: d.amount(p.GetMaximumCapability())}
		}))

// Submit submits an application.
var Submit = method("submitApplication",
	message(
		func(e *encoder, v yarn.Submission) *pb.SubmitApplicationRequestProto {
			return &pb.SubmitApplicationRequestProto{ApplicationSubmissionContext: e.submission(v)}
		},
		func(d *decoder, p *pb.SubmitApplicationRequestProto) yarn.Submission {
			return d.submission(p.GetApplicationSubmissionContext())
		}),
	nothing)

// Kill takes the reason, and says whether the application has ended.
var Kill = method("forceKillApplication",
	message(
		func(e *encoder, v ForApp[string]) *pb.KillApplicationRequestProto {
			return &pb.KillApplicationRequestProto{ApplicationId: e.appID(&v.ID), Diagnostics: unlessZero(v.Value)}
		},
		func(d *decoder, p *pb.KillApplicationRequestProto) ForApp[string] {
			return ForApp[string]{d.appID(p.GetApplicationId()), diagnostics(p.Diagnostics)}
		}),
	message(
		func(_ *encoder, v bool) *pb.KillApplicationResponseProto {
			return &pb.KillApplicationResponseProto{IsKillCompleted: &v}
		},
		func(_ *decoder, p *pb.KillApplicationResponseProto) bool {
			return p.GetIsKillCompleted()
		}))

// FailAttempt ends one attempt.
var FailAttempt = method("failApplicationAttempt",
	message(
		func(e *encoder, v yarn.AttemptID) *pb.FailApplicationAttemptRequestProto {
			return &pb.FailApplicationAttemptRequestProto{ApplicationAttemptId: e.attemptID(v)}
		},
		func(d *decoder, p *pb.FailApplicationAttemptRequestProto) yarn.AttemptID {
			return d.attemptID(p.GetApplicationAttemptId())
		}),
	nothing)

// Move takes the new queue.
var Move = method("moveApplicationAcrossQueues",
	message(
		func(e *encoder, v ForApp[string]) *pb.MoveApplicationAcrossQueuesRequestProto {
			return &pb.MoveApplicationAcrossQueuesRequestProto{ApplicationId: e.appID(&v.ID), TargetQueue: &v.Value}
		},
		func(d *decoder, p *pb.MoveApplicationAcrossQueuesRequestProto) ForApp[string] {
			return ForApp[string]{d.appID(p.GetApplicationId()), d.name("target_queue", p.GetTargetQueue(), maxQueue)}
		}),
	nothing)

// SetPriority takes the requested priority, and gives the one in effect.
var SetPriority = method("updateApplicationPriority",
	message(
		func(e *encoder, v ForApp[int32]) *pb.UpdateApplicationPriorityRequestProto {
			return &pb.UpdateApplicationPriorityRequestProto{
				ApplicationId: e.appID(&v.ID), ApplicationPriority: e.priority(v.Value),
			}
		},
		func(d *decoder, p *pb.UpdateApplicationPriorityRequestProto) ForApp[int32] {
			return ForApp[int32]{d.appID(p.GetApplicationId()), d.priority("applicationPriority", p.GetApplicationPriority())}
		}),
	message(
		func(e *encoder, v int32) *pb.UpdateApplicationPriorityResponseProto {
			return &pb.UpdateApplicationPriorityResponseProto{ApplicationPriority: e.priority(v)}
		},
		func(_ *decoder, p *pb.UpdateApplicationPriorityResponseProto) int32 {
			return p.GetApplicationPriority().GetPriority()
		}))

// SetExpiry takes the requested end of the lifetime, and gives the one in effect.
var SetExpiry = method("updateApplicationTimeouts",
	message(
		func(e *encoder, v ForApp[time.Time]) *pb.UpdateApplicationTimeoutsRequestProto {
			return &pb.UpdateApplicationTimeoutsRequestProto{
				ApplicationId: e.appID(&v.ID), ApplicationTimeouts: encodeNewExpiry(v.Value),
			}
		},
		func(d *decoder, p *pb.UpdateApplicationTimeoutsRequestProto) ForApp[time.Time] {
			return ForApp[time.Time]{d.appID(p.GetApplicationId()), d.newExpiry(p.GetApplicationTimeouts())}
		}),
	message(
		func(_ *encoder, v time.Time) *pb.UpdateApplicationTimeoutsResponseProto {
			return &pb.UpdateApplicationTimeoutsResponseProto{ApplicationTimeouts: encodeNewExpiry(v)}
		},
		func(d *decoder, p *pb.UpdateApplicationTimeoutsResponseProto) time.Time {
			return d.newExpiry(p.GetApplicationTimeouts())
		}))

// Signal has the ResourceManager, or a node, pass a signal on to a container.
var Signal = method("signalToContainer",
	message(byValue((*encoder).signal), (*decoder).signal),
	nothing)
