package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/logagg"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

var logsCommand = command{
	name:     "logs",
	synopsis: "-applicationId ID | -containerId ID [-am N] [-log_files NAME,...] [-size BYTES] [-f]",
	summary:  "Print or follow an application's logs",
	about: `Prints the logs of an application, running or ended, as Hadoop's ` + "`yarn logs`" + ` does. It reads them from the nodes,
and else from the aggregated files, and names on stderr each container whose logs it could not find.`,
	examples: []string{
		"heddle logs -applicationId application_1700000000000_0042 -am -1 -log_files stderr -size -4096",
		"heddle logs -applicationId application_1700000000000_0042 -log_files stdout -f",
		"heddle logs -containerId container_1700000000000_0042_01_000002 -out ./logs",
	},
	options: []option{
		{name: "-applicationId", values: "ID", usage: "the application"},
		{name: "-applicationAttemptId", values: "ID", usage: "only this attempt"},
		{name: "-containerId", values: "ID", usage: "only this container"},
		{name: "-am", values: "N,...", usage: "only these ApplicationMasters: 1 is the first, -1 the latest, or ALL"},
		{name: "-nodeAddress", values: "NODE", usage: "only containers on this host:port"},
		{name: "-appOwner", values: "USER", usage: "whose it is, if the ResourceManager has forgotten it"},
		{name: "-log_files", alias: "-logFiles", values: "NAME,...", usage: "only these files"},
		{name: "-log_files_pattern", values: "REGEX,...", usage: "only files whose names match"},
		{name: "-size", values: "BYTES", usage: "only the start of each file, or its end if negative"},
		{name: "-size_limit_mb", values: "MB", usage: "stop at this much in all; -1 for no limit (default 10240)"},
		{name: "-out", values: "DIR", usage: "write DIR/NODE/CONTAINER instead of stdout"},
		{name: "-f", usage: "go on printing new lines until the application ends"},
		{name: "-show_container_log_info", usage: "list the files, not their contents"},
		{name: "-show_application_log_info", usage: "list the containers that have logs"},
		{name: "-list_nodes", usage: "list the nodes that had logs"},
		{name: "-client_max_retries", values: "N", usage: "has no effect: a node is asked once"},
		{name: "-client_retry_interval_ms", values: "MS", usage: "has no effect"},
	},
	run: runLogs,
	hadoop: &hadoopRules{
		unsupported:   map[string][]string{federation: {"-clusterId"}},
		unknownStatus: statusReturned,
	},
}

// A logPrinter is one of the forms of output of logs: whole files (logDumper), new lines (logFollower) or a list (logLister).
type logPrinter interface {
	print(yarnclient.LogFile) error
	finish(ended bool) error
}

func runLogs(ctx context.Context, c *commandLine) error {
	query, err := parseLogQuery(c)
	if err != nil {
		return misusef("%w", err)
	}
	printer, err := chooseLogPrinter(c)
	if err != nil {
		return err
	}
	if c.has("-client_max_retries") || c.has("-client_retry_interval_ms") {
		notef(c.command, "warning: -client_max_retries and -client_retry_interval_ms have no effect: a node is asked once")
	}
	store, err := readLogStore(c.config)
	if err != nil {
		return err
	}
	return withClient(c.config, func(cluster *yarnclient.Client) error {
		reader := cluster.NewLogReader(store, query)
		if err := probeRM(ctx, cluster); err != nil {
			reader.WithoutRM(explainUnreachable(err, c.config, clientAddressKey))
		}
		return readLogs(ctx, c, reader, printer)
	})
}

// readLogStore reads the settings that say where aggregated logs are.
func readLogStore(c *conf.Config) (logagg.Settings, error) {
	withHDFS, err := c.With("hdfs-site.xml")
	if err != nil {
		return logagg.Settings{}, err
	}
	r := withHDFS.Reader()
	return logagg.ReadSettings(r), r.Err()
}

func readLogs(ctx context.Context, c *commandLine, reader *yarnclient.LogReader, printer logPrinter) error {
	found := false
	visit := func(f yarnclient.LogFile) error {
		found = true
		return printer.print(f)
	}
	outcome, err := reader.Read(ctx, visit)
	for start := time.Now(); c.has("-f") && err == nil && !outcome.Ended; {
		yarnclient.WaitToPoll(ctx, start)
		outcome, err = reader.Read(ctx, visit)
	}
	if found { // also after an interruption, so that incomplete lines are printed
		err = errors.Join(err, printer.finish(outcome.Ended))
	}
	if err != nil {
		return err
	}
	for _, gap := range outcome.Missing {
		notef(c.command, "%v", gap)
	}
	if !found {
		return returnedf("found no logs")
	}
	return nil
}

func parseLogQuery(c *commandLine) (q yarnclient.LogQuery, err error) {
	q = yarnclient.LogQuery{Owner: c.value("-appOwner"), Following: c.has("-f")}
	if err := parseLogIDs(c, &q); err != nil {
		return q, err
	}
	// With -containerId, Hadoop accepts a -nodeAddress that has no port. Such a one is ignored, since the id is enough.
	if c.has("-nodeAddress") && (!c.has("-containerId") || strings.Contains(c.value("-nodeAddress"), ":")) {
		q.Node, err = parseNodeID(c.value("-nodeAddress"))
		if err != nil {
			return q, err
		}
	}
	for _, word := range c.list("-am") {
		n := int64(yarnclient.AllAMs)
		if !strings.EqualFold(word, "ALL") {
			n, err = wholeNumber("-am", word, yarnclient.LatestAM, math.MaxInt32)
			if err != nil || n == 0 {
				return q, fmt.Errorf("-am: %q is not ALL, -1 for the latest, or a number from 1", word)
			}
		}
		q.AMs = append(q.AMs, int(n))
	}
	q.Wants, err = parseLogNames(c)
	return q, err
}

// parseLogIDs takes the application from whichever ids are given, which must agree.
func parseLogIDs(c *commandLine, q *yarnclient.LogQuery) (err error) {
	var apps []yarn.AppID
	if c.has("-applicationId") {
		q.App, err = yarn.ParseAppID(c.value("-applicationId"))
		if err != nil {
			return err
		}
		apps = append(apps, q.App)
	}
	if c.has("-applicationAttemptId") {
		q.Attempt, err = yarn.ParseAttemptID(c.value("-applicationAttemptId"))
		if err != nil {
			return err
		}
		apps = append(apps, q.Attempt.App)
	}
	if c.has("-containerId") {
		q.Container, err = yarn.ParseContainerID(c.value("-containerId"))
		if err != nil {
			return err
		}
		apps = append(apps, q.Container.Attempt.App)
	}
	apps = slices.Compact(apps)
	switch len(apps) {
	case 0:
		return errors.New("give -applicationId, -applicationAttemptId or -containerId")
	case 1:
		q.App = apps[0]
		return nil
	}
	return fmt.Errorf("the ids belong to different applications, %v and %v", apps[0], apps[1])
}

func parseLogNames(c *commandLine) (wants func(string) bool, err error) {
	files := c.list("-log_files")
	patterns := c.list("-log_files_pattern")
	switch {
	case len(files) > 0 && len(patterns) > 0:
		return nil, errors.New("give -log_files or -log_files_pattern, not both")
	case len(files) > 0 && !slices.Contains(files, "ALL") && !slices.Contains(files, "*"):
		return func(name string) bool { return slices.Contains(files, name) }, nil
	case slices.Contains(patterns, "ALL"):
		patterns = nil
	}
	// Each pattern gets a group, so that a flag such as (?i) applies to it alone. With no pattern, every name matches.
	patterns = each(patterns, func(pattern string) string { return "(?:" + pattern + ")" })
	pattern, err := regexp.Compile(strings.Join(patterns, "|"))
	if err != nil {
		return nil, fmt.Errorf("-log_files_pattern: %w", err)
	}
	return pattern.MatchString, nil
}

func chooseLogPrinter(c *commandLine) (logPrinter, error) {
	forms := c.among("-f", "-out", "-show_container_log_info", "-show_application_log_info", "-list_nodes")
	if c.has("-out") && c.has("--json") {
		forms = append(forms, "--json")
	}
	if len(forms) > 1 {
		return nil, misusef("%s does not go with %s", forms[0], forms[1])
	}
	size, errSize := c.number("-size", math.MaxInt64, -math.MaxInt64, math.MaxInt64)
	limit, errLimit := c.number("-size_limit_mb", 10240, math.MinInt64, math.MaxInt64)
	if err := errors.Join(errSize, errLimit); err != nil {
		return nil, err
	}
	part := &logWindow{size: size, limitMB: min(limit, math.MaxInt64>>20)}
	switch {
	case c.has("-f") && size >= 0 && c.has("-size"):
		return nil, misusef("with -f, -size says how far back to start, so it is negative")
	case len(forms) == 1 && !c.has("-f") && !c.has("-out"):
		return &logLister{commandLine: c}, nil
	case c.has("-f") || c.has("--json"):
		return newLogFollower(part, c.has("--json")), nil
	}
	return newLogDumper(part, c.value("-out"))
}
