package rest

import (
	"heddle/internal/histogram"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Activity counts a node's work since its start.
type Activity struct {
	RPC            rpc.StatsSnapshot
	Localizations  histogram.OperationSnapshot
	Launches       histogram.OperationSnapshot
	Heartbeats     histogram.OperationSnapshot
	JournalWrites  histogram.OperationSnapshot
	LogAggregation histogram.OperationSnapshot
	Ended          Outcomes
}

// Outcomes counts containers by how they have ended. An exit code is the user's to choose, so it is no label.
type Outcomes struct{ succeeded, failed, killed, outOfMemory, diskFailure, aborted uint64 }

// Add counts a container that has ended.
func (o *Outcomes) Add(exitStatus int32) {
	switch exitStatus {
	case 0:
		o.succeeded++
	case yarn.ExitKilledByAM, yarn.ExitKilledByRM, yarn.ExitAppFinished, yarn.ExitPreempted, yarn.ExitTimeLimit:
		o.killed++
	case yarn.ExitPhysicalMemory, yarn.ExitVirtualMemory:
		o.outOfMemory++
	case yarn.ExitDisksFailed, yarn.ExitExcessLogs:
		o.diskFailure++
	case yarn.ExitAborted:
		o.aborted++
	default:
		o.failed++
	}
}

func (a Activity) collect(m *webapp.Metrics) {
	m.Daemon("nodemanager", a.RPC)
	m.Operation("heddle_node_localization", "localizations of a container's resources and image", a.Localizations)
	m.Operation("heddle_node_launch", "starts of a localized container's process", a.Launches)
	m.Operation("heddle_node_heartbeat", "heartbeats and registrations", a.Heartbeats)
	m.Operation("heddle_node_journal_write", "writes to the node's journal", a.JournalWrites)
	m.Operation("heddle_node_log_aggregation", "cycles of an application's log aggregation", a.LogAggregation)

	m.Family("heddle_node_containers_ended_total", "Containers that have ended, by how.")
	m.Add(float64(a.Ended.succeeded), "outcome", "succeeded")
	m.Add(float64(a.Ended.failed), "outcome", "failed")
	m.Add(float64(a.Ended.killed), "outcome", "killed")
	m.Add(float64(a.Ended.outOfMemory), "outcome", "memory")
	m.Add(float64(a.Ended.diskFailure), "outcome", "disk")
	m.Add(float64(a.Ended.aborted), "outcome", "aborted")
}
