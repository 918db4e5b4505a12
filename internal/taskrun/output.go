package taskrun

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// openOutput makes the output directory, or with --resume takes over the results in it.
func (r *run) openOutput(ctx context.Context) (err error) {
	if r.job.Output == "" {
		return nil
	}
	r.spec.Output, err = r.site.Files.Locate(r.job.Output)
	if err == nil {
		r.spec.Output, err = r.site.Files.Target(r.spec.Output)
	}
	if err != nil {
		return err
	}
	dir, err := r.site.Pool.OpenDir(ctx, r.spec.Output, r.site.Credentials())
	if err != nil {
		return err
	}
	r.output = &dir
	r.spec.OutputProtection = r.site.Files.ProtectionOf(r.spec.Output)
	r.record = r.newRecord(ctx)
	entries, err := dir.ReadDir(dir.URL.Path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(entries) > 0 && r.job.Resume:
		if err := r.resume(ctx, entries); err != nil {
			return err
		}
	case len(entries) > 0 && onlyRecords(entries):
		earlier, _ := readRecord(dir) // without one, no application is known
		if err := r.checkEnded(ctx, earlier.Application); err != nil {
			return err
		}
		r.forgetOutput()
	case slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return e.Name() == recordFile }):
		return errors.New("it is not empty, as it holds an earlier run; add --resume, remove it, or name another directory")
	case len(entries) > 0:
		return fmt.Errorf("it is not empty (it holds %q); remove it, or name another directory", entries[0].Name())
	}
	makeDir := dir.MkdirAll
	if dir.URL.Scheme == "file" {
		makeDir = os.MkdirAll // which obeys the umask
	}
	if err := makeDir(dir.URL.Path, 0o755); err != nil {
		return err
	}
	if r.spec.outputProof() != r.spec.marker() {
		return nil
	}
	return dir.Put(r.spec.marker(), 0o644, func(io.Writer) error { return nil })
}

// recordOutput says in the output directory what its results come from. It is called before any of them can be there.
func (r *run) recordOutput() error {
	if r.output == nil {
		return nil
	}
	err := r.putRecord()
	if err == nil && r.spec.HasInputs {
		err = errors.Join(r.putInputs(inputsIndex, false), r.putInputs(inputsFile, true))
	}
	if err != nil {
		return fmt.Errorf("--output %q: %w", r.job.Output, err)
	}
	return nil
}

func (r *run) putRecord() error {
	if r.output == nil {
		return nil
	}
	// Only its owner may read it, since its digests would confirm a guess at a secret in the command or the environment.
	return r.output.Put(recordFile, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(r.record) })
}

func (r *run) putInputs(name string, withStamps bool) error {
	return r.output.Put(name, 0o644, func(w io.Writer) error {
		out := bufio.NewWriter(w)
		lines := json.NewEncoder(out)
		err := r.eachInput(func(t task) error {
			if !withStamps {
				t.Stamp = ""
			}
			return lines.Encode(t)
		})
		return errors.Join(err, out.Flush())
	})
}

// eachInput visits the tasks that are listed in the staging directory.
func (r *run) eachInput(visit func(task) error) error {
	file, err := r.staging.Open(r.staging.Path(inputsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	lines := json.NewDecoder(r.spec.decrypt(bufio.NewReader(file)))
	for range r.spec.Tasks {
		var t task
		if err := lines.Decode(&t); err != nil {
			return err
		}
		if err := visit(t); err != nil {
			return err
		}
	}
	return nil
}

// records are the files of the output directory that describe its results.
var records = []string{inputsIndex, inputsFile, recordFile}

func onlyRecords(entries []fs.FileInfo) bool {
	return !slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return !slices.Contains(records, e.Name()) })
}

// forgetOutput leaves the output directory empty for the next run, unless it holds a result.
func (r *run) forgetOutput() {
	if r.output == nil {
		return
	}
	entries, err := r.output.ReadDir(r.output.URL.Path)
	if err != nil || slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return outputName().MatchString(e.Name()) }) {
		return
	}
	for _, name := range records {
		_ = r.output.Remove(r.output.Path(name)) // not every run has all three
	}
}
