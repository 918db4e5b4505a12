// Package storage is what every file system offers to package dfs and its callers. It asks for nothing that an object
// store lacks: no rename, no modes and no real directories.
//
// A scheme's package exports ReadSettings, New and a Client. Package storagetest checks its FS against this contract.
package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"heddle/internal/yarn"
)

// FS is one file system, as one user sees it. It is safe for concurrent use. Names are absolute paths. Errors match
// fs.ErrNotExist, fs.ErrPermission and their like. Hadoop: FileSystem.
//
// A store without modes reports 0666 for a file and 0777 for a directory, as Hadoop's FileStatus does. On an object store,
// a directory's time of modification has no meaning.
type FS interface {
	Stat(name string) (fs.FileInfo, error)
	// ReadDir lists in any order. It describes a link itself, not what it points to. Every name satisfies IsEntryName.
	ReadDir(name string) ([]fs.FileInfo, error)
	Open(name string) (io.ReadSeekCloser, error)
	// Publish makes a file from what write writes. The file appears whole or not at all, replaces any of that name, and is
	// durable when Publish returns. write is called at most once, and its error is returned. The file has exactly these
	// permissions, if the store has modes. Its directory must exist, if the store has real directories.
	Publish(name string, perm fs.FileMode, write func(io.Writer) error) error
	// MkdirAll gives each directory that it makes exactly these permissions, and leaves alone those that exist.
	MkdirAll(name string, perm fs.FileMode) error
	// Remove takes one file, or a directory that is empty.
	Remove(name string) error
	// RemoveAll follows no link, and takes a name that does not exist as removed.
	RemoveAll(name string) error
	Close()
}

// IsTimelessDir reports whether info may be a directory of an object store, whose time of modification has no meaning: S3A
// reports the present for it. Such a store has no modes either, which is how it is recognized. scheme is that of the
// file system that holds the directory, after any mount table.
func IsTimelessDir(scheme string, info fs.FileInfo) bool {
	return scheme != "file" && scheme != "hdfs" && info.IsDir() && info.Mode().Perm() == 0o777
}

// Seek moves a reader's position as io.Seeker says, in a file of the given size. After an error, it has not moved.
func Seek(position *int64, size, offset int64, whence int) error {
	switch whence {
	case io.SeekCurrent:
		offset += *position
	case io.SeekEnd:
		offset += size
	}
	if offset < 0 {
		return fs.ErrInvalid
	}
	*position = offset
	return nil
}

// PathError adds an operation and a name to an error. It returns nil if err is nil.
func PathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// A Client opens the file systems of one scheme. It is safe for concurrent use, and needs no closing.
type Client interface {
	// Open returns the file system that holds u, for use until ctx ends or it is closed. It connects to nothing and starts
	// nothing, and fails if the settings alone show that u cannot be used. `heddle check` relies on both.
	Open(ctx context.Context, u yarn.URL, credentials Credentials) (FS, error)
}

// ErrNeedsHadoopClient matches the error of a native client for a file that only Hadoop's own client can handle, such as an
// erasure-coded one. Open returns it before any byte is read, and Publish before it calls write.
var ErrNeedsHadoopClient = errors.New("it needs Hadoop's own client")

// TempSuffix ends the name of a file that is still being written. Hadoop's readers of aggregated logs skip such a file.
const TempSuffix = ".tmp"

// TempName returns a new name beside name, for a store that publishes by renaming. It starts with a dot, so that globs and
// Hadoop's input formats skip it.
func TempName(name string) string {
	dir, base := path.Split(name)
	const maxKept = 200 // bytes, so that the result is within the usual limit of 255
	base = strings.ToValidUTF8(base[:min(len(base), maxKept)], "")
	return dir + "." + base + "." + strings.ToLower(rand.Text()[:12]) + TempSuffix
}
