package cli

import (
	"errors"
	"flag"
	"fmt"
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
	maxCopies = 100_000
	gpuType   = "yarn.io/gpu"
)

// addJobFlags returns the function that makes the job, once the flags are parsed.
func addJobFlags(flags *flag.FlagSet) func(words []string) (taskrun.Job, error) {
	job := taskrun.Job{Env: map[string]string{}}
	memory := megabytes(1024)
	gpus := 0
	copies := addCount(flags, "n", maxCopies, "run `N` copies")
	flags.Func("each", "run a task for each match of `GLOB`, local or hdfs://; may be repeated", appendTo(&job.Globs))
	flags.Func("tasks", "run a task for each line of `FILE`; - is standard input", setText(&job.TaskList))
	flags.Func("file", "ship `FILE`, or FILE#NAME, to each task's directory; may be repeated", addFile(&job.Files, false))
	flags.Func("archive", "ship and unpack `FILE`, or FILE#NAME; may be repeated", addFile(&job.Files, true))
	flags.Func("env", "give each task `NAME=VALUE`, or NAME as it is here; may be repeated", addVariable(job.Env))
	flags.StringVar(&job.Name, "name", "", "call the application `NAME` (default the command's)")
	flags.StringVar(&job.Queue, "queue", yarn.DefaultQueue, "submit to queue `Q`")
	flags.Var(&memory, "memory", "give each task `SIZE` of memory, such as 512m or 2g")
	vcores := addCount(flags, "vcores", 1<<20, "give each task `N` vcores")
	flags.Func("gpus", "give each task `N` of "+gpuType, setNumber(&gpus, 0))
	flags.Func("host", "prefer the node `HOST`; may be repeated", appendTo(&job.Hosts))
	flags.Func("rack", "prefer the nodes of `RACK`; may be repeated", appendTo(&job.Racks))
	flags.Func("parallel", "run at most `N` tasks at once (default as many as fit)", setNumber(&job.Parallel, 1))
	flags.Func("retries", "try a failed task up to `N` more times (default 0)", setNumber(&job.Retries, 0))
	flags.Func("timeout", "fail a try that runs longer than `TIME`, such as 90s or 2h", setDuration(&job.Timeout))
	flags.Func("then", "once all tasks have succeeded, run the shell line `CMD` with their stdout on its stdin", setText(&job.Then))
	flags.Func("output", "put each task's output in a file in `DIR`, local or hdfs://", setText(&job.Output))
	flags.BoolVar(&job.Detach, "detach", false, "print the application's id, and leave it running")
	flags.Func("am-binary", "use `FILE`, a heddle built for the nodes, as the ApplicationMaster (default this one)", setText(&job.AMBinary))
	return func(words []string) (taskrun.Job, error) {
		job.Command = words
		job.Copies = *copies
		job.Size = client.Resources{MemoryMB: int(memory), VCores: *vcores}
		if gpus > 0 {
			job.Size.Custom = map[string]int{gpuType: gpus}
		}
		return job, checkJob(flags, job)
	}
}

func checkJob(flags *flag.FlagSet, job taskrun.Job) error {
	var sources []string
	flags.Visit(func(f *flag.Flag) {
		if f.Name == "n" || f.Name == "each" || f.Name == "tasks" {
			sources = append(sources, dashed(f.Name))
		}
	})
	switch {
	case len(job.Command) == 0:
		return usagef("no command to run; put it after --, as in: heddle run --local -- hostname")
	case len(sources) > 1:
		return usagef("%s each say what the tasks are; give one of them", strings.Join(sources, " and "))
	case len(job.Globs) > 0 && slices.Contains(job.Command, "--") && exists(job.Globs[len(job.Globs)-1]) && isData(job.Command[0]):
		return usagef("%q is not a program, so your shell seems to have expanded the pattern of --each; put it in quotes", job.Command[0])
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isData(name string) bool {
	info, err := os.Stat(name)
	return err == nil && (info.IsDir() || info.Mode()&0o111 == 0)
}

var errEmpty = errors.New("it is empty") // as from a shell variable that is not set

func setText(to *string) func(string) error {
	return func(text string) error {
		*to = text
		if text == "" {
			return errEmpty
		}
		return nil
	}
}

func appendTo(list *[]string) func(string) error {
	return func(text string) error {
		*list = append(*list, "")
		return setText(&(*list)[len(*list)-1])(text)
	}
}

func setNumber(to *int, least int) func(string) error {
	return func(text string) (err error) {
		*to, err = strconv.Atoi(text)
		if err != nil || *to < least || *to > math.MaxInt32 {
			return fmt.Errorf("give a whole number from %d", least)
		}
		return nil
	}
}

func setDuration(to *time.Duration) func(string) error {
	return func(text string) (err error) {
		*to, err = time.ParseDuration(text)
		if err != nil || *to <= 0 {
			return errors.New("give a time with its unit, such as 90s or 2h")
		}
		return nil
	}
}

// addFile takes Hadoop's FILE#NAME, unless a file has all that for its name.
func addFile(files *[]client.File, archive bool) func(string) error {
	return func(text string) error {
		f := client.File{Path: text, Archive: archive}
		if i := strings.LastIndexByte(text, '#'); i > 0 && !exists(text) {
			f.Path = text[:i]
			f.Name = text[i+1:]
		}
		*files = append(*files, f)
		return nil
	}
}

func addVariable(env map[string]string) func(string) error {
	return func(text string) error {
		name, value, found := strings.Cut(text, "=")
		if !found {
			value, found = os.LookupEnv(name)
			if !found {
				return errors.New("no such variable is set here; write NAME=VALUE")
			}
		}
		env[name] = value
		return nil
	}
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
