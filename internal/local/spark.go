package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// sparkOptions are the JVM options of spark-submit, and so of a driver in client mode. A system property among them has the
// lowest precedence in Spark: spark-defaults.conf, --properties-file, --conf and the job's own code all override it.
const sparkOptions = "SPARK_SUBMIT_OPTS"

const (
	// sparkJars has containers use the jars of the installation that submits, which Spark would otherwise zip, copy and unpack
	// for each job. Spark expands the variable when it submits, and ignores the setting if there is a spark.yarn.archive.
	sparkJars = "local:${env:SPARK_HOME}/jars" + sparkJarsEnd
	// sparkJarsEnd tells that entry of a class path from one of the user's, which may mean a directory in an image.
	sparkJarsEnd = "/./*"
)

// lateOptimization has a JVM wait 100 times as long before its optimizing compiler takes up a method. That compiler costs a
// short job a third of its processor time, mostly for code that runs only at the start. A long job's loops still reach it.
const lateOptimization = "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=60000 " +
	"-XX:Tier4CompileThreshold=1500000 -XX:Tier4BackEdgeThreshold=4000000"

// withSparkDefaults puts the cluster's options before the user's, since the JVM takes the later of two.
func (c *Cluster) withSparkDefaults(options string) string {
	options = withProperty(options, "spark.yarn.report.interval", "500ms") // no shorter, since older Sparks log every report
	if canNameSparkJars() {
		options = withProperty(options, "spark.yarn.jars", sparkJars)
	}
	if !tunesCompiler(os.Getenv("JAVA_TOOL_OPTIONS") + os.Getenv("JDK_JAVA_OPTIONS")) { // ours would come after these
		options = lateOptimization + " " + options
		options = withProperty(options, "spark.executor.defaultJavaOptions", lateOptimization)
		options = withProperty(options, "spark.yarn.appMasterEnv.JDK_JAVA_OPTIONS", lateOptimization) // for both deploy modes
	}
	if onLocalFiles(c.Config) {
		options = withProperty(options, "spark.yarn.stagingDir", "file://"+c.StagingDir()) // and not the user's home
	}
	return options
}

func tunesCompiler(javaOptions string) bool {
	return strings.Contains(javaOptions, "Tier") || strings.Contains(javaOptions, "CompileThreshold")
}

// canNameSparkJars is false if a Spark that is likely to be used has no jars directory, or a path that Spark cannot parse as
// a URI. The current and the home directory count, since a virtual environment that is activated later most often lies there.
func canNameSparkJars() bool {
	home := os.Getenv("SPARK_HOME")
	if _, err := os.Stat(filepath.Join(home, "jars")); home != "" && (err != nil || !filepath.IsAbs(home)) {
		return false
	}
	command, _ := exec.LookPath("spark-submit") // empty if there is none
	target, _ := filepath.EvalSymlinks(command)
	current, _ := os.Getwd()
	return regexp.MustCompile(`^[\pL\pN/._@+=~-]*$`).MatchString(home + command + target + current + os.Getenv("HOME"))
}

// sparkJarsIn returns the directories that sparkJars has put on a container's class path. One in an image needs them mounted.
func sparkJarsIn(env map[string]string) (dirs []string) {
	for entry := range strings.SplitSeq(strings.ReplaceAll(env["CLASSPATH"], "<CPS>", ":"), ":") {
		if dir, isOurs := strings.CutSuffix(entry, sparkJarsEnd); isOurs && filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Clean(dir))
		}
	}
	return dirs
}
