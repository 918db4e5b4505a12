package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// Cause says in words why the application waits. The caller has more to say of NoNodes and AMLaunching.
func (a Advice) Cause() string {
	used := a.format(a.Used)
	if !a.Reserved.IsZero() {
		used += fmt.Sprintf(" (of which %s is reserved)", a.format(a.Reserved))
	}
	text := a.cause(used, a.format(a.Asked), a.format(a.Limit)) + a.startSentence()
	if a.Label != "" && a.Reason != EmptyPartition {
		text += fmt.Sprintf(" It asks for the partition %q.", a.Label)
	}
	if a.Owed != nil {
		text += a.owedSentence()
	}
	for _, level := range a.Recent {
		text += level.sentence()
	}
	if a.Hopeless {
		text += " Waiting will not help."
	}
	changed := func(r Remedy) bool { return r.Action == ChangeSettings }
	if a.Setting != "" && !slices.ContainsFunc(a.Remedies, changed) {
		text += " The setting is " + a.Setting + "."
	}
	return text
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

func (a Advice) gangCause(used, asked, limit string) string {
	gang := fmt.Sprintf("gang of %d containers, %s in all,", a.MaxCount, asked)
	if a.Rack == yarn.RackRequired {
		gang = fmt.Sprintf("gang of %d containers, %s in all on one rack,", a.MaxCount, asked)
	}
	switch {
	case a.Reason == GangTooLarge && a.Setting != "":
		return fmt.Sprintf("The %s can never fit: %s may hold at most %s. The largest gang that would fit has %d.",
			gang, a.scope(), limit, a.Count)
	case a.Reason == GangTooLarge:
		return fmt.Sprintf("The %s does not fit on the nodes that it may use, even when they are idle. "+
			"The largest gang that would fit has %d.", gang, a.Count)
	}
	text := fmt.Sprintf("The %s starts only when all of them fit.", gang)
	if !a.Limit.IsZero() {
		text += fmt.Sprintf(" Its limit has too little left: %s holds %s of at most %s.", a.scope(), used, limit)
	}
	switch {
	case a.Ahead != (yarn.AppID{}) && !a.Start.IsZero():
		return fmt.Sprintf("%s %s This one is expected to start by about %s.", text, a.savedFor(), formatStart(a.Start))
	case a.Ahead != (yarn.AppID{}):
		return text + " " + a.savedFor() + " This one has no expected start yet."
	case a.Saving:
		return text
	case a.PassedOver:
		return text + " It has no expected start, since it needs the room of long-running containers. " +
			"Nothing is saved up for it until they end, so that other work can run."
	case a.Crowded:
		return text + " It has no expected start, since the ApplicationMasters of other waiting gangs hold part of what it needs."
	}
	return text + " It has no expected start, since other requests come first, or nodes that it needs send no heartbeats."
}

// savedFor says whose the hold is.
func (a Advice) savedFor() string {
	if a.AheadStart.IsZero() {
		return fmt.Sprintf("Resources are being saved up for %v, which comes first and has no expected start.", a.aheadName)
	}
	return fmt.Sprintf("Resources are being saved up for %v, which comes first and is expected to start by %s.",
		a.aheadName, formatStart(a.AheadStart))
}

// startSentence is for a request that has a hold.
func (a Advice) startSentence() string {
	switch {
	case !a.Saving || a.Ahead != (yarn.AppID{}):
		return ""
	case a.Start.IsZero():
		return " Resources are being saved up for it. It has no expected start, since it waits for containers that have no time limit."
	}
	return fmt.Sprintf(" Resources are being saved up for it, and it is expected to start by %s.", formatStart(a.Start))
}

func formatStart(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func (a Advice) owedSentence() string {
	share := "guaranteed capacity"
	if a.Owed.Fair {
		share = "fair share"
	}
	format := a.format
	if a.Owed.Share[yarn.VCores] == 0 {
		format = formatMemory
	}
	var borrowers []string
	for _, b := range a.Owed.Borrowers {
		standing := fmt.Sprintf("%.0f%% of its own", 100*b.Fraction())
		if b.Share.IsZero() {
			standing = "with none of its own"
		}
		borrowed := b.Holds.Sub(b.Share).Max(yarn.Resource{})
		borrowers = append(borrowers, fmt.Sprintf("%s has borrowed %s (%s)", b.Queue, format(borrowed), standing))
	}
	return fmt.Sprintf(" Queue %s is below its %s: it holds %s of %s (%.0f%%), while %s.",
		a.Owed.Queue, share, format(a.Owed.Holds), format(a.Owed.Share), 100*a.Owed.Fraction(), strings.Join(borrowers, ", and "))
}
