package logs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/conf"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

func TestOnlyTheContainersOwnFilesAreAggregated(t *testing.T) {
	inRig(t, map[string]string{keyCodec: "gz"}, func(r *rig) {
		r.open(1, 2)
		outside := t.TempDir()
		second := filepath.Join(r.logDirs[1], theApp.String())
		for _, path := range []string{
			r.path(1, "stdout"), r.path(2, "stdout"), filepath.Join(second, containerID(1).String(), "gc.log"),
			r.path(1, "folder/x"), second + "/container_1_0003_01_000001/stdout", outside + "/secret",
		} {
			ok(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("in "+filepath.Base(path)), 0o600))
		}
		r.append(2, "empty", "")
		ok(t, os.Symlink(outside+"/secret", r.path(1, "link")), os.Symlink(outside, filepath.Join(second, containerID(2).String())))
		ok(t, syscall.Mkfifo(r.path(1, "pipe"), 0o600))
		r.finish(1, 2)

		r.wantStored(map[string]string{"1/gc.log": "in gc.log", "1/stdout": "in stdout", "2/stdout": "in stdout", "2/empty": ""})
		r.wantReport(yarn.LogsSucceeded, "")
		if exists(r.path(1, "")) || !exists(outside+"/secret") || !slices.Equal(r.doneCalls(), []bool{true}) || r.HasApp(theApp) {
			t.Errorf("the logs are left: %v; done was called with %v", exists(r.path(1, "")), r.doneCalls())
		}
		for name, want := range map[string]string{
			"": "dtrwxrwxrwx", "/alice": "drwxrwx---", appFolder: "drwxrwx---", appFolder + "/n1_7": "-rw-r-----",
		} {
			if info, err := os.Stat(r.root + name); err != nil || info.Mode().String() != want {
				t.Errorf("%q: got %v, %v; want %s", name, info, err, want)
			}
		}
	})
}

func TestPatternsChoose(t *testing.T) {
	for context, want := range map[yarn.LogAggregationContext]map[string]string{
		{Include: "td"}:                   {"1/stdout": "a", "1/stderr": "b"},
		{Exclude: "^std"}:                 {"1/gc.log": "c"},
		{Include: "td", Exclude: "(?!x)"}: {"1/stdout": "a", "1/stderr": "b"}, // what RE2 lacks is ignored
	} {
		inRig(t, nil, func(r *rig) {
			r.context = context
			r.open(1)
			r.append(1, "stdout", "a")
			r.append(1, "stderr", "b")
			r.append(1, "gc.log", "c")
			r.finish(1)
			r.wantStored(want)
		})
	}
}

func TestPoliciesChoose(t *testing.T) {
	exits := []int32{1: 0, 2: 0, 3: 1, 4: 143, 5: yarn.ExitExcessLogs, 6: 0, 7: 0}
	for class, want := range map[string]string{
		"AllContainer": "1234567", "NoneContainer": "", "AMOnly": "1", "FailedContainer": "35", "AMOrFailedContainer": "135",
		"FailedOrKilledContainer": "345", "LimitSizeContainer": "123467", "SampleContainer": "123456", "SitesOwn": "1234567",
	} {
		inRig(t, map[string]string{keyPolicy: "AMOnlyLogAggregationPolicy", prefix + "policy.parameters": "SR:0.5,MIN:1"}, func(r *rig) {
			r.context.PolicyClass = "org.example." + class + "LogAggregationPolicy"
			stored := map[string]string{}
			for n := int64(1); n < int64(len(exits)); n++ {
				r.open(n)
				r.append(n, "out", class)
				r.EndContainer(containerID(n), exits[n])
				if strings.Contains(want, fmt.Sprint(n)) {
					stored[fmt.Sprint(n, "/out")] = class
				}
			}
			r.finish()
			r.wantStored(stored)
			r.wantReport(yarn.LogsSucceeded, "")
		})
	}
}

func TestTheIntervalHasAMinimum(t *testing.T) {
	for _, c := range []struct {
		values   map[string]string
		want     time.Duration
		warnings int
	}{
		{map[string]string{}, 0, 0},
		{map[string]string{keyInterval: "7200"}, 2 * time.Hour, 0},
		{map[string]string{keyInterval: "60"}, time.Hour, 1},
		{map[string]string{keyInterval: "60", keyMinInterval: "30"}, time.Minute, 0},
		{map[string]string{keyInterval: "60", prefix + "debug-enabled": "true"}, time.Minute, 0},
	} {
		r := conf.FromMap(c.values).Reader()
		if got := ReadSettings(r).interval; got != c.want || len(r.Warnings()) != c.warnings || r.Err() != nil {
			t.Errorf("%v gives %v, with %v and %v", c.values, got, r.Warnings(), r.Err())
		}
	}
}

func TestAFailedUploadIsTriedAgainWithBackOff(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.onPublish(storeIsDown)
		r.open(1)
		r.append(1, "stdout", "text")
		r.finish(1)
		r.wantReport(yarn.LogsRunningWithFailure, "n1:7 cannot aggregate logs to file://"+r.root+": the store is down")
		r.pass(6 * time.Hour)
		var attempts []time.Time
		r.with(func() { attempts = r.attempts })
		last := len(attempts) - 1
		first := attempts[1].Sub(attempts[0])
		latest := attempts[last].Sub(attempts[last-1])
		if first > firstRetryDelay || latest > maxRetryDelay || latest < maxRetryDelay/2 {
			t.Errorf("the delays grow from %v to %v", first, latest)
		}
		if !exists(r.path(1, "stdout")) || r.doneCalls() != nil {
			t.Errorf("the log has gone, or done was called with %v", r.doneCalls())
		}
		r.onPublish(nil)
		r.pass(maxRetryDelay)
		r.wantStored(map[string]string{"1/stdout": "text"})
		r.wantReport(yarn.LogsSucceeded, "")
	})
}

func TestLogsAreGivenUpOnlyWhenTheStoreWouldHaveDeletedThem(t *testing.T) {
	inRig(t, map[string]string{keyRetention: "86400"}, func(r *rig) {
		r.onPublish(storeIsDown)
		r.open(1)
		r.append(1, "stdout", "text")
		r.finish(1)
		r.pass(23 * time.Hour)
		r.wantReport(yarn.LogsRunningWithFailure, "")
		r.pass(2 * time.Hour)
		r.wantReport(yarn.LogsFailed, "the store is down")
		if !slices.Equal(r.doneCalls(), []bool{false}) {
			t.Errorf("done was called with %v", r.doneCalls())
		}
	})
}

func TestTheNextRunUploadsUnderTheNodesOldName(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.context.Exclude = "gc"
		r.open(1)
		r.append(1, "stdout", "old")
		r.append(1, "gc.log", "excluded")
		r.onPublish(storeIsDown)
		r.id.Port = 8
		r.restart(nil)
		r.wantReport(yarn.LogsRunningWithFailure, "")
		if user, acls, found := r.Access(theApp); !found || user != "alice" || *acls.View != "bob" {
			t.Errorf("the owner is %q, with %+v", user, acls)
		}

		r.open(2)
		r.append(2, "stdout", "new")
		r.onPublish(nil)
		r.pass(time.Minute)
		r.wantStored(map[string]string{"1/stdout": "old"})
		r.wantReport(yarn.LogsRunning, "")
		r.finish(2)
		r.wantStored(map[string]string{"1/stdout": "old", "2/stdout": "new"})
		if names := r.storeFiles(); !slices.Equal(names, []string{"n1_7", "n1_8"}) {
			t.Errorf("the files are %q", names)
		}
	})
}

func TestASecondUploadReplacesNothing(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.open(1)
		r.append(1, "stdout", "first")
		r.restart(nil)
		r.open(2) // this withdraws the report, which is no longer true
		if r.released != 1 || len(r.PendingReports()) > 0 {
			t.Errorf("released %d times; the reports are %+v", r.released, r.PendingReports())
		}
		r.append(2, "stdout", "second")
		r.finish(2)
		r.wantStored(map[string]string{"1/stdout": "first", "2/stdout": "second"})
	})
}

func TestAnUploadWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.onPublish(func(_ context.Context, publish func() error) error {
			return errors.Join(publish(), errors.New("timed out"))
		})
		r.open(1)
		r.append(1, "stdout", "once")
		r.finish(1)
		r.pass(time.Minute)
		r.wantStored(map[string]string{"1/stdout": "once"})
		r.wantReport(yarn.LogsSucceeded, "")
	})
}

func TestAStoppingNodeGoesOnForALittle(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.onPublish(func(ctx context.Context, _ func() error) error {
			<-ctx.Done()
			return ctx.Err()
		})
		r.open(1)
		r.append(1, "stdout", "text")
		r.EndContainer(containerID(1), 0)
		began := time.Now()
		r.Stop(true)
		r.wantReport(yarn.LogsRunningWithFailure, "the node stopped")
		if time.Since(began) != shutdownGrace || !exists(r.path(1, "stdout")) {
			t.Errorf("it stopped after %v", time.Since(began))
		}
	})
}

func TestALogThatFailsHalfwayCostsOnlyItself(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.open(1, 2)
		for _, name := range []string{"a", "b", "c"} {
			r.append(1, name, "in "+name)
		}
		r.append(2, "a", "other")
		r.onPublish(func(_ context.Context, publish func() error) error {
			return errors.Join(os.Truncate(r.path(1, "b"), 2), publish())
		})
		r.finish(1, 2)
		r.wantStored(map[string]string{"1/a": "in a", "1/c": "in c", "2/a": "other"})
		r.wantReport(yarn.LogsFailed, `/b"`)
		if exists(r.path(1, "a")) || !exists(r.path(1, "b")) || exists(r.path(2, "")) || r.doneCalls() != nil {
			t.Errorf("the wrong files are left, or done was called: %v", r.doneCalls())
		}
		r.pass(time.Minute)
		r.wantStored(map[string]string{"1/a": "in a", "1/b": "in", "1/c": "in c", "2/a": "other"})
		r.wantReport(yarn.LogsSucceeded, "")
	})
}

func TestALogThatCannotBeOpenedCostsOnlyItself(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may open any file")
	}
	inRig(t, nil, func(r *rig) {
		r.open(1)
		r.append(1, "open", "a")
		r.append(1, "closed", "b")
		ok(t, os.Chmod(r.path(1, "closed"), 0))
		r.finish(1)
		r.pass(time.Hour)
		r.wantStored(map[string]string{"1/open": "a"})
		r.wantReport(yarn.LogsFailed, "permission denied")
		ok(t, os.Chmod(r.path(1, "closed"), 0o600))
		r.pass(maxRetryDelay)
		r.wantStored(map[string]string{"1/open": "a", "1/closed": "b"})
		r.wantReport(yarn.LogsSucceeded, "")
	})
}

func TestAFolderThatIsALinkIsNotFollowed(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		outside := t.TempDir()
		ok(t, os.Symlink(outside, filepath.Join(r.logDirs[1], theApp.String())))
		r.open(1)
		r.append(1, "stdout", "text")
		r.finish(1)
		r.wantStored(map[string]string{"1/stdout": "text"})
		r.wantReport(yarn.LogsFailed, "is a link")
		if entries, err := os.ReadDir(outside); err != nil || len(entries) > 0 {
			t.Errorf("it has written %v through the link: %v", entries, err)
		}
	})
}

func TestLogsWithADamagedRecordStay(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.open(1)
		r.append(1, "stdout", "text")
		records := r.records()
		for path := range records {
			records[path] = []byte(`{"format":1,"containers":{"container_1_0002_01_000001":null}}`)
		}
		r.restart(records)
		r.pass(24 * time.Hour)
		r.wantReport(yarn.LogsFailed, dirs.AggregationRecord)
		if !r.HasApp(theApp) || !exists(r.path(1, "stdout")) {
			t.Error("the logs have been let go")
		}
		ok(t, os.RemoveAll(r.path(1, "")))
		r.pass(maxRetryDelay)
		if r.HasApp(theApp) {
			t.Error("it still waits for logs that have been deleted")
		}
	})
}

func TestEveryRecordFormatStillOpens(t *testing.T) {
	r, err := readRecord("testdata/record-format-1.json")
	ok(t, err)
	c := r.Containers[containerID(1).String()]
	l := c.Logs["app.log"]
	got := fmt.Sprintln(r.Sequence, r.Node, r.User, *r.ViewACL, *r.ModifyACL, r.context(), r.Rolls, r.Uploading, r.UploadTime, r.PrunedTo,
		r.ClosedAt, c.Node, c.NextFile, c.Done, l.Size, l.Uploaded, l.UploadTime, *l.Uploading, l.Extents, *c.Files[3])
	const want = "9 n1_8 alice bob carol {a b c d e f} true n1_7_3000000 3000000 1000000 4000000 n1_7 4 true 900 500 2000000 800 " +
		"[{400 500 3 100}] {/logs/c 77 app.log.1 app.log 600 12 5 4096 true}\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
