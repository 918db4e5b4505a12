package cli

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/schedconf"
	"heddle/internal/webclient"
	"heddle/internal/yarnclient"
)

var schedulerConfCommand = command{
	name: "schedulerconf",
	synopsis: "[-add QUEUES] [-remove PATHS] [-update QUEUES] [-global SETTINGS] [--dry-run]\n" +
		"         | -getconf | -history [COUNT] | -rollback VERSION [--dry-run] | -format [--dry-run]",
	summary: "Add, change or remove queues on a running cluster, and see or undo such changes",
	about: `Changes the Capacity Scheduler's queues, as Hadoop's ` + "`yarn schedulerconf`" + ` does, if the ResourceManager's
` + schedconf.StoreKey + ` names a mutable store. One command is one change, which is all or nothing.
QUEUES is 'PATH:key=value,key=value;PATH:key=value'. A comma in a value is written \, and key= removes the key.
A queue must be stopped before it is removed. -history, -rollback and --dry-run need Heddle's ResourceManager.`,
	examples: []string{
		"heddle schedulerconf -add root.etl:capacity=30 -update root.default:capacity=70 --dry-run",
		`heddle schedulerconf -update 'root.etl:acl_submit_applications=ann\,bob'`,
		"heddle schedulerconf -update root.etl:state=STOPPED",
		"heddle schedulerconf -remove root.etl -update root.default:capacity=100",
		"heddle schedulerconf -rollback 7",
	},
	options: []option{
		{name: "-add", alias: "-addQueues", values: "QUEUES", usage: "add queues, with their settings"},
		{name: "-remove", alias: "-removeQueues", values: "PATHS", usage: "remove queues; a semicolon separates their paths"},
		{name: "-update", alias: "-updateQueues", values: "QUEUES", usage: "change the settings of queues"},
		{name: "-global", alias: "-globalUpdates", values: "SETTINGS", usage: "set whole keys, as in key=value,key=value"},
		{name: "-getconf", usage: "print the configuration, as a capacity-scheduler.xml"},
		{name: "-format", alias: "-formatConfig", usage: "replace it all by the ResourceManager's capacity-scheduler.xml"},
		{name: "-history", values: "[COUNT]", usage: "list who has changed what, the newest first (default 20 changes)"},
		{name: "-rollback", values: "VERSION", usage: "make a new version that is the same as an earlier one"},
		{name: "--dry-run", usage: "only show what would change, and for whom"},
	},
	run:    runSchedulerConf,
	hadoop: &hadoopRules{failedStatus: statusReturned},
}

var updateFlags = []string{"-add", "-remove", "-update", "-global"}

func runSchedulerConf(ctx context.Context, c *commandLine) error {
	verbs := c.among("-getconf", "-format", "-history", "-rollback")
	if at := slices.IndexFunc(updateFlags, c.has); at >= 0 {
		verbs = append(verbs, updateFlags[at])
	}
	switch {
	case len(verbs) == 0:
		return misusef("say what to do: -add, -remove, -update, -global, -getconf, -history, -rollback or -format")
	case len(verbs) > 1:
		return misusef("%s does not go with %s", verbs[0], verbs[1])
	case c.has("--dry-run") && (c.has("-getconf") || c.has("-history")):
		return misusef("--dry-run does not go with %s", verbs[0])
	}
	c.verb = verbs[0]
	settings, err := yarnclient.ParseSettings(c.config)
	if err != nil {
		return err
	}
	switch c.verb {
	case "-getconf":
		return printSchedulerConf(ctx, c, settings)
	case "-history":
		return printConfHistory(ctx, c, settings)
	}
	return changeSchedulerConf(ctx, c, settings)
}

func changeSchedulerConf(ctx context.Context, c *commandLine, settings yarnclient.Settings) error {
	call, action, err := confChangeOf(c)
	if err != nil {
		return err
	}
	if c.has("--dry-run") {
		// The route is one that Hadoop lacks, since Hadoop would ignore a parameter, and make the change.
		call.method = http.MethodPost
		call.route = internalapi.ConfPreviewRoute
		call.query.Set("action", action)
		return showPreview(ctx, c, settings, call, "change")
	}
	return sendWeb(ctx, c.config, settings, call, func(host string, reply *http.Response) error {
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %w", confFailures[action], confRefusal(host, reply))
		}
		warnings := append([]string{}, reply.Header.Values(rest.WarningHeader)...)
		for _, warning := range warnings {
			notef(c.command, "warning: %s", warning)
		}
		done := "Configuration changed successfully.\n"
		if action == schedconf.ActionFormat {
			done = "Configuration under store successfully formatted.\n"
		}
		return c.show(done, map[string]any{"done": action, "warnings": warnings})
	})
}

// confFailures are Hadoop's words.
var confFailures = map[string]string{
	schedconf.ActionUpdate:   "Configuration change unsuccessful",
	schedconf.ActionRollback: "Configuration change unsuccessful",
	schedconf.ActionFormat:   "Failed to format scheduler configuration",
}

// confRefusal reads the body of a 400 as text, since Hadoop labels that as JSON.
func confRefusal(host string, reply *http.Response) error {
	if reply.StatusCode == http.StatusBadRequest {
		text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20)) // what has arrived is all that can be shown
		return errors.New(string(text))
	}
	if reply.StatusCode == http.StatusNotFound {
		return errNotHeddle(host, reply)
	}
	return fmt.Errorf("%s answered %s", host, webclient.Refusal(reply))
}

func confChangeOf(c *commandLine) (call webCall, action string, err error) {
	call = webCall{query: url.Values{}}
	switch c.verb {
	case "-format":
		call.method = http.MethodGet
		call.route = rest.SchedulerConfRoot + "/format"
		return call, schedconf.ActionFormat, nil
	case "-rollback":
		version, err := c.number("-rollback", 0, 1, math.MaxInt64)
		call.method = http.MethodPost
		call.route = rest.SchedulerConfRoot + "/rollback"
		call.query.Set("version", strconv.FormatInt(version, 10))
		return call, schedconf.ActionRollback, err
	}
	update, err := parseConfUpdate(c.given)
	if err != nil {
		return call, "", misusef("%w", err)
	}
	call.method = http.MethodPut
	call.route = rest.SchedulerConfRoot
	call.contentType = "application/xml"
	call.body, err = update.XML()
	return call, schedconf.ActionUpdate, err
}

// parseConfUpdate reads Hadoop's grammar. Beyond it, a value may hold = and :, and a flag may be repeated. Hadoop: SchedConfCLI.
func parseConfUpdate(given map[string][]string) (*schedconf.Update, error) {
	items := func(flag string) []string {
		blank := func(item string) bool { return strings.TrimSpace(item) == "" }
		return slices.DeleteFunc(strings.Split(strings.Join(given[flag], ";"), ";"), blank)
	}
	var errs []error
	queues := func(flag string) (all []schedconf.QueueUpdate) {
		for _, item := range items(flag) {
			path, settings, _ := strings.Cut(item, ":")
			params, err := parseConfParams(flag, settings)
			errs = append(errs, err)
			all = append(all, schedconf.QueueUpdate{Path: strings.TrimSpace(path), Params: params})
			if strings.Contains(path, "=") {
				errs = append(errs, fmt.Errorf("%s %q: write the queue's path and a colon before its settings", flag, item))
			}
		}
		return all
	}
	update := &schedconf.Update{Remove: each(items("-remove"), strings.TrimSpace), Add: queues("-add"), Update: queues("-update")}
	var err error
	update.Global, err = parseConfParams("-global", strings.Join(given["-global"], ","))
	if err == nil && len(update.Paths())+len(update.Global) == 0 {
		err = errors.New("the change is empty; name a queue or a setting")
	}
	return update, errors.Join(append(errs, err)...)
}

// confParam matches one key=value, up to a comma that is not escaped.
var confParam = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\\,|[^,])+`) })

func parseConfParams(flag, text string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range confParam().FindAllString(text, -1) {
		key, value, isPair := strings.Cut(strings.ReplaceAll(pair, `\`, ""), "=")
		key = strings.TrimSpace(key)
		if !isPair || key == "" {
			return nil, fmt.Errorf(`%s %q: Specify configuration key value as confKey=confVal. Write a comma in a value as \,`, flag, pair)
		}
		params[key] = value
	}
	return params, nil
}

// fetchSchedulerConf reads XML, since Hadoop's JSON for one property is not a list in every version.
func fetchSchedulerConf(ctx context.Context, c *conf.Config, settings yarnclient.Settings) (values map[string]string, err error) {
	call := webCall{method: http.MethodGet, route: rest.SchedulerConfRoot, accept: "application/xml"}
	err = sendWeb(ctx, c, settings, call, func(host string, reply *http.Response) error {
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %w", "Failed to get scheduler configuration", confRefusal(host, reply))
		}
		text, err := io.ReadAll(io.LimitReader(reply.Body, 8*schedconf.MaxBytes))
		if err == nil {
			values, err = conf.ParseValues(host, text)
		}
		return err
	})
	return values, err
}

type confProperty struct {
	Name  string `xml:"name" json:"name"`
	Value string `xml:"value" json:"value"`
}

func printSchedulerConf(ctx context.Context, c *commandLine, settings yarnclient.Settings) error {
	values, err := fetchSchedulerConf(ctx, c.config, settings)
	if err != nil {
		return err
	}
	properties := each(schedconf.Values(values).Keys(), func(key string) confProperty { return confProperty{key, values[key]} })
	text, err := xml.MarshalIndent(struct {
		XMLName    xml.Name       `xml:"configuration"`
		Properties []confProperty `xml:"property"`
	}{Properties: properties}, "", "  ")
	if err != nil {
		return err
	}
	return c.show(printable(xml.Header+string(text)+"\n"), properties)
}

type confEdit struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

type confChange struct {
	Version int64      `json:"version"`
	Time    time.Time  `json:"time"`
	User    string     `json:"user"`
	Action  string     `json:"action"`
	Edits   []confEdit `json:"edits"`
}

func printConfHistory(ctx context.Context, c *commandLine, settings yarnclient.Settings) error {
	count, err := c.number("-history", 20, 1, math.MaxInt32)
	if err != nil {
		return err
	}
	var answer struct {
		History struct {
			Change []struct {
				VersionID, Time int64
				User, Action    string
				Edit            []confEdit
			}
		}
	}
	if err := getWebJSON(ctx, c.config, settings, rest.SchedulerConfRoot+"/history", &answer); err != nil {
		return err
	}
	var out strings.Builder
	changes := []confChange{}
	all := answer.History.Change
	for _, one := range all[:min(int(count), len(all))] {
		change := confChange{one.VersionID, time.UnixMilli(one.Time).UTC(), one.User, one.Action, append([]confEdit{}, one.Edit...)}
		changes = append(changes, change)
		fmt.Fprintf(&out, "Version %d: %s by %s at %s\n", change.Version, change.Action, oneLine(change.User), change.Time.Format(time.RFC3339))
		for _, edit := range change.Edits {
			fmt.Fprintf(&out, "  %s: %s -> %s\n", oneLine(edit.Key), oneLine(cmp.Or(edit.From, "(none)")), oneLine(cmp.Or(edit.To, "(none)")))
		}
	}
	if more := len(all) - len(changes); more > 0 {
		fmt.Fprintf(&out, "%s before these; -history %d lists all\n", plural(more, "change"), len(all))
	}
	return c.show(printable(out.String()), changes)
}
