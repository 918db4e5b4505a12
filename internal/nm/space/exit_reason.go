package space

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/nm/limits"
	"heddle/internal/yarn"
)

// setFailureCauses says how to report a container that fails because nothing at all was left of the disk. One that wrote
// nearly as much as the culprit shares the blame. Any other gets the status after which frameworks try again.
func (r *cleanup) setFailureCauses(culprit *itemGroup, containers []*Container, all []*itemGroup) {
	if now, err := r.read(); err != nil || !r.unit.of(now).Below(exhausted[r.unit]) {
		return
	}
	causes := map[*Container]limits.ExitReason{}
	for _, c := range containers {
		causes[c] = limits.ExitReason{
			Status:      yarn.ExitDisksFailed,
			Diagnostics: fmt.Sprintf("Container failed while another had filled the disk of %s.\n", r.space.Root),
		}
	}
	for _, part := range all {
		if owners := part.owners(); len(owners) == 1 && part.held > culprit.held/4 && part.grown > max(culprit.grown/4, 0) {
			causes[owners[0]] = r.exitReason(owners[0], part, part.held)
		}
	}
	for c, cause := range causes {
		if c.Guard != nil {
			c.Guard.SetFailureCause(cause, culprit.items[0].app)
		}
	}
}

// itemsShown bounds a diagnostic.
const itemsShown = 3

func (r *cleanup) exitReason(c *Container, part *itemGroup, appHeld int64) limits.ExitReason {
	u, level := r.unit, r.unit.of(r.space)
	items := slices.SortedFunc(slices.Values(part.items), func(a, b *item) int { return cmp.Compare(b.amount[u], a.amount[u]) })
	node, root := items[0].node, r.space.Root
	for _, other := range slices.Concat(node.Local, node.Logs) {
		if within(items[0].path, other) {
			root = other
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Container %s has filled the disk of %s on node %s: it holds %s there. That left %s free, and the disk must keep %s",
		c.ID, root, node.ID, u.format(part.held), u.format(level.Free), u.format(level.Floor))
	if u == inBytes {
		fmt.Fprintf(&text, " (%s)", r.space.Setting)
	}
	text.WriteString(". Killing container.\n")
	for _, it := range items[:min(len(items), itemsShown)] {
		if it.amount[u] >= part.held/100 {
			fmt.Fprintf(&text, "%s in %.1000q, %s.\n", u.format(it.amount[u]), it.path, outcomes[it.kind])
		}
	}
	if appHeld > 2*part.held {
		fmt.Fprintf(&text, "Its application holds %s there in all.\n", u.format(appHeld))
	}
	if foreign := level.Size - level.Free - r.held; foreign > level.Size/2 {
		fmt.Fprintf(&text, "Files that are no application's take %s of the disk's %s.\n", u.format(foreign), u.format(level.Size))
	}
	return limits.ExitReason{Status: yarn.ExitExcessLogs, Diagnostics: text.String()}
}

var outcomes = map[kind]string{
	kindFiles:    "now deleted",
	kindLogs:     "its logs, now cut to their start and end",
	kindResource: "a localized resource, now deleted",
	kindDeleted:  "a deleted file that it kept open",
	kindOutside:  "which is outside the node's directories, and is yours to delete",
}
