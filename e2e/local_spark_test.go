//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestLocalSparkDefaultsGiveWayToTheUsers(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	dir := workspace(t)
	first := sparkHome(t)
	s := startLocalServer(t, dir, "SPARK_SUBMIT_OPTS=-Dspark.yarn.stagingDir=file://"+dir+"/by-option")

	// A second installation, which the cluster has not seen.
	second := filepath.Join(dir, "second")
	check(t, os.MkdirAll(filepath.Join(dir, "settings"), 0o755))
	check(t, os.Mkdir(second, 0o755))
	for _, path := range glob(first, "*") {
		check(t, os.Symlink(path, filepath.Join(second, filepath.Base(path))))
	}
	for name, text := range map[string]string{
		"settings/spark-defaults.conf": "spark.yarn.report.interval 111ms\n",
		"job.properties":               "spark.yarn.report.interval 222ms\nspark.yarn.archive " + dir + "/jars.tar\n",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	submit := func(args ...string) string {
		line := []string{"env", "SPARK_HOME=" + second, "SPARK_CONF_DIR=" + dir + "/settings", second + "/bin/spark-submit"}
		line = append(line, "--master", "yarn", "--num-executors", "1", "--files", "job.properties")
		return s.run(0, append(append(line, args...), job(t, "settings.py"))...)
	}

	const flags = "-XX:+PrintCommandLineFlags -XX:Tier4BackEdgeThreshold=54321"
	output := submit("--conf", "spark.yarn.appMasterEnv.JDK_JAVA_OPTIONS=-Xss2m",
		"--driver-java-options", flags, "--conf", "spark.executor.extraJavaOptions="+flags)
	wantMatch(t, output, `^spark.yarn.report.interval=111ms$`, `JDK_JAVA_OPTIONS=-Xss2m$`, `stagingDir=.*/by-option$`,
		`^executor's class path: .*:`+regexp.QuoteMeta(second+"/jars/./*"), `^executor's files: .*job.properties`,
		`^executor's class path: .*/spark-core_[^:]*\.jar:`, `^executor's PySpark: .*/work/pyspark/`)
	executor, err := os.ReadFile(glob(dir, "cluster/logs/node1/*/*_000002/stdout")[0])
	check(t, err)
	for _, printed := range []string{output, string(executor)} { // the user's flag, beside one of ours
		wantMatch(t, printed, `^-XX:.* -XX:Tier4BackEdgeThreshold=54321 -XX:Tier4CompileThreshold=\d+ `)
	}

	run(t, exec.CommandContext(t.Context(), "tar", "-cf", dir+"/jars.tar", "-C", first+"/jars", "."), 0)
	output = submit("--properties-file", "job.properties")
	wantMatch(t, output, `^spark.yarn.report.interval=222ms$`, `^executor's files: .*__spark_libs__`)
	if strings.Contains(submatch(t, output, `^executor's class path: (.*)`), second) {
		t.Errorf("the installation's jars are used beside the user's archive:\n%s", output)
	}
}

func TestLocalSparkInAPathWithABlank(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	dir := workspace(t)
	s := startLocalServer(t, dir)
	home := filepath.Join(dir, "my spark")
	check(t, os.Symlink(sparkHome(t), home))
	output := s.run(0, "env", "SPARK_HOME="+home, home+"/bin/spark-submit", "--master", "yarn", "--num-executors", "1", job(t, "settings.py"))
	wantMatch(t, output, `^executor's files: .*__spark_libs__`)
}
