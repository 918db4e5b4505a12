package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/conf"
)

func TestSparkDefaultsGiveWay(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"spark/jars", "my spark/jars", "checkout"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	config, err := conf.Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster := &Cluster{Config: config, dir: &directory{path: "/cluster"}}
	for _, c := range []struct {
		variable, value string
		jars, compiler  bool
	}{
		{"SPARK_HOME", "", true, true},
		{"SPARK_HOME", root + "/spark", true, true},
		{"SPARK_HOME", root + "/my spark", false, true},
		{"SPARK_HOME", root + "/checkout", false, true},
		{"SPARK_HOME", "spark", false, true},
		{"HOME", "/Users/Ada Lovelace", false, true},
		{"JAVA_TOOL_OPTIONS", "-Xss2m", true, true},
		{"JAVA_TOOL_OPTIONS", "-XX:Tier4BackEdgeThreshold=9", true, false},
		{"JDK_JAVA_OPTIONS", "-XX:CompileThresholdScaling=0.5", true, false},
	} {
		t.Chdir(root)
		for _, name := range []string{"SPARK_HOME", "HOME", "PATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"} {
			t.Setenv(name, "")
		}
		t.Setenv(c.variable, c.value)
		got := cluster.withSparkDefaults("-Dmine=1")
		jars := strings.Contains(got, "spark.yarn.jars")
		if jars != c.jars || strings.Contains(got, "-XX:") != c.compiler || !strings.HasSuffix(got, " -Dmine=1") {
			t.Errorf("with %s=%s, the options are %s", c.variable, c.value, got)
		}
	}
}

func TestOnlyTheJarsThatWeNameAreMounted(t *testing.T) {
	got := sparkJarsIn(map[string]string{"CLASSPATH": "{{PWD}}/./*<CPS>/opt/spark/jars/*<CPS>/venv/pyspark/jars/./*<CPS>$HADOOP_CONF_DIR"})
	if !slices.Equal(got, []string{"/venv/pyspark/jars"}) {
		t.Errorf("got %q", got)
	}
}
