package limits

import (
	"cmp"
	"os"
	"path/filepath"

	"heddle/internal/conf"
)

// checkHierarchy says why each controller could not be used in the hierarchy. It leaves out the right to restrict devices,
// which depends on what starts the node, as does the cgroup that containers must move from.
func checkHierarchy(s Settings) map[controller]error {
	parents := findParents(s)
	hierarchy := parents[len(parents)-1]
	lacking := map[controller]error{}
	for _, k := range s.controllers() {
		dir := hierarchy.dir[k]
		var err error
		if _, statErr := os.Stat(dir); dir == "" || statErr == nil {
			err = hierarchy.checkController(k)
		}
		if dir != "" {
			_, noParent := os.Stat(filepath.Dir(dir)) // the node makes only the last directory
			err = cmp.Or(noParent, conf.CanWriteIn(dir), err)
		}
		if err != nil {
			lacking[k] = err
		}
	}
	return lacking
}
