package nm

import (
	"errors"
	"os"
	"testing"

	"heddle/internal/nm/dirs"
)

func TestALocalDirectoryThatIsMadeAgainIsLockedAgain(t *testing.T) {
	c := startCluster(t, map[string]string{prefix + "disk-health-checker.interval-ms": "5"})
	root := c.dir + "/local"
	ok(t, os.Rename(root, root+".old"))
	eventually(t, "the node has the new directory", func() bool {
		if !exists(root) {
			return false
		}
		release, err := dirs.Lock(root)
		if err == nil {
			release()
		}
		return errors.Is(err, dirs.ErrLocked)
	})
}
