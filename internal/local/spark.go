package local

import (
	"os"
	"strings"
)

// sparkOptions are the JVM options of spark-submit, and so of a driver in client mode. A system property among them has the
// lowest precedence in Spark: spark-defaults.conf, --properties-file, --conf and the job's own code all override it.
const sparkOptions = "SPARK_SUBMIT_OPTS"

// lateOptimization has a JVM wait 100 times as long before its optimizing compiler takes up a method. That compiler costs a
// short job a third of its processor time, mostly for code that runs only at the start. A long job's loops still reach it.
const lateOptimization = "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=60000 " +
	"-XX:Tier4CompileThreshold=1500000 -XX:Tier4BackEdgeThreshold=4000000"

// withSparkDefaults puts the cluster's options before the user's, since the JVM takes the later of two.
func (c *Cluster) withSparkDefaults(options string) string {
	options = withProperty(options, "spark.yarn.report.interval", "500ms") // no shorter, since older Sparks log every report
	forLauncher := os.Getenv("JDK_JAVA_OPTIONS")
	if !tunesCompiler(os.Getenv("JAVA_TOOL_OPTIONS") + forLauncher) { // ours would come after these
		options = lateOptimization + " " + options
		options = withProperty(options, "spark.executor.defaultJavaOptions", lateOptimization)
		if forLauncher == "" { // ours would replace a value that the nodes pass on
			options = withProperty(options, "spark.yarn.appMasterEnv.JDK_JAVA_OPTIONS", lateOptimization) // for both deploy modes
		}
	}
	if onLocalFiles(c.Config) {
		options = withProperty(options, "spark.yarn.stagingDir", "file://"+c.StagingDir()) // and not the user's home
	}
	return options
}

func tunesCompiler(javaOptions string) bool {
	return strings.Contains(javaOptions, "Tier") || strings.Contains(javaOptions, "CompileThreshold")
}
