package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/record"
)

// Check reads the journal in dir, if there is one, and changes nothing. It counts the damaged records that Open would
// set aside, and returns the error that Open would. It does not count an incomplete last line, which a running node may
// be writing.
func Check(dir string) (damaged int, err error) {
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for line := range bytes.Lines(text) {
		switch _, _, err := parse(line); {
		case errors.Is(err, record.ErrNewer):
			return 0, newerFormatError(path, err)
		case err != nil && bytes.HasSuffix(line, []byte("\n")):
			damaged++
		}
	}
	return damaged, nil
}
