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

func TestTheSparkThatSubmitsDecidesWhetherJarsAreShipped(t *testing.T) {
	root := t.TempDir()
	d := &directory{path: filepath.Join(root, "Ada's `cluster`")}
	for _, dir := range []string{"spark/jars", "my spark/jars", "100%/jars", "linked/jars", "checkout", "Ada's `cluster`/work"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(d.writeSparkJarsScript(), os.Symlink("/elsewhere.jar", root+"/linked/jars/a.jar")); err != nil {
		t.Fatal(err)
	}
	t.Setenv(bashHook, "/the/users/own")
	if env := d.sparkJarsEnv(); len(env) > 0 {
		t.Errorf("the user's %s is replaced by %v", bashHook, env)
	}
	t.Setenv(bashHook, sparkJarsHook) // of an earlier cluster
	const shipped, named = "-Dmine=1", "-Dspark.yarn.jars=local:${env:SPARK_HOME}/jars/./* -Dmine=1"
	for home, want := range map[string]string{
		root + "/spark":    named,
		root + "/my spark": shipped,
		root + "/100%":     shipped,
		root + "/linked":   shipped,
		root + "/checkout": shipped,
		"spark":            shipped,
	} {
		for _, callersHome := range []string{"", root + "/spark"} {
			cmd := exec.CommandContext(t.Context(), "bash", "-euc", `SPARK_HOME=$0 bash -euc 'echo -n "$SPARK_SUBMIT_OPTS"'`, home)
			cmd.Dir = root
			cmd.Env = append(d.sparkJarsEnv(), "PATH="+os.Getenv("PATH"), "SPARK_HOME="+callersHome, sparkOptions+"="+shipped)
			if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
				t.Errorf("%s, called with %q: got %q, %v; want %q", home, callersHome, got, err, want)
			}
		}
	}
}

func TestOnlyTheJarsThatWeNameAreMounted(t *testing.T) {
	got := sparkJarsIn(map[string]string{"CLASSPATH": "{{PWD}}/./*<CPS>/opt/spark/jars/*<CPS>/venv/pyspark/jars/./*<CPS>$HADOOP_CONF_DIR"})
	if !slices.Equal(got, []string{"/venv/pyspark/jars"}) {
		t.Errorf("got %q", got)
	}
}
