package local

import (
	"cmp"
	"os"
	"strings"
)

const sparkOptions = "SPARK_SUBMIT_OPTS"

// sharedEnv returns the variables that both clients and containers get. Without SPARK_LOCAL_IP, Spark would listen on the
// machine's public address.
func (c *Cluster) sharedEnv() map[string]string {
	return map[string]string{"HADOOP_CONF_DIR": c.ConfDir(), "YARN_CONF_DIR": c.ConfDir(), "SPARK_LOCAL_IP": loopback}
}

// Env is what a client adds to its environment to use the cluster, as NAME=value.
func (c *Cluster) Env() []string { return pairs(c.clientEnv()) }

// MarkedEnv is Env for clients that end with the cluster. Spark then keeps its temporary files in the cluster's directory,
// so that they are removed even if it is killed.
func (c *Cluster) MarkedEnv(mark ClientMark) []string {
	env := c.clientEnv()
	env[sparkOptions] = withProperty(cmp.Or(env[sparkOptions], os.Getenv(sparkOptions)), "java.io.tmpdir", c.StagingDir())
	return append(pairs(env), string(mark))
}

func (c *Cluster) clientEnv() map[string]string {
	env := c.sharedEnv()
	if onLocalFiles(c.Config) {
		env[sparkOptions] = withStaging(os.Getenv(sparkOptions), c.StagingDir())
	}
	if c.plan.servesSkein() {
		env[skeinOptions] = c.plan.withSkeinConf(os.Getenv(skeinOptions))
	}
	return env
}

// withStaging adds an option that keeps Spark from staging in the user's home. A system property has the lowest precedence
// in Spark, so the user's --conf and spark-defaults.conf still override it. So do the user's own options, which follow ours.
func withStaging(options, dir string) string {
	return withProperty(options, "spark.yarn.stagingDir", "file://"+dir)
}

// withProperty puts a system property before a JVM's options, quoted as Spark's launcher reads it.
func withProperty(options, name, value string) string {
	option := `"-D` + name + "=" + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	return strings.TrimSpace(option + " " + options)
}
