//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// startWrapped starts a cluster whose one node is started by a shell script, in which "$@" is the node's command.
func startWrapped(t *testing.T, settings map[string]string, script string) (*cluster, *harness.Daemon) {
	t.Helper()
	c := newCluster(t, harness.Options{Settings: settings})
	c.rm = c.launch(c.ResourceManager(harness.Heddle))
	binary, wrapper := c.Binary, filepath.Join(c.Dir, "wrapper")
	check(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh -e\nset -- '%s' \"$@\"\n%s\n", binary, script), 0o755))
	c.Binary = wrapper
	node := c.launch(c.NodeManager(harness.Heddle))
	c.Binary = binary
	c.awaitNodes(1)
	return c, node
}

// submitOnce submits a line of shell that gets one attempt.
func (c *cluster) submitOnce(line string, adjust ...func(*yarn.ContainerLaunchContext)) yarn.AppID {
	c.t.Helper()
	app, err := c.client.NewApplication(c.t.Context())
	check(c.t, err)
	submission := c.shellApp(app.ID, line)
	submission.MaxAttempts = 1
	for _, f := range adjust {
		f(&submission.AM)
	}
	check(c.t, c.client.Submit(c.t.Context(), submission))
	return app.ID
}

func (c *cluster) wantDiagnostics(id yarn.AppID, patterns ...string) {
	c.t.Helper()
	c.awaitEnd(id)
	wantMatch(c.t, c.report(id).Diagnostics, patterns...)
}

// wantUnharmed checks that a neighbour still runs, and that the node takes work and has had no directory out of use.
func (c *cluster) wantUnharmed(node *harness.Daemon, neighbour int) {
	c.t.Helper()
	c.wantDiagnostics(c.submitOnce("/bin/true && exit 42"), "exitCode: 42")
	log := textOf(c.t, node.Log)
	if !c.runs(neighbour) || strings.Contains(log, "out of use") {
		c.t.Fatalf("the neighbour runs: %v; the node's log:\n%s", c.runs(neighbour), log)
	}
}

func TestAContainerThatFillsADiskFailsAlone(t *testing.T) {
	// The node has a mount namespace of its own, with two local disks and one for logs.
	c, node := startWrapped(t, nil, `
		mkdir a b logs
		exec unshare --map-root-user --mount sh -ec '
			for disk in a b logs; do mount -t tmpfs -o size=64m,nr_inodes=2000 none $disk; done
			exec "$@" -Dyarn.nodemanager.local-dirs=$PWD/a,$PWD/b' sh "$@"`)
	_, neighbour := c.startSleeper()
	const second = `${LOCAL_DIRS#*,}`
	// This writer outlives its error, and so keeps the file open.
	const stubborn = "yes; sleep 900"
	for line, diagnostic := range map[string]string{
		"yes ><LOG_DIR>/stdout":                                          `disk of \S+/logs .*\n.* its logs, now cut`,
		"cat /dev/zero >spill; exit 0":                                   `must keep 3.2 MB .*\n.*container_\w+", now deleted`,
		"cat /dev/zero >" + second + "/spill":                            `disk of \S+/b .*\n.*/spill", now deleted`,
		"exec >gone; rm gone; " + stubborn:                               "a deleted file that it kept open",
		"touch {1..3000}":                                                "must keep 100 inodes",
		"cd <LOG_DIR>; touch {1..3000}":                                  "inodes in .* its logs",
		"mkdir " + second + "/many; cd \\$_; touch {1..3000}; sleep 900": `inodes in .*/many"`,
	} {
		c.wantDiagnostics(c.submitOnce(line), "exitCode: -109", diagnostic)
		c.wantUnharmed(node, neighbour)
	}

	huge := filepath.Join(c.Dir, "huge")
	check(t, os.WriteFile(huge, nil, 0o644))
	check(t, os.Truncate(huge, 200<<20))
	info, err := os.Stat(huge)
	check(t, err)
	c.wantDiagnostics(c.submitOnce("true", func(launch *yarn.ContainerLaunchContext) {
		launch.Resources = map[string]yarn.LocalResource{"huge": {
			URL: yarn.URL{Scheme: "file", Path: huge, Port: -1}, TimestampMS: info.ModTime().UnixMilli(),
			Type: yarn.ResourceFile, Visibility: yarn.VisibilityApplication,
		}}
	}), "exitCode: -109", "has filled the disk", "resource", "must keep 3.2 MB")
	c.wantUnharmed(node, neighbour)

	// The file is the user's, so it stays. But the container fails for it, and is not tried on the next node.
	c.wantDiagnostics(c.submitOnce("exec >$OUT/node1/b/mine; "+stubborn), "exitCode: -109", `/b/mine", which is outside`)
}

// exhaustProcesses runs containers that take all the processes that they can get.
func (c *cluster) exhaustProcesses(node *harness.Daemon, limit string) {
	c.t.Helper()
	_, neighbour := c.startSleeper()
	const threads = `python3 -c 'import _thread as t, time
while True:
    try: t.start_new_thread(time.sleep, (900,))
    except RuntimeError: time.sleep(0.01)'`
	for _, line := range []string{
		"for _ in {1..500}; do sleep 900 & done; wait",
		threads,
		`bomb() { setsid bash -c bomb & bomb & wait; }; export -f bomb; bomb & read -r <><(:)`,
	} {
		id := c.submitOnce(line, func(launch *yarn.ContainerLaunchContext) { launch.Env["PATH"] = "/usr/bin:/bin" })
		c.wantDiagnostics(id, "exitCode: 137", `has \d+ processes and threads, the most`, limit)
		c.wantUnharmed(node, neighbour)
	}
}

func TestANodeOutlivesTheUsersProcessLimit(t *testing.T) {
	needsRoot(t)
	spareUser := 3_000_000 + os.Getpid()
	c, node := startWrapped(t, map[string]string{"heddle.security.trusted-networks": "127.0.0.0/8"}, fmt.Sprintf(`
		chmod a+rwx . .. ../..; chmod -R a+rX conf; cp "$1" heddle; shift
		exec prlimit --nproc=200 setpriv --reuid %d --regid %[1]d --clear-groups ./heddle "$@"`, spareUser))
	c.exhaustProcesses(node, `\(ulimit -u\) is 200`)
}

func TestANodeOutlivesItsCgroupsProcessLimit(t *testing.T) {
	needsRoot(t)
	cgroup := newCgroup(t, "pids")
	check(t, os.WriteFile(cgroup+"/pids.max", []byte("200"), 0o644))
	c, node := startWrapped(t, nil, fmt.Sprintf(`echo $$ >%s/cgroup.procs; exec "$@"`, cgroup))
	c.exhaustProcesses(node, `pids.max \(TasksMax\) is 200`)
}

func TestANodeEndsWhatItsCrashLeftBehind(t *testing.T) {
	c, node := startWrapped(t, nil, `exec "$@"`)
	_, pid := c.startSleeper()
	check(t, node.Kill())
	check(t, node.Start(t.Context()))
	await(t, "the container to end", func() bool { return !c.runs(pid) })
}

func TestAnAMThatAsksForAnImageFailsByName(t *testing.T) {
	c := startCluster(t, harness.Heddle, harness.Heddle)
	id := c.submitOnce("true", func(launch *yarn.ContainerLaunchContext) {
		launch.Env["YARN_CONTAINER_RUNTIME_DOCKER_IMAGE"] = "python:3"
	})
	c.wantDiagnostics(id, `asks for an image .* YARN_CONTAINER_RUNTIME_DOCKER_IMAGE="python:3"`)
}

func TestADecommissionedNodeExitsWithTheStatusThatItsUnitNames(t *testing.T) {
	excluded := filepath.Join(t.TempDir(), "excluded")
	check(t, os.WriteFile(excluded, []byte("127.0.0.2\n"), 0o644))
	c := newCluster(t, harness.Options{Settings: map[string]string{"yarn.resourcemanager.nodes.exclude-path": excluded}})
	c.start(harness.Heddle)
	node := c.Command(t.Context(), c.Binary, "nodemanager", "-Dyarn.nodemanager.hostname=127.0.0.2",
		"-Dyarn.nodemanager.webapp.address=127.0.0.2:0", "-Dyarn.nodemanager.log-dirs="+c.Dir+"/logs")
	wantMatch(t, run(t, node, 3), "ordered this node to shut down")
	unit, err := os.ReadFile("../deploy/heddle-nodemanager.service")
	check(t, err)
	wantMatch(t, string(unit), "^Restart=on-failure$", "^RestartPreventExitStatus=3$")
}
