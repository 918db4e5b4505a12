package store

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/rm/core"
)

// childDir is set in a test that child has started, and is the directory for it to use.
var childDir = os.Getenv("HEDDLE_STORE_TEST_DIR")

// child runs the calling test again in a process of its own.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), "HEDDLE_STORE_TEST_DIR="+dir)
	return cmd
}

func TestAcknowledgedSubmissionsSurviveKill(t *testing.T) {
	if childDir != "" {
		r := rigAt(t, childDir).open()
		answers, _ := r.run(nil)
		for n := len(r.stored.Apps); ; n++ {
			r.send(submit(sampleLive(n)))
			if _, ok := (<-answers).(core.Written); ok {
				fmt.Println("written", n)
			}
		}
	}
	r := newRig(t)
	for round := range 5 {
		cmd := child(t, r.settings.Dir)
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		acknowledged, count := -1, 0
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if n, _ := fmt.Sscanf(lines.Text(), "written %d", &acknowledged); n == 1 {
				count++
				if count == 1+7*round {
					check(t, cmd.Process.Kill())
				}
			}
		}
		failsWith(t, cmd.Wait(), "killed")
		same(t, slices.Index(r.open().liveSeqs(), acknowledged), acknowledged)
		same(t, r.stored.Epoch, int64(2*round+1))
		r.close()
	}
	same(t, r.logged.String(), "")
}

func TestAFileThatMayNotGrow(t *testing.T) {
	if childDir == "" {
		passes(t, child(t, t.TempDir()))
		return
	}
	var before syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: before.Max}))
	fillAndRecover(t, "file too large", func() error { return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before) })
}

func TestAFileSystemThatFills(t *testing.T) {
	if childDir == "" {
		cmd := child(t, t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} // the mount ends with the child
		passes(t, cmd)
		return
	}
	if err := syscall.Mount("tmpfs", childDir, "tmpfs", 0, "size=4m"); err != nil {
		t.Skip("cannot mount:", err)
	}
	ballast := filepath.Join(childDir, "ballast")
	check(t, os.WriteFile(ballast, make([]byte, 3<<20), 0o600))
	fillAndRecover(t, "no space left on device", func() error { return os.Remove(ballast) })
}

func passes(t *testing.T, cmd *exec.Cmd) {
	out, err := cmd.CombinedOutput()
	if os.IsPermission(err) || strings.Contains(string(out), "--- SKIP") {
		t.Skipf("this user may not mount: %v %s", err, out)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func fillAndRecover(t *testing.T, cause string, freeSpace func() error) {
	r := rigAt(t, childDir).open()
	answers, stop := r.run(nil)
	var accepted []int
	for n := 0; len(accepted) == n; n++ {
		app := sampleLive(n)
		app.Submission.AM.Credentials = make([]byte, 20_000)
		r.send(submit(app))
		if refusal, refused := (<-answers).(core.WriteRefused); !refused {
			accepted = append(accepted, n)
		} else if !strings.Contains(refusal.Reason, cause) {
			t.Fatalf("refused with %q, want %q", refusal.Reason, cause)
		}
	}
	// try waits until the submission, and all before it, is dealt with.
	try := func(n int) (stored bool) {
		r.send(submit(sampleLive(n)))
		for stored = true; ; {
			switch answer := (<-answers).(type) {
			case core.WriteRefused:
				stored = false
			case core.Written:
				if answer.Seq == r.seq {
					return stored
				}
			}
		}
	}
	r.send(core.Write{Ended: sampleEnded(0)})
	check(t, freeSpace())
	for !try(1000) {
	}
	check(t, stop())

	same(t, r.open().liveSeqs(), append(accepted[1:], 1000))
	same(t, r.count(kindEnded), 1)
	same(t, []int{r.logCount("cannot write"), r.logCount("written again"), r.logCount("\n")}, []int{1, 1, 2})
}
