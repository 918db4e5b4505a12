package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"

	"heddle/client"
	"heddle/internal/conf"
	"heddle/internal/local"
	"heddle/internal/taskrun"
)

var runCommand = command{
	name:     "run",
	synopsis: "[--local] [-n N | --each GLOB | --tasks FILE] [FLAGS] -- CMD...",
	summary:  "Run a command in containers, once for each input or many times",
	about: `Runs CMD as tasks, each in a container, and prints each one's output when it ends.
Fails if any task fails. Ctrl-C kills the application.

With --each or --tasks, a task's input takes the place of {} in CMD, or else follows it, and is
also in $HEDDLE_INPUT. A task whose input is on HDFS runs next to its blocks.

With --gang, the N copies start together, and one failure stops them all. Each gets RANK,
WORLD_SIZE, LOCAL_RANK, LOCAL_WORLD_SIZE, MASTER_ADDR, MASTER_PORT and HEDDLE_HOSTFILE.

No shell reads CMD. It runs on a node, in a directory with only the shipped files, so name it
by an absolute path, one that the node's PATH has, or ./NAME after --file.`,
	examples: []string{
		"heddle run --local -n 4 -- hostname",
		"heddle run --local --each '*.log' -- grep -c ERROR {}",
		"heddle run --local --image python:3-slim -- python -V",
		"heddle run --each 'hdfs:///logs/*.gz' --file count.py --retries 2 --output counts -- ./count.py {}",
		`heddle run -n 10 --memory 2g --queue etl -- sh -c 'echo "$HEDDLE_TASK on $NM_HOST"'`,
		"heddle run --gang -n 8 --gpus 1 --timeout 12h --retries 3 --file train.py -- python train.py",
	},
	options:  runOptions,
	operands: trailingOperands,
	run:      runTasks,
}

func runTasks(ctx context.Context, c *commandLine) error {
	job, err := parseJob(c)
	if err != nil {
		return err
	}
	source := c.configSource()
	if c.has("--local") {
		return runOnLocalCluster(ctx, source, job)
	}
	config, err := source.load()
	if err != nil {
		return err
	}
	return runJob(ctx, config, source.clientConfig(), job)
}

// clientConfig is the same configuration, as the public client takes it.
func (source configSource) clientConfig() client.Config {
	settings := map[string]string{}
	for _, pair := range source.overrides {
		name, value, _ := strings.Cut(pair, "=")
		settings[name] = value
	}
	return client.Config{Dir: source.dir, Settings: settings}
}

func runOnLocalCluster(ctx context.Context, source configSource, job taskrun.Job) error {
	if job.Detach {
		return usagef("the cluster of --local ends with this command, so --detach needs another; `heddle local` starts one")
	}
	job.Local = true
	// With two nodes, a task as large as a node fits on the one that does not hold the AM.
	options := local.Options{Nodes: 2, Racks: 1, Conf: source.dir, Overrides: source.overrides}
	return withCluster(ctx, "run", options, func(cluster *local.Cluster) error {
		return runJob(ctx, cluster.Config, client.Config{Dir: cluster.ConfDir()}, job)
	})
}

func runJob(ctx context.Context, c *conf.Config, config client.Config, job taskrun.Job) error {
	display := newRunDisplay(job)
	defer display.clear()
	out := display.output()
	out.HungUp = func() bool { return errors.Is(context.Cause(ctx), exitStatus(128+syscall.SIGHUP)) }
	return explainUnreachable(taskrun.Run(ctx, config, job, out), c, clientAddressKey)
}

var runAMCommand = command{
	name:     taskrun.AMCommand,
	about:    "Is the ApplicationMaster of `heddle run`, which starts this.",
	options:  []option{{name: taskrun.FeedFlag, usage: "write the tasks' stdout for --then, in its container"}},
	operands: trailingOperands,
	run: func(ctx context.Context, c *commandLine) error {
		if c.has(taskrun.FeedFlag) {
			return taskrun.Feed(ctx, os.Stdout)
		}
		return taskrun.AM(ctx, c.operands, os.Stdout)
	},
}
