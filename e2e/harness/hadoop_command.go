package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// hadoopScript stands in for Hadoop's bin/hadoop, which Maven does not carry. It has the two commands that Heddle's tests and
// benchmarks use, and the variables that the real script honours. Like many a site's, it prints before it starts the JVM.
const hadoopScript = `#!/bin/sh
case $1 in
  jar) class=util.RunJar ;;
  fs) class=fs.FsShell ;;
  *) echo "hadoop: no command $1" >&2; exit 1 ;;
esac
shift
echo "using $HADOOP_CONF_DIR"
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" $HADOOP_CLIENT_OPTS -cp "$HADOOP_CONF_DIR":%s "org.apache.hadoop.$class" "$@"
`

// InstallHadoopCommand writes the script bin/hadoop, for a version of Hadoop with more jars, and returns the path of bin.
func InstallHadoopCommand(dir, version string, jars ...string) (bin string, err error) {
	home, err := HadoopHome(version)
	if err != nil {
		return "", err
	}
	classPath := strings.Join(append([]string{filepath.Join(home, "share/hadoop/common/lib/*")}, jars...), ":")
	script := fmt.Appendf(nil, hadoopScript, "'"+strings.ReplaceAll(classPath, "'", `'\''`)+"'")
	bin = filepath.Join(dir, "bin")
	return bin, errors.Join(os.MkdirAll(bin, 0o755), os.WriteFile(filepath.Join(bin, "hadoop"), script, 0o755))
}
