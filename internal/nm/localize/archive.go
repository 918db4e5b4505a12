package localize

import (
	"fmt"
	"path/filepath"
	"strings"
)

// The most that one archive may unpack to. A Python environment with CUDA has about 15 GiB in 150,000 files.
const (
	maxUnpackedBytes = 64 << 30
	maxEntries       = 2_000_000
	maxEntryDepth    = 128
	maxPath          = 4096 // PATH_MAX
)

var (
	errTooLarge    = fmt.Errorf("the archive unpacks to more than %d GiB; split it", maxUnpackedBytes>>30)
	errTooMany     = fmt.Errorf("the archive has more than %d entries; split it", maxEntries)
	errPathTooLong = fmt.Errorf("a path may have %d bytes and %d folders at most", maxPath, maxEntryDepth)
)

// An unpacking is one archive being unpacked into a tree. It adds up the sizes that the entries declare, to enforce the
// limits before anything is written. Both the tar and the zip reader fail an entry that holds more than it declares.
type unpacking struct {
	*tree
	declaredBytes uint64
	entries       int
}

// admit counts an entry against the limits, before any of it is written.
func (t *unpacking) admit(name string, size uint64) error {
	t.entries++
	switch {
	case size > maxUnpackedBytes-t.declaredBytes:
		return errTooLarge
	case max(t.entries, len(t.dirs)) > maxEntries:
		return errTooMany
	case tooLong(name):
		return errPathTooLong
	}
	t.declaredBytes += size
	return t.ctx.Err()
}

func tooLong(path string) bool {
	return len(path) > maxPath || strings.Count(path, "/") > maxEntryDepth
}

// entryPath is where in the archive's folder an entry goes. As in Hadoop, an absolute name starts from that folder.
func entryPath(name string) (string, error) {
	path := filepath.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("%.300q leaves the archive's folder", name)
	}
	return path, nil
}

func entryError(name string, err error) error { return fmt.Errorf("entry %.300q: %w", name, err) }

func damaged(err error) error {
	return fmt.Errorf("the archive is damaged: %w; pack or copy it again", err)
}
