package hadoopclient

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

const fakeRootVariable = "FAKE_HADOOP_ROOT"

// TestMain also stands in for `hadoop jar JAR CLASS REQUESTS REPLIES`.
func TestMain(m *testing.M) {
	if len(os.Args) != 6 || os.Args[1] != "jar" {
		os.Exit(m.Run())
	}
	jar := must(zip.OpenReader(os.Args[2]))
	must(jar.Open(strings.ReplaceAll(os.Args[3], ".", "/") + ".class"))
	jarDir := must(os.Stat(filepath.Dir(os.Args[2])))
	j := &fakeJVM{root: os.Getenv(fakeRootVariable), replies: must(os.OpenFile(os.Args[5], os.O_WRONLY, 0))}
	j.intercept = func(_ context.Context, r fakeRequest) *frame {
		fmt.Println("[GC pause] stray output")
		switch r.path {
		case "/report":
			visible := strings.Contains(fmt.Sprint(os.Args, os.Environ()), "hunter22")
			return errorFrame(nil, fmt.Sprintf("pid %d, jar in %v, conf in %s, impl %s, has secret %v, shows secret %v",
				os.Getpid(), jarDir.Mode(), os.Getenv("HADOOP_CONF_DIR"), j.properties["fs.gs.impl"],
				j.properties["fs.gs.password"] == "hunter22", visible))
		case "/crash":
			os.Exit(134)
		}
		return nil
	}
	j.serve(must(os.Open(os.Args[4])))
}

// install makes a HADOOP_HOME whose `hadoop` is a shell script.
func install(t *testing.T, script string) {
	home := t.TempDir()
	t.Setenv(fakeRootVariable, t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("HADOOP_HOME", home)
	check(t, os.Mkdir(home+"/bin", 0o755))
	check(t, os.WriteFile(home+"/bin/hadoop", []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func installFake(t *testing.T) {
	install(t, "echo 'a stray line'; exec '"+must(os.Executable())+`' "$@"`)
}

func openWith(t *testing.T, config *conf.Config) storage.FS {
	return must(New(ReadSettings(config.Reader())).Open(t.Context(), yarn.URL{Scheme: "gs"}, storage.Credentials{User: "alice"}))
}

func TestItKeepsTheContract(t *testing.T) {
	installFake(t)
	storagetest.Run(t, openWith(t, conf.FromMap(nil)), "/root", storagetest.Features{Modes: true, Directories: true})
}

func TestClientsShareOneJVMWithTheConfigurationInEffect(t *testing.T) {
	installFake(t)
	dir := t.TempDir()
	check(t, conf.Write(dir+"/core-site.xml", map[string]string{"fs.gs.impl": "FromFile", "fs.gs.password": "hunter22"}))
	report := func(overrides ...string) error { return stat(openWith(t, must(conf.Load(dir, overrides))), "/report") }

	first := report("fs.gs.impl=Overridden", "yarn.nodemanager.hostname=a")
	wantError(t, first, "jar in drwx------", "conf in "+dir, "impl Overridden", "has secret true", "shows secret false")
	wantError(t, report("fs.gs.impl=Overridden", "yarn.nodemanager.hostname=b"), first.Error())
	wantError(t, report(), "impl FromFile")
}

func TestAJVMThatEndsSaysHowAndLeavesNoJar(t *testing.T) {
	installFake(t)
	files := openWith(t, conf.FromMap(nil))
	check(t, stat(files, "/"))
	wantError(t, stat(files, "/crash"), "ended with exit status 134")
	if left := must(os.ReadDir(os.TempDir())); len(left) != 0 {
		t.Errorf("%v is left", left)
	}
	check(t, stat(files, "/"))
}

func TestAClientThatCannotStartIsQuoted(t *testing.T) {
	install(t, "echo 'Picked up JAVA_TOOL_OPTIONS: -Dpin=hunter22'; echo 'ERROR: JAVA_HOME is not set' >&2; exit 1")
	err := stat(openWith(t, conf.FromMap(nil)), "/")
	wantError(t, err, "exit status 1 while starting", "bin/hadoop version", "it printed: ERROR: JAVA_HOME is not set")
}

func TestTheCommandIsFoundOnPathOrElseNamed(t *testing.T) {
	installFake(t)
	t.Setenv("PATH", os.Getenv("HADOOP_HOME")+"/bin")
	t.Setenv("HADOOP_HOME", "/nowhere")
	check(t, stat(openWith(t, conf.FromMap(nil)), "/"))

	t.Setenv("PATH", t.TempDir())
	_, err := New(ReadSettings(conf.FromMap(nil).Reader())).Open(t.Context(), yarn.URL{Scheme: "gs"}, storage.Credentials{})
	wantError(t, err, `"gs"`, "fs.gs.impl", "/nowhere/bin", "set HADOOP_HOME")
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("%v does not match errors.ErrUnsupported", err)
	}
}

func TestTheClassesWereBuiltFromTheseSources(t *testing.T) {
	var sums strings.Builder
	for _, name := range must(fs.Glob(os.DirFS("java"), "src/heddle/*.java")) {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(must(os.ReadFile("java/"+name))), name)
	}
	if sums.String() != string(must(os.ReadFile("java/classes/sources.sha256"))) {
		t.Error("run go generate ./internal/dfs/hadoopclient, and commit the result")
	}
}
