package space

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestCutLogsKeepsTheStartAndTheEndAndTouchesNothingElse(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()+"/data"
	long := []byte("first" + strings.Repeat(".", 1<<20) + "last")
	err := errors.Join(
		os.WriteFile(dir+"/stdout", long, 0o600), os.WriteFile(dir+"/stderr", []byte("short"), 0o600), os.WriteFile(outside, long, 0o600),
		os.Symlink(outside, dir+"/a-link"), os.Link(outside, dir+"/a-name"), syscall.Mkfifo(dir+"/a-pipe", 0o600),
	)
	for i := range 100 {
		err = errors.Join(err, os.WriteFile(fmt.Sprint(dir, "/gc.", i), nil, 0o600))
	}
	if err := errors.Join(err, CutLogs([]string{dir})); err != nil {
		t.Fatal(err)
	}
	mark := fmt.Sprintf("\n[heddle: %d bytes were cut here, because the disk was full]\n", len(long)-2*keptBytes)
	for path, want := range map[string]string{
		dir + "/stdout":         string(long[:keptBytes]) + mark + string(long[len(long)-keptBytes:]),
		dir + "/stderr":         "short",
		dir + "/" + deletedNote: "[heddle: 89 more files or directories were deleted from these logs, because the disk was full]\n",
		outside:                 string(long),
	} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s has %d bytes, %.200q, want %d; %v", path, len(got), got, len(want), err)
		}
	}
	if left := names(dir); len(left) != keptLogs+1 {
		t.Errorf("left: %v", left)
	}
}
