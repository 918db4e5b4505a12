//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
)

// A virtualEnv is a new virtual environment with pytest, away from the checkout. It is never activated, and its pip
// installs only from the cache.
type virtualEnv struct {
	t   *testing.T
	dir string // holds it in venv, and is where commands run
	env []string
}

func newVirtualEnv(t *testing.T) *virtualEnv {
	t.Helper()
	wheels, err := harness.PythonWheels()
	check(t, err)
	v := &virtualEnv{t: t, dir: workspace(t)}
	v.env = append(harness.CleanEnvironment(), "PIP_NO_INDEX=1", "PIP_FIND_LINKS="+wheels, "PIP_NO_CACHE_DIR=1", "TMPDIR="+v.path("tmp"))
	check(t, os.Mkdir(v.path("tmp"), 0o755))
	run(t, exec.CommandContext(t.Context(), "python3", "-m", "venv", v.path("venv")), 0)
	v.run(0, "pip", "install", "pytest", "pytest-xdist", "venv-pack")
	return v
}

func (v *virtualEnv) path(name string) string { return filepath.Join(v.dir, name) }

// run runs one of the environment's programs, and checks its exit status.
func (v *virtualEnv) run(status int, program string, args ...string) string {
	v.t.Helper()
	cmd := exec.CommandContext(v.t.Context(), v.path("venv/bin/"+program), args...)
	cmd.Dir = v.dir
	cmd.Env = v.env
	return run(v.t, cmd, status)
}

// linkSpark installs the cache's PySpark by links, since a copy takes 500 MB. Its scripts find Spark through the Python
// that the fixture names, as they do after pip install.
func (v *virtualEnv) linkSpark() {
	v.t.Helper()
	bin, err := harness.SparkBin()
	check(v.t, err)
	link := func(into string, sources ...string) {
		for _, source := range sources {
			check(v.t, os.Symlink(source, filepath.Join(into, filepath.Base(source))))
		}
	}
	link(v.path("venv/bin"), glob(bin, "*spark*")...)
	link(glob(v.path("venv/lib/*/site-packages"))[0], glob(bin, "../lib/*/site-packages/py[4s]*")...)
}

// pytest runs a copy of one of the checkout's folders, and checks that no cluster's files are left.
func (v *virtualEnv) pytest(folder string) string {
	v.t.Helper()
	name := filepath.Base(folder)
	check(v.t, os.CopyFS(v.path(name), os.DirFS(inCheckout(v.t, folder))))
	output := v.run(0, "pytest", "--strict-markers", name)
	if left := glob(v.path("tmp/heddle-*")); len(left) > 0 {
		v.t.Errorf("%v were left behind", left)
	}
	return output
}

func (v *virtualEnv) runSparkExample() {
	v.t.Helper()
	v.linkSpark()
	wantMatch(v.t, v.pytest("examples/pyspark"), `= 1 passed`)
}

// installWheel installs the wheel in HEDDLE_DIST, which tools/release has filled, or else one of the binary under test.
func (v *virtualEnv) installWheel() {
	v.t.Helper()
	dist := os.Getenv("HEDDLE_DIST")
	if dist == "" {
		dist = v.path("dist")
		v.env = append(v.env, "HEDDLE_WHEEL_BINARY="+heddle(v.t))
		v.run(0, "pip", "wheel", "--wheel-dir", dist, inCheckout(v.t, "."))
	}
	v.run(0, "pip", "install", "--find-links", dist, "heddle")
}

func TestPythonPackage(t *testing.T) {
	v := newVirtualEnv(t)
	v.installWheel()
	wantMatch(t, v.pytest("python/tests"), `= \d+ passed`)
}

func TestTheWheelRunsSpark(t *testing.T) {
	v := newVirtualEnv(t)
	v.installWheel()
	v.runSparkExample()
}

// The URL gives the last commit, and not the working tree.
func TestPipBuildsAGitURL(t *testing.T) {
	inLongSet(t)
	v := newVirtualEnv(t)
	v.run(0, "pip", "install", "git+file://"+inCheckout(t, "."))
	commit := run(t, exec.CommandContext(t.Context(), "git", "rev-parse", "HEAD"), 0)
	wantMatch(t, v.run(0, "heddle", "version"), `^heddle v(\S+-`+commit[:12]+`|[\d.]+(-rc\.\d+)?) `)
	v.runSparkExample()
}

func TestPipBuildWithoutGoSaysSo(t *testing.T) {
	inLongSet(t)
	v := newVirtualEnv(t)
	for _, tool := range []string{"bash", "dirname", "git", "grep", "tail"} { // all that tools/version needs
		path, err := exec.LookPath(tool)
		check(t, err)
		check(t, os.Symlink(path, v.path("venv/bin/"+tool)))
	}
	v.env = append(v.env, "PATH="+v.path("venv/bin"))
	wantMatch(t, v.run(1, "pip", "install", inCheckout(t, ".")), `building from source needs Go`)
}
