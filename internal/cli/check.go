package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/nm"
	"heddle/internal/rm"
	"heddle/internal/rm/schedconf"
	"heddle/internal/yarn"
)

var checkCommand = command{
	name:     "check",
	synopsis: "[DIR|FILE] [--strict] [--role ROLE] [--live] [--harmless] [--json] [-D key=value]...",
	summary:  "Check a configuration, and report what a move from Hadoop would take",
	about: `Reads a configuration, and the files that it names, as the daemons would. It starts nothing, changes nothing
and, without --live, contacts no server. It prints a verdict, what would stop working and for whom, the other warnings,
the steps from Hadoop's daemons to Heddle's, and each queue's effective limits. It exits 0 if the configuration loads.
DIR defaults to $YARN_CONF_DIR, else $HADOOP_CONF_DIR. A FILE is checked with the site files that are beside it.
If the queue file is beside it too, it also prints whose applications FILE would place in another queue.`,
	examples: []string{
		"heddle check /etc/hadoop/conf",
		"heddle check --strict --role none capacity-scheduler.xml",
		"sudo -u yarn heddle check --role nodemanager /etc/hadoop/conf",
		"heddle check fair-scheduler.xml --json",
	},
	options: []option{
		confOption,
		overrideOption,
		jsonOption,
		{name: "--strict", usage: "fail on warnings too"},
		{name: "--role", values: "ROLE", usage: "this machine's ROLE: resourcemanager or nodemanager checks its start, none only the files"},
		{name: "--live", usage: "also ask name servers, and log in to LDAP, and to Kerberos with each keytab that is here"},
		{name: "--harmless", usage: "list the settings that make no difference here"},
	},
	operands: oneOperand,
	run:      runCheck,
}

// A machineRole says what the machine that runs the check is to the cluster.
type machineRole struct {
	daemons        conf.Role // whose settings are checked
	runsHere       bool      // the daemon is to run on this machine, so what would stop it here is an error
	withoutMachine bool      // findings that depend on this machine are left out
	live           bool      // other servers may be contacted
}

var machineRoles = map[string]machineRole{
	"":                {daemons: conf.Both},
	"none":            {daemons: conf.Both, withoutMachine: true},
	"resourcemanager": {daemons: conf.ResourceManager, runsHere: true},
	"nodemanager":     {daemons: conf.NodeManager, runsHere: true},
}

func runCheck(ctx context.Context, c *commandLine) error {
	role, known := machineRoles[strings.ToLower(c.value("--role"))]
	if !known {
		return usagef("--role: %q is not resourcemanager, nodemanager or none", c.value("--role"))
	}
	source := c.configSource()
	target := cmp.Or(c.operand(), conf.Dir(source.dir))
	if target == "" {
		return usagef("name a directory or a file, or set HADOOP_CONF_DIR")
	}
	role.live = c.has("--live")
	if role.live && role.withoutMachine {
		return usagef("--live tries this machine's logins, which --role none leaves out; drop one of the two")
	}
	if !role.live {
		disableDNS()
	}
	report := check(ctx, checkedConfig{configSource: configSource{target, source.overrides}}, role)
	if err := c.show(printable(report.text(c.has("--harmless"))), report); err != nil {
		return err
	}
	if !report.Loads || c.has("--strict") && len(report.Warnings) > 0 {
		return exitStatus(1)
	}
	return nil
}

// disableDNS leaves this process only /etc/hosts to resolve names with. The daemons' code looks up the hosts that the
// files name, which may belong to another network, and check promises to contact no server.
func disableDNS() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("heddle check asks no name server")
	}}
}

// check validates a configuration with the daemons' own code. After an error it goes on with whatever can still be
// read, so that one run reports every problem.
func check(ctx context.Context, checked checkedConfig, role machineRole) *checkReport {
	target, overrides := checked.dir, checked.overrides
	report := newCheckReport(role.withoutMachine)
	c, queueFile, err := checked.load()
	report.add(&report.Errors, err)
	if c == nil {
		return report
	}
	if err != nil {
		report.add(&report.Notes, errors.New("the rest is checked without the site file that cannot be read, and may change with it"))
	}
	isSite := queueFile == rm.CapacityFile && filepath.Base(target) != rm.CapacityFile
	var hadoopStore, hadoopQueues string
	if role.daemons&conf.ResourceManager != 0 {
		manager, warnings, err := rm.ParseSettingsWith(c, queueFile)
		if manager.Queues() == nil && isSite && !role.withoutMachine && manager.HasStoredQueues() {
			manager, warnings, err = rm.ParseSettings(c) // the daemon starts without the file, and only warns of it
		}
		report.addFindings(conf.Findings{Warnings: warnings, Err: err})
		report.addFindings(manager.CheckStart(ctx, role.runsHere))
		if role.live {
			report.addFindings(manager.CheckLive(ctx))
		}
		report.addQueues(manager)
		report.addMoves(manager, target, overrides)
		hadoopStore = manager.HadoopStore()
		hadoopQueues = manager.HadoopQueueStore()
		report.QueuesInStore = manager.HasMutableQueues()
		if report.QueuesInStore {
			report.add(&report.Notes, noteOfStoredQueues)
		}
	}
	if role.daemons&conf.NodeManager != 0 {
		node, err := nm.ParseSettings(c)
		report.addFindings(conf.Findings{Warnings: node.Warnings(), Err: err})
		report.addFindings(node.CheckStart(ctx, role.runsHere))
		if role.live {
			report.addFindings(node.CheckLive(ctx))
		}
	}
	_, logErr := newLog(c)
	unread, auditErr := conf.Audit(c, role.daemons)
	report.addFindings(conf.Findings{Warnings: unread, Err: errors.Join(logErr, auditErr)})
	report.addEach(&report.Harmless, conf.Harmless(c, role.daemons))
	report.conclude()
	if isSite && role.daemons == conf.Both {
		report.Steps = report.migrationSteps(c, c.Path("."), hadoopStore, hadoopQueues)
	}
	return report
}

func (r *checkReport) addQueues(manager rm.Settings) {
	queues := manager.Queues()
	if queues == nil {
		return
	}
	r.Scheduler = queues.Rules().Name
	for _, q := range queues.Describe(yarn.Resource{}) {
		entry := queueEntry{Path: q.Path, Leaf: q.Leaf, Limits: []limitEntry{}}
		for _, l := range q.Limits {
			entry.Limits = append(entry.Limits, limitEntry(l))
		}
		r.Queues = append(r.Queues, entry)
	}
}

// addMoves compares a file with the configuration of its directory, if that has a queue file and loads.
func (r *checkReport) addMoves(candidate rm.Settings, target string, overrides []string) {
	if !isFile(target) || candidate.Queues() == nil {
		return
	}
	c, err := conf.Load(filepath.Dir(target), overrides)
	if err != nil {
		return
	}
	if _, err := os.Stat(rm.QueueFile(c)); err != nil {
		return
	}
	if installed, _, _ := rm.ParseSettings(c); installed.Queues() != nil { // its other mistakes do not matter here
		r.Moves = newMovesJSON(candidate.PlacementChangesFrom(installed))
	}
}

var noteOfStoredQueues = &conf.Error{
	At: conf.Property{Name: schedconf.StoreKey},
	Problem: "the ResourceManager keeps the queues in its store, and reads the queue file only for their first version and at " +
		"`heddle schedulerconf -format`",
	Fix: "`heddle schedulerconf -getconf` prints the running ones, as a file that can be checked",
}
