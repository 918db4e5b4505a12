package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

var whyCommand = command{
	name:     "why",
	synopsis: "APP [--json] [--conf DIR] [-D key=value]...",
	summary:  "Say why an application is waiting",
	about: `Says what holds an application back now, with the numbers, who holds or has borrowed the resource, and what
would end the wait; when it is expected to start, if time limits say; and how long it has waited for each
reason so far.`,
	examples: []string{"heddle why application_1700000000000_0042", "heddle why application_1700000000000_0042 --json"},
	options:  []option{confOption, overrideOption, jsonOption},
	operands: oneOperand,
	run:      runWhy,
}

func runWhy(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAppID(c.operand())
	if err != nil {
		return usageError{err}
	}
	config, err := c.configSource().load()
	if err != nil {
		return err
	}
	return withClient(config, func(cluster *yarnclient.Client) error {
		var why internalapi.Why
		if err := getWebJSON(ctx, config, cluster.Settings(), internalapi.WhyRoute+id.String(), &why); err != nil {
			return err
		}
		if why.Waiting != nil && why.Waiting.Reason == string(sched.AMLaunching) && why.AM != nil {
			why.AM.Logs = amLogs(ctx, cluster, why.AM)
		}
		return c.show(printable(describeWhy(why)), why)
	})
}

// amLogs returns the end of each of the AM's logs that is not empty, by name. If they cannot be read, it says why on stderr.
func amLogs(ctx context.Context, cluster *yarnclient.Client, am *internalapi.AM) map[string]string {
	const tailBytes = 2048
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	logs := map[string]string{}
	for _, name := range []string{"prelaunch.err", "stderr", "stdout", "syslog", "AppMaster.stderr", "jobmanager.err", "jobmanager.log"} {
		tail, err := cluster.LogTail(ctx, cluster.LogURL(am.NodeHTTP, am.Container, name), tailBytes)
		switch {
		case err != nil && !errors.Is(err, yarnclient.ErrNoLog):
			fmt.Fprintf(os.Stderr, "The ApplicationMaster's logs cannot be read: %s\n", printable(err.Error()))
			return logs
		case tail != "":
			logs[name] = tail
		}
	}
	return logs
}

func describeWhy(why internalapi.Why) string {
	var out strings.Builder
	name := why.Application
	if why.Name != "" {
		name += fmt.Sprintf(" (%.80q)", why.Name)
	}
	fmt.Fprintf(&out, "%s is %s (user %s, queue %s).\n\n", name, why.State, why.User, why.Queue)
	switch w := why.Waiting; {
	case w != nil:
		fmt.Fprintf(&out, "%s: %s\n", w.Reason, cmp.Or(w.Cause, w.Message))
		if !w.ExpectedStart.IsZero() {
			fmt.Fprintf(&out, "Expected start: within %v.\n", max(time.Until(w.ExpectedStart), 0).Round(time.Second))
		}
		if len(w.Advice) > 0 {
			out.WriteString("\nWhat will end the wait:\n")
		}
		for _, remedy := range w.Advice {
			fmt.Fprintf(&out, "  - %s\n", remedy.Message)
		}
		table := section(&out, "Held by", len(w.Holders))
		for _, h := range w.Holders {
			holds := describeAmounts(h.Holds)
			if w.MemoryOnly {
				holds = fmt.Sprintf("%d MB", h.Holds[yarn.MemoryName])
			}
			fmt.Fprintf(table, "  %s\t%.40q\t%s\t%s\t%s\n", h.Application, h.Name, h.User, h.Queue, holds)
		}
		table.Flush()
	case why.FinalStatus != yarn.StatusUndefined.String():
		fmt.Fprintln(&out, strings.TrimSpace("It has ended as "+why.FinalStatus+". "+why.Diagnostics))
	default:
		out.WriteString("It is not waiting for anything.\n")
	}
	if lost := why.Preempted; lost != nil {
		fmt.Fprintf(&out, "\nPreemption has taken %s and %s from it. Its page says for whom.\n",
			plural(int(lost.Containers), "container"), plural(int(lost.AMs), "ApplicationMaster"))
	}
	table := section(&out, "Waited so far", len(why.Waited))
	for _, w := range why.Waited {
		fmt.Fprintf(table, "  %s\t%v\n", w.Reason, time.Duration(w.Seconds*float64(time.Second)).Round(100*time.Millisecond))
	}
	table.Flush()
	if why.AM != nil {
		for _, name := range slices.Sorted(maps.Keys(why.AM.Logs)) {
			fmt.Fprintf(&out, "\nThe end of the ApplicationMaster's %s:\n%s\n", name, strings.TrimRight(why.AM.Logs[name], "\n"))
		}
	}
	return out.String()
}

func describeAmounts(amounts internalapi.Amounts) string {
	text := fmt.Sprintf("%d MB, %d vcores", amounts[yarn.MemoryName], amounts[yarn.VCoresName])
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if name != yarn.MemoryName && name != yarn.VCoresName && amounts[name] != 0 {
			text += fmt.Sprintf(", %d %s", amounts[name], name)
		}
	}
	return text
}
