//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"heddle/e2e/harness"
)

// bootWithPackages boots a Debian that has neither Heddle nor its user. packages are copied to its root, by their names there.
func bootWithPackages(t *testing.T, packages map[string]string) machine {
	t.Helper()
	files := map[string][]byte{
		"etc/passwd": []byte("root:x:0:0::/:/bin/sh\nann:x:1001:1001::/:/bin/sh\n"),
		"etc/group":  []byte("root:x:0:\nann:x:1001:\n"),
	}
	for name, path := range packages {
		content, err := os.ReadFile(path)
		check(t, err)
		files[name] = content
	}
	booted, err := harness.BootMachine(t.Context(), t.TempDir(), files, waitTimeout)
	check(t, err)
	t.Cleanup(booted.Close)
	return machine{booted}
}

const (
	allUnits    = "heddle-resourcemanager heddle-nodemanager heddle-containers"
	enableUnits = "systemctl enable --now heddle-resourcemanager heddle-nodemanager; await_node"
)

// wantInstalled checks what either package leaves.
func (m machine) wantInstalled(t *testing.T) {
	t.Helper()
	wantMatch(t, m.run(t, `
		echo $(systemctl is-active `+allUnits+`) $(systemctl is-enabled `+allUnits+`)
		echo $(stat -c %U:%a /var/lib/heddle /var/lib/heddle-nodemanager)
		test -s /usr/share/man/man1/heddle-run.1.gz -a -s /usr/share/zsh/*/_heddle -a ! -e /usr/bin/yarn
		. /usr/share/bash-completion/completions/heddle
		complete -p heddle`),
		`^inactive inactive inactive disabled disabled static$`, `^yarn:700 yarn:700$`, `^complete .* heddle$`)
}

// wantUpgrade runs the command under a live container, and wants a new binary with the old daemons and the container still running.
func (m machine) wantUpgrade(t *testing.T, command string) {
	t.Helper()
	m.run(t, `
		task ann --detach -- sh -c 'echo $$ >/tmp/pid; exec sleep 3600' >/tmp/id
		await 'test -s /tmp/pid'
		before=$(systemctl show -p InvocationID `+allUnits+`)
		`+command+`
		readlink /proc/$(property MainPID)/exe | grep '^/usr/bin/heddle.* (deleted)$'
		test "$(systemctl show -p InvocationID `+allUnits+`)" = "$before"
		systemctl is-enabled heddle-resourcemanager heddle-nodemanager
		kill -0 $(</tmp/pid)`)
}

// wantRemoval runs the command, and wants no program or process left, and the user and the state kept.
func (m machine) wantRemoval(t *testing.T, command string) {
	t.Helper()
	wantMatch(t, m.run(t, command+`
		test ! -e /usr/bin/heddle -a ! -e /usr/share/heddle -a ! -e /usr/share/doc/heddle
		await "test ! -e /proc/$(</tmp/pid)"
		echo $(systemctl is-active `+allUnits+`)
		echo enabled: $(ls /etc/systemd/system/*.wants 2>/dev/null | grep heddle)
		id yarn
		test -n "$(ls /var/lib/heddle)"`), `^inactive inactive inactive$`, `^enabled:$`)
}

// The deb is tried on a machine without Hadoop.
func (r release) testDeb(t *testing.T) {
	deb := r.file(t, "heddle_*_amd64.deb")
	dir := t.TempDir()
	shellIn(t, dir, `
		dpkg-deb --raw-extract "$1" root
		sed -i '/^Version:/s/$/.1/' root/DEBIAN/control
		dpkg-deb --build --root-owner-group -Znone root newer.deb`, deb)
	m := bootWithPackages(t, map[string]string{"heddle.deb": deb, "newer.deb": filepath.Join(dir, "newer.deb")})

	m.run(t, "dpkg --install /heddle.deb; test ! -e /etc/hadoop")
	m.wantInstalled(t)

	t.Log("a job, with no setting")
	version := regexp.QuoteMeta(r.version)
	wantMatch(t, m.run(t, `
		mkdir -p /etc/hadoop/conf
		`+enableUnits+`
		task root --name first -- id -un
		for page in 8088/ws/v1/cluster/info 8088/metrics 8042/ws/v1/node/info; do busybox wget -qO- http://127.0.0.1:$page; done`),
		`^yarn$`, `"resourceManagerBuildVersion":"[^"]* `+version+`"`, `"nodeManagerBuildVersion":"[^"]* `+version+`"`,
		`^heddle_build_info\{.*version="`+version+`"`)

	t.Log("an upgrade, and then a restart with the recovery drop-in")
	m.run(t, `
		systemctl stop heddle-nodemanager
		install -d -o yarn /data
		`+siteScript(nil)+`
		mkdir /etc/systemd/system/heddle-nodemanager.service.d
		ln -s /usr/share/heddle/heddle-nodemanager-recovery.conf /etc/systemd/system/heddle-nodemanager.service.d/
		systemctl daemon-reload
		systemctl restart heddle-resourcemanager heddle-nodemanager
		await_node`)
	m.wantUpgrade(t, "dpkg --install /newer.deb")
	m.run(t, `
		systemctl restart heddle-resourcemanager heddle-nodemanager
		await_node
		node_log | grep 'state recovered.*containers=2'
		kill -0 $(</tmp/pid)`)

	t.Log("a purge, and a new installation on the old state")
	m.wantRemoval(t, "dpkg --purge heddle")
	wantMatch(t, m.run(t, `
		dpkg --install /newer.deb
		`+enableUnits+`
		heddle application -list -appStates FINISHED`), `first.*SUCCEEDED`)
}

// The rpm is tried beside Hadoop's user and files. Debian's rpm does not know dpkg's packages, and so checks no dependency.
func (r release) testRPM(t *testing.T) {
	m := bootWithPackages(t, map[string]string{"heddle.rpm": r.file(t, "heddle-*.x86_64.rpm")})
	const hadoopsFiles = "{ cat /etc/passwd /etc/group /etc/hadoop/conf/*; ls -lR /etc/hadoop; }"
	wantMatch(t, m.run(t, `
		groupadd hadoop
		useradd --gid hadoop --home-dir /var/lib/hadoop-yarn yarn
		mkdir -p /etc/hadoop/conf
		install -d -o yarn /data
		`+siteScript(nil)+`
		`+hadoopsFiles+` >/tmp/before
		rpm --install --nodeps /heddle.rpm
		rpm --query --info --requires --licensefiles heddle
		rpm --verify --nodeps heddle`),
		`^Architecture *: x86_64$`, `^License *: Apache-2.0$`, `^shadow-utils$`, `/THIRD_PARTY_LICENSES$`)
	m.wantInstalled(t)
	m.run(t, enableUnits)
	m.wantUpgrade(t, "rpm --reinstall --nodeps /heddle.rpm")
	m.wantRemoval(t, "rpm --erase --nodeps heddle")
	m.run(t, hadoopsFiles+" | diff /tmp/before -")
}
