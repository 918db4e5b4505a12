package local

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"heddle/internal/conf"
)

const classPathKey = "yarn.application.classpath"

// frameworkDefaults returns the settings that let a stock MapReduce or Spark client run with only the cluster's configuration.
func (p *configPlan) frameworkDefaults() map[string]string {
	values := map[string]string{
		nmPrefix + "aux-services": "mapreduce_shuffle",
		"mapreduce.shuffle.port":  "0", // each node tells the ApplicationMaster its own

		"mapreduce.framework.name": "yarn",
	}
	for name, deprecated := range map[string]string{
		"mapreduce.client.progressmonitor.pollinterval": "jobclient.progress.monitor.poll.interval",
		"mapreduce.client.completion.pollinterval":      "jobclient.completion.poll.interval",
	} {
		if !p.userSets(deprecated) {
			values[name] = "200"
		}
	}
	if port, found := p.sparkPort(); found { // Spark expects the same one on every node
		values[nmPrefix+"aux-services"] += ",spark_shuffle"
		values[sparkPortKey] = port
	}
	if onLocalFiles(p.user) {
		values["yarn.app.mapreduce.am.staging-dir"] = p.dir.join(workDir, stagingDir)
		values[nmPrefix+"remote-app-log-dir"] = p.dir.join(logsDir, "aggregated")
	}
	if p.servesSkein() {
		maps.Copy(values, p.skeinMountTable())
	}
	if p.jars != nil {
		values[classPathKey] = "$HADOOP_CONF_DIR," + strings.Join(p.jars, ",")
		values["mapreduce.application.classpath"] = values[classPathKey]
	}
	return values
}

func onLocalFiles(c *conf.Config) bool {
	return strings.HasPrefix(c.Reader().String("fs.defaultFS", "file:"), "file:")
}

// hadoopHome is HADOOP_HOME, or else the installation that has the `hadoop` on PATH. It is empty if there is neither.
func hadoopHome() string {
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		return home
	}
	command, err := exec.LookPath("hadoop")
	if err == nil {
		command, err = filepath.EvalSymlinks(command)
	}
	if err != nil {
		return ""
	}
	home := filepath.Dir(filepath.Dir(command))
	if _, err := os.Stat(filepath.Join(home, "share", "hadoop")); err != nil {
		return ""
	}
	return home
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
	case first == "mapreduce" || first == "mapred" || first == "jobclient" || strings.HasPrefix(name, "yarn.app.mapreduce."):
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
