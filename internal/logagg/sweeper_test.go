package logagg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/yarn"
)

func enabled(pairs ...string) *conf.Reader {
	values := map[string]string{"yarn.log-aggregation-enable": "true"}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return conf.FromMap(values).Reader()
}

func TestFoldersAreHadoops(t *testing.T) {
	app := yarn.AppID{Cluster: 1, Seq: 10042}
	for pair, want := range map[string]string{
		"x=":                     "/tmp/logs/alice/bucket-logs-tfile/0042/application_1_10042",
		keyRoot + "=file:///a/":  "/a/alice/bucket-logs-tfile/0042/application_1_10042",
		keyOwnRoot + "=/b":       "/b/alice/bucket-logs-tfile/0042/application_1_10042",
		keyRoot + "-suffix=s":    "/tmp/logs/alice/bucket-s-tfile/0042/application_1_10042",
		keyOwnRoot + "-suffix=t": "/tmp/logs/alice/bucket-t/0042/application_1_10042",
	} {
		if got := must(ReadSettings(enabled(pair)).AppDir("alice", app)); got != want {
			t.Errorf("%s: got %s, want %s", pair, got, want)
		}
	}
	for _, user := range []string{"", "..", "a/../bob"} {
		if dir, err := ReadSettings(enabled()).AppDir(user, app); err == nil {
			t.Errorf("user %q got %s", user, dir)
		}
	}
}

func TestSettingsThatCannotBeHonoured(t *testing.T) {
	for pair, want := range map[string]string{
		keyRoot + "=logs": "not an absolute path", keyRoot + "=s3a:///logs": "no valid bucket", keyRoot + "=file://mnt/logs": "is a host",
		keyFormats + "=IFile": "add TFile", keyFormats + "=IFile,TFile": "not IFile",
	} {
		r := enabled(pair)
		ReadSettings(r)
		if !strings.Contains(fmt.Sprint(r.Err(), r.Warnings()), want) {
			t.Errorf("%s: got %v and %v, want %s", pair, r.Err(), r.Warnings(), want)
		}
	}
}

func TestOnlyEndedApplicationsOldLogsAreSwept(t *testing.T) {
	const retain = "yarn.log-aggregation.retain-seconds=1000"
	if ReadSweeper(enabled()) != nil || ReadSweeper(enabled(retain, "yarn.log-aggregation-enable=false")) != nil {
		t.Error("a sweeper runs that nobody asked for")
	}
	synctest.Test(t, func(t *testing.T) {
		top := t.TempDir()
		const bucket = "logs/alice/bucket-logs-tfile/"
		const ended, late = bucket + "0001/application_1_0001/n", bucket + "0003/application_1_0003/n"
		kept := []string{
			bucket + "0002/application_1_0002/n", // still running
			bucket + "0001/application_1_0004/n", bucket + "0001/notes/n", bucket + "0005/application_1_0005",
			"logs/alice/other/0001/application_1_0001/n", "logs/application_1_0001/n",
			"outside/bucket-logs-tfile/0001/application_1_0001/n",
		}
		for _, name := range append(kept, ended, late) {
			must(0, os.MkdirAll(filepath.Dir(top+"/"+name), 0o700))
			must(0, os.WriteFile(top+"/"+name, nil, 0o600))
		}
		must(0, os.Mkdir(top+"/"+bucket+"0009", 0o700))
		must(0, os.Mkdir(top+"/logs/bob", 0o700))
		must(0, os.Symlink(top+"/outside", top+"/logs/linked"))
		must(0, os.Symlink(top+"/outside/bucket-logs-tfile", top+"/logs/bob/bucket-logs-tfile"))
		must(0, filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, time.Time{}, time.Now()) }))
		must(0, os.Chtimes(top+"/"+late, time.Time{}, time.Now().Add(500*time.Second)))

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		sweeper := ReadSweeper(enabled(retain, keyRoot+"="+top+"/logs"))
		go sweeper.Run(ctx, func(id yarn.AppID) bool { return id.Seq != 2 }, slog.New(slog.DiscardHandler))
		exists := func(name string) bool { _, err := os.Stat(top + "/" + name); return err == nil }
		for i, want := range [][2]bool{{true, true}, {false, true}, {false, false}} {
			time.Sleep(610 * time.Second)
			if got := [2]bool{exists(ended), exists(late)}; got != want {
				t.Errorf("after %d s, the early and the late log exist: %v, want %v", 610*(i+1), got, want)
			}
		}
		if exists(bucket + "0009") {
			t.Error("an empty bucket is left")
		}
		for _, name := range kept {
			if !exists(name) {
				t.Errorf("%s is gone", name)
			}
		}
	})
}

// A directory on S3 always has the present time, so only the files tell the age of an application's logs.
func TestOldLogsOnS3AreSwept(t *testing.T) {
	server := s3test.Start("site")
	defer server.Close()
	pairs := []string{"yarn.log-aggregation.retain-seconds=1000", keyRoot + "=s3a://site/logs"}
	for key, value := range server.Settings() {
		pairs = append(pairs, key+"="+value)
	}
	const bucket = "logs/alice/bucket-logs-tfile/"
	const ended, running = bucket + "0001/application_1_0001/n", bucket + "0002/application_1_0002/n"
	const nested = bucket + "0003/application_1_0003/folder/n"
	must(0, errors.Join(server.Put("site", ended, nil), server.Put("site", running, nil), server.Put("site", nested, nil)))
	sweeper := ReadSweeper(enabled(pairs...))
	pass := sweep{
		Sweeper: sweeper, pool: dfs.NewPool(sweeper.settings.Files), log: slog.New(slog.DiscardHandler),
		ended: func(id yarn.AppID) bool { return id.Seq != 2 },
	}
	for _, step := range []struct {
		age  time.Duration
		want []string
	}{{-time.Hour, []string{ended, running}}, {time.Hour, []string{bucket + "0001/", running}}, {time.Hour, []string{running}}} {
		pass.cutoff = time.Now().Add(step.age)
		must(0, pass.all(t.Context()))
		if keys := must(server.Keys("site")); !slices.Equal(keys, append(step.want, nested)) {
			t.Errorf("with a cutoff in %v, the bucket holds %q, want %q and %q", step.age, keys, step.want, nested)
		}
	}
}

// A node makes an application's folder before it writes there. A mount without permissions gives every folder the mode 0777.
func TestANewFolderThatIsOpenToAllIsNotSwept(t *testing.T) {
	root := t.TempDir()
	dir := root + "/alice/bucket-logs-tfile/0001/application_1_0001"
	must(0, dfs.Local{}.MkdirAll(dir, 0o777))
	sweeper := ReadSweeper(enabled("yarn.log-aggregation.retain-seconds=1000", keyRoot+"="+root))
	pass := sweep{
		Sweeper: sweeper, pool: dfs.NewPool(sweeper.settings.Files), log: slog.New(slog.DiscardHandler),
		ended: func(yarn.AppID) bool { return true }, cutoff: time.Now().Add(-time.Hour),
	}
	must(0, pass.all(t.Context()))
	if _, err := os.Stat(dir); err != nil {
		t.Error(err)
	}
}
