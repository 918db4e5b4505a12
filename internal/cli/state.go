package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm"
	"heddle/internal/rm/hadoopstore"
	"heddle/internal/yarn"
)

var stateCommand = command{
	name:     "state",
	synopsis: "import [--dry-run] [--skip-unreadable] [--json] [--conf DIR] [-D key=value]...",
	summary:  "Import the state of Hadoop's ResourceManager, so that its applications go on",
	about: `Reads the store that the configuration names for Hadoop's ResourceManager, in ZooKeeper, on a file system or in
LevelDB, and writes Heddle's state from it: live and ended applications, keys, delegation tokens, node labels and attributes.
Queues that were changed by API come over too, from the store that yarn.scheduler.configuration.store.class names.
Stop Hadoop's ResourceManager first. Run this on its machine, as the user and with the settings that Heddle's will have.
It never changes Hadoop's store, never overwrites Heddle's state, and can be run again if it is cut short.`,
	examples: []string{
		"sudo -u yarn heddle state import --conf /etc/hadoop/conf --dry-run",
		"sudo -u yarn heddle state import --conf /etc/hadoop/conf -D heddle.resourcemanager.state-dir=/var/lib/heddle",
	},
	options: []option{
		confOption,
		overrideOption,
		jsonOption,
		{name: "--dry-run", usage: "show what would come over, and write nothing; Hadoop's ResourceManager may be running"},
		{name: "--skip-unreadable", usage: "import the rest, although some records cannot be taken over"},
	},
	operands: oneOperand,
	run:      importState,
}

// importTimeout ends an import whose servers have stopped answering.
const importTimeout = 30 * time.Minute

func importState(ctx context.Context, c *commandLine) error {
	if c.operand() != "import" {
		return usagef("write it as `heddle state import`")
	}
	config, err := c.configSource().load()
	if err != nil {
		return err
	}
	settings, _, err := rm.ParseSettings(config)
	_, auditErr := conf.Audit(config, conf.ResourceManager)
	if err := errors.Join(err, auditErr); err != nil {
		return fmt.Errorf("the ResourceManager would not start with this configuration:\n%w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))

	running := settings.CheckStopped(ctx, log) // before the store is read, so that no change comes after that
	state, err := settings.ReadHadoopState(ctx, log)
	if err != nil {
		return err
	}
	dryRun := c.has("--dry-run")
	err = state.CheckVacant(ctx)
	if err == nil && !dryRun {
		err = running
	}
	if err != nil && !dryRun {
		return err
	}
	if err == nil && len(state.Faults) > 0 && !c.has("--skip-unreadable") {
		err = fmt.Errorf("nothing is imported, since %s cannot be taken over; mend what is named above, or add --skip-unreadable",
			plural(len(state.Faults), "record"))
	}
	if err == nil && !dryRun {
		if err := state.Write(ctx); err != nil {
			return err
		}
	}
	report := newImportReport(state, err == nil && !dryRun)
	if running != nil {
		report.Notes = append(report.Notes, hadoopstore.Fault{Record: report.From, Reason: "its ResourceManager is running, so this may change"})
	}
	return errors.Join(c.show(printable(report.text(err == nil)), report), err)
}

type importReport struct {
	Imported            bool                `json:"imported"`
	From                string              `json:"from"`
	To                  string              `json:"to"`
	Live                []importedApp       `json:"live"`
	Ended               int                 `json:"ended"`
	Attempts            int                 `json:"attempts"`
	AMRMKeys            int                 `json:"amrmKeys"`
	DelegationKeys      int                 `json:"delegationKeys"`
	DelegationTokens    int                 `json:"delegationTokens"`
	Labels              int                 `json:"labels"`
	LabelledNodes       int                 `json:"labelledNodes"`
	HostsWithAttributes int                 `json:"hostsWithAttributes"`
	Epoch               int64               `json:"epoch"`
	Queues              *importedQueues     `json:"queues,omitempty"`
	Unreadable          []hadoopstore.Fault `json:"unreadable"`
	Notes               []hadoopstore.Fault `json:"notes"`

	onlyQueues bool
}

type importedQueues struct {
	From       string `json:"from"`
	Version    int64  `json:"version"`
	Properties int    `json:"properties"`
}

type importedApp struct {
	ID        string    `json:"id"`
	User      string    `json:"user"`
	Queue     string    `json:"queue"`
	Name      string    `json:"name"`
	Type      string    `json:"type"`
	Submitted time.Time `json:"submitted"`
	AMNode    string    `json:"amNode,omitempty"`
}

func newImportReport(state *rm.Import, imported bool) *importReport {
	r := &importReport{
		Imported: imported, From: state.From, To: state.To, Live: []importedApp{}, Ended: len(state.Ended), Epoch: state.Epoch,
		DelegationKeys: len(state.Delegations.Keys), DelegationTokens: len(state.Delegations.Tokens),
		Labels: len(state.Labelling.Labels), LabelledNodes: len(state.Labelling.Nodes), HostsWithAttributes: len(state.Attributes),
		Unreadable: append([]hadoopstore.Fault{}, state.Faults...), Notes: append([]hadoopstore.Fault{}, state.Notes...),
	}
	if stored := state.SchedulerConf; stored != nil {
		r.Queues = &importedQueues{From: state.QueuesFrom, Version: stored.Revision.Version, Properties: len(stored.Revision.Values)}
		r.onlyQueues = r.From == ""
		r.From = cmp.Or(r.From, state.QueuesFrom)
	}
	for _, key := range []yarn.MasterKey{state.AMRMKeys.Current, state.AMRMKeys.Next} {
		if !key.IsZero() {
			r.AMRMKeys++
		}
	}
	for _, app := range state.Ended {
		r.Attempts += len(app.Attempts)
	}
	for i := range state.Apps {
		app := &state.Apps[i]
		live := importedApp{
			ID: app.ID.String(), User: app.User, Queue: app.Queue, Name: app.Submission.Name, Type: app.Submission.Type,
			Submitted: app.Submitted.UTC(),
		}
		if n := len(app.Attempts); n > 0 && app.Attempts[n-1].State == yarn.AttemptRunning {
			live.AMNode = app.Attempts[n-1].AM.Node.String()
		}
		r.Live = append(r.Live, live)
		r.Attempts += len(app.Attempts)
	}
	return r
}

func (r *importReport) countRecords(out *strings.Builder) {
	fmt.Fprintf(out, "%s and %d ended, with %s\n", plural(len(r.Live), "live application"), r.Ended, plural(r.Attempts, "attempt"))
	fmt.Fprintf(out, "%s, and %s with %s\n",
		plural(r.AMRMKeys, "AMRM key"), plural(r.DelegationTokens, "delegation token"), plural(r.DelegationKeys, "key"))
	fmt.Fprintf(out, "%s, on %s\n", plural(r.Labels, "node label"), plural(r.LabelledNodes, "node"))
	fmt.Fprintf(out, "Node attributes of %s\n", plural(r.HostsWithAttributes, "host"))
	fmt.Fprintf(out, "Container ids go on from epoch %d\n", r.Epoch)
}

func (r *importReport) text(succeeded bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "From: %s\nTo:   %s\n\n", r.From, r.To)
	if !r.onlyQueues {
		r.countRecords(&out)
	}
	if q := r.Queues; q != nil {
		fmt.Fprintf(&out, "Version %d of the queues, with %s, from %s\n", q.Version, plural(q.Properties, "setting"), q.From)
	}

	table := section(&out, "Live applications", len(r.Live))
	for _, app := range r.Live {
		where := "no AM on a node"
		if app.AMNode != "" {
			where = "AM on " + app.AMNode
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%.60s\n",
			app.ID, oneLine(app.User), oneLine(app.Queue), app.Submitted.Format(time.RFC3339), oneLine(where), oneLine(app.Name))
	}
	_ = table.Flush() // a strings.Builder takes it all
	listFaults(&out, "Notes", r.Notes)
	listFaults(&out, "Cannot be taken over", r.Unreadable)
	switch {
	case r.Imported:
		out.WriteString("\nImported. Start Heddle's ResourceManager now, with the same settings.\n")
	case succeeded:
		out.WriteString("\nThis was a dry run, and nothing is written.\n")
	}
	return out.String()
}

func listFaults(out *strings.Builder, heading string, faults []hadoopstore.Fault) {
	if len(faults) > 0 {
		fmt.Fprintf(out, "\n%s:\n", heading)
	}
	for _, fault := range faults {
		fmt.Fprintf(out, "  %s: %s\n", oneLine(fault.Record), oneLine(fault.Reason))
	}
}
