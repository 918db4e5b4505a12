package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"heddle/internal/local"
)

var localCommand = command{
	name:     "local",
	synopsis: "[--nodes N] [--racks R] [--conf DIR] [-D key=value]... [--dir DIR] [--json] [--die-with-parent] [-- CMD...]",
	summary:  "Run a whole cluster on this machine, and a command against it",
	about: `Starts a cluster in one process, on loopback and free ports, sized to this machine.

With CMD, runs it with HADOOP_CONF_DIR set, shows the logs of applications that failed,
ends every process, and exits with CMD's status. Without CMD, prints the variables to
export, and runs until interrupted.`,
	examples: []string{
		"heddle local --nodes 2 -- spark-submit --master yarn job.py",
		"heddle local --nodes 4 --racks 2 --conf ./queues --dir ./cluster",
		"heddle local -D yarn.resource-types=yarn.io/gpu -D yarn.nodemanager.resource-type.yarn.io/gpu=2",
	},
	options: []option{
		{name: "--conf", values: "DIR", usage: "put the files in DIR on top of the cluster's own settings"},
		overrideOption,
		{name: "--nodes", values: "N", usage: "start N nodes (default 1)"},
		{name: "--racks", values: "R", usage: "spread the nodes over R racks (default 1)"},
		{name: "--dir", values: "DIR", usage: "keep the cluster's history, logs and ports in DIR (default: a temporary directory)"},
		{name: "--json", usage: "once it is ready, print its addresses, directories and variables as one line of JSON"},
		{name: "--die-with-parent", usage: "stop when the parent process ends, and at any stop end the clients that have its variables"},
	},
	operands: trailingOperands,
	run:      runLocal,
}

func runLocal(ctx context.Context, c *commandLine) error {
	nodes, errNodes := c.count("--nodes", 1, 1, local.MaxNodes)
	racks, errRacks := c.count("--racks", 1, 1, local.MaxNodes)
	if err := errors.Join(errNodes, errRacks); err != nil {
		return err
	}
	if racks > nodes {
		return usagef("--racks %d needs at least as many nodes; add --nodes %[1]d", racks)
	}
	source := c.configSource()
	options := local.Options{Nodes: nodes, Racks: racks, Conf: source.dir, Overrides: source.overrides, Dir: c.value("--dir")}
	life := clusterLife{oneJob: len(c.operands) > 0, dieWithParent: c.has("--die-with-parent")}
	return withClusterFor(ctx, "local", options, life, func(cluster *local.Cluster) error {
		notef("local", "%s ready; configuration in %s", plural(nodes, "node"), cluster.ConfDir())
		if !life.oneJob {
			notef("local", "ResourceManager at %s; log in %s; Ctrl-C stops it", cluster.WebURL(), cluster.LogFile())
		}
		env := cluster.Env()
		if life.dieWithParent {
			mark := local.NewClientMark()
			env = cluster.MarkedEnv(mark)
			defer killClients(mark)
		}
		if c.has("--json") {
			if err := printLocalJSON(cluster, env); err != nil {
				return err
			}
		} else if !life.oneJob {
			if err := printExports(env); err != nil {
				return err
			}
		}
		if life.oneJob {
			return runAgainst(ctx, cluster, c.operands)
		}
		serveLocal(ctx, cluster)
		return nil
	})
}

// killClients must be called before the cluster is closed, since a client could make its directory again.
func killClients(mark local.ClientMark) {
	if err := mark.KillAll(); err != nil {
		notef("local", "warning: %v", err)
	}
}

// A clusterLife says how long a local cluster is wanted.
type clusterLife struct {
	oneJob        bool // it runs a single command
	dieWithParent bool // any end of the parent process stops it
}

// withCluster calls use, which runs one job in this process, while a local cluster runs.
func withCluster(ctx context.Context, who string, options local.Options, use func(*local.Cluster) error) error {
	return withClusterFor(ctx, who, options, clusterLife{oneJob: true}, func(cluster *local.Cluster) error {
		// The job's temporary files are then removed together with the cluster's directory.
		if err := os.Setenv("TMPDIR", cluster.StagingDir()); err != nil {
			return err
		}
		return use(cluster)
	})
}

// withClusterFor calls use while a local cluster runs. who is the command in whose name notices are printed. If a daemon
// has failed, its error is returned in place of use's, since it is the cause.
func withClusterFor(ctx context.Context, who string, options local.Options, life clusterLife, use func(*local.Cluster) error) error {
	stop := sync.OnceFunc(func() { stopAbandoned(who, life) })
	local.WatchParent(life.oneJob, stop)
	if life.dieWithParent {
		local.OnParentExit(stop)
	}
	options.OwnsProcess = true
	cluster, err := local.Start(ctx, options, notices(who))
	if err != nil {
		return err
	}
	err = use(cluster)
	if failure := cluster.Close(); failure != nil {
		return failure
	}
	return err
}

// stopAbandoned is called when the process that started us has died. It sends this process SIGTERM. If the user's command
// ignores that, it exits after a timeout and leaves the rest to the watchdog.
func stopAbandoned(who string, life clusterLife) {
	timeout := 5 * time.Second
	why := "has died; nohup would keep it running"
	if life.dieWithParent {
		timeout += local.ClientGrace
		why = "has ended"
	}
	time.AfterFunc(timeout, func() { os.Exit(128 + int(syscall.SIGTERM)) })
	notef(who, "stopping, because the process that started it %s", why)
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // a process may always signal itself
}

// serveLocal waits for a signal or for the daemons to fail.
func serveLocal(ctx context.Context, cluster *local.Cluster) {
	select {
	case <-ctx.Done():
	case <-cluster.Stopped():
	}
}

// runAgainst runs the user's command against the cluster, and then shows the applications that have failed.
func runAgainst(ctx context.Context, cluster *local.Cluster, words []string) error {
	status, err := cluster.Run(ctx, words)
	if err != nil {
		return err
	}
	failures, err := cluster.Finish(context.WithoutCancel(ctx))
	if err != nil {
		notef("local", "%v", err)
	}
	for _, f := range failures {
		showFailure(f)
	}
	if len(failures) > 0 {
		if err := cluster.Keep(); err != nil {
			notef("local", "cannot keep the logs: %v", err)
			return exitStatus(status)
		}
		notef("local", "%s failed, so the logs are kept in %s", plural(len(failures), "application"), cluster.Dir())
	}
	return exitStatus(status)
}

func showFailure(f local.Failure) {
	why := strings.TrimSpace(f.App.Diagnostics)
	if len(f.Logs) > 0 {
		why, _, _ = strings.Cut(why, "\n") // the rest repeats the logs
	}
	notef("local", "%v (%s) failed: %s", f.App.ID, f.App.Name, why)
	for _, log := range f.Logs {
		fmt.Fprint(os.Stderr, printable(fmt.Sprintf("==> end of %s <==\n%s\n", log.Path, log.Text)))
	}
}

var cleanUpCommand = command{
	name:     local.CleanUpCommand,
	about:    "Cleans up after a local cluster that was killed, whose watchdog starts this.",
	operands: trailingOperands,
	run:      func(_ context.Context, c *commandLine) error { return local.CleanUp(c.operands) },
}

var supervisorCommand = command{
	name:     local.SupervisorCommand,
	about:    "Runs the command of `heddle local`, which starts this.",
	operands: trailingOperands,
	run:      runSupervisor,
}

// runSupervisor runs the user's command. If that cannot be started, it exits with 127 or 126, as a shell does.
func runSupervisor(ctx context.Context, c *commandLine) error {
	words := c.operands
	if len(words) == 0 {
		return usagef("no command")
	}
	status, err := local.RunSupervisor(ctx, words)
	switch {
	case err == nil:
		return exitStatus(status)
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		notef("local", "%s: command not found", words[0])
		return exitStatus(127)
	default:
		notef("local", "%v", err)
		return exitStatus(126)
	}
}
