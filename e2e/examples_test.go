//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
)

// The other examples are run by TestTheWheelRunsSpark and TestSDKExample.
func TestShellExamples(t *testing.T) {
	for name, want := range map[string][]string{
		"each": {`^200 6\n404 2\n500 1$`},
		"gang": {`^\[0\] slope 3.000$`, `^\[1\] slope 3.000$`, `^\[2\] slope 3.000$`, `^\[3\] slope 3.000$`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := workspace(t)
			check(t, os.Symlink(heddle(t), filepath.Join(dir, "heddle")))
			cmd := exec.CommandContext(t.Context(), heddle(t), "local", "--nodes", "2", "--", inCheckout(t, "examples/"+name+"/run"))
			cmd.Env = append(harness.CleanEnvironment(), "TMPDIR="+dir+"/", "PATH="+dir+":"+os.Getenv("PATH"))
			wantMatch(t, run(t, cmd, 0), want...)
		})
	}
}
