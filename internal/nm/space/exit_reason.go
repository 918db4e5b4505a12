package space

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/nm/limits"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

// setFailureCauses says how to report other containers if they fail because the disk has no space left at all. One that
// holds and wrote over a quarter as much as the culprit shares the blame. Any other gets DISKS_FAILED, which frameworks
// retry.
func (cl *cleanup) setFailureCauses(culprit *itemGroup, containers []*Container, all []*itemGroup) {
	if now, err := cl.read(); err != nil || !cl.unit.of(now).Below(exhausted[cl.unit]) {
		return
	}
	causes := map[*Container]limits.ExitReason{}
	for _, c := range containers {
		causes[c] = limits.ExitReason{
			Status:      yarn.ExitDisksFailed,
			Diagnostics: fmt.Sprintf("Container failed while another had filled the disk of %s.\n", cl.space.Root),
		}
	}
	for _, part := range all {
		if owners := part.owners(); len(owners) == 1 && part.held > culprit.held/4 && part.grown > max(culprit.grown/4, 0) {
			causes[owners[0]] = cl.exitReason(owners[0], part, part.held)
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

// exitReason is the exit status and diagnostics of a container that has filled the disk.
func (cl *cleanup) exitReason(c *Container, part *itemGroup, appHeld int64) limits.ExitReason {
	u := cl.unit
	level := u.of(cl.space)
	items := slices.SortedFunc(slices.Values(part.items), func(a, b *item) int { return cmp.Compare(b.amount[u], a.amount[u]) })
	node := items[0].node
	root := cl.space.Root
	for _, other := range slices.Concat(node.Local, node.Logs) {
		if paths.Within(items[0].path, other) {
			root = other
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Container %s has filled the disk of %s on node %s: it holds %s there. That left %s free, and the disk must keep %s",
		c.ID, root, node.ID, u.format(part.held), u.format(level.Free), u.format(level.Floor))
	if u == inBytes {
		fmt.Fprintf(&text, " (%s)", cl.space.Setting)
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
	if foreign := level.Size - level.Free - cl.held; foreign > level.Size/2 {
		fmt.Fprintf(&text, "Files that are no application's take %s of the disk's %s.\n", u.format(foreign), u.format(level.Size))
	}
	return limits.ExitReason{Status: yarn.ExitExcessLogs, Diagnostics: text.String()}
}

// outcomes say, in diagnostics, what has become of each kind of item.
var outcomes = map[kind]string{
	kindFiles:    "now deleted",
	kindLogs:     "its logs, now cut to their start and end",
	kindResource: "a localized resource, now deleted",
	kindDeleted:  "a deleted file that it kept open",
	kindOutside:  "which is outside the node's directories, and is yours to delete",
}
