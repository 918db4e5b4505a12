package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

// A column is one of those of Hadoop's TopCLI, with the key that picks it there.
type column struct {
	key, heading, format string
	text                 func(*topApp) string
	compare              func(a, b *topApp) int
}

func newColumn[T cmp.Ordered](key, heading, format string, value func(*topApp) T, show func(T) string) column {
	return column{key, heading, format,
		func(a *topApp) string { return show(value(a)) },
		func(a, b *topApp) int { return cmp.Compare(value(a), value(b)) },
	}
}

// pendingColumn makes a column of pending resources, which Hadoop does not have. These come after Hadoop's numeric
// columns, so that those stay where scripts expect them.
func pendingColumn(key, heading string, value func(*internalapi.Pending) int64, show func(int64) string) column {
	const unknown = -1
	valueOf := func(a *topApp) int64 {
		if a.pending == nil {
			return unknown
		}
		return value(a.pending)
	}
	return newColumn(key, heading, "%7s", valueOf, func(n int64) string {
		if n == unknown {
			return yarn.NotAvailable
		}
		return show(n)
	})
}

func plain[T any](value T) string { return fmt.Sprint(value) }

func percent(fraction float32) string { return fmt.Sprintf("%.2f", fraction*100) }

func gigabytes(mb int64) string { return fmt.Sprint(mb/1024, "G") }

func daysHoursMinutes(d time.Duration) (days, hours, minutes int) {
	return int(d.Hours()) / 24, int(d.Hours()) % 24, int(d.Minutes()) % 60
}

var topColumns = []column{
	newColumn("a", "APPLICATIONID", "%31s", func(a *topApp) string { return a.ID.String() }, plain),
	newColumn("u", "USER", "%-10s", func(a *topApp) string { return a.User }, oneLine),
	newColumn("t", "TYPE", "%10s", func(a *topApp) string { return strings.ToLower(a.Type) }, oneLine),
	newColumn("q", "QUEUE", "%10s", func(a *topApp) string { return a.Queue }, oneLine),
	newColumn("l", "PRIOR", "%5s", func(a *topApp) int32 { return a.Priority }, plain),
	newColumn("c", "#CONT", "%7s", func(a *topApp) int32 { return a.Usage.Containers }, plain),
	newColumn("r", "#RCONT", "%7s", func(a *topApp) int32 { return a.Usage.ReservedContainers }, plain),
	newColumn("v", "VCORES", "%7s", func(a *topApp) int64 { return a.Usage.Used[yarn.VCores] }, plain),
	newColumn("o", "RVCORES", "%7s", func(a *topApp) int64 { return a.Usage.Reserved[yarn.VCores] }, plain),
	newColumn("m", "MEM", "%7s", func(a *topApp) int64 { return a.Usage.Used[yarn.Memory] }, gigabytes),
	newColumn("w", "RMEM", "%7s", func(a *topApp) int64 { return a.Usage.Reserved[yarn.Memory] }, gigabytes),
	newColumn("s", "VCORESECS", "%10s", func(a *topApp) int64 { return a.Usage.VCoreSeconds }, plain),
	newColumn("y", "MEMSECS", "%10s", func(a *topApp) int64 { return a.Usage.MemorySeconds / 1024 }, plain),
	newColumn("p", "%PROGR", "%6s", func(a *topApp) float32 { return a.Progress }, percent),
	newColumn("i", "TIME", "%10s", func(a *topApp) int64 { return -a.Submitted.UnixMilli() }, func(negated int64) string {
		days, hours, minutes := daysHoursMinutes(max(0, time.Since(time.UnixMilli(-negated))))
		return fmt.Sprintf("%02d:%02d:%02d", days, hours, minutes)
	}),
	pendingColumn("d", "#PCONT", func(p *internalapi.Pending) int64 { return p.Containers }, plain),
	pendingColumn("e", "PVCORES", func(p *internalapi.Pending) int64 { return p.Amounts[yarn.VCoresName] }, plain),
	pendingColumn("g", "PMEM", func(p *internalapi.Pending) int64 { return p.Amounts[yarn.MemoryName] }, gigabytes),
	newColumn("n", "NAME", "%s", func(a *topApp) string { return a.Name }, oneLine),
}

// A topView is what the user has chosen to see.
type topView struct {
	columns   []column
	sortKey   string
	ascending bool
	hidden    map[string]bool
	menu      string // the key that opened one, or ""
}

// newTopView puts a column for each custom type before the name. Their keys are digits.
func newTopView(types ...string) *topView {
	columns := slices.Clone(topColumns)
	for i, name := range types {
		heading := strings.ToUpper(path.Base(name))
		held := func(a *topApp) int64 { return a.Usage.Used[yarn.FirstCustom+i] }
		format := fmt.Sprintf("%%%ds", max(7, len(heading)))
		columns = slices.Insert(columns, len(columns)-1, newColumn(fmt.Sprint(i+1), heading, format, held, plain))
	}
	return &topView{columns: columns, sortKey: "c", hidden: map[string]bool{}}
}

// press acts on a typed line, and reports whether it means to quit.
func (v *topView) press(key string) (quit bool) {
	menu := v.menu
	letter := strings.ToLower(key)
	isColumn := slices.ContainsFunc(v.columns, func(c column) bool { return c.key == letter })
	v.menu = ""
	switch {
	case menu == "s" && isColumn:
		v.sortKey = letter
	case menu == "f" && isColumn:
		v.hidden[letter] = !v.hidden[letter]
	case menu != "": // any other key closes it
	case key == "s" || key == "f" || key == "h":
		v.menu = key
	case key == "R":
		v.ascending = !v.ascending
	case key == "q":
		return true
	}
	return false
}

func (v *topView) lines(snapshot clusterSnapshot) []string {
	switch v.menu {
	case "h":
		return []string{
			"Type a key, then Enter.",
			"",
			"  s  sort by a column",
			"  f  hide or show a column",
			"  R  reverse the order",
			"  q  quit",
		}
	case "s", "f":
		choices := each(v.columns, func(c column) string { return "  " + c.key + "  " + c.heading })
		return append([]string{"Type a column's key, then Enter.", ""}, choices...)
	}
	by := v.columns[slices.IndexFunc(v.columns, func(c column) bool { return c.key == v.sortKey })]
	slices.SortFunc(snapshot.apps, func(a, b topApp) int {
		if v.ascending {
			return cmp.Or(by.compare(&a, &b), a.ID.Compare(b.ID))
		}
		return cmp.Or(by.compare(&b, &a), a.ID.Compare(b.ID))
	})
	lines := append(snapshot.summary(), "", v.row(func(c column) string { return c.heading }))
	for _, app := range snapshot.apps {
		lines = append(lines, v.row(func(c column) string { return c.text(&app) }))
	}
	return lines
}

func (v *topView) row(cell func(column) string) string {
	var cells []string
	for _, c := range v.columns {
		if !v.hidden[c.key] {
			cells = append(cells, fmt.Sprintf(c.format, cell(c)))
		}
	}
	return strings.Join(cells, " ")
}

func (snapshot clusterSnapshot) summary() []string {
	n := snapshot.nodes
	s := snapshot.stats
	uptime := yarn.NotAvailable
	if snapshot.uptime != 0 {
		days, hours, minutes := daysHoursMinutes(snapshot.uptime)
		uptime = fmt.Sprintf("%dd, %d:%d", days, hours, minutes)
	}
	resourceLine := func(title string, dimension int, unit int64) string {
		return fmt.Sprintf("Queue(s) %s: %d available, %d allocated, %d pending, %d reserved", title,
			s.Available[dimension]/unit, s.Allocated[dimension]/unit, s.Pending[dimension]/unit, s.Reserved[dimension]/unit)
	}
	lines := []string{
		fmt.Sprintf("YARN top - %s, up %s, %d active users, queue(s): %s",
			time.Now().Format(time.TimeOnly), uptime, s.ActiveUsers, oneLine(snapshot.queues)),
		fmt.Sprintf("NodeManager(s): %d total, %d active, %d unhealthy, %d decommissioning, %d decommissioned, %d lost, %d rebooted, %d shutdown",
			n.Nodes, n.Active, n.Unhealthy, n.Decommissioning, n.Decommissioned, n.Lost, n.Rebooted, n.Shutdown),
		fmt.Sprintf("Queue(s) Applications: %d running, %d submitted, %d pending, %d completed, %d killed, %d failed",
			s.AppsRunning, s.AppsSubmitted, s.AppsPending, s.AppsCompleted, s.AppsKilled, s.AppsFailed),
		resourceLine("Mem(GB)", yarn.Memory, 1024),
		resourceLine("VCores", yarn.VCores, 1),
		fmt.Sprintf("Queue(s) Containers: %d allocated, %d pending, %d reserved",
			s.AllocatedContainers, s.PendingContainers, s.ReservedContainers),
	}
	for i, name := range snapshot.types {
		size := snapshot.size[yarn.FirstCustom+i]
		used := snapshot.used[yarn.FirstCustom+i]
		lines = append(lines, fmt.Sprintf("Cluster %s: %d available, %d allocated", name, size-used, used))
	}
	return lines
}
