package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/service"
)

// A job is a stock example, on local files.
type job struct {
	name    string
	command func(context.Context, cluster) (*exec.Cmd, error)
	proof   string // in what it prints
	result  string // or else in this file of the cluster's folder
}

var stockJobs = []job{
	{name: "Spark Pi", command: sparkPi, proof: "Pi is roughly 3.1"},
	{
		name: "MapReduce WordCount", command: wordCount, result: "counts/part-r-00000",
		proof: fmt.Sprintf("word%d\t%d\n", distinctWords-1, repeats*wordFiles),
	},
}

// jobs times each from the start of its command to the end.
func jobs(ctx context.Context, s *session) error {
	a, err := s.realComparison(ctx)
	if err != nil {
		return err
	}
	for _, j := range stockJobs {
		a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
			cmd, err := j.command(ctx, c.cluster)
			if err = errors.Join(err, service.Sleep(ctx, settleTime)); err != nil {
				return nil, err
			}
			used, err := a.meter(ctx, c, func() error { return j.run(cmd, c.Dir) })
			if err != nil {
				return nil, err
			}
			wall := figure{metric: metric{name: j.name + ": wall time", unit: " s", target: 1}, value: used.elapsed.Seconds()}
			return append([]figure{wall}, used.figuresIn(time.Millisecond, j.name, "job", 1)...), c.awaitEmptyNode(ctx)
		}))
	}
	return nil
}

func (j job) run(cmd *exec.Cmd, dir string) error {
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	output, err := cmd.CombinedOutput()
	if err == nil && j.result != "" {
		output, err = os.ReadFile(filepath.Join(dir, j.result))
	}
	if err != nil || !bytes.Contains(output, []byte(j.proof)) {
		return errors.Join(fmt.Errorf("%s had to give %q, and gave:\n%s", j.name, j.proof, output[max(0, len(output)-4000):]), err)
	}
	return nil
}

// awaitEmptyNode sees off a job's last JVMs, which stopping the daemons would not stop.
func (c *candidate) awaitEmptyNode(ctx context.Context) error {
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		if hasChildren(c.daemons[1].PID()) {
			return errors.New("the node still runs a container"), nil
		}
		return nil, nil
	})
}

// allowJobs adds what MapReduce and Spark need. The function that it returns is for before the node is started.
func allowJobs(setups []setup) (prepare func(*candidate) error, err error) {
	home, err := harness.HadoopHome(harness.FullHadoop)
	if err != nil {
		return nil, err
	}
	jars := filepath.Join(home, "share/hadoop/common/lib/*")
	for _, u := range setups {
		maps.Copy(u.settings, map[string]string{
			"yarn.application.classpath": "$HADOOP_CONF_DIR," + jars, "mapreduce.application.classpath": "$HADOOP_CONF_DIR," + jars,
			"yarn.nodemanager.aux-services": "mapreduce_shuffle", shufflePort: "0",
			"yarn.nodemanager.env-whitelist": "JAVA_HOME,HADOOP_CONF_DIR,PATH,LANG",
		})
	}
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	return func(c *candidate) error {
		extra := filepath.Join(c.Dir, "mapreduce")
		c.JavaOptions = append(slices.Clone(c.JavaOptions), "-cp", c.Dir+"/node1/conf:"+extra+":"+jars)
		return errors.Join(os.Mkdir(extra, 0o755), conf.Write(filepath.Join(extra, "mapred-site.xml"), map[string]string{shufflePort: "0"}))
	}, errors.Join(err, os.Setenv("JAVA_HOME", filepath.Dir(filepath.Dir(java))))
}

// jobJava keeps a job's JVMs away from DNS, and is the same on both sides.
func (c cluster) jobJava() string {
	return "JAVA_TOOL_OPTIONS=-Djava.net.preferIPv4Stack=true --add-opens=java.base/java.lang=ALL-UNNAMED" +
		" -Djdk.net.hosts.file=" + c.HostsFile()
}

func only(pattern ...string) (string, error) {
	found, err := filepath.Glob(filepath.Join(pattern...))
	if len(found) != 1 {
		return "", errors.Join(fmt.Errorf("%d files match %s, not one", len(found), filepath.Join(pattern...)), err)
	}
	return found[0], nil
}

func sparkPi(ctx context.Context, c cluster) (*exec.Cmd, error) {
	bin, err := harness.SparkBin()
	if err != nil {
		return nil, err
	}
	home, err := only(bin, "../lib/*/site-packages/pyspark")
	cmd := c.Command(ctx, filepath.Join(bin, "spark-submit"), "--master", "yarn",
		"--conf", "spark.yarn.jars=local:"+home+"/jars/*", "--conf", "spark.yarn.stagingDir=file://"+c.Dir,
		"--conf", "spark.yarn.appMasterEnv."+c.jobJava(), "--conf", "spark.executorEnv."+c.jobJava(),
		filepath.Join(home, "examples/src/main/python/pi.py"), "10")
	cmd.Env = append(cmd.Env, c.jobJava(), "SPARK_LOCAL_IP=127.0.0.1", "PATH="+bin+":"+os.Getenv("PATH"), "PYSPARK_PYTHON="+bin+"/python")
	return cmd, err
}

const (
	distinctWords = 1000
	repeats       = 100 // of each word in each file
	wordFiles     = 2
)

func wordCount(ctx context.Context, c cluster) (*exec.Cmd, error) {
	home, err := harness.HadoopHome(harness.FullHadoop)
	if err != nil {
		return nil, err
	}
	jar, jarErr := only(home, "examples/hadoop-mapreduce-examples-*.jar")
	in := filepath.Join(c.Dir, "words")
	out := filepath.Join(c.Dir, "counts")
	if err := errors.Join(jarErr, writeWords(in), os.RemoveAll(out)); err != nil {
		return nil, err
	}
	args := []string{
		jar, "wordcount", "-Dmapreduce.framework.name=yarn", "-Dmapreduce.jobhistory.address=",
		"-Dyarn.app.mapreduce.am.staging-dir=" + c.Dir + "/staging",
	}
	for _, key := range []string{"yarn.app.mapreduce.am.env.", "mapreduce.map.env.", "mapreduce.reduce.env."} {
		args = append(args, "-D"+key+c.jobJava())
	}
	return c.Java(ctx, harness.FullHadoop, "org.apache.hadoop.util.RunJar", append(args, in, out)...)
}

func writeWords(dir string) error {
	var text strings.Builder
	for n := range repeats * distinctWords {
		fmt.Fprintf(&text, "word%d\n", n%distinctWords)
	}
	err := os.MkdirAll(dir, 0o755)
	for i := range wordFiles {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".txt")), []byte(text.String()), 0o644))
	}
	return err
}
