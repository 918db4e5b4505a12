package space

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"

	"heddle/internal/nm/dirs"
)

const (
	// keptBytes is how much stays of a log's start, and of its end.
	keptBytes = 64 << 10
	// keptLogs is how many files stay of one container's logs.
	keptLogs = 16
	// cutSuffix is added to the name of a log that is cut after its container's end was reported, so that a program which
	// reads the log by name cannot take the rest for the whole.
	cutSuffix = ".cut"
	// deletedNote is the log that tells of deleted ones.
	deletedNote = "deleted-logs"
)

var usualLog = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)stdout|stderr|syslog|prelaunch`) })

// CutLogs keeps only the start and the end of the logs of a container whose processes have gone.
func CutLogs(logDirs []string) (err error) {
	for _, dir := range logDirs {
		err = errors.Join(err, cutLogs(dir, false))
	}
	return err
}

func cutLogs(dir string, rename bool) error {
	user, err := dirs.UserOf(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return user.Do(func() error { return cutEachLog(dir, rename) })
}

func cutEachLog(dir string, rename bool) (err error) {
	var usual, others []string
	for _, name := range names(dir) {
		if usualLog().MatchString(name) {
			usual = append(usual, name)
		} else {
			others = append(others, name)
		}
	}
	var kept, deleted int
	for _, name := range slices.Concat(usual, others) {
		path := filepath.Join(dir, name)
		if kept < keptLogs && cutLog(path, rename) == nil {
			kept++
			continue
		}
		deleted++
		err = cmp.Or(err, dirs.Remove(path))
	}
	if deleted > 0 {
		err = cmp.Or(err, writeNote(filepath.Join(dir, deletedNote), deleted))
	}
	return err
}

func writeNote(path string, deleted int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "[heddle: %d more files or directories were deleted from these logs, because the disk was full]\n", deleted)
	return errors.Join(err, file.Close())
}

// cutLog removes the middle of a log, in place, since the disk has no space for a copy. It refuses anything but a
// regular file with one hard link.
func cutLog(path string, rename bool) error {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular() || statOf(info).Nlink > 1:
		return fs.ErrInvalid
	case info.Size() <= 3*keptBytes:
		return nil
	}
	if rename {
		if err := os.Rename(path, path+cutSuffix); err != nil {
			return err
		}
	}
	end := make([]byte, keptBytes)
	if _, err := file.ReadAt(end, info.Size()-keptBytes); err != nil {
		return err
	}
	rest := fmt.Appendf(nil, "\n[heddle: %d bytes were cut here, because the disk was full]\n%s", info.Size()-2*keptBytes, end)
	// Writing first reuses the file's own blocks, which another writer would take once they were free.
	_, writeErr := file.WriteAt(rest, keptBytes)
	if err := file.Truncate(keptBytes + int64(len(rest))); err != nil || writeErr == nil {
		return err
	}
	_, err = file.WriteAt(rest, keptBytes) // a copy-on-write file system has space only now
	return err
}
