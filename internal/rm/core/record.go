package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A Write is one change to the stored state. Writes must become durable in the order of their Seq, and be answered
// with Written. Nothing that a Write points to changes afterwards. Hadoop: the events of RMStateStore.
type Write struct {
	Seq        uint64
	Submission *yarn.Submission // only on an application's first write, along with App
	App        *AppRecord       // replaces the live application's record
	Ended      *EndedApp        // replaces the application's records, live or ended
	Charges    *Charges         // along with App or Ended; they must be durable no later than it
	Node       *NodeRecord
	Labelling  *yarn.Labelling        // replaces the stored labels and their nodes
	Attributes *[]yarn.HostAttributes // replaces the stored centralized attributes
}

// Written says that every Write up to Seq is durable, but for those answered with WriteRefused.
type Written struct{ Seq uint64 }

// WriteRefused says that a submission could not be stored, and will not be tried again. No other Write may be
// refused: it stays pending until it succeeds.
type WriteRefused struct {
	App    yarn.AppID
	Reason string
}

// AppRecord is what must be known of a live application after a restart, beside its submission.
// Containers and asks are not in it: nodes and AMs report those again.
type AppRecord struct {
	ID         yarn.AppID
	User       string
	Queue      string // the full path
	Priority   int32
	Submitted  time.Time
	Expires    time.Time // zero for never
	Attempts   []AttemptRecord
	Usage      ResourceTime
	UsageUntil time.Time // up to which Usage counts; zero if it has held nothing, or if the record is older than this field
	Preempted  yarn.Preempted
	Gang       GangRecord

	// ClientToAMKey signs the tokens of the current attempt's clients. It is nil without Kerberos, and between attempts.
	ClientToAMKey []byte

	Totals Figures // what accounting has counted; its Allocated is Usage
}

// A GangRecord is the gang that an application's tag declares. It is zero until that has been granted.
type GangRecord struct {
	Granted bool
	Size    int32            // the members that run, and those that are to be replaced
	Members []ContainerRange // all that have been granted, of which some may have ended
}

// A ContainerRange is containers of one attempt, with consecutive ids.
type ContainerRange struct {
	First yarn.ContainerID
	Count int64
}

// ResourceTime is an application's aggregate resource usage: what it has held, times how long. Memory is in MB.
type ResourceTime struct{ MemorySeconds, VCoreSeconds, GPUSeconds float64 }

// AttemptRecord is one attempt. All but an application's last have ended.
type AttemptRecord struct {
	Number      int32
	State       yarn.AttemptState
	Started     time.Time
	Launched    time.Time
	Finished    time.Time
	AM          AMRecord
	Info        yarn.RegisterAMRequest // once it has registered
	Diagnostics string
	ExitStatus  int32
	Counts      bool // its failure counts toward the limit on attempts
}

// AMRecord is the container of an attempt's AM. Its ID is zero until there is one.
type AMRecord struct {
	ID       yarn.ContainerID
	Node     yarn.NodeID
	NodeHTTP string // host:port
	Size     yarn.Resource
}

// EndedApp is all that is kept of an application after its end.
type EndedApp struct {
	Report   yarn.AppReport
	ACLs     yarn.AppACLs
	Attempts []AttemptRecord
	Waited   []Waited
	Totals   Figures // zero in a record that is older than this field

	Containers ContainerHistory // empty in a listing
}

// Waited is how long an application has waited for one reason.
type Waited struct {
	Reason sched.Reason
	For    time.Duration
}

// NodeRecord is an active node, which a restart waits for, with its decommission and resize. Writing one that is Gone deletes it.
type NodeRecord struct {
	ID   yarn.NodeID
	Gone bool

	Decommissioning bool
	LeaveBy         time.Time // the deadline of the decommission; zero for none

	Given SizeOverride // zero unless it has been resized
	FitBy time.Time    // the end of the overcommit timeout, when containers that do not fit are preempted; zero for never
}

// A SizeOverride is the Size that an operator has set for a node. It holds for as long as the node's Own size stays the same.
type SizeOverride struct{ Size, Own yarn.Resource }

// Stored is what a ResourceManager starts from.
type Stored struct {
	Cluster int64 // this start's timestamp, in milliseconds: above that of every earlier one
	Epoch   int64 // 0 on the first start, and one more on each after
	Apps    []StoredApp
	Nodes   []NodeRecord

	Labelling  yarn.Labelling
	Attributes []yarn.HostAttributes
}

// StoredApp is a live application.
type StoredApp struct {
	Submission yarn.Submission
	AppRecord
}
