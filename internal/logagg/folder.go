package logagg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// maxOpenFiles is more than a node keeps of one application by default.
const maxOpenFiles = 32

// A StoredLog is one log of one container, joined from its segments in all of its node's files.
type StoredLog struct {
	Container yarn.ContainerID
	Name      string
	Start     int64    // where its first segment begins, which is not 0 once the oldest have been deleted
	Size      int64    // where its last segment ends; it includes any bytes that are no longer kept
	File      NodeFile // that has its last segment
	// Copy writes the bytes from one offset up to another, and leaves out those that no file has. For a file without a log
	// index, such as Hadoop's, it may be called only once, during the visit.
	Copy func(w io.Writer, from, to int64) (written int64, err error)
}

// A Folder reads the aggregated logs of one application. It is not safe for concurrent use.
type Folder struct {
	files   storage.FS
	dir     string
	stopped func() error // nil unless reads end with a context

	// These are by path, and are kept only for the node that was read last.
	node     string
	segments map[string][]segment
	cursors  map[string]*cursor
}

// NewFolder reads the folder that Settings.AppDir names. Closing it also closes files.
func NewFolder(files storage.FS, dir string) *Folder {
	return &Folder{files: files, dir: dir, segments: map[string][]segment{}, cursors: map[string]*cursor{}}
}

// OpenFolder reads the logs of an application whose owner is the credentials' User. So the caller must have applied the application's ACLs.
func (s Settings) OpenFolder(ctx context.Context, pool *dfs.Pool, credentials storage.Credentials, app yarn.AppID) (*Folder, error) {
	dir, err := s.AppDir(credentials.User, app)
	if err != nil {
		return nil, err
	}
	files, err := pool.Open(ctx, s.Root, credentials)
	if err != nil {
		return nil, err
	}
	folder := NewFolder(files, dir)
	folder.stopped = func() error { return context.Cause(ctx) }
	return folder, nil
}

// A stoppableFile fails once its reader has gone. A local file knows no context, and to reach a place in a log may take
// reading gigabytes, during which nothing is written that could fail.
type stoppableFile struct {
	io.ReadSeekCloser
	stopped func() error
}

func (f stoppableFile) Read(p []byte) (int, error) {
	if err := f.stopped(); err != nil {
		return 0, err
	}
	return f.ReadSeekCloser.Read(p)
}

// Close ends the use of the folder, and of the logs that it has returned.
func (f *Folder) Close() {
	f.closeCursors()
	f.files.Close()
}

func (f *Folder) closeCursors() {
	for _, c := range f.cursors {
		_ = c.file.Close() // it was only read
	}
	clear(f.cursors)
}

// Dir is the folder's path.
func (f *Folder) Dir() string { return f.dir }

// List is ListFiles for this folder.
func (f *Folder) List(filter NodeFilter) (complete []NodeFile, unfinished []string, err error) {
	return ListFiles(f.files, f.dir, filter)
}

// Visit calls visit for each log in the files, which are as List returns them. A file that cannot be read costs only its own
// logs, and gets an error in unreadable. An error from visit ends the visit, and is returned as err.
func (f *Folder) Visit(files []NodeFile, visit func(StoredLog) error) (unreadable []error, err error) {
	for len(files) > 0 {
		count := 1
		for count < len(files) && files[count].Node == files[0].Node {
			count++
		}
		logs, unindexed, failed := f.readNode(files[:count])
		files = files[count:]
		unreadable = append(unreadable, failed...)
		for _, file := range unindexed {
			readErr, err := f.visitUnindexed(file, visit)
			if err != nil {
				return unreadable, err
			}
			if readErr != nil {
				unreadable = append(unreadable, fmt.Errorf("%s: %w", file.Path, readErr))
			}
		}
		for _, log := range logs {
			if err := visit(log); err != nil {
				return unreadable, err
			}
		}
	}
	return unreadable, nil
}

// LogsOf returns one container's logs in the files that have a log index. Their Copy works until the folder is closed. If it
// finds none, the error says what could not be read.
func (f *Folder) LogsOf(id yarn.ContainerID, filter NodeFilter) ([]StoredLog, error) {
	files, _, err := f.List(filter)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || len(files) == 0 {
		return nil, err
	}
	logs, _, failed := f.readNode(files)
	logs = slices.DeleteFunc(logs, func(log StoredLog) bool { return log.Container != id })
	if len(logs) == 0 {
		return nil, cmp.Or(failed...)
	}
	return logs, nil
}

// readNode joins the segments of the files that have a log index, and returns the other files.
func (f *Folder) readNode(files []NodeFile) (logs []StoredLog, unindexed []NodeFile, failed []error) {
	if files[0].Node != f.node {
		f.node = files[0].Node
		f.closeCursors()
		clear(f.segments)
	}
	var all []segment
	for _, file := range files {
		segments, indexed, err := f.segmentsOf(file)
		switch {
		case errors.Is(err, fs.ErrNotExist): // its node has just deleted it, as the oldest
		case err != nil:
			failed = append(failed, fmt.Errorf("%s: %w", file.Path, err))
		case indexed:
			all = append(all, segments...)
		default:
			unindexed = append(unindexed, file)
		}
	}
	byLog := func(a, b segment) int { return cmp.Or(a.container.Compare(b.container), cmp.Compare(a.name, b.name)) }
	slices.SortStableFunc(all, byLog)
	for len(all) > 0 {
		count := 1
		for count < len(all) && byLog(all[0], all[count]) == 0 {
			count++
		}
		logs = append(logs, f.join(all[:count]))
		all = all[count:]
	}
	return logs, unindexed, failed
}

func (f *Folder) segmentsOf(file NodeFile) (segments []segment, indexed bool, err error) {
	if segments, known := f.segments[file.Path]; known {
		return segments, true, nil
	}
	c, err := f.open(file.Path)
	if err != nil {
		return nil, false, err
	}
	c.from = nil
	x, err := readIndex(c.file)
	if err != nil || x.logs == nil {
		return nil, false, err
	}
	segments, err = x.readSegments(c.file, &file)
	if err == nil {
		f.segments[file.Path] = segments
	}
	return segments, true, err
}

func (f *Folder) open(path string) (*cursor, error) {
	if c := f.cursors[path]; c != nil {
		return c, nil
	}
	if len(f.cursors) >= maxOpenFiles {
		f.closeCursors()
	}
	file, err := f.files.Open(path)
	if err != nil {
		return nil, err
	}
	if f.stopped != nil {
		file = stoppableFile{file, f.stopped}
	}
	f.cursors[path] = &cursor{file: file}
	return f.cursors[path], nil
}

// join makes a log of its segments, oldest first. Segments overlap only if a node has lost its record of what it had uploaded.
// Their bytes may then differ, so the later one is put after the earlier.
func (f *Folder) join(segments []segment) StoredLog {
	var end int64
	for i := range segments {
		segments[i].offset = max(segments[i].offset, end)
		end = segments[i].offset + segments[i].size
	}
	last := segments[len(segments)-1]
	return StoredLog{
		Container: last.container, Name: last.name, Start: segments[0].offset, Size: end, File: *last.file,
		Copy: func(w io.Writer, from, to int64) (int64, error) { return f.copy(w, segments, from, to) },
	}
}

func (f *Folder) copy(w io.Writer, segments []segment, from, to int64) (written int64, err error) {
	for _, s := range segments {
		start := max(from, s.offset)
		end := min(to, s.offset+s.size)
		if start >= end {
			continue
		}
		c, err := f.open(s.file.Path)
		if err != nil {
			return written, err
		}
		n, err := c.copy(w, s, start-s.offset, end-start)
		written += n
		if err != nil {
			return written, fmt.Errorf("%s: %w", s.file.Path, err)
		}
	}
	return written, nil
}

// visitUnindexed passes over a file once. Its logs have no offsets, so they are not joined with those of other files.
func (f *Folder) visitUnindexed(file NodeFile, visit func(StoredLog) error) (readErr, visitErr error) {
	c, err := f.open(file.Path)
	if err != nil {
		return err, nil
	}
	readErr = Read(c.file, func(_ Header, log Log) error {
		visitErr = visit(StoredLog{
			Container: log.Container, Name: log.Name, Size: log.Size, File: file,
			Copy: func(w io.Writer, from, to int64) (int64, error) {
				if _, err := io.CopyN(io.Discard, log.Content, from); err != nil {
					return 0, unexpected(err)
				}
				written, err := io.CopyN(w, log.Content, to-from)
				return written, unexpected(err)
			},
		})
		return visitErr
	})
	return readErr, visitErr
}
