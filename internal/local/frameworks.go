package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"heddle/internal/conf"
)

// With an empty address, MapReduce's client waits for no history server. But Hadoop takes an empty value as not set,
// and its ApplicationMaster needs a host in it. So the value is a variable that only containers have.
const historyKey, noHistoryServer = "mapreduce.jobhistory.address", "${env.NM_HOST:-}"

// frameworkDefaults let a stock MapReduce or Spark client run with nothing but the cluster's configuration.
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

// hadoopJars is the class path of Hadoop for containers, which run in another directory.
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

// siteOf says which file a setting belongs in. MapReduce's own defaults would stand above core-site.xml.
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
