package taskrun

import (
	"os"
	"strings"
	"testing"

	"heddle/internal/dfs"
	"heddle/internal/yarnclient"
)

func TestAttachKeepsASavedFailureWhoseLogsAreGone(t *testing.T) {
	dir := dfs.Dir{FS: dfs.Local{}}
	dir.URL.Path = t.TempDir()
	if err := os.WriteFile(dir.Path("failed-000001"), []byte("saved"), 0o600); err != nil {
		t.Fatal(err)
	}
	var warning string
	r := &run{spec: jobSpec{Tasks: 1}, cluster: yarnclient.New(yarnclient.Settings{}), output: &dir}
	defer r.cluster.Close()
	r.out.Warn = func(text string) { warning = text }
	f := newFollower(r)
	f.attached = &attachedTo{}
	err := f.printFromNode(t.Context(), result{Task: 1, ExitStatus: 3, Logs: serveLogs(t, nil, 0)})
	saved, _ := os.ReadFile(dir.Path("failed-000001"))
	if err != nil || string(saved) != "saved" || !strings.Contains(warning, "no logs of it") {
		t.Errorf("got %v; the file has %q, and the warning is %q", err, saved, warning)
	}
}
