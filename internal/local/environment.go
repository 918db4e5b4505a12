package local

import (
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
func (c *Cluster) Env() []string {
	env := c.sharedEnv()
	if onLocalFiles(c.Config) {
		env[sparkOptions] = withStaging(os.Getenv(sparkOptions), c.StagingDir())
	}
	return pairs(env)
}

// withStaging adds an option that keeps Spark from staging in the user's home. A system property has the lowest precedence
// in Spark, so the user's --conf and spark-defaults.conf still override it. So do the user's own options, which follow ours.
func withStaging(options, dir string) string {
	option := `"-Dspark.yarn.stagingDir=file://` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir) + `"`
	return strings.TrimSpace(option + " " + options)
}
