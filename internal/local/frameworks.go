package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"heddle/internal/conf"
)

// A local cluster has no history server. MapReduce's client does not wait for one if its address is empty, but Hadoop
// treats an empty value as not set, and MapReduce's AM needs a host there. So the value is a variable that expands to
// nothing in the client, and to the node's host in a container.
const historyKey, noHistoryServer = "mapreduce.jobhistory.address", "${env.NM_HOST:-}"

// frameworkDefaults returns the settings that let a stock MapReduce or Spark client run with only the cluster's configuration.
func (p *configPlan) frameworkDefaults() map[string]string {
	values := map[string]string{
		nmPrefix + "aux-services": "mapreduce_shuffle",
		"mapreduce.shuffle.port":  "0", // each node tells the ApplicationMaster its own

		"mapreduce.framework.name": "yarn",

		"mapreduce.client.progressmonitor.pollinterval": "200",
		"mapreduce.client.completion.pollinterval":      "200",
	}
	if port, found := p.sparkPort(); found { // Spark expects the same one on every node
		values[nmPrefix+"aux-services"] += ",spark_shuffle"
		values[sparkPortKey] = port
	}
	if onLocalFiles(p.user) {
		values["yarn.app.mapreduce.am.staging-dir"] = p.dir.join(workDir, stagingDir)
		values[nmPrefix+"remote-app-log-dir"] = p.dir.join(logsDir, "aggregated")
	}
	if jars := hadoopJars(os.Getenv("HADOOP_HOME"), os.Getenv("HADOOP_CLASSPATH")); jars != nil {
		values["yarn.application.classpath"] = strings.Join(slices.Insert(jars, 0, "$HADOOP_CONF_DIR"), ",")
		values["mapreduce.application.classpath"] = values["yarn.application.classpath"]
	}
	return values
}

func onLocalFiles(c *conf.Config) bool {
	return strings.HasPrefix(c.Reader().String("fs.defaultFS", "file:"), "file:")
}

// hadoopJars returns Hadoop's class path for containers. Its paths are absolute, since containers run in another directory.
func hadoopJars(home, classPath string) (jars []string) {
	if home != "" {
		for _, part := range []string{"common", "hdfs", "yarn", "mapreduce"} {
			dir := filepath.Join(home, "share", "hadoop", part)
			jars = append(jars, dir+"/*", dir+"/lib/*")
		}
	}
	jars = append(jars, strings.FieldsFunc(classPath, func(r rune) bool { return r == os.PathListSeparator })...)
	for i, jar := range jars {
		if path, err := filepath.Abs(jar); err == nil {
			jars[i] = path
		}
	}
	return jars
}

// siteOf returns the file that a setting is written to. MapReduce's settings must be in mapred-site.xml, because
// mapred-default.xml overrides core-site.xml.
func siteOf(name string) string {
	switch first, _, _ := strings.Cut(name, "."); {
	case first == "mapreduce" || first == "mapred" || strings.HasPrefix(name, "yarn.app.mapreduce."):
		return mapredSite
	case first == "yarn" || first == "heddle":
		return yarnSite
	}
	return coreSite
}

// loadSites reads the three files that the cluster merges with its own settings.
func loadSites(dir string, overrides []string) (*conf.Config, error) {
	c, err := conf.Load(dir, overrides)
	if err != nil {
		return nil, err
	}
	return c.With(mapredSite)
}
