//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"heddle/e2e/harness"
	rt "heddle/internal/registry/registrytest"
)

const systemPython = "/usr/bin/python3"

// machineLayer has this machine's Java, Debian's Python and the tools that Spark runs, with the libraries that they load.
func machineLayer(t *testing.T) (layer v1.Layer, javaHome string) {
	t.Helper()
	output := func(program string, args ...string) string {
		text, err := exec.CommandContext(t.Context(), program, args...).Output()
		if len(text) == 0 { // ldd and tar go on after a file that they cannot use
			t.Fatalf("%s: %v", program, err)
		}
		return string(text)
	}
	javaHome = filepath.Dir(filepath.Dir(rt.Must(filepath.EvalSymlinks(rt.Must(exec.LookPath("java"))))))
	pythonLib := strings.TrimSpace(output(systemPython, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"))
	programs := []string{systemPython, "/bin/bash", "/bin/sh", "/usr/bin/env", "/usr/bin/id", "/usr/bin/rm", "/usr/bin/chmod"}
	modules := slices.Concat(glob(javaHome, "lib/*.so"), glob(javaHome, "lib/server/*.so"), glob(pythonLib, "*/*.so"))
	loaded := output("ldd", slices.Concat(programs, modules)...)
	libraries := regexp.MustCompile(`/\S+( \(0x)`).FindAllString(loaded, -1)
	for i, library := range libraries {
		libraries[i] = strings.TrimSuffix(library, " (0x")
	}
	for _, name := range []string{"libpthread.so.0", "libdl.so.2", "librt.so.1"} { // for the native code in Spark's jars
		libraries = append(libraries, glob("/lib/*-linux-gnu", name)...)
	}
	libraries = slices.Compact(slices.Sorted(slices.Values(libraries)))
	flags := []string{"-chf", "-", "--exclude=jmods", "--exclude=src.zip", "--exclude=legal", "--exclude=docs", "--exclude=config-3*"}
	packed := output("tar", slices.Concat(flags, programs, libraries, []string{javaHome, pythonLib})...)
	return static.NewLayer([]byte(packed), types.DockerUncompressedLayer), javaHome
}

// inImage returns the arguments of spark-submit that run the AM and the executors in an image.
func inImage(name string, moreMounts ...string) (args []string) {
	mounts := "DOCKER_MOUNTS=" + strings.Join(append(moreMounts, "/etc/passwd:/etc/passwd:ro", "/etc/group:/etc/group:ro"), ",")
	for _, side := range []string{"spark.yarn.appMasterEnv", "spark.executorEnv"} {
		for _, variable := range []string{"TYPE=docker", "DOCKER_IMAGE=" + name, mounts} {
			args = append(args, "--conf", side+".YARN_CONTAINER_RUNTIME_"+variable)
		}
	}
	return args
}

// TestPySparkImportsAPackageFromItsImage follows the recipe in Hadoop's guide to Docker containers.
func TestPySparkImportsAPackageFromItsImage(t *testing.T) {
	check(t, rt.CanRun("runc"))
	base, javaHome := machineLayer(t)
	own := rt.Layer([]rt.Entry{rt.File("opt/packages/only_in_image/__init__.py", "def threads(n):\n    return 3 * n\n")})
	image := rt.Image(v1.Config{Env: []string{"JAVA_HOME=" + javaHome}}, base, own, rt.Layer([]rt.Entry{
		rt.File("usr/lib/python3/dist-packages/packages.pth", "/opt/packages\n"),
	}))
	registry := rt.Start(t)
	name := registry.Push("team/pyspark:1", image)

	useSpark(t)
	staging := t.TempDir() // in the place of HDFS
	c := newCluster(t, harness.Options{Settings: map[string]string{
		"yarn.nodemanager.runtime.linux.allowed-runtimes":         "default,docker",
		"yarn.nodemanager.runtime.linux.docker.default-rw-mounts": staging + ":" + staging,
	}})
	c.start(harness.Heddle)
	node, err := c.NodeManager(harness.Heddle)
	check(t, err)
	rules := "[docker]\n  module.enabled=true\n  docker.trusted.registries=" + registry.Host + "\n" +
		"  docker.allowed.ro-mounts=/etc/passwd,/etc/group\n"
	check(t, os.WriteFile(filepath.Join(c.Dir, "node1/conf/container-executor.cfg"), []byte(rules), 0o644))
	c.launch(node, nil)

	args := append(inImage(name), "--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1")
	args = append(args, "--conf", "spark.yarn.maxAppAttempts=1", "--conf", "spark.yarn.stagingDir=file://"+staging)
	wantMatch(t, run(t, c.Command(t.Context(), "spark-submit", append(args, job(t, "in_image.py"))...), 0), `final status: SUCCEEDED`)

	driverLog := glob(c.Dir, "node1/logs/*/*_000001/stdout")[0]
	want := "driver: (1, 21) totals: [(0, 7350), (1, 7500)] images: ['" + rt.Must(image.Digest()).String() + "']"
	wantMatch(t, string(rt.Must(os.ReadFile(driverLog))), regexp.QuoteMeta(want))
	if count := registry.Downloads(rt.Must(base.Digest()).String()); count != 1 {
		t.Errorf("the node has pulled a layer %d times", count)
	}
}

func TestLocalSparkFindsItsJarsInAnImage(t *testing.T) {
	inLongSet(t)
	check(t, rt.CanRun("runc"))
	base, javaHome := machineLayer(t)
	name := rt.Start(t).Push("team/pyspark:1", rt.Image(v1.Config{Env: []string{"JAVA_HOME=" + javaHome}}, base))
	staging := t.TempDir()
	args := append(inImage(name, staging+":"+staging+":rw"), "--conf", "spark.yarn.stagingDir=file://"+staging)
	args = append(args, "--num-executors", "1", "--conf", "spark.pyspark.python="+systemPython)
	output := underLocal(t, workspace(t), 0, append(args, job(t, "settings.py"))...)
	wantMatch(t, output, `^executor's class path: .*/pyspark/jars/\./\*`)
}
