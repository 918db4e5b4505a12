package fair

import (
	"fmt"
	"strings"

	"heddle/internal/sched"
)

// maxPathBytes bounds the path of a dynamic queue.
const maxPathBytes = 4096

// fullPath puts back the "root." that clients and files may leave out.
func fullPath(name string) string {
	if name == sched.RootName || strings.HasPrefix(name, sched.RootName+".") {
		return name
	}
	return sched.RootName + "." + name
}

// childPath names the queue of a user or a group, whose name may hold dots.
func childPath(parent, name string) string {
	return parent + "." + strings.ReplaceAll(strings.TrimSpace(name), ".", "_dot_")
}

func checkPath(path string) error {
	if len(path) > maxPathBytes || strings.Count(path, ".") > maxDepth {
		return fmt.Errorf("the queue name %.80q has more than %d bytes or %d levels", path, maxPathBytes, maxDepth)
	}
	for name := range strings.SplitSeq(path, ".") {
		if name == "" || name != strings.TrimSpace(name) {
			return fmt.Errorf("the queue name %.80q has a part that is empty, or starts or ends with a space", path)
		}
	}
	return nil
}
