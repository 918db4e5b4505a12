package local

import (
	"maps"
	"os"
	"strings"
	"unicode"
)

// Skein, on which dask-yarn is built, throws a NullPointerException if the default file system has no host, as file:/// has
// none. So skein alone gets a configuration whose default is a mount table over the local files.
const (
	skeinOptions = "SKEIN_DRIVER_JAVA_OPTIONS"
	skeinFS      = "viewfs://heddle-local/"
	skeinTable   = "fs.viewfs.mounttable.heddle-local."
)

// skeinMountTable is in the cluster's own configuration too, since the nodes fetch skein's files by it.
func (p *configPlan) skeinMountTable() map[string]string {
	return map[string]string{
		skeinTable + "linkFallback": "file:///",
		skeinTable + "homedir":      p.dir.join(workDir, stagingDir), // skein stages in the user's home
	}
}

// servesSkein is false for a directory with a blank in its path, at which skein would split its options.
func (p *configPlan) servesSkein() bool {
	return onLocalFiles(p.user) && !strings.ContainsFunc(p.dir.path, unicode.IsSpace)
}

// writeSkeinConf writes the configuration that skein's driver and ApplicationMaster find before the cluster's.
func (p *configPlan) writeSkeinConf() error {
	if !p.servesSkein() {
		return nil
	}
	dir := p.dir.join(workDir, skeinConfDir)
	values := maps.Clone(p.values)
	values["fs.defaultFS"] = skeinFS
	if classPath := values[classPathKey]; classPath != "" {
		values[classPathKey] = dir + "," + classPath
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return writeSites(dir, values)
}

// withSkeinConf adds the option that puts that configuration first. Skein sets the driver's class path itself.
func (p *configPlan) withSkeinConf(options string) string {
	return strings.TrimSpace("-Xbootclasspath/a:" + p.dir.join(workDir, skeinConfDir) + " " + options)
}
