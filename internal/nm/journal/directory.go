package journal

import (
	"os"
	"path/filepath"

	"heddle/internal/nm/dirs"
	"heddle/internal/statedir"
)

// A DirError is one that another directory would avoid.
type DirError struct{ error }

func (e *DirError) Unwrap() error { return e.error }

// lockDir makes the directory if need be, and trades the lock that the journal holds for one on it.
func (j *Journal) lockDir() error {
	dir := filepath.Dir(j.path)
	if err := statedir.Make(dir); err != nil {
		return err
	}
	release, err := dirs.Lock(dir)
	if err != nil {
		return err
	}
	locked, err := os.Stat(dir)
	if err == nil {
		err = os.Chmod(dir, 0o700) // it holds keys
	}
	if err != nil {
		release()
		return err
	}
	j.release()
	j.locked = locked
	j.release = release
	return nil
}

func (j *Journal) holdsDir() bool {
	found, err := os.Stat(filepath.Dir(j.path))
	return err == nil && os.SameFile(found, j.locked)
}

// isIntact reports whether the next run would read what has been written.
func (j *Journal) isIntact() bool {
	open, openErr := j.file.Stat()
	found, foundErr := os.Stat(j.path)
	return openErr == nil && foundErr == nil && os.SameFile(open, found) && found.Size() == int64(j.size) && j.holdsDir()
}

// reacquirePath makes the path the journal's own again. It fails if another node has taken the directory.
func (j *Journal) reacquirePath() error {
	if !j.holdsDir() {
		if err := j.lockDir(); err != nil {
			return err
		}
	}
	if j.file == nil || statedir.IsAt(j.file, j.path) {
		return nil
	}
	aside, err := statedir.Displace(j.path)
	if err == nil && aside != "" {
		j.log.Warn("a file that had taken the place of the node's state is kept aside", "file", aside)
	}
	return err
}
