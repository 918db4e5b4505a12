//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs/hadoopclient"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

var shelfURL = yarn.URL{Scheme: "shelf", UserInfo: "box", Host: "store", Port: -1}

// installHadoopClient puts a `hadoop` on PATH that has jobs/ShelfFileSystem.java on its class path.
func installHadoopClient(t *testing.T, version string) {
	t.Helper()
	home, err := harness.HadoopHome(version)
	check(t, err)
	dir := t.TempDir()
	jars := filepath.Join(home, "share/hadoop/common/lib/*")
	source := job(t, "ShelfFileSystem.java")
	run(t, exec.CommandContext(t.Context(), "javac", "--release", "8", "-proc:none", "-cp", jars, "-d", dir, source), 0)
	bin, err := harness.InstallHadoopCommand(dir, version, dir)
	check(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("HADOOP_HOME", "")
	// A killed JVM leaves the folder that `hadoop jar` unpacks into.
	t.Setenv("HADOOP_CLIENT_OPTS", "-Djava.io.tmpdir="+dir)
	t.Setenv("LC_ALL", "C.UTF-8") // the shelf's names are those of local files
}

func shelfSettings(root string) map[string]string {
	return map[string]string{"fs.shelf.impl": "ShelfFileSystem", "fs.shelf.root": root}
}

// A javaSite opens file systems through Hadoop's client in the test's own process.
type javaSite struct {
	t       *testing.T
	confDir string
	client  *hadoopclient.Client
}

// newJavaSite gives the settings as -D does. Its JVM is ended with the test.
func newJavaSite(t *testing.T, confDir string, settings map[string]string) javaSite {
	var overrides []string
	for name, value := range settings {
		overrides = append(overrides, name+"="+value)
	}
	config, err := conf.Load(confDir, overrides)
	check(t, err)
	s := javaSite{t, confDir, hadoopclient.New(hadoopclient.ReadSettings(config.Reader()))}
	t.Cleanup(func() { s.signalJVMs(syscall.SIGTERM) })
	return s
}

func (s javaSite) open(ctx context.Context, u yarn.URL, user string) storage.FS {
	s.t.Helper()
	files, err := s.client.Open(ctx, u, storage.Credentials{User: user})
	check(s.t, err)
	return files
}

// jvmsOf returns the pids of Heddle's JVMs whose configuration lies under dir.
func jvmsOf(dir string) (pids []int) {
	for pid, command := range processesOf(dir) {
		if strings.Contains(command, " heddle.Main ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s javaSite) jvms() []int { return jvmsOf(filepath.Dir(s.confDir)) }

// signalJVMs returns once they have ended.
func (s javaSite) signalJVMs(signal syscall.Signal) {
	for _, pid := range s.jvms() {
		_ = syscall.Kill(pid, signal) // it may have ended since
	}
	await(s.t, "the JVM to end", func() bool { return len(s.jvms()) == 0 })
}

func statError(files storage.FS, name string) error {
	_, err := files.Stat(name)
	return err
}

func TestHadoopClient(t *testing.T) { testHadoopClient(t, harness.HadoopVersion) }

func TestHadoopClientOfOldVersions(t *testing.T) {
	inLongSet(t)
	for _, version := range harness.OldClients {
		t.Run(version, func(t *testing.T) { testHadoopClient(t, version) })
	}
}

func testHadoopClient(t *testing.T, version string) {
	installHadoopClient(t, version)
	dir := workspace(t)
	box := filepath.Join(dir, "box")
	check(t, errors.Join(os.Mkdir(box, 0o755), os.Mkdir(dir+"/conf", 0o755), os.Mkdir(dir+"/local.har", 0o755),
		os.WriteFile(dir+"/local.har/_masterindex", []byte("3\n"), 0o644), os.WriteFile(dir+"/local.har/_index", nil, 0o644)))
	settings := shelfSettings(dir)
	settings["fs.alias.impl"] = "org.apache.hadoop.fs.LocalFileSystem"
	settings["fs.lost.impl"] = "com.example.LostFileSystem"
	settings["fs.viewfs.mounttable.table.link./local"] = "file://" + dir
	settings["fs.viewfs.mounttable.table.link./shelf"] = "shelf://box@store/"
	settings["heddle.hadoop-client.refused-schemes"] = "http"
	site := newJavaSite(t, dir+"/conf", settings)
	files := site.open(t.Context(), shelfURL, "alice")

	t.Run("Contract", func(t *testing.T) { storagetest.Run(t, files, "/contract", storagetest.Features{Directories: true}) })

	t.Run("LongListing", func(t *testing.T) {
		const count = 3000
		check(t, os.Mkdir(box+"/long", 0o755))
		for i := range count {
			check(t, os.WriteFile(fmt.Sprintf("%s/long/%040d", box, i), nil, 0o644))
		}
		if entries, err := files.ReadDir("/long"); len(entries) != count {
			t.Errorf("got %d entries: %v", len(entries), err)
		}
	})

	t.Run("Refusals", func(t *testing.T) {
		try := func(scheme, host, name string) error {
			return statError(site.open(t.Context(), yarn.URL{Scheme: scheme, Host: host}, "alice"), name)
		}
		wantFailure(t, try("nosuch", "host", "/"), errors.ErrUnsupported, `"nosuch".*fs\.nosuch\.impl`)
		wantFailure(t, try("lost", "host", "/"), errors.ErrUnsupported, `fs\.lost\.impl.*com\.example\.LostFileSystem.*HADOOP_CLASSPATH`)
		wantFailure(t, try("shelf", "store", "/"), nil, `cannot set up shelf://.*names no container`)
		wantFailure(t, try("alias", "", dir), fs.ErrPermission, `own files`)
		wantFailure(t, try("har", "", dir+"/local.har"), fs.ErrPermission, `own files`)
		wantFailure(t, try("viewfs", "table", "/local/conf"), fs.ErrPermission, `own files`)
		wantFailure(t, try("viewfs", "table", "/local/not/yet"), fs.ErrPermission, `own files`)
		check(t, try("viewfs", "table", "/shelf"))
		wantFailure(t, statError(files, "/../conf"), fs.ErrNotExist)
	})

	t.Run("CancelledWrite", func(t *testing.T) {
		own := site.open(t.Context(), shelfURL, "bob")
		check(t, own.MkdirAll("/cancelled", 0o755))
		wantFailure(t, own.Publish("/cancelled/file", 0o644, func(io.Writer) error {
			own.Close()
			return nil
		}), context.Canceled)
		await(t, "the temporary file to go", func() bool { return len(glob(box, "cancelled", "*")) == 0 })
	})

	t.Run("Crash", func(t *testing.T) {
		if pids := site.jvms(); len(pids) != 1 {
			t.Fatalf("the JVMs are %v, want one", pids)
		}
		wantFailure(t, files.Publish("/crash", 0o644, func(io.Writer) error {
			site.signalJVMs(syscall.SIGKILL)
			return nil
		}), nil, "ended with signal: killed")
		wantFailure(t, statError(files, "/crash"), fs.ErrNotExist)
	})
}
