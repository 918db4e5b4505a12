package journal

import (
	"encoding/base64"
	"errors"
	"os"
	"testing"

	"heddle/internal/record"
)

func TestCheckFindsANewerFormat(t *testing.T) {
	dir := t.TempDir()
	sealed, err := (format + 1).Seal("g/n", number(1))
	ok(t, err, os.WriteFile(dir+"/"+FileName, []byte("g/n "+base64.StdEncoding.EncodeToString(sealed)+"\n"), 0o600))
	if _, err := Check(dir); !errors.Is(err, record.ErrNewer) {
		t.Errorf("got %v", err)
	}
}
