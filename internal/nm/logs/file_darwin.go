package logs

import (
	"errors"
	"os"
)

// macOS has no leases, and holes are not punched there. A live container's rolled logs stay on disk until it ends.

func hasNoWriter(*os.File) bool { return false }

func punchHole(*os.File, int64) error { return errors.ErrUnsupported }
