package chaos

import (
	"fmt"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A trace has every input and effect of the core, and no memory address, so that two runs of a seed can be compared.

func (m *resourceManager) traceInputs(events []core.Event) {
	if m.trace == nil {
		return
	}
	for _, e := range events {
		var detail any = e.Input
		switch in := e.Input.(type) {
		case core.Submit:
			detail = *in.Submission
		case core.Allocate:
			request := *in.Request
			request.SchedulingRequests = nil
			detail = fmt.Sprintf("%v %+v, %d SchedulingRequests", in.Attempt, request, len(in.Request.SchedulingRequests))
		case core.NodeRegistered:
			detail = *in.Registration
		case core.NodeHeartbeat:
			detail = fmt.Sprintf("%v healthy=%t %v", in.Heartbeat.ID, in.Heartbeat.Health.Healthy, in.Heartbeat.Containers)
		case core.Reconfigure:
			detail = ""
		}
		m.log("> %d %s %+v", e.Ticket, strings.TrimPrefix(fmt.Sprintf("%T", e.Input), "core."), detail)
	}
}

func (m *resourceManager) traceEffects(effects *core.Effects) {
	if m.trace == nil {
		return
	}
	for _, write := range effects.Writes {
		switch {
		case write.App != nil:
			m.log("< write %d: %v in %s, %d attempts", write.Seq, write.App.ID, write.App.Queue, len(write.App.Attempts))
		case write.Ended != nil:
			m.log("< write %d: %v %v", write.Seq, write.Ended.Report.ID, write.Ended.Report.State)
		case write.Labelling != nil:
			m.log("< write %d: %+v", write.Seq, *write.Labelling)
		default:
			m.log("< write %d: %+v", write.Seq, *write.Node)
		}
	}
	for _, change := range effects.AMChanges {
		m.log("< ApplicationMaster %v open=%t", change.Attempt, change.Open)
	}
	for _, launch := range effects.Launches {
		m.log("< launch %v on %v", launch.Container.ID, launch.Container.Node)
	}
	for _, response := range effects.HeartbeatResponseParts {
		m.log("< heartbeat response %+v", response)
	}
	for _, reply := range effects.Replies {
		if r, is := core.ValueOf[*yarn.AllocateResponse](reply); is {
			m.log("< reply %d: granted %v, inherited %v, ended %v, resized %v, preemption %v",
				reply.Ticket, r.Allocated, r.Previous, r.Completed, r.Resized, r.Preemption)
		} else {
			value, _ := core.ValueOf[any](reply)
			m.log("< reply %d: %v, %v", reply.Ticket, value, reply.Err)
		}
	}
	for _, record := range effects.LogRecords {
		m.log("< %s: %v %q", record.Event, record.Subject, record.Detail)
	}
}
