package sched

import (
	"fmt"
	"strings"

	"heddle/internal/yarn"
)

// WithRemedies is a cause followed by the remedies, as one paragraph.
func WithRemedies(cause string, remedies []Remedy) string {
	for i, r := range remedies {
		if i == 0 {
			cause += " " + r.Text
		} else {
			cause += " Or " + strings.ToLower(r.Text[:1]) + r.Text[1:]
		}
	}
	return cause
}

// MemoryOnly reports whether the policy counts no resource but memory.
func (a Advice) MemoryOnly() bool { return a.memoryOnly }

// format gives an amount in Hadoop's notation, without the resources that the policy does not count.
func (a Advice) format(r yarn.Resource) string {
	if a.memoryOnly {
		return formatMemory(r)
	}
	return a.types.Format(r)
}

// FormatCounted gives an amount as advice does.
func (s *Scheduler) FormatCounted(r yarn.Resource) string {
	return Advice{types: s.settings.Types, memoryOnly: !s.calc.allDimensions}.format(r)
}

func formatMemory(r yarn.Resource) string { return fmt.Sprintf("<memory:%d>", r[yarn.Memory]) }

// describe says a remedy as an instruction.
func (a Advice) describe(r Remedy) string {
	switch r.Action {
	case ChangeSettings:
		return a.describeChanges(r.Changes)
	case AddNodes:
		return a.describeNodes(r)
	case RestoreNodes:
		return "Bring back the nodes that send no heartbeats or are decommissioning."
	case AskForLess:
		return fmt.Sprintf("Ask for containers of at most %s.", a.format(r.Size))
	case AskForRest:
		return fmt.Sprintf("Have the ApplicationMaster ask for %d more.", r.Count)
	case ShrinkGang:
		return fmt.Sprintf("Submit it with a gang of %d.", r.Count)
	case RelaxLocality:
		return "Send the request with relaxLocality=true."
	case RelaxConstraint:
		return "Send the request with a weaker placement constraint, or with none."
	case ClearBlacklist:
		return "Have the ApplicationMaster take those nodes off its blacklist."
	case SetTimeLimit:
		return fmt.Sprintf("Submit it with a time limit (the tag %s) that ends before %s.", yarn.TimeLimitTag, formatStart(a.AheadStart))
	case AwaitHolders:
		if a.Reason == AppCount || a.Reason == AMLimit {
			return "Wait for the applications under that limit to end, or kill some."
		}
		return "Wait for the containers that hold the resources to end, or kill their applications."
	case AwaitAhead:
		return fmt.Sprintf("Wait until %s has been served, or kill it.", a.aheadName)
	case AwaitScheduler:
		if a.Owed != nil {
			return "Wait for preemption, which is on, to take it back."
		}
		return "Wait: nothing needs to change."
	case RegisterAM:
	}
	return ""
}

func (a Advice) describeChanges(changes []Change) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, c.Setting+" to "+c.Value)
	}
	text := "Set " + strings.Join(parts, ", and ") + ", then run rmadmin -refreshQueues"
	if a.mutable {
		text = "Run " + schedulerConfCommand(changes)
	}
	if a.Owed != nil {
		text += ": preemption then takes it back"
	}
	return text + "."
}

// schedulerConfCommand is a line for a shell. A key may hold a user's name.
func schedulerConfCommand(changes []Change) string {
	escaping := strings.NewReplacer(",", `\,`, "'", `'\''`)
	var pairs []string
	for _, c := range changes {
		pairs = append(pairs, escaping.Replace(c.Setting+"="+c.Value))
	}
	return "heddle schedulerconf -global '" + strings.Join(pairs, ",") + "'"
}

func (a Advice) describeNodes(r Remedy) string {
	text := fmt.Sprintf("Add %d nodes of %s", r.Count, a.format(r.Size))
	if r.Count == 1 {
		text = fmt.Sprintf("Add a node of %s or more", a.format(r.Size))
	}
	if a.Label != "" {
		text += fmt.Sprintf(" with the label %q", a.Label)
	}
	if a.Rack == yarn.RackRequired {
		text += " on one rack"
	}
	if a.Reason == ClusterFull || a.Reason == GangWaiting {
		text += ", which would hold all that is pending in containers of this size"
	}
	return text + "."
}
