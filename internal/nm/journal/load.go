package journal

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/pb/nodepb"
	"heddle/internal/record"
)

// Records are what a journal held when it was opened, by group and name.
type Records map[string]map[string]*nodepb.Entry

// load reads the file, and copies damaged lines to the file "damaged". If it meets a newer format, it fails and changes
// nothing on disk.
func (j *Journal) load() (Records, error) {
	text, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var damaged []byte
	for line := range bytes.Lines(text) {
		switch key, entry, err := parse(line); {
		case errors.Is(err, record.ErrNewer):
			return nil, newerFormatError(j.path, err)
		case err != nil:
			j.log.Warn("a record of the node's state is damaged, and is set aside", "record", fmt.Sprintf("%.100q", key), "cause", err)
			damaged = append(append(damaged, bytes.TrimSuffix(line, []byte("\n"))...), '\n')
		default:
			j.apply(key, entry, bytes.Clone(line))
		}
	}
	if err := j.setAside(damaged); err != nil {
		j.log.Warn("cannot keep a copy of the damaged records", "error", err)
	}
	records := Records{}
	for name, group := range j.lines {
		records[name] = map[string]*nodepb.Entry{}
		for _, line := range group {
			key, entry, _ := parse(line) // it has been parsed without error above
			records[name][key.Name] = entry
		}
	}
	return records, nil
}

func newerFormatError(path string, err error) error {
	return fmt.Errorf("%s: %w; run the newer Heddle, or delete the file to start without the old containers", path, err)
}

func parse(line []byte) (key Key, entry *nodepb.Entry, err error) {
	keyText, encoded, _ := strings.Cut(string(line), " ")
	key.Group, key.Name, _ = strings.Cut(keyText, "/")
	encoded, whole := strings.CutSuffix(encoded, "\n")
	if !whole {
		return key, nil, errors.New("it is cut short")
	}
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return key, nil, err
	}
	entry = &nodepb.Entry{}
	return key, entry, format.Unseal(keyText, sealed, entry)
}

func (j *Journal) setAside(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(j.path), damagedName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}
