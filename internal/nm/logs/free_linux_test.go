package logs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestALogThatIsNeverRotatedDoesNotFillTheDisk(t *testing.T) {
	inRig(t, rolling(), func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1)
		out := r.writer("stdout")
		var whole strings.Builder
		var stale RolledLog
		for hour := range 4 {
			fmt.Fprint(io.MultiWriter(out, &whole), strings.Repeat(fmt.Sprintln("hour", hour), 200_000))
			stale, _ = r.View(containerID(1)).Find("stdout")
			r.pass(time.Hour)
			info, err := out.Stat()
			ok(t, err)
			if used := statOf(info).Blocks * 512; used > 2*keptBytes || info.Size() != int64(whole.Len()) {
				t.Fatalf("after hour %d, its %d bytes take %d", hour, info.Size(), used)
			}
		}
		if err := stale.CopyLocal(io.Discard, stale.LocalOffset, stale.Size); !errors.Is(err, errFreed) {
			t.Errorf("a read of what has been freed meanwhile gives %v", err)
		}
		if r.served(1, "stdout") != whole.String() {
			t.Error("the node serves something else")
		}
		r.finish(1)
		r.wantStored(map[string]string{"1/stdout": whole.String()})
	})
}

func TestOnlyFilesWithoutAWriterAreDeleted(t *testing.T) {
	inRig(t, rolling(), func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1)
		open := r.writer("open")
		fmt.Fprint(open, "a")
		r.append(1, "closed", "b")
		r.append(1, "reopened", "c")
		r.pass(2 * time.Hour)
		r.append(1, "reopened", "d") // after it has been retired
		r.pass(time.Hour)
		fmt.Fprint(open, "e")
		r.pass(2 * time.Hour)
		entries, err := os.ReadDir(r.path(1, ""))
		if err != nil || len(entries) != 1 || entries[0].Name() != "open" {
			t.Errorf("the folder has %v, %v", entries, err)
		}
		r.wantStored(map[string]string{"1/open": "ae", "1/closed": "b", "1/reopened": "cd"})
		if got := r.served(1, "reopened"); got != "cd" {
			t.Errorf("the node serves %q", got)
		}
	})
}

func TestAFileWithAnotherLinkKeepsItsBytes(t *testing.T) {
	inRig(t, rolling(), func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1)
		data := r.logDirs[0] + "/data"
		text := strings.Repeat("x", 3*keptBytes)
		ok(t, os.WriteFile(data, []byte(text), 0o600), os.Link(data, r.path(1, "linked")))
		r.pass(time.Hour)
		r.wantStored(map[string]string{"1/linked": text})
		if got, err := os.ReadFile(data); err != nil || string(got) != text {
			t.Errorf("the file has changed: %v", err)
		}
	})
}
