package sched

import (
	"fmt"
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

func (a Advice) cause(used, asked, limit string) string {
	switch a.Reason {
	case Recovering:
		return "The ResourceManager has restarted, and grants nothing until its nodes are back."
	case NoNodes:
		return fmt.Sprintf("There is no usable node for a container of %s.", asked)
	case AppCount:
		return fmt.Sprintf("The limit on applications running at once is reached: %s has %d of %d.", a.scope(), a.Count, a.MaxCount)
	case AMLimit:
		return fmt.Sprintf("The AM limit is reached: the ApplicationMasters of %s hold %s of %s, and this one needs %s.",
			a.scope(), used, limit, asked)
	case UserLimit:
		return fmt.Sprintf("The user limit is reached: %s holds %s, over the limit of %s, and asks for %s.", a.scope(), used, limit, asked)
	case QueueMaxCapacity:
		return fmt.Sprintf("The queue's maximum capacity is reached: %s holds %s of at most %s, and the next container needs %s.",
			a.scope(), used, limit, asked)
	case NoLargeNode:
		if !a.Used.IsZero() {
			return fmt.Sprintf("Only one node is large enough for %s, and the application's own ApplicationMaster leaves %s of it.", asked, limit)
		}
		return fmt.Sprintf("No node is large enough for %s: the largest offers %s.", asked, limit)
	case StrictLocality:
		state := "have too little free for"
		if a.Hopeless {
			state = "have no usable node that could hold"
		}
		return fmt.Sprintf("The request does not relax its locality, and its locations %q %s %s.", a.Locations, state, asked)
	case Blacklisted:
		return fmt.Sprintf("The application has blacklisted every node that has %s free: its blacklist includes %q.", asked, a.Locations)
	case LocalityDelay:
		return fmt.Sprintf("The request for %s is briefly passing over other nodes, to wait for %q.", asked, a.Locations)
	case ClusterFull:
		return a.clusterFull(used, asked, limit)
	case BehindOthers:
		if a.Ahead != (yarn.AppID{}) {
			return fmt.Sprintf("A node has %s free, but %s is holding its headroom for %v, which comes first and needs %s.",
				asked, a.scope(), a.aheadName, limit)
		}
		return fmt.Sprintf("A node has %s free, but the scheduler has not reached this application yet.", asked)
	case EmptyPartition:
		return a.emptyPartition(asked)
	case Constraint:
		return fmt.Sprintf("No node that has %s free meets the request's placement constraint, which wants %s.", asked, a.Rule)
	case Preempting:
		return fmt.Sprintf("Preemption is freeing resources for %d of its containers of %s. The first is due in %v.",
			a.Count, asked, a.For.Round(time.Second))
	case AMLaunching:
		return "The ApplicationMaster has a container, but has not registered."
	case GangIncomplete:
		return fmt.Sprintf("The gang has %d containers, and only %d are asked for. None is granted until all are.", a.MaxCount, a.Count)
	case GangTooLarge, GangWaiting:
		return a.gangCause(used, asked, limit)
	case GangAMHeld:
		return fmt.Sprintf("The ApplicationMaster is held back, since it might take room that the gang of %v needs, "+
			"and each would then wait for the other.", a.aheadName)
	case SavedForOther:
		return a.savedFor() + fmt.Sprintf(" A container of %s may use them only if its time limit shows that it cannot delay that.", asked)
	case NotWaiting:
	}
	return ""
}

func (a Advice) emptyPartition(asked string) string {
	switch {
	case a.Stale > 0:
		return fmt.Sprintf("The request for %s is for the partition %q, whose %d nodes send no heartbeats or are decommissioning.",
			asked, a.Label, a.Stale)
	case a.Label == "":
		return fmt.Sprintf("The request for %s has no label, and every usable node has one: "+
			"ask for a label, or set the queue's default-node-label-expression.", asked)
	}
	return fmt.Sprintf("The request for %s has the label %q, and no usable node does: give it to one, or ask for another.", asked, a.Label)
}

func (a Advice) clusterFull(used, asked, limit string) string {
	nodes := fmt.Sprintf("%d nodes", a.MaxCount)
	if a.Stale+a.ReservedForOthers > 0 {
		nodes = "schedulable nodes"
	}
	whole := "cluster"
	switch {
	case a.NonExclusiveLabel != "":
		whole = fmt.Sprintf("non-exclusive partition %q, where alone it would fit,", a.NonExclusiveLabel)
	case a.Label != "":
		whole = "partition"
	case a.Labelled:
		whole = "default partition"
	}
	text := fmt.Sprintf("The %s is full: none of its %s has %s free, with %s of %s in use.", whole, nodes, asked, used, limit)
	if a.Stale > 0 {
		text += fmt.Sprintf(" Nodes that send no heartbeats or are decommissioning get nothing: %d of %d.", a.Stale, a.MaxCount)
	}
	if a.ReservedForOthers > 0 {
		text += fmt.Sprintf(" Nodes reserved for other requests: %d of %d.", a.ReservedForOthers, a.MaxCount)
	}
	if a.Count > 0 {
		text += fmt.Sprintf(" This request has reserved %d of them.", a.Count)
	}
	return text
}

// scope names whose limit it is.
func (a Advice) scope() string {
	switch {
	case a.Queue == nil:
		return "user " + a.User
	case a.User == "":
		return "queue " + a.Queue.Path
	}
	return "user " + a.User + " in queue " + a.Queue.Path
}
