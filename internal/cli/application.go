package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	federation  = "federation"
	services    = "the YARN service framework"
	listAllApps = "application -list -appStates ALL"

	alreadyFinished = "Application %v has already finished "

	// longestLifetime, in seconds, caps -updateLifetime. People write huge numbers to mean no limit, and those would overflow.
	longestLifetime = 100 * 365 * 24 * 3600
)

var applicationCommand = command{
	name:     "application",
	alias:    "app",
	synopsis: "-list | -status ID | -kill ID... | -appId ID CHANGE",
	summary:  "List, show, kill or change applications",
	about:    "Lists, shows, kills or changes applications, as Hadoop's `yarn application` does.",
	examples: []string{
		"heddle application -list -appStates FAILED,KILLED -appTags nightly",
		"heddle application -list -user ann -queue etl",
		"heddle application -status application_1700000000000_0042 --json",
		"heddle application -appId application_1700000000000_0042 -changeQueue etl",
	},
	options: []option{
		{
			name:    "-list",
			usage:   "list applications",
			verb:    connected(listApplications),
			takes:   []string{"-appStates", "-appTypes", "-appTags", "-user", "-queue"},
			ignores: []string{"-appId"},
		},
		{name: "-appStates", values: "STATE,...", usage: "with -list: in these states, or ALL (default SUBMITTED,ACCEPTED,RUNNING)"},
		{name: "-appTypes", values: "TYPE,...", usage: "with -list: of these types"},
		{name: "-appTags", values: "TAG,...", usage: "with -list: with any of these tags"},
		{name: "-user", values: "USER,...", usage: "with -list: of these users", check: notEmpty},
		{name: "-status", values: "ID", usage: "show an application", verb: connected(showApplication), takes: []string{"-appTypes"}},
		{name: "-kill", values: "ID...", usage: "kill applications, and wait until they have ended", verb: connected(killApplications)},
		{name: "-appId", values: "ID", usage: "the application to change"},
		{name: "-changeQueue", values: "QUEUE", usage: "move it to a queue", verb: changeApp("-appId", changeQueue), needs: "-appId"},
		{name: "-updatePriority", values: "N", usage: "set its priority", verb: changeApp("-appId", updatePriority), needs: "-appId"},
		{
			name:   "-updateLifetime",
			values: "SECONDS",
			usage:  "end it so long from now",
			verb:   changeApp("-appId", updateLifetime),
			needs:  "-appId",
		},
		{
			name:   "-movetoqueue",
			values: "ID",
			usage:  "the older form of -changeQueue",
			verb:   changeApp("-movetoqueue", changeQueue),
			needs:  "-queue",
		},
		{
			name: "-queue", values: "QUEUE", check: notEmpty,
			usage: "with -list: in this queue, or beneath it; with -movetoqueue: where to",
		},
	},
	hadoop: &hadoopRules{
		unsupported: map[string][]string{
			federation: {"-clusterId"},
			services:   {"-launch", "-save", "-start", "-stop", "-destroy", "-flex", "-upgrade", "-decommission", "-enableFastLaunch"},
		},
		unknownStatus: statusThrown,
	},
}

func listApplications(ctx context.Context, c *commandLine) error {
	all := upTo(yarn.AppKilled)
	words := c.list("-appStates")
	states, bad := parseEnums(words, all)
	switch {
	case strings.EqualFold(bad, "ALL"):
		states = all
	case bad != "":
		c.printLine("The application state %s is invalid.", bad)
		c.printLine("The valid application state can be one of the following: ALL,%s", strings.Join(names(all), ","))
		return exitStatus(statusReturned)
	case len(words) == 0:
		states = []yarn.AppState{yarn.AppSubmitted, yarn.AppAccepted, yarn.AppRunning}
	}
	filter := yarn.AppFilter{States: states, Types: each(c.list("-appTypes"), strings.ToUpper), Tags: c.list("-appTags")}
	filter.Users = c.list("-user")
	// Java's clients put the tags that they submit in lower case, and other clients may not, so both forms are searched.
	requested := filter
	requested.Tags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(filter.Tags, each(filter.Tags, strings.ToLower)))))
	apps, err := c.RM.Apps(ctx, requested)
	if err != nil {
		return err
	}
	// The RPC can select by queue, but of ended applications it finds only those in that very queue, and none beneath it.
	queues := c.list("-queue")
	apps = slices.DeleteFunc(apps, func(app yarn.AppReport) bool { return !sched.WithinQueues(app.Queue, queues) })
	slices.SortFunc(apps, func(a, b yarn.AppReport) int { return a.ID.Compare(b.ID) })
	if c.has("--json") {
		return printJSON(each(apps, c.appJSON))
	}
	return c.show(formatAppList(filter, apps), nil)
}

func showApplication(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAppID(c.value("-status"))
	if err != nil {
		return returnedf("%w", err)
	}
	app, err := c.RM.App(ctx, id)
	if err != nil {
		return c.reportNotFound(err, id, map[error]string{yarn.ErrAppNotFound: "Application"}, listAllApps)
	}
	return c.show(formatAppReport(app), c.appJSON(app))
}

// killApplications succeeds if any of the applications exists, as Hadoop's command does.
func killApplications(ctx context.Context, c *commandLine) error {
	var ids []yarn.AppID
	for _, word := range strings.Fields(strings.Join(c.given["-kill"], " ")) {
		id, err := yarn.ParseAppID(word)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	var ended []yarn.AppReport
	for _, id := range ids {
		app, err := killApplication(ctx, c, id)
		switch {
		case errors.Is(err, yarn.ErrAppNotFound):
			c.printLine("Application with id '%v' doesn't exist in RM.", id)
		case err != nil:
			return err
		default:
			ended = append(ended, app)
		}
	}
	if len(ended) == 0 {
		return c.suggestList(listAllApps)
	}
	return c.show("", each(ended, c.appJSON))
}

func killApplication(ctx context.Context, c *commandLine, id yarn.AppID) (yarn.AppReport, error) {
	app, err := c.RM.App(ctx, id)
	if err != nil {
		return app, err
	}
	if app.State.Ended() {
		c.printLine(alreadyFinished, app.ID)
		return app, nil
	}
	c.printLine("Killing application %v", id)
	if err := c.Kill(ctx, id, ""); err != nil {
		return app, err
	}
	return c.RM.App(ctx, id)
}

// changeApp makes the action that applies a change to the application whose id is the value of idFlag. With --json, the
// action prints the application as it is after the change.
func changeApp(idFlag string, change func(context.Context, *commandLine, yarn.AppID) error) action {
	return connected(func(ctx context.Context, c *commandLine) error {
		id, err := yarn.ParseAppID(c.value(idFlag))
		if err != nil {
			return err
		}
		if err := change(ctx, c, id); err != nil || !c.has("--json") {
			return err
		}
		app, err := c.RM.App(ctx, id)
		if err != nil {
			return err
		}
		return printJSON(c.appJSON(app))
	})
}

func changeQueue(ctx context.Context, c *commandLine, id yarn.AppID) error {
	app, err := c.RM.App(ctx, id)
	if err != nil {
		return err
	}
	if app.State.Ended() {
		c.printLine(alreadyFinished, app.ID)
		return nil
	}
	queue := cmp.Or(c.value("-changeQueue"), c.value("-queue"))
	c.printLine("Moving application %v to queue %s", id, queue)
	if err := c.RM.Move(ctx, id, queue); err != nil {
		return err
	}
	c.printLine("Successfully completed move.")
	return nil
}

func updatePriority(ctx context.Context, c *commandLine, id yarn.AppID) error {
	requested, err := c.number("-updatePriority", 0, math.MinInt32, math.MaxInt32)
	if err != nil {
		return err
	}
	c.printLine("Updating priority of an application %v", id)
	got, err := c.RM.SetPriority(ctx, id, int32(requested))
	switch {
	case err != nil:
		return err
	case int64(got) == requested:
		c.printLine("Successfully updated the application %v with priority '%d'", id, got)
	default:
		c.printLine("Updated priority of an application  %v to cluster max priority "+
			"OR keeping old priority as application is in final states", id)
	}
	return nil
}

func updateLifetime(ctx context.Context, c *commandLine, id yarn.AppID) error {
	seconds, err := c.number("-updateLifetime", 0, math.MinInt32, math.MaxInt64)
	if err != nil {
		return err
	}
	seconds = min(seconds, longestLifetime)
	requested := time.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Millisecond)
	c.printLine("Updating timeout for given timeoutType: LIFETIME of an application %v", id)
	got, err := c.RM.SetExpiry(ctx, id, requested)
	if err != nil {
		return err
	}
	outcome := fmt.Sprintf("Successfully updated LIFETIME of an application %v", id)
	if !got.Equal(requested) {
		outcome = fmt.Sprintf("Updated lifetime of an application  %v to queue max/default lifetime", id)
	}
	c.printLine("%s. New expiry time is %s", outcome, got.Format(expiryLayout))
	return nil
}
