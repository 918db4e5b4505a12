package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/rm"
	"heddle/internal/rm/schedconf"
	"heddle/internal/sim"
	"heddle/internal/sim/history"
	simreport "heddle/internal/sim/report"
	"heddle/internal/sim/workload"
	"heddle/internal/yarnclient"
)

// unfinishedStatus is the exit status when the report is complete, but some job in it did not finish.
const unfinishedStatus = 3

var simulateCommand = command{
	name: "simulate",
	synopsis: "WORKLOAD | LOG | --history ADDRESS [--since TIME] [--save FILE]\n" +
		"         [--conf DIR] [-D key=value]... [--compare DIR] [--change key=value]... [--seed N] [--json] [--html FILE]",
	summary: "Try a configuration on a workload, in virtual time",
	about: `Plays a workload against the real scheduler, and shows each queue's waits and their reasons, use, locality and
preemptions. With --compare or --change it plays the same work under a second configuration, B, and shows who gains
and who loses. It exits 3 if some job did not finish. A workload is a YAML file such as:

  nodes:
    - {count: 20, memory: 64g, vcores: 16, rack: [r1, r2]}
  jobs:
    - name: report
      queue: default
      user: alice
      rate: 30/h
      until: 8h
      stages:
        - {tasks: 200, memory: 4g, duration: {uniform: [1m, 5m]}, locality: {replicas: 3}}
        - {tasks: 10, memory: 8g, duration: 2m}

A LOG is a supercomputer's, in the Standard Workload Format, gzipped or not. Each job is a gang with no
ApplicationMaster, and its estimate is its time limit. Without --conf it is played first come, first served with
backfill, on a node for each processor. To play it on your own nodes, name it in a workload in place of jobs:

  log: {file: kth-sp2.swf.gz, memory: 4g, vcores: 1, queue: batch}`,
	examples: []string{
		"heddle simulate day.yaml --conf /etc/hadoop/conf",
		"heddle simulate day.yaml --change yarn.scheduler.capacity.root.etl.maximum-capacity=60",
		"heddle simulate kth-sp2.swf.gz --json",
		"heddle simulate --history rm.example.com:8088 --since 24h --save day.yaml --compare ./new-conf --html day.html",
	},
	options: []option{
		confOption,
		overrideOption,
		jsonOption,
		{name: "--compare", values: "DIR", usage: "take configuration B from DIR, or from a file of queues"},
		{
			name:    "--change",
			values:  "key=value",
			usage:   "set key=value in configuration B alone; may be repeated",
			check:   checkOverride,
			repeats: true,
		},
		{name: "--seed", values: "N", usage: "draw random times and locations from seed N (default 1)"},
		{name: "--history", values: "ADDRESS", usage: "take the workload from the ResourceManager whose web port is at ADDRESS"},
		{name: "--since", values: "TIME", usage: "take only the last TIME of that history, such as 24h"},
		{name: "--save", values: "FILE", usage: "also write that history to a new workload FILE, to edit"},
		{name: "--html", values: "FILE", usage: "also write the report, with plots, to FILE"},
	},
	operands: oneOperand,
	run:      runSimulate,
}

// A simulation holds the flags of one run of simulate.
type simulation struct {
	config  configSource // configuration A
	changes configSource // how B differs: its dir replaces A's, and its overrides go on top of A's
	seed    uint64
	address string // of --history
	save    string
	since   time.Duration
	asJSON  bool
	html    string

	storedQueues map[string]string // of the ResourceManager at address, if A's configuration is mutable
}

func runSimulate(ctx context.Context, c *commandLine) error {
	seed, errSeed := parseSeed(c)
	since, errSince := c.duration("--since")
	if err := errors.Join(errSeed, errSince); err != nil {
		return err
	}
	s := &simulation{
		config:  c.configSource(),
		changes: configSource{dir: c.value("--compare"), overrides: c.given["--change"]},
		seed:    seed,
		address: c.value("--history"),
		save:    c.value("--save"),
		since:   since,
		asJSON:  c.has("--json"),
		html:    c.value("--html"),
	}
	file := c.operand()
	switch {
	case (file == "") == (s.address == ""):
		return usagef("name either a workload file or --history ADDRESS")
	case file != "" && (s.save != "" || s.since != 0):
		return usagef("--save and --since go with --history")
	case s.dropsSite():
		return usagef("--compare %s would be read without the yarn-site.xml of A; put the two files in one directory", s.changes.dir)
	case s.html != "" && dfs.SameLocalFile(s.html, cmp.Or(file, s.save)):
		return usagef("--html %s would overwrite the workload; name another file", s.html)
	}
	return s.run(ctx, file)
}

func parseSeed(c *commandLine) (uint64, error) {
	if !c.has("--seed") {
		return 1, nil
	}
	seed, err := strconv.ParseUint(c.value("--seed"), 0, 64)
	if err != nil {
		return 0, usagef("--seed %q: give a whole number from 0", c.value("--seed"))
	}
	return seed, nil
}

// dropsSite reports whether B is a file with no yarn-site.xml beside it, while A has one. B would then also differ from A
// in all of that file's settings, without the user noticing.
func (s *simulation) dropsSite() bool {
	hasSite := func(target string) bool {
		if isFile(target) {
			target = filepath.Dir(target)
		}
		return target != "" && isFile(filepath.Join(target, "yarn-site.xml"))
	}
	return isFile(s.changes.dir) && !hasSite(s.changes.dir) && hasSite(conf.Dir(s.config.dir))
}

func (s *simulation) run(ctx context.Context, file string) error {
	work, err := s.workload(ctx, file)
	if err != nil {
		return err
	}
	if work.Log != nil && s.html != "" && dfs.SameLocalFile(s.html, work.Log.File) {
		return usagef("--html %s would overwrite the log; name another file", s.html)
	}
	names, prepared, err := s.prepare(work)
	if err != nil {
		return err
	}
	results := make([]*sim.Result, len(prepared))
	for i, one := range prepared {
		line := newProgressLine(os.Stderr)
		results[i], err = one.Run(ctx, func(p sim.Progress) {
			line.show("Run %d of %d: %d of %d jobs have ended, at %v", i+1, len(prepared), p.Ended, p.Jobs, p.Now.Round(time.Second))
		})
		line.clear()
		if err != nil {
			return err
		}
	}
	return s.print(simreport.New(work, s.seed, names, results))
}

func (s *simulation) workload(ctx context.Context, file string) (*workload.Workload, error) {
	if file != "" {
		return workload.Load(file)
	}
	site, _, err := loadTarget(conf.Dir(s.config.dir), s.config.overrides)
	if err != nil {
		return nil, err
	}
	settings, err := yarnclient.ParseSettings(site)
	if err != nil {
		return nil, err
	}
	line := newProgressLine(os.Stderr)
	source := history.Source{
		Address:  s.address,
		HTTP:     settings.HTTP,
		User:     settings.User,
		Progress: func(done, all int) { line.show("Read %d of %d applications", done, all) },
	}
	if s.since > 0 {
		source.Since = time.Now().Add(-s.since)
	}
	if err := s.readStoredQueues(ctx, source); err != nil {
		return nil, err
	}
	text, err := history.Read(ctx, source)
	line.clear()
	if err == nil && s.save != "" {
		err = writeNew(s.save, text)
	}
	if err != nil {
		return nil, err
	}
	return workload.Parse(cmp.Or(s.save, "history"), text)
}

// readStoredQueues asks for the queues that the history has run under, if A is a directory whose queue file does not have them.
func (s *simulation) readStoredQueues(ctx context.Context, source history.Source) error {
	target := conf.Dir(s.config.dir)
	c, _, err := loadTarget(target, s.config.overrides)
	if err != nil || isFile(target) {
		return err
	}
	if manager, _, _ := rm.ParseSettings(c); !manager.HasMutableQueues() { // prepare reports its mistakes
		return nil
	}
	s.storedQueues, err = history.ReadQueues(ctx, source)
	if err != nil {
		return fmt.Errorf("the queues are in the ResourceManager's store, and cannot be read: %w\n"+
			"To play the queue file in their place, add -D %s=file", err, schedconf.StoreKey)
	}
	return nil
}

// writeNew refuses to overwrite a file, since the user may have edited a workload that was saved before.
func writeNew(path string, text []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; remove it, or name another file", path)
	} else if err != nil {
		return err
	}
	_, err = f.Write(text)
	return errors.Join(err, f.Close())
}

// prepare checks both configurations before either is run.
func (s *simulation) prepare(work *workload.Workload) (names []string, prepared []*sim.Simulation, err error) {
	sides := []configSource{{conf.Dir(s.config.dir), s.config.overrides}}
	if work.IsLog() { // the environment's configuration is for another machine than the log's
		sides[0].dir = s.config.dir
	}
	if b := s.changes; b.dir != "" || len(b.overrides) > 0 {
		sides = append(sides, configSource{cmp.Or(b.dir, sides[0].dir), slices.Concat(sides[0].overrides, b.overrides)})
	}
	for i, source := range sides {
		side := checkedConfig{configSource: source}
		place := cmp.Or(side.dir, "the defaults")
		if s.storedQueues != nil && (i == 0 || s.changes.dir == "") {
			side.storedQueues = s.storedQueues
			place += " with the queues of " + s.address
		}
		name := strings.Join(append([]string{place}, side.overrides...), ", ")
		one, err := prepareOne(side, work, s.seed)
		if err != nil {
			return nil, nil, fmt.Errorf("under %s: %w", name, err)
		}
		names = append(names, name)
		prepared = append(prepared, one)
		warnOfSettings(side, name)
	}
	return names, prepared, nil
}

func prepareOne(side checkedConfig, work *workload.Workload, seed uint64) (*sim.Simulation, error) {
	if work.Log != nil && side.dir == "" {
		side.overrides = append(sim.LogDefaults(), side.overrides...)
	}
	c, queueFile, err := side.load()
	if err != nil {
		return nil, err
	}
	config, err := sim.ParseConfig(c, queueFile)
	if err != nil {
		return nil, err
	}
	return sim.New(config, work, seed)
}

// warnOfSettings prints the warnings about settings that are on the command line, since a misspelt change would seem to
// have no effect. Of the other warnings it prints only the count.
func warnOfSettings(side checkedConfig, name string) {
	others := 0
	report := check(context.Background(), side, machineRoles["none"])
	if report.QueuesInStore && side.storedQueues == nil {
		notef("simulate", "%s is played with its queue file, which need not have the ResourceManager's stored queues", name)
	}
	for _, warning := range report.Warnings {
		if slices.ContainsFunc(side.overrides, func(pair string) bool { return strings.HasPrefix(pair, warning.Setting+"=") }) {
			notef("simulate", "warning: %s", warning.text)
		} else {
			others++
		}
	}
	if others > 0 {
		notef("simulate", "'%s check' has %s for %s", program(), plural(others, "warning"), name)
	}
}

func (s *simulation) print(r simreport.Report) (err error) {
	if s.asJSON {
		err = printJSON(r)
	} else {
		_, err = fmt.Print(r.Text(oneLine))
	}
	if s.html != "" {
		var page bytes.Buffer
		err = errors.Join(err, r.HTML(&page), os.WriteFile(s.html, page.Bytes(), 0o666))
	}
	if err == nil && !r.Complete() {
		return exitStatus(unfinishedStatus)
	}
	return err
}
