//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestRelease removes the packages under a real systemd. Here a stand-in shows $NODE as the NodeManager's program.
func TestARemovalStopsOnlyThePackagesDaemons(t *testing.T) {
	const systemctl = `#!/bin/sh
case "$*" in
  show*heddle-nodemanager.service) echo "ExecStart={ path=$NODE ; argv[]=$NODE nodemanager }" ;;
  show*) echo "ExecStart={ path=/usr/bin/heddle ; argv[]=/usr/bin/heddle resourcemanager }" ;;
  disable*) shift $(($# - 1)); echo "${1%.service}" ;;
esac
`
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "systemctl"), []byte(systemctl), 0o755))
	for _, c := range []struct{ action, node, want string }{
		{"remove", "/usr/bin/heddle", "heddle-nodemanager heddle-containers heddle-resourcemanager"},
		{"0", "/usr/local/bin/heddle", "heddle-resourcemanager"},
		{"upgrade", "/usr/bin/heddle", ""},
	} {
		output := shellIn(t, dir, `
			PATH=$PWD:$PATH NODE=$1 unshare --map-root-user --mount sh -ec '
				mount -t tmpfs none /run
				mkdir -p /run/systemd/system
				"$0" "$1"' "$2" "$3"`, c.node, inCheckout(t, "deploy/package/preremove"), c.action)
		if got := strings.Join(strings.Fields(output), " "); got != c.want {
			t.Errorf("%s, with a node from %s, stopped %q, want %q", c.action, c.node, got, c.want)
		}
	}
}
