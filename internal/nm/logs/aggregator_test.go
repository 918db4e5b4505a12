package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

const (
	first, second = "container_1_0002_01_000001", "container_1_0002_01_000002"
	appFolder     = "/alice/bucket-logs-tfile/0002/application_1_0002"
)

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// setUp gives an application logs on two disks, among things that are not logs.
func setUp(t *testing.T) (a *Aggregator, app App, root string) {
	root, outside := t.TempDir()+"/logs", t.TempDir()
	app = App{
		Owner:   dirs.Owner{User: "alice", App: yarn.AppID{Cluster: 1, Seq: 2}},
		LogDirs: dirs.Roots{t.TempDir(), t.TempDir(), outside + "/none"},
	}
	on := app.LogDirs.Each(app.App.String())
	for _, path := range []string{
		on[0] + "/" + first + "/stdout", on[0] + "/" + second + "/stdout", on[1] + "/" + first + "/gc.log",
		on[0] + "/" + first + "/folder/x", on[0] + "/container_1_0003_01_000001/stdout", outside + "/secret",
	} {
		ok(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("in "+filepath.Base(path)), 0o600))
	}
	ok(t, os.Symlink(outside+"/secret", on[0]+"/"+first+"/link"), os.Symlink(outside, on[1]+"/"+second))
	ok(t, syscall.Mkfifo(on[0]+"/"+first+"/pipe", 0o600))
	settings := ReadSettings(conf.FromMap(map[string]string{
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": root,
		"yarn.nodemanager.log-aggregation.compression-type": "gz", "yarn.nodemanager.logaggregation.threadpool-size-max": "1",
	}).Reader())
	return NewAggregator(settings, yarn.NodeID{Host: "n1", Port: 7}, slog.New(slog.DiscardHandler)), app, root
}

func contents(t *testing.T, path string) (logs []string) {
	file, err := os.Open(path)
	ok(t, err)
	defer file.Close()
	ok(t, logagg.Read(file, func(h logagg.Header, log logagg.Log) error {
		text, err := io.ReadAll(log.Content)
		logs = append(logs, fmt.Sprint(h.Owner, " ", log.Container, " ", log.Name, ": ", string(text)))
		return err
	}))
	return logs
}

func aggregate(ctx context.Context, t *testing.T, a *Aggregator, app App) {
	t.Helper()
	if got := a.Aggregate(ctx, app); got != (yarn.LogReport{App: app.App, Status: yarn.LogsSucceeded}) {
		t.Fatalf("got %+v", got)
	}
}

func TestOnlyTheContainersOwnFilesAreAggregated(t *testing.T) {
	a, app, root := setUp(t)
	aggregate(t.Context(), t, a, app)
	want := []string{
		"alice " + first + " gc.log: in gc.log",
		"alice " + first + " stdout: in stdout",
		"alice " + second + " stdout: in stdout",
	}
	if got := contents(t, root+appFolder+"/n1_7"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, want := range map[string]string{
		"": "dtrwxrwxrwx", "/alice": "drwxrwx---", appFolder: "drwxrwx---", appFolder + "/n1_7": "-rw-r-----",
	} {
		if info, err := os.Stat(root + name); err != nil || info.Mode().String() != want {
			t.Errorf("%q: got %v, %v; want %s", name, info, err, want)
		}
	}
}

func TestPatternsChooseAndASecondUploadReplacesNothing(t *testing.T) {
	a, app, root := setUp(t)
	app.Context = yarn.LogAggregationContext{Include: "td"}
	aggregate(t.Context(), t, a, app)
	app.Context = yarn.LogAggregationContext{Exclude: "^std"}
	aggregate(t.Context(), t, a, app)
	files, err := filepath.Glob(root + appFolder + "/*")
	if err != nil || len(files) != 2 {
		t.Fatalf("got %q, %v", files, err)
	}
	if early, late := contents(t, files[0]), contents(t, files[1]); len(early) != 2 || len(late) != 1 || !strings.Contains(late[0], "gc.log") {
		t.Errorf("got %q and %q", early, late)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	for want, spoil := range map[string]func(app *App, root string){
		"pattern":         func(app *App, _ string) { app.Context.Exclude = "(?!x)" },
		`"../bob"`:        func(app *App, _ string) { app.User = "../bob" },
		"not a directory": func(_ *App, root string) { ok(t, os.WriteFile(root, nil, 0o600)) },
		"is a link": func(app *App, _ string) {
			dir := app.LogDirs.Each(app.App.String())[0]
			ok(t, os.Rename(dir, dir+".moved"), os.Symlink(dir+".moved", dir))
		},
	} {
		a, app, root := setUp(t)
		spoil(&app, root)
		got := a.Aggregate(t.Context(), app)
		if got.Status != yarn.LogsFailed || !strings.Contains(got.Diagnostics, want) ||
			!strings.Contains(got.Diagnostics, "n1:7 cannot aggregate logs to file://"+root) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAStoppingNodeGoesOnForALittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, app, _ := setUp(t)
		ctx, stop := context.WithCancel(t.Context())
		stop()
		aggregate(ctx, t, a, app)

		ok(t, a.uploadSlots.Acquire(t.Context(), 1)) // the only upload slot is taken
		began := time.Now()
		if got := a.Aggregate(ctx, app); !strings.Contains(got.Diagnostics, "the node stopped") || time.Since(began) != shutdownGrace {
			t.Errorf("got %+v after %v", got, time.Since(began))
		}
	})
}

func TestWhatCannotBeReadKeepsNothingElseBack(t *testing.T) {
	a, app, root := setUp(t)
	app.LogDirs = append(dirs.Roots{t.TempDir()}, app.LogDirs...)
	ok(t, os.WriteFile(app.LogDirs.Each(app.App.String())[0], nil, 0o600))
	want := 3
	if os.Getuid() != 0 {
		ok(t, os.Chmod(filepath.Join(app.LogDirs[2], app.App.String(), first, "gc.log"), 0))
		want--
	}
	got := a.Aggregate(t.Context(), app)
	if got.Status != yarn.LogsFailed || !strings.Contains(got.Diagnostics, "cannot be read") {
		t.Errorf("got %+v, want a failure, so that the node keeps its copy", got)
	}
	if uploaded := contents(t, root+appFolder+"/n1_7"); len(uploaded) != want {
		t.Errorf("uploaded %q, want %d logs", uploaded, want)
	}
}
