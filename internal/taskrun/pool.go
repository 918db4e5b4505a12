package taskrun

import (
	"os"

	"heddle/internal/dfs"
)

// newContainerPool returns the file systems of the AM or of Feed. If one needs Hadoop's client, its JVM must fit in jvmMemoryMB
// and jvmVirtualMB, and by default a JVM reserves a quarter of the machine's memory. The site's own options follow, and win.
func newContainerPool(exported map[string]string) *dfs.Pool {
	const options = "HADOOP_CLIENT_OPTS"
	_ = os.Setenv(options, "-Xmx256m "+os.Getenv(options)) // it fails only for a bad name
	return dfs.NewPool(dfs.Import(exported))
}
