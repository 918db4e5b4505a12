package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var topCommand = command{
	name:     "top",
	synopsis: "[-queues QUEUE,...] [-users USER,...] [-types TYPE,...] [-delay SECONDS]",
	summary:  "Watch the cluster and its live applications",
	about: `Shows the cluster and its live applications, as Hadoop's ` + "`yarn top`" + ` does. In a terminal it goes on until you
type q and Enter; h lists the other keys. To a pipe, or with --json, it prints once.`,
	examples: []string{"heddle top -queues etl -delay 1", "heddle top | head"},
	options: []option{
		{name: "-queues", values: "QUEUE,...", usage: "only these queues"},
		{name: "-users", values: "USER,...", usage: "only these users' applications"},
		{name: "-types", values: "TYPE,...", usage: "only applications of these types"},
		{name: "-delay", values: "SECONDS", usage: "between two looks (default 3)"},
		{name: "-cols", values: "N", usage: "the width (default the terminal's)"},
		{name: "-rows", values: "N", usage: "the height (default the terminal's)"},
	},
	run: connected(runTop),
	hadoop: &hadoopRules{
		failedStatus: statusThrown,
	},
}

// A clusterSnapshot is what top shows of the cluster at one moment.
type clusterSnapshot struct {
	queues string
	uptime time.Duration // 0 if it is not known
	nodes  yarn.ClusterMetrics
	stats  yarn.QueueStats
	apps   []topApp

	types      yarn.ResourceTypes
	size, used yarn.Resource // of the running nodes, if there are custom types: a queue's report has none
}

// A topApp is an application's report, with the resources that it has asked for and not been granted.
type topApp struct {
	yarn.AppReport
	pending *internalapi.Pending // nil if that is not known
}

// topDelay reads -delay. As in Hadoop, a delay below one second is replaced by the default.
func topDelay(c *commandLine) (time.Duration, error) {
	const usual = 3
	seconds, err := c.number("-delay", usual, math.MinInt32, math.MaxInt32)
	if err == nil && seconds < 1 {
		notef(c.command, "warning: -delay %d is too low, so it is %d", seconds, usual)
		seconds = usual
	}
	return time.Duration(seconds) * time.Second, err
}

func runTop(ctx context.Context, c *commandLine) error {
	delay, errDelay := topDelay(c)
	cols, errCols := c.number("-cols", 0, 1, math.MaxInt16)
	rows, errRows := c.number("-rows", 0, 1, math.MaxInt16)
	if err := errors.Join(errDelay, errCols, errRows); err != nil {
		return err
	}
	view := newTopView(c.Settings().Types...)
	started := rmStarted(ctx, c)
	snapshot, err := takeSnapshot(ctx, c, started)
	if err != nil {
		return err
	}
	if c.has("--json") || !onTerminal() {
		return c.show(strings.Join(fit(view.lines(snapshot), int(cols), int(rows)), "\n")+"\n", topJSON(c, snapshot))
	}
	const enterScreen, leaveScreen, home, clearLine, clearBelow = "\x1b[?1049h", "\x1b[?1049l", "\x1b[H", "\x1b[K", "\x1b[J"
	fmt.Print(enterScreen)
	defer fmt.Print(leaveScreen)
	keys := typedLines()
	tick := time.Tick(delay)
	for {
		lines := view.lines(snapshot)
		if err != nil { // the last snapshot stays on the screen, as the ResourceManager may be restarting
			lines[0] = oneLine(err.Error())
		}
		width, height, _ := term.GetSize(int(os.Stdout.Fd())) // zero, for no limit, if the terminal does not say
		lines = fit(lines, cmp.Or(int(cols), width-1), cmp.Or(int(rows), height-2))
		fmt.Print(home, strings.Join(lines, clearLine+"\n"), clearLine, "\n", clearBelow)
		select {
		case key := <-keys:
			quit := view.press(key)
			if quit {
				return nil
			}
		case <-tick:
			var next clusterSnapshot
			next, err = takeSnapshot(ctx, c, started)
			if err == nil {
				snapshot = next
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func typedLines() <-chan string {
	lines := make(chan string)
	go func() {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			lines <- strings.TrimSpace(in.Text())
		}
	}()
	return lines
}

// fit cuts lines to a screen. A size below 1 is no limit.
func fit(lines []string, width, height int) []string {
	if height > 0 {
		lines = lines[:min(height, len(lines))]
	}
	if width < 1 {
		return lines
	}
	return each(lines, func(line string) string { return fmt.Sprintf("%.*s", width, line) })
}

// webTimeout bounds a call to the web port. It is short, since top is useful without the figures that come from there.
const webTimeout = 2 * time.Second

// rmStarted returns when the ResourceManager started, or the zero time if its web port does not say.
func rmStarted(ctx context.Context, c *commandLine) time.Time {
	ctx, cancel := context.WithTimeout(ctx, webTimeout)
	defer cancel()
	var answer struct{ ClusterInfo struct{ StartedOn int64 } }
	if err := getWebJSON(ctx, c.config, c.Settings(), "/ws/v1/cluster/info", &answer); err != nil {
		return time.Time{}
	}
	return time.UnixMilli(answer.ClusterInfo.StartedOn)
}

func takeSnapshot(ctx context.Context, c *commandLine, started time.Time) (snapshot clusterSnapshot, err error) {
	if !started.IsZero() {
		snapshot.uptime = time.Since(started)
	}
	filter := yarn.AppFilter{States: []yarn.AppState{yarn.AppAccepted, yarn.AppRunning}, Users: c.list("-users"), Types: c.list("-types")}
	snapshot.queues = cmp.Or(strings.Join(c.list("-queues"), ","), sched.RootName)
	var queues []*yarn.QueueReport
	for name := range strings.SplitSeq(snapshot.queues, ",") {
		q, err := findQueue(ctx, c, yarn.QueueQuery{Name: name, Children: c.has("-queues"), Recursive: true})
		if err != nil {
			return snapshot, err
		}
		queues = append(queues, q)
		if c.has("-queues") {
			for _, below := range append(descendants(*q), *q) {
				filter.Queues = append(filter.Queues, cmp.Or(below.Path, below.Name))
			}
		}
	}
	snapshot.stats = totalStats(queues)
	if len(queues) > 1 { // each of them may count the same free resources
		root, err := findQueue(ctx, c, yarn.QueueQuery{Name: sched.RootName})
		if err != nil {
			return snapshot, err
		}
		snapshot.stats.Available = snapshot.stats.Available.Min(root.Stats.Available)
	}
	snapshot.nodes, err = c.RM.Metrics(ctx)
	if err != nil {
		return snapshot, err
	}
	snapshot.types = c.Settings().Types
	if len(snapshot.types) > 0 {
		nodes, err := c.RM.Nodes(ctx, []yarn.NodeState{yarn.NodeRunning})
		if err != nil {
			return snapshot, err
		}
		for _, n := range nodes {
			snapshot.size = snapshot.size.Add(n.Size)
			snapshot.used = snapshot.used.Add(n.Used)
		}
	}
	reports, err := c.RM.Apps(ctx, filter)
	if err != nil {
		return snapshot, err
	}
	snapshot.apps = withPending(ctx, c, reports)
	return snapshot, nil
}

// withPending adds each application's pending resources. No RPC report has them, so they come from the web port of
// Heddle's ResourceManager. Hadoop's has no such route.
func withPending(ctx context.Context, c *commandLine, reports []yarn.AppReport) []topApp {
	ctx, cancel := context.WithTimeout(ctx, webTimeout)
	defer cancel()
	var pending map[string]internalapi.Pending
	err := getWebJSON(ctx, c.config, c.Settings(), internalapi.PendingRoute, &pending)
	return each(reports, func(report yarn.AppReport) topApp {
		hidden := report.Usage.Containers < 0
		if err != nil || hidden {
			return topApp{AppReport: report}
		}
		return topApp{report, new(pending[report.ID.String()])}
	})
}

// totalStats adds up queues, and leaves out any that another includes.
func totalStats(queues []*yarn.QueueReport) (sum yarn.QueueStats) {
	pathOf := func(q *yarn.QueueReport) string { return cmp.Or(q.Path, q.Name) + "." }
	for i, q := range queues {
		isRepeat := slices.ContainsFunc(queues[:i], func(other *yarn.QueueReport) bool { return pathOf(other) == pathOf(q) })
		isBeneath := slices.ContainsFunc(queues, func(other *yarn.QueueReport) bool {
			return pathOf(other) != pathOf(q) && strings.HasPrefix(pathOf(q), pathOf(other))
		})
		if !isRepeat && !isBeneath {
			addStats(&sum, q.Stats)
		}
	}
	return sum
}

func addStats(sum *yarn.QueueStats, s yarn.QueueStats) {
	sum.AppsSubmitted += s.AppsSubmitted
	sum.AppsRunning += s.AppsRunning
	sum.AppsPending += s.AppsPending
	sum.AppsCompleted += s.AppsCompleted
	sum.AppsKilled += s.AppsKilled
	sum.AppsFailed += s.AppsFailed
	sum.ActiveUsers += s.ActiveUsers
	sum.AllocatedContainers += s.AllocatedContainers
	sum.PendingContainers += s.PendingContainers
	sum.ReservedContainers += s.ReservedContainers
	sum.Available = sum.Available.Add(s.Available)
	sum.Allocated = sum.Allocated.Add(s.Allocated)
	sum.Pending = sum.Pending.Add(s.Pending)
	sum.Reserved = sum.Reserved.Add(s.Reserved)
}

type topAppJSON struct {
	appJSON
	PendingContainers *int64           `json:"pendingContainers,omitempty"`
	Pending           map[string]int64 `json:"pending,omitempty"`
}

func topJSON(c *commandLine, snapshot clusterSnapshot) any {
	apps := each(snapshot.apps, func(app topApp) topAppJSON {
		shown := topAppJSON{appJSON: c.appJSON(app.AppReport)}
		if app.pending != nil {
			shown.PendingContainers = &app.pending.Containers
			shown.Pending = amounts(snapshot.types, yarn.Resource{})
			maps.Copy(shown.Pending, app.pending.Amounts)
		}
		return shown
	})
	return struct {
		Nodes        int32            `json:"activeNodes"`
		Available    map[string]int64 `json:"available"`
		Allocated    map[string]int64 `json:"allocated"`
		Pending      map[string]int64 `json:"pending"`
		Applications []topAppJSON     `json:"applications"`
	}{
		Nodes:        snapshot.nodes.Active,
		Available:    amounts(nil, snapshot.stats.Available),
		Allocated:    amounts(nil, snapshot.stats.Allocated),
		Pending:      amounts(nil, snapshot.stats.Pending),
		Applications: apps,
	}
}
