package logagg

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

func TestALocalFolderIsReadOnlyUntilItsContextEnds(t *testing.T) {
	id := yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}, 0, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	settings := Settings{Root: yarn.URL{Scheme: "file", Path: t.TempDir()}}
	folder, err := settings.OpenFolder(ctx, dfs.NewPool(settings.Files), storage.Credentials{User: "ann"}, id.Attempt.App)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	const size = 1 << 20
	var file bytes.Buffer
	w := NewWriter(&file, Header{Owner: "ann"}, true)
	err = errors.Join(
		w.Add(Log{Container: id, Name: "stdout", Size: size, Content: strings.NewReader(strings.Repeat("x", size))}),
		w.Close(),
		os.MkdirAll(folder.Dir(), 0o700),
		os.WriteFile(filepath.Join(folder.Dir(), "n1_7"), file.Bytes(), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	logs, err := folder.LogsOf(id, OfHost("n1"))
	if len(logs) != 1 {
		t.Fatalf("got %v, %v", logs, err)
	}
	cancel()
	if _, err := logs[0].Copy(io.Discard, size-1, size); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
