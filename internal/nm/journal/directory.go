package journal

import (
	"os"
	"path/filepath"

	"heddle/internal/nm/dirs"
	"heddle/internal/statedir"
)

// A DirError is an error of the journal's directory, which the operator can avoid by choosing another.
type DirError struct{ error }

func (e *DirError) Unwrap() error { return e.error }

// lockDir makes the journal's directory if need be, and locks it. It then releases any lock on an earlier directory of
// that path.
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

// holdsDir reports whether the path of the journal's directory still leads to the one that is locked.
func (j *Journal) holdsDir() bool {
	found, err := os.Stat(filepath.Dir(j.path))
	return err == nil && os.SameFile(found, j.locked)
}

// isIntact reports whether the next run would read what has been written: the open file is still at its path, has its
// full size, and is in the locked directory.
func (j *Journal) isIntact() bool {
	open, openErr := j.file.Stat()
	found, foundErr := os.Stat(j.path)
	return openErr == nil && foundErr == nil && os.SameFile(open, found) && found.Size() == int64(j.size) && j.holdsDir()
}

// reacquirePath prepares for a rewrite after the file or its directory may have been replaced. It locks the directory
// that is there now, and moves any other file at the path aside. It fails if another node has locked the directory.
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
