//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// A release is what tools/release has built.
type release struct {
	dir     string
	version string // as `heddle version` shows it
}

// buildRelease builds for Linux, unless HEDDLE_DIST names a release that has both architectures.
func buildRelease(t *testing.T) release {
	t.Helper()
	r := release{dir: os.Getenv("HEDDLE_DIST")}
	if r.dir == "" {
		r.dir = t.TempDir()
		build := exec.CommandContext(t.Context(), "../tools/release",
			"--no-pgo", "--platform", "linux/amd64", "--platform", "linux/arm64", "--out", r.dir)
		if output, err := build.CombinedOutput(); err != nil { // a first build may take longer than waitTimeout
			t.Fatalf("%v\n%s", err, output)
		}
	}
	name := filepath.Base(r.file(t, "heddle-*-linux-amd64.tar.gz"))
	r.version = "v" + strings.TrimSuffix(strings.TrimPrefix(name, "heddle-"), "-linux-amd64.tar.gz")
	return r
}

func (r release) file(t *testing.T, pattern string) string {
	t.Helper()
	paths := glob(r.dir, pattern)
	if len(paths) != 1 {
		t.Fatalf("%s has %d files like %s, want 1", r.dir, len(paths), pattern)
	}
	return paths[0]
}

// shellIn runs a script in dir, with none of this process's environment.
func shellIn(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir + "/"}
	return run(t, cmd, 0)
}

// One build serves all cases.
func TestRelease(t *testing.T) {
	inLongSet(t)
	r := buildRelease(t)
	t.Run("Checksums", func(t *testing.T) {
		shellIn(t, r.dir, `diff <(sha256sum heddle*) SHA256SUMS`)
	})
	t.Run("Archive", r.testArchive)
	t.Run("Arm64", r.testArm64)
	t.Run("Deb", r.testDeb)
	t.Run("RPM", r.testRPM)
}

func (r release) testArchive(t *testing.T) {
	output := shellIn(t, workspace(t), `
		tar -x --strip-components 1 -f "$1"
		./heddle version
		./heddle run --local -n 2 -- sh -c 'echo "task $HEDDLE_TASK"'
		grep '^========' THIRD_PARTY_LICENSES
		test -s LICENSE -a -s man/man1/heddle-run.1 -a -s deploy/heddle-nodemanager.service`,
		r.file(t, "heddle-*-linux-amd64.tar.gz"))
	wantMatch(t, output, `^heddle `+regexp.QuoteMeta(r.version)+` go\S+ linux/amd64$`, `^task 1$`, `^task 2$`,
		`go.etcd.io/bbolt@\S+/LICENSE$`, `minio-go/v7@\S+/NOTICE$`)
}

// heddle starts itself as the AM, so the kernel has to know the emulator. From Linux 6.7 on, a user namespace has a table of its own
// for that. An older kernel refuses the mount. The pattern is the header of an ELF executable for AArch64.
func (r release) testArm64(t *testing.T) {
	emulator, err := harness.Arm64Emulator()
	check(t, err)
	output := shellIn(t, workspace(t), `
		tar -x --strip-components 1 -f "$1"
		mkdir binfmt
		unshare --user --map-root-user --mount sh -ec '
			mount -t binfmt_misc none binfmt
			printf %s "$0" >binfmt/register
			./heddle version
			./heddle run --local -n 2 -- sh -c "echo task \$HEDDLE_TASK"
		' ':arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00::'"$2:PF"`,
		r.file(t, "heddle-*-linux-arm64.tar.gz"), emulator)
	wantMatch(t, output, `^heddle `+regexp.QuoteMeta(r.version)+` go\S+ linux/arm64$`, `^task 1$`, `^task 2$`)
}
