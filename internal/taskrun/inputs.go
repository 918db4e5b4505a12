package taskrun

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"heddle/internal/bom"
	"heddle/internal/dfs"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	maxInput = 8 << 10 // bytes; even fully escaped, an input fits twice in a launch command
	// The blocks of lookupChunk inputs are located together, in up to lookups calls at a time.
	lookupChunk, lookups = 512, 16
)

// An inputWriter numbers inputs, finds the hosts of their blocks, and writes them as inputsFile has them.
type inputWriter struct {
	site     yarnclient.Site
	locate   bool
	locators map[yarn.URL]*hdfs.Locator // by file system
	out      *json.Encoder
	sources  map[string]bool // the URLs of the file systems that the inputs are on
	stamps   bool            // the matches of globs get stamps
	chunk    []task
	count    int
}

// writeInputs writes the job's inputs in the format of inputsFile, and returns how many there are, and the URLs of
// the file systems that they are on. Of the lines of a list, only those on HDFS count, since others may be no files at all.
func writeInputs(ctx context.Context, site yarnclient.Site, job Job, to io.Writer) (count int, fileSystems []string, err error) {
	buffer := bufio.NewWriter(to)
	w := &inputWriter{
		site: site, locate: len(job.Hosts)+len(job.Racks) == 0, locators: map[yarn.URL]*hdfs.Locator{}, out: json.NewEncoder(buffer),
		sources: map[string]bool{}, stamps: job.Output != "" && job.TaskList == "",
	}
	defer w.close()
	add := func(input string) error { return w.add(ctx, input) }
	for _, glob := range job.Globs {
		if err := eachMatch(ctx, site, glob, add); err != nil {
			return 0, nil, err
		}
		if strings.Contains(glob, "://") {
			w.sources[glob] = true
		}
	}
	if job.TaskList != "" {
		if err := eachListed(ctx, site, job.TaskList, add); err != nil {
			return 0, nil, err
		}
	}
	err = errors.Join(w.flush(ctx), buffer.Flush())
	return w.count, slices.Sorted(maps.Keys(w.sources)), err
}

func (w *inputWriter) close() {
	for _, l := range w.locators {
		l.Close()
	}
}

func (w *inputWriter) add(ctx context.Context, input string) error {
	w.count++
	if w.count > MaxTasks {
		return fmt.Errorf("there are more than %d inputs; split them over several runs", MaxTasks)
	}
	w.chunk = append(w.chunk, task{Number: w.count, Input: verbatim(input)})
	if len(w.chunk) < lookupChunk {
		return nil
	}
	return w.flush(ctx)
}

func (w *inputWriter) flush(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i := range w.chunk {
		t := &w.chunk[i]
		if w.stamps {
			group.Go(func() error {
				t.Stamp = stampOf(ctx, w.site, string(t.Input))
				return nil
			})
		}
		if locator, name := w.locatorOf(string(t.Input)); locator != nil {
			group.Go(func() error {
				holders, err := locator.Holders(ctx, name)
				for _, h := range holders {
					t.Hosts = append(t.Hosts, h.Host)
					if strings.HasPrefix(h.Rack, "/") && !slices.Contains(t.Racks, h.Rack) {
						t.Racks = append(t.Racks, h.Rack)
					}
				}
				return err
			})
		}
	}
	err := group.Wait()
	for i := 0; i < len(w.chunk) && err == nil; i++ {
		err = w.out.Encode(w.chunk[i])
	}
	w.chunk = w.chunk[:0]
	return err
}

// locatorOf is nil for an input that is not a file's name on HDFS, either directly or through a mount table. It notes
// that HDFS among the sources.
func (w *inputWriter) locatorOf(input string) (_ *hdfs.Locator, name string) {
	if !strings.Contains(input, "://") {
		return nil, ""
	}
	u, err := w.site.Files.Locate(input)
	u, onHDFS := w.site.Files.OnHDFS(u)
	if err != nil || !onHDFS {
		return nil, ""
	}
	name = u.Path
	u.Path = ""
	w.sources[dfs.Describe(u)] = true
	if w.locate && w.locators[u] == nil {
		if locator, err := dfs.NewLocator(w.site.Files, u, w.site.Credentials()); err == nil {
			w.locators[u] = locator
		}
	}
	return w.locators[u], name
}

// eachMatch calls add for each file that matches a glob. It names local files by their absolute paths, since tasks run in
// another directory, and other files by their whole URLs.
func eachMatch(ctx context.Context, site yarnclient.Site, glob string, add func(string) error) error {
	fail := func(err error) error { return fmt.Errorf("--each %q: %w", glob, err) }
	u, err := site.Files.Locate(glob)
	if err != nil {
		return fail(err)
	}
	base := u
	base.Path = dfs.GlobBase(u.Path)
	files, err := site.Pool.Open(ctx, base, site.Credentials())
	if err != nil {
		return fail(err)
	}
	defer files.Close()
	start := "/"
	pattern := u.Path
	if !strings.HasPrefix(glob, "/") && !strings.Contains(glob, "://") { // the working directory's own name must not be read as a pattern
		start, err = os.Getwd()
		if err != nil {
			return fail(err)
		}
		pattern = glob
	}
	names, err := dfs.Glob(files, start, pattern)
	if err != nil {
		return fail(err)
	} else if len(names) == 0 {
		return fail(fmt.Errorf("nothing matches %s", nameOf(u)))
	}
	for _, name := range names {
		u.Path = name
		if err := add(nameOf(u)); err != nil {
			return err
		}
	}
	return nil
}

func nameOf(u yarn.URL) string {
	if u.Scheme == "file" {
		return u.Path
	}
	return dfs.Describe(u)
}

// eachListed calls add for each line of a list that is not blank. The list's name may be a URL, or - for standard input.
func eachListed(ctx context.Context, site yarnclient.Site, list string, add func(string) error) error {
	if list == "-" {
		in, out := io.Pipe() // a read of the terminal cannot be interrupted
		defer context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })()
		go func() {
			_, err := io.Copy(out, os.Stdin)
			out.CloseWithError(err)
		}()
		return eachLine("standard input", in, add)
	}
	u, err := site.Files.Locate(list)
	if err != nil {
		return fmt.Errorf("--tasks %q: %w", list, err)
	}
	files, err := site.Pool.Open(ctx, u, site.Credentials())
	if err != nil {
		return fmt.Errorf("--tasks %q: %w", list, err)
	}
	defer files.Close()
	file, err := files.Open(u.Path)
	if err != nil {
		return fmt.Errorf("--tasks: %w", err)
	}
	defer file.Close()
	return eachLine(list, file, add)
}

func eachLine(name string, list io.Reader, add func(string) error) error {
	lines := bufio.NewScanner(bom.NewReader(list))
	lines.Buffer(nil, maxInput)
	lines.Split(splitLines)
	number := 1
	tasks := 0
	for ; lines.Scan(); number++ {
		line := strings.TrimRight(lines.Text(), " ") // trailing spaces are invisible; a tab stays, since an empty field may follow it
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return fmt.Errorf("%s:%d: the line is not UTF-8 text; save the list as UTF-8", name, number)
		case strings.TrimSpace(line) != "":
			if err := add(line); err != nil {
				return err
			}
			tasks++
		}
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is longer than %d bytes; put the data in a file, and list its name", name, number, maxInput)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case tasks == 0:
		return fmt.Errorf("%s lists no tasks; write one on each line", name)
	}
	return nil
}

// splitLines is bufio.ScanLines, for which a carriage return alone also ends a line.
func splitLines(data []byte, atEnd bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEnd)
}
