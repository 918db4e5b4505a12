package local

import (
	"os"
	"slices"
	"strings"

	"heddle/internal/keyvalue"
)

// sharedEnv returns the variables that both clients and containers get. Without SPARK_LOCAL_IP, Spark would listen on the
// machine's public address.
func (c *Cluster) sharedEnv() map[string]string {
	return map[string]string{"HADOOP_CONF_DIR": c.ConfDir(), "YARN_CONF_DIR": c.ConfDir(), "SPARK_LOCAL_IP": loopback}
}

// Env is what a client adds to its environment to use the cluster, as NAME=value.
func (c *Cluster) Env() []string {
	return append(keyvalue.Pairs(c.clientEnv()), c.dir.sparkJarsEnv()...)
}

// MarkedEnv is Env for clients that end with the cluster. Spark then keeps its temporary files in the cluster's directory,
// so that they are removed even if it is killed.
func (c *Cluster) MarkedEnv(mark ClientMark) []string {
	env := c.clientEnv()
	env[sparkOptions] = withProperty(env[sparkOptions], "java.io.tmpdir", c.StagingDir())
	return slices.Concat(keyvalue.Pairs(env), c.dir.sparkJarsEnv(), []string{string(mark)})
}

func (c *Cluster) clientEnv() map[string]string {
	env := c.sharedEnv()
	env[sparkOptions] = c.withSparkDefaults(os.Getenv(sparkOptions))
	if c.plan.servesSkein() {
		env[skeinOptions] = c.plan.withSkeinConf(os.Getenv(skeinOptions))
	}
	return env
}

// withProperty puts a system property before a JVM's options, quoted as Spark's launcher reads it. It does not if the user sets the
// property in one of the variables that the JVM reads before its options.
func withProperty(options, name, value string) string {
	if strings.Contains(os.Getenv("JAVA_TOOL_OPTIONS")+" "+os.Getenv("JDK_JAVA_OPTIONS"), "-D"+name+"=") {
		return options
	}
	option := `"-D` + name + "=" + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	return strings.TrimSpace(option + " " + options)
}
