package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/conf"
)

// Check reports what MoveTo would do, and moves nothing. It returns the directory that now holds the state which the
// daemon would use. key is the setting that names dir.
func (o Old) Check(m *conf.Machine, key, dir, name string) string {
	root, err := o.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return dir
	}
	if err == nil {
		defer root.Close()
	}
	from := filepath.Join(o.Dir(), name)
	leftAlone := func(reason any) {
		m.Warn(key, fmt.Sprintf("%s, at the old default, is not used: %v", from, reason), "delete it, or move it to "+dir+" yourself")
	}
	_, missing := os.Lstat(filepath.Join(dir, name))
	switch {
	case err == nil && isSameDir(root, dir):
	case err == nil && missing == nil:
		leftAlone("there is state at the new place")
	case err == nil:
		release, held := lockState(root, name)
		release()
		fix := ""
		if held != nil { // as it should be until the upgrade
			fix = "first stop the daemon that is using it"
		}
		m.Note(key, fmt.Sprintf("the next start moves %s to %s", from, dir), fix)
		return o.Dir()
	case errors.Is(err, errForeign), missing == nil:
		leftAlone(err)
	default:
		m.Stop(key, fmt.Sprintf("cannot move the state from its old default, %s: %v", from, err), "")
	}
	return dir
}
