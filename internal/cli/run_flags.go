package cli

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"heddle/client"
	"heddle/internal/taskrun"
	"heddle/internal/yarn"
)

const (
	maxCopies       = 100_000
	maxVCores       = 1 << 20
	defaultMemoryMB = 1024

	defaultGangTimeout = 2 * time.Minute
)

var runOptions = []option{
	confOption,
	overrideOption,
	{name: "--local", usage: "start a cluster on this machine for the run"},
	{name: "-n", values: "N", usage: "run N copies (default 1)"},
	{
		name:    "--each",
		values:  "GLOB",
		usage:   "run a task for each match of GLOB, a local path or a URL; may be repeated",
		check:   notEmpty,
		repeats: true,
	},
	{name: "--tasks", values: "FILE", usage: "run a task for each line of FILE; - is standard input", check: notEmpty},
	{name: "--file", values: "FILE", usage: "ship FILE, or FILE#NAME, to each task's directory; may be repeated", repeats: true},
	{name: "--archive", values: "FILE", usage: "ship and unpack FILE, or FILE#NAME; may be repeated", repeats: true},
	{name: "--env", values: "NAME=VALUE", usage: "give each task NAME=VALUE, or NAME as it is here; may be repeated", repeats: true},
	{
		name:   "--image",
		values: "IMAGE",
		usage:  "run each task in IMAGE: a name in a registry, a file from docker save, or an OCI archive",
		check:  notEmpty,
	},
	{name: "--name", values: "NAME", usage: "call the application NAME (default the command's)"},
	{name: "--queue", values: "Q", usage: "submit to queue Q (default " + yarn.DefaultQueue + ")"},
	{name: "--label", values: "LABEL", usage: "run on the nodes with LABEL (default the queue's)", check: notEmpty},
	{name: "--priority", values: "N", usage: "give the application priority N in its queue; higher goes first"},
	{name: "--memory", values: "SIZE", usage: "give each task SIZE of memory, such as 512m or 2g (default 1024m)"},
	{name: "--vcores", values: "N", usage: "give each task N vcores (default 1)"},
	{name: "--gpus", values: "N", usage: "give each task N of " + yarn.GPUName},
	{name: "--host", values: "HOST", usage: "prefer the node HOST; may be repeated", check: notEmpty, repeats: true},
	{name: "--rack", values: "RACK", usage: "prefer the nodes of RACK; may be repeated", check: notEmpty, repeats: true},
	{name: "--parallel", values: "N", usage: "run at most N tasks at once (default as many as fit)"},
	{name: "--retries", values: "N", usage: "try a failed task up to N more times (default 0)"},
	{name: "--timeout", values: "TIME", usage: "fail a try that runs longer than TIME, such as 90s or 2h; it lets the run be backfilled"},
	{name: "--fail-fast", usage: "stop the other tasks once one has failed its last try"},
	{name: "--stream", usage: "print each line as it is written"},
	{name: "--gang", usage: "start the N copies together, stop all if one fails, and print their lines after [RANK]"},
	{name: "--gang-rack", values: "RULE", usage: "keep the gang on one rack: preferred or required"},
	{name: "--gang-timeout", values: "TIME", usage: "on Hadoop, let go of a gang's containers unless all come within TIME (default 2m)"},
	{
		name:   "--then",
		values: "CMD",
		usage:  "once all tasks have succeeded, run the shell line CMD with their stdout on its stdin",
		check:  notEmpty,
	},
	{name: "--output", values: "DIR", usage: "put each task's output in a file in DIR, a local path or a URL", check: notEmpty},
	{name: "--resume", usage: "run only the tasks that have no result in --output"},
	{name: "--keep-stale", usage: "let --resume keep results although the command, its files or the inputs have changed"},
	{name: "--detach", usage: "print the application's id, and leave it running"},
	{
		name:   "--am-binary",
		values: "FILE",
		usage:  "use FILE, a heddle built for the nodes, as the ApplicationMaster (default this one)",
		check:  notEmpty,
	},
}

// parseJob returns the job that a command line of run describes.
func parseJob(c *commandLine) (taskrun.Job, error) {
	copies, errCopies := c.count("-n", 1, 1, maxCopies)
	parallel, errParallel := c.count("--parallel", 0, 1, math.MaxInt32)
	retries, errRetries := c.count("--retries", 0, 0, math.MaxInt32)
	timeout, errTimeout := c.duration("--timeout")
	gangTimeout, errGangTimeout := c.duration("--gang-timeout")
	priority, errPriority := c.count("--priority", 0, 0, math.MaxInt32)
	size, errSize := parseTaskSize(c)
	env, errEnv := parseEnv(c.given["--env"])
	if err := errors.Join(errCopies, errParallel, errRetries, errTimeout, errGangTimeout, errPriority, errSize, errEnv); err != nil {
		return taskrun.Job{}, err
	}
	job := taskrun.Job{
		Command:  c.operands,
		Globs:    c.given["--each"],
		TaskList: c.value("--tasks"),
		Copies:   copies,
		Name:     c.value("--name"),
		Queue:    cmp.Or(c.value("--queue"), yarn.DefaultQueue),
		Size:     size,
		Files:    slices.Concat(parseFiles(c.given["--file"], false), parseFiles(c.given["--archive"], true)),
		Env:      env,
		Image:    c.value("--image"),
		Hosts:    c.given["--host"],
		Racks:    c.given["--rack"],
		Parallel: parallel,
		Retries:  retries,
		Timeout:  timeout,
		Then:     c.value("--then"),
		Output:   c.value("--output"),
		Detach:   c.has("--detach"),
		AMBinary: c.value("--am-binary"),

		Label:     c.value("--label"),
		Priority:  priority,
		Stream:    c.has("--stream"),
		FailFast:  c.has("--fail-fast"),
		Resume:    c.has("--resume"),
		KeepStale: c.has("--keep-stale"),

		Gang:        c.has("--gang"),
		GangRack:    client.RackRule(c.value("--gang-rack")),
		GangTimeout: cmp.Or(gangTimeout, defaultGangTimeout),
	}
	return job, checkJob(c, job)
}

func checkJob(c *commandLine, job taskrun.Job) error {
	sources := c.among("--each", "-n", "--tasks")
	switch {
	case len(job.Command) == 0:
		return usagef("no command to run; put it after --, as in: heddle run --local -- hostname")
	case len(sources) > 1:
		return usagef("%s each say what the tasks are; give one of them", strings.Join(sources, " and "))
	case len(job.Globs) > 0 && slices.Contains(job.Command, "--") && exists(job.Globs[len(job.Globs)-1]) && isData(job.Command[0]):
		return usagef("%q is not a program, so your shell seems to have expanded the pattern of --each; put it in quotes", job.Command[0])
	}
	for _, pair := range [][2]string{
		{"--resume", "--output"}, {"--keep-stale", "--resume"}, {"--gang-rack", "--gang"}, {"--gang-timeout", "--gang"},
	} {
		if c.has(pair[0]) && !c.has(pair[1]) {
			return usagef("%s needs %s", pair[0], pair[1])
		}
	}
	if job.Gang {
		return checkGang(c, job)
	}
	return nil
}

func checkGang(c *commandLine, job taskrun.Job) error {
	switch {
	case c.has("--each") || c.has("--tasks"):
		return usagef("a gang is -n copies of one command, so --gang goes with neither --each nor --tasks")
	case c.has("--parallel"):
		return usagef("all the tasks of a gang run at once, so --gang does not go with --parallel")
	case c.has("--host") || c.has("--rack"):
		return usagef("--gang goes with neither --host nor --rack; use --gang-rack or --label")
	case c.has("--gang-rack") && job.GangRack != client.RackPreferred && job.GangRack != client.RackRequired:
		return usagef("--gang-rack %q: give preferred or required", job.GangRack)
	}
	return nil
}

// isData reports whether name is a directory, or a file that is not executable.
func isData(name string) bool {
	info, err := os.Stat(name)
	return err == nil && (info.IsDir() || info.Mode()&0o111 == 0)
}

func parseTaskSize(c *commandLine) (client.Resources, error) {
	memoryMB, errMemory := parseMemoryMB(c)
	vcores, errVCores := c.count("--vcores", 1, 1, maxVCores)
	gpus, errGPUs := c.count("--gpus", 0, 0, math.MaxInt32)
	size := client.Resources{MemoryMB: memoryMB, VCores: vcores}
	if gpus > 0 {
		size.Custom = map[string]int{yarn.GPUName: gpus}
	}
	return size, errors.Join(errMemory, errVCores, errGPUs)
}

// parseMemoryMB reads --memory, and rounds it up to whole MB. A bare number is in MB, as everywhere in YARN.
func parseMemoryMB(c *commandLine) (int, error) {
	if !c.has("--memory") {
		return defaultMemoryMB, nil
	}
	text := c.value("--memory")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "m"
	}
	bytes, err := units.RAMInBytes(text)
	if err != nil || bytes < 1 || bytes > units.PiB {
		return 0, usagef("--memory %q: give a size such as 512m or 2g", c.value("--memory"))
	}
	return int((bytes + units.MiB - 1) / units.MiB), nil
}

// parseFiles reads values in Hadoop's form FILE#NAME. A value that names an existing file is taken whole.
func parseFiles(values []string, archive bool) []client.File {
	return each(values, func(text string) client.File {
		if i := strings.LastIndexByte(text, '#'); i > 0 && !exists(text) {
			return client.File{Path: text[:i], Name: text[i+1:], Archive: archive}
		}
		return client.File{Path: text, Archive: archive}
	})
}

// parseEnv reads the values of --env. A name alone takes its value from this process.
func parseEnv(values []string) (map[string]string, error) {
	env := map[string]string{}
	for _, text := range values {
		name, value, found := strings.Cut(text, "=")
		if !found {
			value, found = os.LookupEnv(name)
		}
		if !found {
			return nil, usagef("--env %q: no such variable is set here; write NAME=VALUE", text)
		}
		env[name] = value
	}
	return env, nil
}
