package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"strconv"

	"github.com/docker/go-units"

	"heddle/internal/client"
	"heddle/internal/conf"
	"heddle/internal/local"
	"heddle/internal/taskrun"
	"heddle/internal/yarn"
)

const maxCopies = 100_000

var runCommand = command{
	name:     "run",
	synopsis: "[--local] [-n N] [--memory SIZE] [--vcores N] [--queue Q] [--conf DIR] [-D key=value]... -- CMD...",
	summary:  "Run copies of a command in containers",
	about: `Runs N copies of CMD, each in a container, and prints each one's output when it ends.
Fails if any copy fails. Ctrl-C kills the application.

No shell reads CMD. It runs in an empty directory on a node, so name it by an absolute path
or one that the node's PATH has.`,
	examples: []string{
		"heddle run --local -n 4 -- hostname",
		`heddle run -n 10 --memory 2g --queue etl -- sh -c 'echo "$CONTAINER_ID on $NM_HOST"'`,
	},
	operands: true,
	setup:    setupRun,
}

func setupRun(flags *flag.FlagSet) action {
	config := addConfigFlags(flags)
	ownCluster := flags.Bool("local", false, "start a cluster on this machine for the run")
	copies := addCount(flags, "n", maxCopies, "run `N` copies")
	memory := megabytes(1024)
	flags.Var(&memory, "memory", "give each copy `SIZE` of memory, such as 512m or 2g")
	vcores := addCount(flags, "vcores", 1<<20, "give each copy `N` vcores")
	queue := flags.String("queue", yarn.DefaultQueue, "submit to queue `Q`")
	return func(ctx context.Context, words []string) error {
		if len(words) == 0 {
			return usagef("no command to run; put it after --, as in: heddle run --local -- hostname")
		}
		job := taskrun.Job{Command: words, Copies: *copies, Size: yarn.Size(int64(memory), int64(*vcores)), Queue: *queue}
		if *ownCluster {
			// With two nodes, a task of the largest size has one that the master is not on.
			options := local.Options{Nodes: 2, Racks: 1, Conf: config.dir, Overrides: config.overrides}
			return withCluster(ctx, "run", options, func(cluster *local.Cluster) error { return runJob(ctx, cluster.Config, job) })
		}
		c, err := config.load()
		if err != nil {
			return err
		}
		return runJob(ctx, c, job)
	}
}

func runJob(ctx context.Context, c *conf.Config, job taskrun.Job) (err error) {
	if job.Logs, err = readLogStore(c); err != nil {
		return err
	}
	return withClient(c, func(cluster *client.Client) error {
		waiting := func(reason string) { notef("run", "waiting: %s", reason) }
		return taskrun.Run(ctx, cluster, job, taskrun.Output{Stdout: os.Stdout, Stderr: os.Stderr, Waiting: waiting})
	})
}

// megabytes is a flag that holds a size of memory, rounded up. A bare number is in MB, as everywhere in YARN.
type megabytes int64

func (m *megabytes) String() string { return strconv.FormatInt(int64(*m), 10) + "m" }

func (m *megabytes) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "m"
	}
	bytes, err := units.RAMInBytes(text)
	if err != nil || bytes < 1 || bytes > units.PiB {
		return errors.New("give a size such as 512m or 2g")
	}
	*m = megabytes((bytes + units.MiB - 1) / units.MiB)
	return nil
}

var runMasterCommand = command{
	name:     taskrun.MasterCommand,
	about:    "Is the ApplicationMaster of `heddle run`, which starts this.",
	operands: true,
	setup: func(flags *flag.FlagSet) action {
		config := addConfigFlags(flags)
		return func(ctx context.Context, operands []string) error {
			dir := conf.Dir(config.dir)
			// The node's files are a last resort: they may need variables that a container lacks.
			// Hadoop's nodes name a directory whether or not it exists.
			if _, err := os.Stat(dir); err != nil || len(config.overrides) > 0 {
				dir = ""
			}
			c, err := conf.Load(dir, config.overrides)
			if err != nil {
				return err
			}
			settings, err := client.ParseSettings(c)
			if err != nil {
				return err
			}
			return taskrun.Master(ctx, settings, operands, os.Stdout)
		}
	},
}
