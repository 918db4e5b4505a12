package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// recordFormat is the version of the record. Its JSON names are a stored format, with a fixture in testdata.
const recordFormat = 1

// maxRecordBytes is enough for some hundred thousand files.
const maxRecordBytes = 128 << 20

// A record is all that a later run of the node needs to go on with an application's logs. Each log directory has a copy, in
// the application's folder.
type record struct {
	Format   int    `json:"format"`
	Sequence int64  `json:"sequence"` // counts saves; the highest copy is the valid one
	Node     string `json:"node"`     // that saved it, as logagg.FileName gives it

	User          string  `json:"user"`
	ViewACL       *string `json:"viewACL,omitzero"`
	ModifyACL     *string `json:"modifyACL,omitzero"`
	Include       string  `json:"include,omitzero"`
	Exclude       string  `json:"exclude,omitzero"`
	RolledInclude string  `json:"rolledInclude,omitzero"`
	RolledExclude string  `json:"rolledExclude,omitzero"`
	PolicyClass   string  `json:"policyClass,omitzero"`
	PolicyParams  string  `json:"policyParams,omitzero"`
	Rolls         bool    `json:"rolls,omitzero"` // it stays true if the node's settings change, since files may have holes

	Containers map[string]*container `json:"containers,omitzero"` // by ID

	// Times are in epoch milliseconds.
	Uploading  string `json:"uploading,omitzero"`  // the file in the store whose upload has begun, and may or may not have ended
	UploadTime int64  `json:"uploadTime,omitzero"` // of that upload, or of the last
	PrunedTo   int64  `json:"prunedTo,omitzero"`   // the time of the newest file that has been deleted from the store
	ClosedAt   int64  `json:"closedAt,omitzero"`   // when the first cycle failed after the application had left the node
}

// A container has the logs of one container that have been scanned.
type container struct {
	Node     string          `json:"node"` // that ran it, which names its files in the store
	Logs     map[string]*log `json:"logs,omitzero"`
	Files    map[int]*file   `json:"files,omitzero"` // by a number that counts up
	NextFile int             `json:"nextFile,omitzero"`
	Done     bool            `json:"done,omitzero"` // it has ended, and its folders are deleted or due for deletion

	// These are from the last scan.
	dirs       []string
	ended      bool
	unreadable error // the first file or folder that could not be read
}

// A log is all that has been written to the files that were first seen under one name.
type log struct {
	Size       int64    `json:"size"`
	Uploaded   int64    `json:"uploaded,omitzero"`   // the offset up to which the store has it
	UploadTime int64    `json:"uploadTime,omitzero"` // of the last file in the store that has a segment of it
	Uploading  *int64   `json:"uploading,omitzero"`  // what Uploaded becomes if record.Uploading exists
	Extents    []extent `json:"extents,omitzero"`    // what the node has of it, in order
}

// An extent is a range of a log that lies in one file.
type extent struct {
	Offset   int64 `json:"offset"` // in the log
	Length   int64 `json:"length"`
	File     int   `json:"file"`
	Position int64 `json:"position"` // in the file
}

// A file is a regular file in a container's log directory.
type file struct {
	Dir      string `json:"dir"`
	Inode    uint64 `json:"inode"`
	Name     string `json:"name"` // at the last scan
	Log      string `json:"log"`
	Size     int64  `json:"size"`          // how much of it is part of the log
	Checksum uint32 `json:"checksum"`      // of the last checksumBytes before Size
	Modified int64  `json:"modified"`      // in epoch nanoseconds
	Hole     int64  `json:"hole,omitzero"` // how much of its start has been freed
	Idle     bool   `json:"idle,omitzero"` // it has not grown since the last cycle
}

func newRecord(app App, node string) *record {
	c := app.Context
	return &record{
		Format: recordFormat, Node: node, User: app.User, ViewACL: app.ACLs.View, ModifyACL: app.ACLs.Modify,
		Include: c.Include, Exclude: c.Exclude, RolledInclude: c.RolledInclude, RolledExclude: c.RolledExclude,
		PolicyClass: c.PolicyClass, PolicyParams: c.PolicyParams, Containers: map[string]*container{},
	}
}

func (r *record) acls() yarn.AppACLs { return yarn.AppACLs{View: r.ViewACL, Modify: r.ModifyACL} }

func (r *record) context() yarn.LogAggregationContext {
	return yarn.LogAggregationContext{
		Include: r.Include, Exclude: r.Exclude, RolledInclude: r.RolledInclude, RolledExclude: r.RolledExclude,
		PolicyClass: r.PolicyClass, PolicyParams: r.PolicyParams,
	}
}

// readNewestRecord returns the valid copy among an application's folders. If it finds none, the error is about a damaged one.
func readNewestRecord(appDirs []string) (newest *record, err error) {
	for _, dir := range appDirs {
		path := filepath.Join(dir, dirs.AggregationRecord)
		r, readErr := readRecord(path)
		if readErr == nil {
			readErr = r.checkPaths(filepath.Base(dir))
		}
		switch {
		case errors.Is(readErr, fs.ErrNotExist):
		case readErr != nil:
			err = cmp.Or(err, fmt.Errorf("cannot read %s: %w", path, readErr))
		case newest == nil || r.Sequence > newest.Sequence:
			newest = r
		}
	}
	if newest != nil {
		return newest, nil
	}
	return nil, err
}

func readRecord(path string) (*record, error) {
	from, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxRecordBytes {
		return nil, fmt.Errorf("it is not a regular file of at most %d bytes", maxRecordBytes)
	}
	r := &record{}
	if err := json.NewDecoder(io.LimitReader(from, maxRecordBytes)).Decode(r); err != nil {
		return nil, err
	}
	if r.Format != recordFormat {
		return nil, fmt.Errorf("it has format %d, and this release reads %d", r.Format, recordFormat)
	}
	if r.Containers == nil {
		r.Containers = map[string]*container{}
	}
	for id, c := range r.Containers {
		if _, err := yarn.ParseContainerID(id); err != nil || !c.isConsistent() {
			return nil, fmt.Errorf("its entry for %.100q is damaged", id)
		}
	}
	return r, nil
}

// checkPaths refuses a record that names anything but the application's own logs. Containers can write to its folder, and the
// node reads and deletes the files that it names.
func (r *record) checkPaths(app string) error {
	for key, c := range r.Containers {
		id, _ := yarn.ParseContainerID(key) // readRecord has checked it
		own := id.String() == key && id.Attempt.App.String() == app
		for _, f := range c.Files {
			own = own && strings.HasSuffix(f.Dir, "/"+dirs.LogDir(id)) && isFileName(f.Name)
		}
		if !own {
			return fmt.Errorf("its entry for %.100q is not about this application's logs", key)
		}
	}
	return nil
}

func isFileName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.Contains(name, "/")
}

func (c *container) isConsistent() bool {
	if c == nil || !isFileName(c.Node) {
		return false
	}
	for number, f := range c.Files {
		if f == nil || number >= c.NextFile || f.Size < 0 || c.Logs[f.Log] == nil {
			return false
		}
	}
	for name, l := range c.Logs {
		if l == nil {
			return false
		}
		for _, e := range l.Extents {
			if c.Files[e.File] == nil || c.Files[e.File].Log != name || e.Length <= 0 {
				return false
			}
		}
	}
	return true
}

// writeRecord replaces the copy in an application's folder, whole or not at all.
func writeRecord(appDir string, encoded []byte) error {
	if err := os.Mkdir(appDir, 0o710); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.OpenFile(appDir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	path := filepath.Join(appDir, dirs.AggregationRecord)
	_ = os.Remove(path + ".tmp") // it may be a link to another file; if it stays, OpenFile fails
	temporary, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = temporary.Write(encoded)
	if err := cmp.Or(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary.Name(), path); err != nil {
		return err
	}
	_ = dir.Sync() // some file systems cannot sync a directory
	return nil
}
