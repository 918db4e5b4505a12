//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

const (
	javaInputSize  = 5 << 20
	javaOutputSize = 3 << 20
)

// javaInput is random text, so that no store can compress it and a log can hold it.
func javaInput() []byte {
	random := make([]byte, javaInputSize/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	return base64.StdEncoding.AppendEncode(nil, random)
}

// asAlice runs heddle, and returns all that it printed.
func (c *hdfsCluster) asAlice(status int, args ...string) string {
	c.t.Helper()
	cmd := c.Command(c.t.Context(), c.Binary, args...)
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=alice")
	return run(c.t, cmd, status)
}

// runJavaJob localizes DIR/input, writes its start to DIR/out, and checks the aggregated log. The task fails unless its copy of
// the input is right.
func (c *hdfsCluster) runJavaJob(dir string, input []byte, moreFlags ...string) yarn.AppID {
	t := c.t
	t.Helper()
	task := fmt.Sprintf(`echo '%x  input' | sha256sum -c >&2 && head -c %d input`, sha256.Sum256(input), javaOutputSize)
	args := append([]string{"run", "--file", dir + "/input", "--output", dir + "/out"}, moreFlags...)
	c.asAlice(0, append(args, "--", "sh", "-c", task)...)

	apps := c.apps(yarn.AppFilter{})
	id := apps[0].ID
	c.awaitLogs(id)
	await(t, "the node's own logs to go", func() bool { return len(glob(c.Dir, "node1/logs/*/*/stdout")) == 0 })
	wantOutputIn(t, "heddle logs", c.asAlice(0, "logs", "-applicationId", id.String()), input)
	return id
}

func wantOutputIn(t *testing.T, where, text string, input []byte) {
	t.Helper()
	if !strings.Contains(text, string(input[:javaOutputSize])) {
		t.Errorf("the task's output is not among the %d bytes from %s: %.1000s", len(text), where, text)
	}
}

func wantSameBytes(t *testing.T, name string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(name); !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes that differ from the %d wanted: %v", name, len(got), len(want), err)
	}
}

// killNodeAndAwaitJVMs checks that no JVM outlives the process that started it.
func (c *hdfsCluster) killNodeAndAwaitJVMs() {
	c.t.Helper()
	if pids := jvmsOf(filepath.Join(c.Dir, "node1")); len(pids) == 0 {
		c.t.Error("the node has no JVM")
	}
	check(c.t, c.lastNode().Kill())
	await(c.t, "the JVMs to end", func() bool { return len(jvmsOf(c.Dir)) == 0 })
}

func TestErasureCoding(t *testing.T) {
	inLongSet(t)
	const policy = "XOR-2-1-1024k"
	pathWithoutClient := t.TempDir()
	installHadoopClient(t, harness.FullHadoop)
	c := startHDFS(t, harness.Options{
		HDFSPermissions: true,
		Settings:        map[string]string{"yarn.nodemanager.remote-app-log-dir": "/coded/logs"},
		// A block group needs all three DataNodes, however busy.
		HDFSSite: map[string]string{"dfs.namenode.ec.system.default.policy": policy, "dfs.namenode.redundancy.considerLoad": "false"},
	}, 3)
	input := javaInput()
	check(t, errors.Join(c.superuser.Mkdir("/coded", 0o1777), c.superuser.Mkdir("/coded/logs", 0o1777),
		os.WriteFile(filepath.Join(c.Dir, "input"), input, 0o644)))
	c.hadoop("org.apache.hadoop.hdfs.tools.ECAdmin", "-setPolicy", "-path", "/coded", "-policy", policy)
	c.hadoop("org.apache.hadoop.fs.FsShell", "-put", "input", "/coded/input")

	t.Run("Contract", func(t *testing.T) {
		host, port, err := net.SplitHostPort(c.Settings[harness.NameNodeAddress])
		check(t, err)
		number, err := strconv.ParseInt(port, 10, 32)
		check(t, err)
		u := yarn.URL{Scheme: "hdfs", Host: host, Port: int32(number)}
		site := newJavaSite(t, c.ConfDir, nil)
		alice := site.open(t.Context(), u, "alice")
		storagetest.Run(t, alice, "/coded/contract", storagetest.Features{Modes: true, Directories: true})

		nothing := func(io.Writer) error { return nil }
		check(t, alice.Publish("/coded/private", 0o600, nothing))
		bob := site.open(t.Context(), u, "bob")
		_, err = bob.Open("/coded/private")
		wantFailure(t, err, fs.ErrPermission, "user=bob")
		wantFailure(t, bob.Publish("/coded/contract/new", 0o644, nothing), fs.ErrPermission, "user=bob")
		wantFailure(t, bob.RemoveAll("/coded/contract"), fs.ErrPermission, "user=bob")
	})

	c.start(harness.Heddle, harness.Heddle)
	t.Run("NoClient", func(t *testing.T) {
		t.Setenv("PATH", pathWithoutClient)
		wantMatch(t, c.in(t).asAlice(1, "run", "--output", "hdfs:///coded/none", "--", "true"), policy+".*set HADOOP_HOME")
	})

	id := c.runJavaJob("hdfs:///coded", input)
	c.hadoop("org.apache.hadoop.fs.FsShell", "-get", "/coded/out/part-000001", "part")
	wantSameBytes(t, filepath.Join(c.Dir, "part"), input[:javaOutputSize])
	wantOutputIn(t, "yarn logs", c.hadoop(logsCLI, "-applicationId", id.String()), input)
	listing := c.hadoop("org.apache.hadoop.fs.FsShell", "-ls", "-R", "-e", "/coded/out", "/coded/logs")
	wantMatch(t, listing, `^-rw-r--r-- .* alice .*`+policy+`.*/part-000001$`, `^-rw-r----- .* alice .*`+policy+`.*/`+id.String()+`/`)
	c.killNodeAndAwaitJVMs()
}

func TestASchemeThatOnlyJavaHas(t *testing.T) {
	inLongSet(t)
	const shelf = "shelf://box@store"
	const batch = 20
	installHadoopClient(t, harness.FullHadoop)
	root := t.TempDir()
	box := filepath.Join(root, "box")
	settings := map[string]string{"yarn.nodemanager.remote-app-log-dir": shelf + "/logs", "heddle.client.staging-dir": shelf + "/staging"}
	maps.Copy(settings, shelfSettings(root))
	c := startHDFS(t, harness.Options{HDFSPermissions: true, Settings: settings}, 1)
	c.start(harness.Heddle, harness.Heddle)

	input := javaInput()
	check(t, errors.Join(os.MkdirAll(box+"/staging", 0o755), os.WriteFile(box+"/input", input, 0o644)))
	var flags []string
	for i := range batch {
		name := fmt.Sprint("/small", i)
		check(t, os.WriteFile(box+name, []byte(name), 0o644))
		flags = append(flags, "--file", shelf+name)
	}
	c.runJavaJob(shelf, input, flags...)
	wantSameBytes(t, box+"/out/part-000001", input[:javaOutputSize])
	if logs := glob(box, "logs/alice/*/*/*/*"); len(logs) != 1 {
		t.Errorf("the aggregated logs are %q", logs)
	}

	opened, err := os.ReadFile(root + "/opened")
	check(t, err)
	readers := map[string]int{}
	for _, match := range regexp.MustCompile(`(?m)^(\S+) alice /small\d+$`).FindAllSubmatch(opened, -1) {
		readers[string(match[1])]++
	}
	for jvm, files := range readers {
		if files != batch {
			t.Errorf("the JVM %s read %d files, want all %d", jvm, files, batch)
		}
	}
	if len(readers) != 1 {
		t.Errorf("the batch was not read by one JVM as alice:\n%s", opened)
	}

	t.Run("NoClient", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		wantMatch(t, c.in(t).asAlice(0, "check"), `remote-app-log-dir.*"shelf".*set HADOOP_HOME`)
	})
	c.killNodeAndAwaitJVMs()
}
