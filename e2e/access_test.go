//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/listen"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

// Two users that no account has.
const daemonUID, strangerUID = 61001, 61002

func needsRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as other users, or give a node limits of its own")
	}
}

// sendAs sends a request on a socket that a user owns, and returns all that comes back before the port closes it.
func sendAs(t *testing.T, uid int, address string, request []byte) string {
	t.Helper()
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { check(t, syscall.Fchown(int(fd), uid, uid)) })
	}}
	conn, err := dialer.Dial("tcp", address)
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = conn.Write(request)
	check(t, err)
	answer, _ := io.ReadAll(conn) // a port that has served its peer may reset the connection
	return string(answer)
}

// sharedBinary copies heddle to where every user may run it.
func sharedBinary(t *testing.T) string {
	t.Helper()
	dir := workspace(t)
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777|os.ModeSticky))
	program, err := os.ReadFile(heddle(t))
	check(t, err)
	path := filepath.Join(dir, "heddle")
	check(t, os.WriteFile(path, program, 0o755))
	return path
}

func commandAs(t *testing.T, uid uint32, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir = filepath.Dir(binary)
	cmd.Env = append(harness.CleanEnvironment(), "USER=u"+strconv.Itoa(int(uid)), "HOME="+cmd.Dir, "TMPDIR="+cmd.Dir+"/")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return cmd
}

func TestEveryPortWithoutASecretRefusesAnotherUser(t *testing.T) {
	needsRoot(t)
	free, err := net.Listen("tcp", "127.0.0.2:0")
	check(t, err)
	check(t, free.Close())
	c := newCluster(t, harness.Options{Settings: map[string]string{
		"yarn.nodemanager.aux-services": "spark_shuffle", "spark.shuffle.service.port": strconv.Itoa(int(listen.Number(free))),
	}})
	c.start(harness.Heddle, harness.Heddle)
	nodes, err := c.client.Nodes(t.Context(), []yarn.NodeState{yarn.NodeRunning})
	check(t, err)

	// Each request ends its connection, whether it is served or refused.
	get := []byte("GET /conf HTTP/1.0\r\nHost: localhost\r\n\r\n")
	const rpcRequest, noSuchType = 3, 99
	spark := append(binary.BigEndian.AppendUint64(nil, 21), rpcRequest)
	spark = append(spark, make([]byte, 12)...)
	spark = append(binary.BigEndian.AppendUint64(spark, 9), noSuchType)
	for address, request := range map[string][]byte{
		c.Settings[harness.ClientAddress]:  get,
		c.Settings[harness.TrackerAddress]: get,
		c.Settings[harness.AdminAddress]:   get,
		c.Settings[harness.WebAddress]:     get,
		nodes[0].ID.String():               get,
		nodes[0].HTTPAddress:               get,
		free.Addr().String():               spark,
	} {
		if answer := sendAs(t, strangerUID, address, request); !strings.Contains(answer, "refused the user with uid 61002") {
			t.Errorf("%s told a stranger %.200q", address, answer)
		}
		if answer := sendAs(t, 0, address, request); strings.Contains(answer, "refused the user") {
			t.Errorf("%s told root %.200q", address, answer)
		}
	}
}

func TestOnlyItsOwnerAndRootUseALocalCluster(t *testing.T) {
	needsRoot(t)
	binary := sharedBinary(t)
	for trusted, strangersStatus := range map[string]int{"": 1, "127.0.0.0/8": 0} {
		cluster := commandAs(t, daemonUID, binary, "local", "-D", listen.TrustedNetworksKey+"="+trusted, "--",
			"sh", "-c", `cat "$HADOOP_CONF_DIR/yarn-site.xml"; exec >&-; echo >started; cat >/dev/null`)
		site, err := os.Create(filepath.Join(cluster.Dir, "yarn-site.xml"))
		check(t, err)
		var log bytes.Buffer
		cluster.Stdout = site
		cluster.Stderr = &log
		stdin, err := cluster.StdinPipe()
		check(t, err)
		check(t, cluster.Start())
		await(t, "the cluster", func() bool { return os.Remove(filepath.Join(cluster.Dir, "started")) == nil })

		list := []string{"node", "-list", "--conf", cluster.Dir}
		run(t, commandAs(t, daemonUID, binary, list...), 0)
		run(t, commandAs(t, 0, binary, list...), 0)
		said := run(t, commandAs(t, strangerUID, binary, list...), strangersStatus)
		if strangersStatus != 0 {
			wantMatch(t, said, `uid 61002.*add 127\.0\.0\.0/8`)
		}
		check(t, stdin.Close())
		if err := cluster.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &log)
		}
		if warned := strings.Contains(log.String(), "can run commands as you"); warned != (trusted != "") {
			t.Errorf("with %q trusted, the owner was told:\n%s", trusted, &log)
		}
		check(t, site.Close())
	}
}

func TestANodeDoesNotRunOthersContainersAsRoot(t *testing.T) {
	needsRoot(t)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		listen.TrustedNetworksKey: "127.0.0.0/8", executor.ClassKey: executor.DefaultClass,
	}})
	wantMatch(t, c.heddle(1, "nodemanager"), "does not start as root")
}

// In a user namespace that maps nobody, all users have one id.
func TestWhereUsersCannotBeToldApartOnlyALocalClusterRunsAndSaysSo(t *testing.T) {
	needsRoot(t)
	c := newCluster(t, harness.Options{})
	unmapped := func(args ...string) *exec.Cmd {
		cmd := c.Command(t.Context(), c.Binary, args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
		return cmd
	}
	wantMatch(t, run(t, unmapped("resourcemanager"), 1), `cannot tell which user owns a socket.*set it to 127\.0\.0\.0/8`)
	wantMatch(t, run(t, unmapped("run", "--local", "--", "echo", "ran"), 0), "every user of this machine can run commands as you", "^ran$")
}

// strangersDirectory is one that another user has made in /tmp, and left open to all.
func strangersDirectory(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "hadoop-") //nolint:usetesting // the default directories are in /tmp, whatever TMPDIR is
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o777))
	check(t, os.Chown(dir, strangerUID, strangerUID))
	return dir
}

func TestNoClusterWorksInADirectoryThatAnotherUserMadeFirst(t *testing.T) {
	needsRoot(t)
	binary := sharedBinary(t)
	dir := strangersDirectory(t)
	empty := filepath.Dir(binary)
	for _, args := range [][]string{
		{"local", "--dir", dir + "/cluster", "--", "true"},
		{"check", empty, "--role", "resourcemanager", "-D", "hadoop.tmp.dir=" + dir},
		{"check", empty, "--role", "nodemanager", "-D", "hadoop.tmp.dir=" + dir},
	} {
		wantMatch(t, run(t, commandAs(t, daemonUID, binary, args...), 1), dir+" belongs to the user with id 61002")
	}
	c := newCluster(t, harness.Options{})
	for _, daemon := range []string{"resourcemanager", "nodemanager"} {
		ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
		defer cancel()
		cmd := c.Command(ctx, c.Binary, daemon,
			"-D", "heddle.resourcemanager.state-dir="+dir+"/state", "-D", "yarn.nodemanager.local-dirs="+dir)
		wantMatch(t, run(t, cmd, 1), dir+" belongs to the user with id 61002")
	}
}

func TestANodeAvoidsADefaultDirectoryThatAnotherUserMadeFirst(t *testing.T) {
	needsRoot(t)
	binary := sharedBinary(t)
	home := filepath.Dir(binary)
	user := strings.TrimPrefix(strangersDirectory(t), "/tmp/hadoop-")
	said := run(t, commandAs(t, daemonUID, binary, "check", home, "--role", "nodemanager", "-D", "user.name="+user), 0)
	wantMatch(t, said,
		"local-dirs: .*belongs to the user with id 61002.* uses "+home+"/.local/state/heddle/.*/nm-local-dir",
		"log-dirs: .*belongs to the user with id 61002.* uses "+home+"/.local/state/heddle/.*/logs/userlogs")
}

func TestCheckKnowsThatAMissingHomeIsThisMachinesProblem(t *testing.T) {
	needsRoot(t)
	binary := sharedBinary(t)
	homeless := func(role string) *exec.Cmd {
		cmd := commandAs(t, daemonUID, binary, "check", filepath.Dir(binary), "--strict", "--role", role,
			"-D", "yarn.nodemanager.recovery.enabled=true", "-D", "yarn.nodemanager.address=127.0.0.1:45454")
		cmd.Env = append(cmd.Env, "HOME=/")
		return cmd
	}
	run(t, homeless("none"), 0)
	for _, role := range []string{"resourcemanager", "nodemanager"} {
		wantMatch(t, run(t, homeless(role), 1), "^error: .*has no home", "Errors: 1. Warnings: 0.")
	}
}
