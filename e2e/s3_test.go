//go:build e2e

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/s3"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

// newS3Cluster aggregates logs in the bucket "logs", and has the bucket "data" for the rest. It starts no daemon.
func newS3Cluster(t *testing.T) *hdfsCluster {
	t.Helper()
	inLongSet(t)
	server := s3test.Start("data", "logs")
	t.Cleanup(server.Close)
	noMetadata, _, _ := strings.Cut(s3test.NoMetadata, "=")
	c := &hdfsCluster{cluster: newCluster(t, harness.Options{S3: server, Settings: map[string]string{
		"yarn.log-aggregation-enable":         "true",
		"yarn.nodemanager.remote-app-log-dir": "s3a://logs/yarn",
		"yarn.nodemanager.env-whitelist":      "JAVA_HOME,JAVA_TOOL_OPTIONS,HADOOP_CONF_DIR,SPARK_LOCAL_IP,PATH,LANG," + noMetadata,
	}})}
	c.prepareJVMs()
	return c
}

func TestSparkStagesAndAggregatesOnS3(t *testing.T) {
	c := newS3Cluster(t)
	useSpark(t)
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	lib, err := harness.S3ALib()
	check(t, err)
	cmd := c.Command(t.Context(), "spark-submit", append([]string{
		"--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1",
		"--conf", "spark.yarn.stagingDir=s3a://data/staging", "--conf", "spark.yarn.preserve.staging.files=true",
		"--conf", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1",
		"--conf", "spark." + installedJars(t),
	}, tally(t, c.Dir)...)...)
	cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_DIST_CLASSPATH="+lib+"/*")
	id := c.succeeded(run(t, cmd, 0)).ID
	checkTally(t, c.Dir)
	staged, err := c.S3.Keys("data")
	check(t, err)
	wantMatch(t, strings.Join(staged, "\n"), fmt.Sprintf(`^staging/.*/%v/colours.tar.gz$`, id))

	c.awaitLogs(id)
	for _, logs := range []string{
		c.hadoop(logsCLI, "-applicationId", id.String()),
		c.heddle(0, "logs", "-applicationId", id.String()),
	} {
		wantMatch(t, logs, `Final app status: SUCCEEDED`, `Running task \d`) // from the driver, and from an executor
		if strings.Contains(logs, s3test.SecretKey) {
			t.Error("the secret key is in the logs")
		}
	}
}

// Each client reads what the other has written, and both describe a bucket alike.
func TestS3AAndHeddleSeeTheSameFiles(t *testing.T) {
	c := newS3Cluster(t)
	shell := func(args ...string) string { return c.hadoop("org.apache.hadoop.fs.FsShell", args...) }
	client := s3.New(s3.ReadSettings(conf.FromMap(c.S3.Settings()).Reader()))
	files, err := client.Open(t.Context(), yarn.URL{Scheme: "s3a", Host: "data"}, storage.Credentials{})
	check(t, err)
	defer files.Close()
	content := make([]byte, 20<<20)
	_, _ = rand.Read(content) // it never fails

	check(t, files.MkdirAll("/d/empty", 0o700))
	check(t, files.Publish("/d/ours +ż", 0o600, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}))
	local := filepath.Join(c.Dir, "copy")
	t.Setenv("LC_ALL", "C.UTF-8")
	shell("-get", "s3a://data/d", local)
	if got, err := os.ReadFile(filepath.Join(local, "ours +ż")); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("S3A read %d bytes that differ: %v", len(got), err)
	}
	shell("-Dfs.s3a.multipart.size=5M", "-Dfs.s3a.multipart.threshold=5M", "-put", "-d", local, "s3a://data/d/theirs")
	file, err := files.Open("/d/theirs/ours +ż")
	check(t, err)
	defer file.Close()
	if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, content) {
		t.Errorf("read %d bytes that differ from S3A's: %v", len(got), err)
	}

	// For a plain name S3A sends HEAD, and for a pattern it lists the directory.
	entries, err := files.ReadDir("/d/theirs")
	check(t, err)
	info, err := files.Stat("/d/theirs/ours +ż")
	check(t, err)
	theirs := strings.Split(shell("-stat", "%n|%F|%a|%b|%Y|", "s3a://data/d/theirs/*", "s3a://data/d/theirs/ours +ż"), "\n")
	for _, info := range append(entries, info) {
		want := fmt.Sprintf("%s|regular file|%o|%d|%d|", info.Name(), info.Mode().Perm(), info.Size(), info.ModTime().UnixMilli())
		if info.IsDir() {
			want = fmt.Sprintf("%s|directory|%o|0|", info.Name(), info.Mode().Perm())
		}
		if !slices.ContainsFunc(theirs, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("we have %s, and S3A %q", want, theirs)
		}
	}
	if len(entries) != 2 {
		t.Errorf("S3A's copy has %d entries, want a file and an empty directory", len(entries))
	}
}

// Only the keystore has the right key, so the native client could not have written the file.
func TestABucketWithAKeystoreGoesThroughTheHadoopClient(t *testing.T) {
	c := newS3Cluster(t)
	lib, err := harness.S3ALib()
	check(t, err)
	bin, err := harness.InstallHadoopCommand(t.TempDir(), harness.FullHadoop, lib+"/*")
	check(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("HADOOP_HOME", "")
	t.Setenv("HADOOP_CLIENT_OPTS", "-Djava.io.tmpdir="+c.Dir)
	name, value, _ := strings.Cut(s3test.NoMetadata, "=")
	t.Setenv(name, value)
	keystore := "localjceks://file" + filepath.Join(c.Dir, "keys.jceks")
	c.hadoop("org.apache.hadoop.security.alias.CredentialShell",
		"create", "fs.s3a.secret.key", "-value", s3test.SecretKey, "-provider", keystore)

	config, err := conf.Load(c.ConfDir, []string{
		"fs.s3a.secret.key=wrong",
		"fs.s3a.bucket.data.security.credential.provider.path=" + keystore,
	})
	check(t, err)
	defer javaSite{t: t, confDir: c.ConfDir}.signalJVMs(syscall.SIGTERM)
	files, err := dfs.NewPool(dfs.ReadSettings(config.Reader())).
		Open(t.Context(), yarn.URL{Scheme: "s3a", Host: "data", Port: -1}, storage.Credentials{User: "alice"})
	check(t, err)
	defer files.Close()
	storagetest.Run(t, files, "/root", storagetest.Features{})
	if content, err := c.S3.Get("data", "root/Replace/file"); string(content) != "second" {
		t.Errorf("the server has %q: %v", content, err)
	}
}
