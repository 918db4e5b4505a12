package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// A source is a log on one of the node's disks.
type source struct {
	container yarn.ContainerID
	dir, name string
}

// readErrors counts the logs and folders that could not be read. They do not keep the others from being uploaded.
type readErrors struct {
	count int
	first error
}

func (o *readErrors) add(err error) {
	if err != nil {
		o.count++
		o.first = cmp.Or(o.first, err)
	}
}

func (o *readErrors) err() error {
	if o.count == 0 {
		return nil
	}
	return fmt.Errorf("all were uploaded but %d that cannot be read, such as: %w", o.count, o.first)
}

// selectLogs lists the logs that an application's LogAggregationContext includes, sorted by container and name.
func selectLogs(app App, missed *readErrors) ([]source, error) {
	wanted, err := filter(app.Context)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, dir := range app.LogDirs.Each(app.App.String()) {
		found, err := list(dir, app.App, missed)
		missed.add(err)
		sources = append(sources, found...)
	}
	sources = slices.DeleteFunc(sources, func(s source) bool { return !wanted(s.name) })
	slices.SortStableFunc(sources, func(a, b source) int {
		return cmp.Or(cmp.Compare(filepath.Base(a.dir), filepath.Base(b.dir)), cmp.Compare(a.name, b.name))
	})
	return sources, nil
}

// filter returns a test of a log's name against the include and exclude patterns. As in Hadoop, a pattern may match
// anywhere in the name, and an empty one is ignored.
func filter(patterns yarn.LogAggregationContext) (func(name string) bool, error) {
	include, includeErr := regexp.Compile(patterns.Include)
	exclude, excludeErr := regexp.Compile(patterns.Exclude)
	if err := errors.Join(includeErr, excludeErr); err != nil {
		return nil, fmt.Errorf("the application's pattern for log names is not usable: %w", err)
	}
	return func(name string) bool {
		return include.MatchString(name) && (patterns.Exclude == "" || !exclude.MatchString(name))
	}, nil
}

// list finds the regular files of an application's containers. A container may have put anything in or in place of
// its folder, so links, pipes and the like are passed over.
func list(appDir string, app yarn.AppID, missed *readErrors) (sources []source, err error) {
	info, err := os.Lstat(appDir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a link or a file, not the folder that the node made", appDir)
	}
	folders, err := os.ReadDir(appDir)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		id, err := yarn.ParseContainerID(folder.Name())
		if err != nil || id.Attempt.App != app || !folder.IsDir() {
			continue
		}
		dir := filepath.Join(appDir, folder.Name())
		entries, err := os.ReadDir(dir)
		missed.add(err)
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				sources = append(sources, source{id, dir, entry.Name()})
			}
		}
	}
	return sources, nil
}

func (s source) copyTo(ctx context.Context, w *logagg.Writer, missed *readErrors) error {
	file, info, err := dirs.OpenInside(s.dir, s.name)
	if err != nil {
		missed.add(fmt.Errorf("a log of %s: %w", s.container, err))
		return nil
	}
	defer file.Close()
	return w.Add(logagg.Log{Container: s.container, Name: s.name, Size: info.Size(), Content: contextReader{ctx, file}})
}

// A contextReader fails once its context has ended.
type contextReader struct {
	ctx  context.Context
	from io.Reader
}

func (u contextReader) Read(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.from.Read(p)
}
