package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A Reason is the stable code of one reason to wait.
type Reason string

// The reasons to wait. The engine finds most. The policy gives AppCount, AMLimit and UserLimit, and the caller AMLaunching.
const (
	NotWaiting       Reason = ""
	Recovering       Reason = "RECOVERING"
	NoNodes          Reason = "NO_USABLE_NODES"
	AppCount         Reason = "APPLICATION_LIMIT"
	AMLimit          Reason = "AM_LIMIT"
	UserLimit        Reason = "USER_LIMIT"
	QueueMaxCapacity Reason = "QUEUE_CEILING"
	NoLargeNode      Reason = "NO_NODE_LARGE_ENOUGH"
	StrictLocality   Reason = "STRICT_LOCALITY"
	Blacklisted      Reason = "BLACKLIST"
	LocalityDelay    Reason = "LOCALITY_DELAY"
	ClusterFull      Reason = "CLUSTER_FULL"
	BehindOthers     Reason = "BEHIND_OTHERS"
	EmptyPartition   Reason = "NO_NODE_IN_PARTITION"
	Constraint       Reason = "PLACEMENT_CONSTRAINT"
	Preempting       Reason = "AWAITING_PREEMPTION"
	AMLaunching      Reason = "AM_NOT_REGISTERED"
	GangIncomplete   Reason = "GANG_INCOMPLETE"
	GangTooLarge     Reason = "GANG_TOO_LARGE"
	GangWaiting      Reason = "GANG_WAITING"
	GangAMHeld       Reason = "GANG_AM_HELD_BACK"
	SavedForOther    Reason = "SAVED_FOR_ANOTHER"
)

// A Wait is why an application gets nothing now. Every rendering of that, on any page or in any command, starts from this one value.
type Wait struct {
	Reason   Reason
	Setting  string // the one to change, if there is one
	Hopeless bool   // no container or application that ends can help

	Queue *Queue // whose limit it is; nil for a limit on a user across the cluster
	User  string // whose limit it is; empty for a limit on the whole queue
	Label string // of the partition that the figures are of

	Used, Asked, Limit yarn.Resource
	Locations          []string // some of the hosts and racks concerned

	// For AppCount: the applications that run, and that may. For ClusterFull: the nodes that this ask has reserved, and
	// all nodes. For Preempting, Count is the ask's preemption claims. For a gang, MaxCount is its members, and Count those
	// that are asked for (GangIncomplete) or that would fit (GangTooLarge).
	Count, MaxCount int

	Stale             int // for ClusterFull and EmptyPartition: nodes that have missed their heartbeats, or are decommissioning
	ReservedForOthers int // for ClusterFull: nodes that other asks have reserved

	NonExclusiveLabel string // for ClusterFull: the non-exclusive partition that the figures are of, if the ask fits no other
	Labelled          bool   // for ClusterFull: the cluster has nodes with labels

	Ahead yarn.AppID    // for BehindOthers: the application for whose ask, of the size in Limit, headroom is held; see also AheadStart
	Rule  string        // for Constraint: what it wants, in words
	For   time.Duration // for Preempting: until the first kill

	Rack       yarn.RackRule // of a gang
	Crowded    bool          // for GangWaiting: the AMs of other waiting gangs hold part of what it needs
	PassedOver bool          // for GangWaiting: it needs the room of containers that have outlasted a hold
	Saving     bool          // resources are being saved up for this request

	// Start is when time limits will have made room for this request, and is zero if they do not say. With Promised, it
	// rests on no estimate, and backfill cannot delay it.
	Start    time.Time
	Promised bool
	// AheadStart is the Start of Ahead, when resources are being saved up for that application.
	AheadStart time.Time
}
