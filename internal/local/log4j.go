package local

import "os"

// Hadoop's commands print through log4j, so without this file a job shows neither its progress nor its counters.
const (
	log4jFile    = "log4j.properties"
	log4jDefault = `# Written by heddle local. A file of this name in --conf takes its place.
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
`
)

// removeLog4j removes the default file, so that the user's can be linked in its place. It leaves one that has been edited.
func (d *directory) removeLog4j() error {
	path := d.join(confDir, log4jFile)
	if text, _ := os.ReadFile(path); string(text) != log4jDefault {
		return nil
	}
	return os.Remove(path)
}

func (d *directory) writeLog4j() error {
	if d.has(confDir + "/" + log4jFile) {
		return nil
	}
	return os.WriteFile(d.join(confDir, log4jFile), []byte(log4jDefault), 0o644)
}
