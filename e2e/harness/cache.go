// Package harness runs the real things that e2e and bench measure Heddle against.
//
// It finds what e2e/fetch has put in the cache, runs Hadoop's Java classes, and starts clusters on loopback whose
// daemons are Hadoop's, Heddle's or a mix. Both kinds read the same generated configuration, and each daemon is a
// process of its own, so that it can be measured, killed and started again.
package harness

import (
	"fmt"
	"os"
	"path/filepath"
)

// The versions that e2e/fetch pins.
const (
	HadoopVersion = "3.5.0"
	sparkVersion  = "4.3.0"

	// FullHadoop is HadoopVersion with HDFS and MapReduce, and a folder of examples.
	FullHadoop = HadoopVersion + "-full"
	// YarnServices is the client of Hadoop 3.4.2, with the AM and the client of YARN Services.
	YarnServices = "yarn-services-3.4.2"
)

// OldClients are the earlier versions of Hadoop whose client jars are fetched.
var OldClients = []string{"3.3.6", "3.4.1"}

func cacheDir() (string, error) {
	if cache := os.Getenv("HEDDLE_CACHE"); cache != "" {
		return filepath.Abs(cache)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set HEDDLE_CACHE", err)
	}
	return filepath.Join(home, ".cache", "heddle"), nil
}

// cached returns a folder that `e2e/fetch part` has finished.
func cached(name, part string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, name)
	if _, err := os.Stat(filepath.Join(folder, "complete")); err != nil {
		return "", fmt.Errorf("%s is not in %s; run e2e/fetch %s", name, cache, part)
	}
	return folder, nil
}

// HadoopHome is the folder whose share/hadoop/common/lib holds the jars of a version of Hadoop.
func HadoopHome(version string) (string, error) {
	switch version {
	case HadoopVersion:
		return cached("hadoop-"+version, "hadoop")
	case FullHadoop:
		return cached("hadoop-"+version, "engines")
	case YarnServices:
		return cached(version, "engines")
	}
	return cached("hadoop-"+version, "old-clients")
}

// TezLib is the folder of Tez's jars, with those of the Hadoop client that it is built on.
func TezLib() (string, error) {
	folder, err := cached("tez-0.10.5", "engines")
	return filepath.Join(folder, "share/hadoop/common/lib"), err
}

// FlinkLib is the folder of Flink's jars.
func FlinkLib() (string, error) {
	folder, err := cached("flink-2.2.0", "engines")
	return filepath.Join(folder, "pyflink/lib"), err
}

// S3ALib is the folder of hadoop-aws and the AWS SDK.
func S3ALib() (string, error) {
	folder, err := cached("hadoop-aws-"+HadoopVersion, "s3a")
	return filepath.Join(folder, "lib"), err
}

// APIClientPython is the Python that yarn-api-client is installed in.
func APIClientPython() (string, error) {
	folder, err := cached("yarn-api-client-1.0.3", "api-client")
	return filepath.Join(folder, "bin/python"), err
}

// PythonWheels is the folder of the wheels of pytest, and of what else the Python package's tests and example install.
func PythonWheels() (string, error) {
	folder, err := cached("python-1", "python")
	return filepath.Join(folder, "wheels"), err
}

// Arm64Emulator is the path of qemu-user's program for arm64.
func Arm64Emulator() (string, error) {
	folder, err := cached("qemu-user-1", "qemu-user")
	return filepath.Join(folder, "qemu-aarch64-static"), err
}

// SparkBin is the folder of spark-submit, and of the Python that PySpark is installed in.
func SparkBin() (string, error) {
	folder, err := cached("pyspark-"+sparkVersion, "spark")
	return filepath.Join(folder, "bin"), err
}

// HistoryServerLib is the folder of the jar of MapReduce's history server, which FullHadoop lacks.
func HistoryServerLib() (string, error) {
	folder, err := cached("hadoop-mapreduce-client-hs-"+HadoopVersion, "engines")
	return filepath.Join(folder, "lib"), err
}

// DaskYarnBin is the folder of skein's command, and of the Python that skein and dask-yarn are installed in.
func DaskYarnBin() (string, error) {
	folder, err := cached("dask-yarn-0.9", "engines")
	return filepath.Join(folder, "bin"), err
}

// Promtool is the program with which Prometheus checks rules and metrics.
func Promtool() (string, error) {
	folder, err := cached("promtool-1", "promtool")
	return filepath.Join(folder, "promtool"), err
}

// PyTorchPython is the Python that e2e/fetch has installed PyTorch in.
func PyTorchPython() (string, error) {
	folder, err := cached("pytorch-2.14.1", "pytorch")
	return filepath.Join(folder, "env/bin/python"), err
}
