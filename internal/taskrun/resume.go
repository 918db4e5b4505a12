package taskrun

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"heddle/client"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	// recordFile, in the output directory, holds a runRecord. inputsFile is beside it, with stamps and not encrypted.
	recordFile = ".heddle-run"
	// maxKeptInSpec, in bytes, is enough for the most copies. More tasks have inputs, so nodes see the staging directory.
	maxKeptInSpec = 16 << 10
)

var errNothingLeft = errors.New("every task has a result there already")

// A runRecord says which run has last used an output directory, and what its results depend on apart from the inputs.
type runRecord struct {
	Run         string            `json:"run"` // its marker
	Application string            `json:"application,omitempty"`
	Digests     map[string]string `json:"digests"` // by what a message calls each
	Then        string            `json:"then"`    // a digest too, of --then and the number of results that it reads
}

// A taskSet is a bitmap of task numbers.
type taskSet []byte

func (s taskSet) has(number int) bool { return number/8 < len(s) && s[number/8]&(1<<(number%8)) != 0 }

func (s *taskSet) add(number int) {
	*s = append(*s, make([]byte, max(0, number/8+1-len(*s)))...)
	(*s)[number/8] |= 1 << (number % 8)
}

func digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", value))) }

// stampOf tells versions of a file apart as YARN does, by size and time. It is empty if the file cannot be examined.
func stampOf(ctx context.Context, site yarnclient.Site, name string) string {
	u, err := site.Files.Locate(name)
	if err != nil {
		return ""
	}
	files, err := site.Pool.Open(ctx, u, site.Credentials())
	if err != nil {
		return ""
	}
	defer files.Close()
	info, err := files.Stat(u.Path)
	if err != nil || storage.IsTimelessDir(u.Scheme, info) {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

func (r *run) newRecord(ctx context.Context) runRecord {
	image := r.spec.Image
	if yarnclient.IsImageFile(image) {
		image = stampOf(ctx, r.site, image)
	}
	var files []string
	for i, f := range r.job.Files {
		files = append(files, fmt.Sprintln(r.spec.Files[i], f.Archive, stampOf(ctx, r.site, f.Path)))
	}
	slices.Sort(files)
	kind := fmt.Sprint(r.spec.HasInputs)
	if r.job.Gang {
		kind = fmt.Sprint("gang of ", r.job.Copies)
	}
	then := []string{r.job.Then, strconv.Itoa(r.spec.Tasks)}
	return runRecord{Run: r.spec.marker(), Then: digest(then), Digests: map[string]string{
		"the command": digest(r.job.Command), "--env": digest(r.job.Env), "--image": digest(image),
		"a --file or --archive": digest(files), "what the tasks are": digest(kind),
	}}
}

func readRecord(dir dfs.Dir) (record runRecord, err error) {
	file, err := dir.Open(dir.Path(recordFile))
	if err != nil {
		return record, err
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&record); err != nil {
		return record, fmt.Errorf("%s is damaged: %w", recordFile, err)
	}
	return record, nil
}

// outputName matches the files of results, and gives their kind and their task.
var outputName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(part|failed|stderr)-(\d{6})|(?:failed-|stderr-)?then)$`)
})

// resume decides which of the results in the output directory are kept. A task has one if its part- file is there: that appears
// whole, and only after a success. resume refuses, with the directory as it was, if a result may be stale.
func (r *run) resume(ctx context.Context, entries []fs.FileInfo) error {
	earlier, recordErr := readRecord(*r.output)
	if err := r.checkEnded(ctx, earlier.Application); err != nil {
		return err
	}
	var kept taskSet
	var count int
	var size int64
	var hasThen bool
	for _, e := range entries {
		match := outputName().FindStringSubmatch(e.Name())
		hasThen = hasThen || e.Name() == "then"
		if match == nil && recordErr != nil && e.Name() != inputsIndex && !strings.HasPrefix(e.Name(), ".") {
			return fmt.Errorf("it is not the output of a run (it holds %q); name another directory", e.Name())
		}
		if match == nil || match[1] != "part" {
			continue
		}
		number, _ := strconv.Atoi(match[2]) // six digits
		if number < 1 || number > r.spec.Tasks || !e.Mode().IsRegular() {
			return fmt.Errorf("%s is not the result of one of this run's %d tasks; remove it, or name another directory", e.Name(), r.spec.Tasks)
		}
		kept.add(number)
		count++
		size += e.Size()
	}
	if r.job.Gang && count < r.spec.Tasks { // a gang has a result only as a whole
		kept = nil
		count = 0
		size = 0
	}
	if count > 0 && !r.job.KeepStale {
		if err := cmp.Or(r.compareRecord(earlier, recordErr), r.compareInputs(kept)); err != nil {
			return fmt.Errorf("%w; remove the stale part- files to run their tasks again, or add --keep-stale to keep them", err)
		}
	}
	if count == r.spec.Tasks && (r.job.Then == "" || hasThen && earlier.Then == r.record.Then) {
		return errNothingLeft
	}
	r.spec.Resumed = true
	r.spec.Kept = kept
	r.spec.KeptStdout = size
	return r.removeUnkept(entries)
}

// checkEnded refuses to share the output directory with an application that still writes there.
func (r *run) checkEnded(ctx context.Context, app string) error {
	id, err := yarn.ParseAppID(app)
	if err != nil { // none was submitted
		return nil
	}
	report, err := r.cluster.RM.App(ctx, id)
	switch {
	case errors.Is(err, yarn.ErrAppNotFound):
		return nil
	case err == nil && !report.State.Ended():
		return fmt.Errorf("%s still writes there; follow it with `heddle attach %[1]s`, or end it with `heddle application -kill %[1]s`", app)
	}
	return yarnclient.Classify(err)
}

func (r *run) compareRecord(earlier runRecord, readErr error) error {
	if readErr != nil {
		return fmt.Errorf("nothing says which command its results come from: %w", readErr)
	}
	for _, what := range slices.Sorted(maps.Keys(r.record.Digests)) {
		if earlier.Digests[what] != r.record.Digests[what] {
			return fmt.Errorf("%s has changed since its results were made", what)
		}
	}
	return nil
}

// compareInputs checks that each kept result is of the input that its task has now.
func (r *run) compareInputs(kept taskSet) error {
	if !r.spec.HasInputs {
		return nil
	}
	file, err := r.output.Open(r.output.Path(inputsFile))
	if err != nil {
		return fmt.Errorf("nothing says which inputs its results come from: %w", err)
	}
	defer file.Close()
	lines := json.NewDecoder(bufio.NewReader(file))
	var described []string
	stale := 0
	err = r.eachInput(func(now task) error {
		var before task
		if err := lines.Decode(&before); err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s is damaged: %w", inputsFile, err)
		}
		if !kept.has(now.Number) || before.Input == now.Input && before.Stamp == now.Stamp {
			return nil
		}
		stale++
		part, _, _ := result{Task: now.Number}.files()
		switch {
		case stale > maxDescribed:
		case before.Input == now.Input:
			described = append(described, fmt.Sprintf("%s is of %.300q, which has changed since", part, now.Input))
		default:
			described = append(described, fmt.Sprintf("%s is of %.300q, but that task now has %.300q", part, before.Input, now.Input))
		}
		return nil
	})
	if stale > maxDescribed {
		described = append(described, fmt.Sprintf("%d more are stale", stale-maxDescribed))
	}
	if err == nil && stale > 0 {
		err = errors.New(strings.Join(described, "; "))
	}
	return err
}

// removeUnkept removes what this run will not keep and might not replace: the result of --then, the results of a part of a gang,
// and the failures of tasks that it does not have. Another failure stays until its task has a new result.
func (r *run) removeUnkept(entries []fs.FileInfo) error {
	for _, e := range entries {
		match := outputName().FindStringSubmatch(e.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2]) // 0 for --then
		if number == 0 || number > r.spec.Tasks || match[1] == "part" && !r.spec.Kept.has(number) {
			if err := r.output.Remove(r.output.Path(e.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// shipKept sends the set of kept tasks as a file, if it is large.
func (r *run) shipKept(app *client.Application) error {
	if len(r.spec.Kept) <= maxKeptInSpec {
		return nil
	}
	r.spec.KeptInFile = true
	file := r.staging.URL
	file.Path = r.staging.Path(keptFile)
	app.Files = append(app.Files, client.File{Path: dfs.Describe(file)})
	return r.staging.Put(keptFile, 0o644, func(w io.Writer) error {
		_, err := w.Write(r.spec.Kept)
		return err
	})
}
