//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// Through a history of commits and tags, tools/version agrees with Go's own stamp, and rises by the rules of dpkg and pip.
func TestVersionsAreOrdered(t *testing.T) {
	inLongSet(t)
	script := inCheckout(t, "tools/version")
	pythonBin, err := harness.SparkBin() // any Python with pip
	check(t, err)
	dir := t.TempDir()
	shell := func(script string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
		return strings.TrimSpace(run(t, cmd, 0))
	}
	shell(`
		git init -q -b main
		git config user.name test
		git config user.email test@example.com
		install -D "$1" tools/version
		printf 'module heddle\ngo 1.26\n' >go.mod
		printf 'package main\nfunc main() {}\n' >main.go
		echo /heddle >.gitignore`, script)
	commit := func(day string) string {
		return "git add -A; GIT_COMMITTER_DATE=2030-01-" + day + "T12:00:00+02:00 git commit -q --allow-empty -m commit"
	}
	var earlier []string
	for _, step := range []struct{ change, want string }{
		{commit("01"), `^v0.0.0-20300101100000-\w{12}$`},
		{"touch new", `^v0.0.0-20300101100000-\w{12}\+dirty$`},
		{commit("02") + "; git tag unrelated", `^v0.0.0-20300102100000-\w{12}$`},
		{"git tag v0.9.0-rc.1", `^v0.9.0-rc.1$`},
		{commit("03"), `^v0.9.0-rc.1.0.20300103100000-\w{12}$`},
		{"git tag v0.9.0-rc.2", `^v0.9.0-rc.2$`},
		{"git tag -a -m release v0.9.0", `^v0.9.0$`},
		{"echo changed >new", `^v0.9.0\+dirty$`},
		{commit("04"), `^v0.9.1-0.20300104100000-\w{12}$`},
		{"git tag v0.10.0", `^v0.10.0$`},
		{commit("05"), `^v0.10.1-0.20300105100000-\w{12}$`},
	} {
		forms := strings.Fields(shell(step.change + "; tools/version; tools/version package; tools/version python"))
		wantMatch(t, forms[0], step.want)
		stamp := shell(`go build -buildvcs=true; go version -m heddle | awk '$1 == "mod" { print $3 }'`)
		if stamp != forms[0] {
			t.Errorf("after %q, Go says %s, and tools/version %s", step.change, stamp, forms[0])
		}
		if earlier != nil {
			shell(`dpkg --compare-versions "$1" lt "$2"`, earlier[1], forms[1])
			const compare = "import sys; from pip._vendor.packaging.version import Version as V; assert V(sys.argv[1]) < V(sys.argv[2])"
			shell(`"$@"`, filepath.Join(pythonBin, "python"), "-c", compare, earlier[2], forms[2])
		}
		earlier = forms
	}
}
