package local

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/conf"
)

func TestSparkDefaultsGiveWay(t *testing.T) {
	config, err := conf.Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster := &Cluster{Config: config, dir: &directory{path: "/cluster"}}
	for _, c := range []struct {
		variable, value string
		compiler, inAM  bool
	}{
		{"JAVA_TOOL_OPTIONS", "-Xss2m", true, true},
		{"JAVA_TOOL_OPTIONS", "-XX:Tier4BackEdgeThreshold=9", false, false},
		{"JAVA_TOOL_OPTIONS", "-Dspark.yarn.appMasterEnv.JDK_JAVA_OPTIONS=-Xss2m", true, false},
		{"JDK_JAVA_OPTIONS", "-Xss2m", true, false},
		{"JDK_JAVA_OPTIONS", "-XX:CompileThresholdScaling=0.5", false, false},
	} {
		t.Setenv("JAVA_TOOL_OPTIONS", "")
		t.Setenv("JDK_JAVA_OPTIONS", "")
		t.Setenv(c.variable, c.value)
		got := cluster.withSparkDefaults("-Dmine=1")
		inAM := strings.Contains(got, "appMasterEnv")
		if inAM != c.inAM || strings.Contains(got, "-XX:") != c.compiler || !strings.HasSuffix(got, " -Dmine=1") {
			t.Errorf("with %s=%s, the options are %s", c.variable, c.value, got)
		}
	}
}

// launcher stands in for Spark's bin/spark-class, and prints the Java command's arguments.
const launcher = `set -eu
CMD=(echo -cp "mine:$SPARK_HOME/jars/*:conf" org.apache.spark.deploy.SparkSubmit "$@")
exec "${CMD[@]}"
`

// sparkFiles makes a cluster's directory and some files beside it. It returns their root, and a function that runs bash there.
func sparkFiles(t *testing.T, files map[string]string) (root string, bash func(env []string, args ...string) string) {
	root = t.TempDir()
	d := &directory{path: filepath.Join(root, "Ada's `cluster`")}
	files["spark-class"] = launcher
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.MkdirAll(d.join(workDir), 0o755), d.writeSparkJarsScript()); err != nil {
		t.Fatal(err)
	}
	t.Setenv(bashHook, sparkJarsHook) // of an earlier cluster
	return root, func(env []string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "bash", args...)
		cmd.Dir = root
		cmd.Env = slices.Concat(d.sparkJarsEnv(), []string{"PATH=" + os.Getenv("PATH"), "SPARK_HOME=" + root + "/spark"}, env)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("bash %q: %v: %s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
}

func TestTheSparkThatSubmitsDecidesWhetherJarsAreShipped(t *testing.T) {
	root, bash := sparkFiles(t, map[string]string{
		"spark/jars/avro-1.jar": "", "spark/jars/spark-core_2.jar": "", "spark/jars/log4j-api (1).jar": "",
		"my spark/jars/a.jar": "", "100%/jars/a.jar": "", "linked/jars/a.jar": "", "checkout/pom.xml": "",
	})
	if err := os.Symlink("/elsewhere.jar", root+"/linked/jars/b.jar"); err != nil {
		t.Fatal(err)
	}
	const named = "-Dspark.yarn.jars=local:@/spark-core_2.jar,local:@/./* " +
		"-cp mine:@/spark-core_2.jar:@/*:conf org.apache.spark.deploy.SparkSubmit"
	if got, want := bash(nil, "spark-class"), strings.ReplaceAll(named, "@", root+"/spark/jars"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, home := range []string{root + "/my spark", root + "/100%", root + "/linked", root + "/checkout", "spark"} {
		want := "-cp mine:" + home + "/jars/*:conf org.apache.spark.deploy.SparkSubmit"
		if got := bash([]string{"SPARK_HOME=" + home}, "spark-class"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheUsersSparkJarsWinByEitherName(t *testing.T) {
	_, bash := sparkFiles(t, map[string]string{
		"spark/jars/a.jar":        "",
		"old/spark-defaults.conf": "spark.yarn.jar hdfs:///a.jar\r\n",
		"new/spark-defaults.conf": "spark.yarn.jars hdfs:///a.jar\n",
		"old.properties":          "spark.yarn.jar=hdfs:///a.jar",
		"old.py":                  `SparkConf().set("spark.yarn.jar", "hdfs:///a.jar")`,
	})
	for _, c := range []struct {
		variable, args string
		named          bool
	}{
		{"SPARK_CONF_DIR=new", "--conf spark.yarn.jars=b.jar absent.py old.properties", true},
		{"SPARK_CONF_DIR=new", "--conf spark.yarn.jar=b.jar", false},
		{"SPARK_CONF_DIR=absent", "--properties-file old.properties", false},
		{"SPARK_CONF_DIR=new", "old.py", false},
		{"SPARK_CONF_DIR=old", "", false},
		{"JAVA_TOOL_OPTIONS=-Dspark.yarn.jar=b.jar", "", false},
		{"JDK_JAVA_OPTIONS=-Dspark.yarn.jars=b.jar", "", false},
	} {
		got := bash([]string{c.variable}, strings.Fields("spark-class "+c.args)...)
		if strings.HasPrefix(got, "-Dspark.yarn.jars=") != c.named {
			t.Errorf("with %s, the command has %s", c.variable, got)
		}
	}
}

func TestWorkersImportThePySparkThatPipInstalled(t *testing.T) {
	root, bash := sparkFiles(t, map[string]string{"spark/daemon.py": "", "tarball/python/pyspark/daemon.py": ""})
	plain := &directory{path: filepath.Join(root, "cluster")}
	if err := errors.Join(os.MkdirAll(plain.join(workDir), 0o755), plain.writeSparkJarsScript()); err != nil {
		t.Fatal(err)
	}
	inPlain := dirVariable + "=" + plain.path
	for range 2 {
		option, _, _ := strings.Cut(bash([]string{inPlain}, "spark-class"), " ")
		link := strings.TrimPrefix(option, "-Dspark.executorEnv.PYTHONPATH=") + "/pyspark"
		if target, err := os.Readlink(link); target != root+"/spark" {
			t.Errorf("%s leads to %q, %v", option, target, err)
		}
	}
	if entries, err := os.ReadDir(root + "/spark"); len(entries) != 1 {
		t.Errorf("the installation has %v, %v", entries, err)
	}
	for _, env := range [][]string{
		{inPlain, "PYTHONPATH=/mine"},
		{inPlain, "PYSPARK_ARCHIVES_PATH=/mine.zip"},
		{inPlain, "SPARK_HOME=" + root + "/tarball"},
		nil, // the cluster's path is not plain
	} {
		if got := bash(env, "spark-class"); !strings.HasPrefix(got, "-cp ") {
			t.Errorf("with %q, the command has %s", env, got)
		}
	}
}

func TestTheHookLeavesOtherScriptsAlone(t *testing.T) {
	_, bash := sparkFiles(t, map[string]string{"spark/jars/a.jar": "", "other": "trap -p\ndeclare -F\n" + launcher})
	if got := bash(nil, "-eu", "other"); !strings.HasPrefix(got, "-cp ") {
		t.Errorf("got %s", got)
	}
	t.Setenv(bashHook, "/the/users/own")
	if env := (&directory{}).sparkJarsEnv(); len(env) > 0 {
		t.Errorf("the user's %s is replaced by %v", bashHook, env)
	}
}

func TestOnlyTheJarsThatWeNameAreMounted(t *testing.T) {
	got := sparkJarsIn(map[string]string{"CLASSPATH": "{{PWD}}/./*<CPS>/opt/spark/jars/*<CPS>/venv/pyspark/jars/./*<CPS>$HADOOP_CONF_DIR"})
	if !slices.Equal(got, []string{"/venv/pyspark/jars"}) {
		t.Errorf("got %q", got)
	}
}
