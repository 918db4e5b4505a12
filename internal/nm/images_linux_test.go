package nm

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/oci"
	rt "heddle/internal/registry/registrytest"
	"heddle/internal/yarn"
)

const dockerVariable = "YARN_CONTAINER_RUNTIME_DOCKER_"

var busyBox = sync.OnceValues(rt.BusyBox)

// An imageCluster has a registry with the image app:1, and a directory that containers may mount.
type imageCluster struct {
	*cluster
	registry *rt.Server
	shared   string
}

// withEachRuntime runs a test with runc and with crun.
func withEachRuntime(t *testing.T, test func(t *testing.T, program string)) {
	for _, program := range []string{"crun", "runc"} {
		t.Run(program, func(t *testing.T) { test(t, program) })
	}
}

// newImageCluster leaves the node to be started.
func newImageCluster(t *testing.T, program string, more map[string]string) *imageCluster {
	return imageClusterOn(t, newCluster(t, more), program)
}

func imageClusterOn(t *testing.T, plain *cluster, program string) *imageCluster {
	_, err := busyBox()
	if err == nil {
		err = rt.CanRun(program)
	}
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	plain.values[oci.AllowedKey] = "default,docker,runc"
	c := &imageCluster{cluster: plain, registry: rt.Start(t), shared: t.TempDir()}
	c.push("app:1", rt.File("version", "1"))
	c.setRules(fmt.Sprintf("[docker]\n module.enabled=true\n docker.trusted.registries=%s\n docker.allowed.ro-mounts=/etc/passwd,%s\n"+
		" docker.allowed.rw-mounts=%s,%[2]s\n[runc]\n runc.binary=%[4]s\n", c.registry.Host, c.dir, c.shared, rt.Must(exec.LookPath(program))))
	return c
}

func startImageCluster(t *testing.T, program string, more map[string]string) *imageCluster {
	c := newImageCluster(t, program, more)
	c.join()
	return c
}

// setRules gives the node's next start a container-executor.cfg.
func (c *imageCluster) setRules(text string) {
	dir := c.t.TempDir()
	ok(c.t, os.WriteFile(filepath.Join(dir, executor.FileName), []byte(text), 0o644))
	file := rt.Must(executor.ReadSettings(rt.Must(conf.Load(dir, nil)).Reader(), executor.DefaultClass)).File
	c.adjust = func(s *Settings) { s.images = rt.Must(oci.ReadSettings(conf.FromMap(c.values).Reader(), file)) }
}

func (c *imageCluster) push(tag string, entries ...rt.Entry) string {
	config := v1.Config{Env: []string{"PATH=/bin", "FROM_IMAGE=yes", "OVERRIDDEN=no"}}
	return c.registry.Push(tag, rt.Image(config, rt.Must(busyBox()), rt.Layer(entries)))
}

// inImage runs a command in app:1, with its output in the log "out". A variable is NAME=VALUE, without Docker's prefix.
func (c *imageCluster) inImage(command string, variables ...string) yarn.ContainerLaunchContext {
	launch := shell("exec ><LOG_DIR>/out 2>&1; " + command)
	launch.Env = map[string]string{
		"YARN_CONTAINER_RUNTIME_TYPE": "docker", dockerVariable + "IMAGE": c.registry.Host + "/app:1",
		dockerVariable + "MOUNTS": c.shared + ":/shared",
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		launch.Env[dockerVariable+name] = value
	}
	return launch
}

func (c *imageCluster) wantOutput(id yarn.ContainerID, want string) {
	c.t.Helper()
	end := c.awaitEnd(c.t, id)
	got, _ := os.ReadFile(filepath.Join(c.logDir(id), "out"))
	if end.ExitStatus != 0 || strings.Join(strings.Fields(string(got)), " ") != want {
		c.t.Errorf("got %q, want %q; it ended with %d: %s", got, want, end.ExitStatus, end.Diagnostics)
	}
}

// awaitStart waits for the file that a container makes in /shared.
func (c *imageCluster) awaitStart(id yarn.ContainerID) (marker string) {
	c.t.Helper()
	marker = filepath.Join(c.shared, id.String())
	c.await(c.t, id.String()+" runs", func() bool {
		if end, ended := c.ended[id]; ended {
			c.t.Fatalf("ended early: %+v", end)
		}
		return exists(marker)
	})
	return marker
}

// processes are those of the cluster's containers, and of their runtimes.
func (c *imageCluster) processes() (pids []string) {
	for _, dir := range rt.Must(filepath.Glob("/proc/[0-9]*")) {
		if cwd, _ := os.Readlink(dir + "/cwd"); strings.Contains(cwd, c.dir) {
			pids = append(pids, filepath.Base(dir))
		}
	}
	return pids
}

func (c *imageCluster) wantNothingLeft() {
	c.t.Helper()
	if pids := c.processes(); len(pids) > 0 {
		c.t.Errorf("the processes %v are left", pids)
	}
	if strings.Contains(string(rt.Must(os.ReadFile("/proc/self/mountinfo"))), c.dir) {
		c.t.Error("a mount is left")
	}
	eventually(c.t, "the bundles and working directories are deleted", func() bool {
		bundles, _ := filepath.Glob(c.dir + "/local/usercache/*/bundles/*")
		workDirs, _ := filepath.Glob(c.dir + "/local/usercache/*/appcache/*/container_*")
		return len(bundles)+len(workDirs) == 0
	})
}

const waitInImage = "touch /shared/$CONTAINER_ID; while [ -e /shared/$CONTAINER_ID ]; do sleep 0.02; done; "

func TestAContainerSeesItsImageAndItsOwnFilesOnly(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := startImageCluster(t, program, nil)
		neighbour := c.am(2).sleeper()
		launch := c.inImage(`cat /version shipped /mounted; echo; echo $FROM_IMAGE $OVERRIDDEN; hostname; `+
			`ls $LOCAL_DIRS/.. $LOG_DIRS/../.. | grep -c ^app; test -e $DIR/`+neighbour.String()+` || echo hidden; ps | grep -c 'slee[p] 60'; `+
			`for f in /new /version /mounted /etc/passwd /proc/sys/kernel/hostname; do (: >>\$f) 2>/dev/null && echo \$f; done; `+
			`touch /tmp/a /var/tmp/a /scratch/a here /shared/made; grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; `+
			`unshare -U true 2>/dev/null || echo confined`,
			"MOUNTS=shipped:/mounted,/etc/passwd:/etc/passwd:ro,"+c.shared+":/shared", "TMPFS_MOUNTS=/scratch", "CONTAINER_HOSTNAME=inside")
		launch.Env["OVERRIDDEN"] = "yes"
		launch.Resources = map[string]yarn.LocalResource{}
		for _, resource := range fileResource(t, filepath.Join(c.dir, "source"), "x") {
			launch.Resources["shipped"] = resource
		}
		c.wantOutput(c.am(1).start(launch), "1xx yes yes inside 2 hidden 0 "+
			"CapEff: 0000000000000000 CapBnd: 0000000000000000 NoNewPrivs: 1 confined")
		if !exists(c.shared + "/made") {
			t.Error("a file made in a writable mount is not on the host")
		}
		c.wantOutput(c.am(1).start(c.inImage("ls /tmp/a 2>/dev/null; grep -c : /proc/net/dev", "CONTAINER_NETWORK=none")), "1")
	})
}

func TestAnApplicationsImagesAreLimited(t *testing.T) {
	var app application
	for i := range maxPinnedImages {
		ok(t, app.pinImage(fmt.Sprint("app:", i), "sha256:1"))
	}
	err := app.pinImage("app:more", "sha256:2")
	if err == nil || len(app.imageDigests) != maxPinnedImages || app.imageDigests["app:0"] != "sha256:1" {
		t.Errorf("got %v, with %d images", err, len(app.imageDigests))
	}
}

func TestAContainerSeesNoOtherEntryOfTheCache(t *testing.T) {
	c := imageClusterOn(t, newOwnersCluster(t, nil), "runc")
	ok(t, os.Chmod(c.shared, 0o777))
	c.join()
	for _, visibility := range []yarn.Visibility{yarn.VisibilityPublic, yarn.VisibilityPrivate} {
		for _, name := range []string{"first", "second"} {
			source := filepath.Join(c.shared, name)
			resource := fileResource(t, source, name+" ")["bin/tool"]
			resource.Visibility = visibility
			ok(t, os.Chmod(source, 0o644))
			launch := c.inImage("cat shipped; readlink shipped | xargs dirname | xargs dirname | xargs ls | wc -l")
			launch.Resources = map[string]yarn.LocalResource{"shipped": resource}
			c.wantOutput(c.am(1).startAs("alice", launch), name+" 1")
		}
	}
}

func TestAnImagesEntrypointRunsTheScript(t *testing.T) {
	c := startImageCluster(t, "runc", nil)
	name := c.registry.Push("entered:1", rt.Image(v1.Config{Entrypoint: []string{"env", "ENTERED=yes"}}, rt.Must(busyBox())))
	launch := c.inImage("echo [$ENTERED]")
	launch.Env = map[string]string{"YARN_CONTAINER_RUNTIME_TYPE": "runc", "YARN_CONTAINER_RUNTIME_RUNC_IMAGE": name}
	c.wantOutput(c.am(1).start(launch), "[yes]")
	launch.Env["HEDDLE_IMAGE_ENTRYPOINT"] = "false"
	c.wantOutput(c.am(1).start(launch), "[]")
}

func TestAContainerThatCannotHaveItsImageFailsWithTheCause(t *testing.T) {
	c := startImageCluster(t, "runc", map[string]string{prefix + "localizer.cache.target-size-mb": "0"})
	ok(t, os.Symlink("/etc", c.shared+"/link"))
	for variable, cause := range map[string]string{
		"IMAGE=":                                                   "names no image",
		"IMAGE=" + c.registry.Host + "/app:2":                      "does not have it",
		"IMAGE=127.0.0.1:1/app":                                    "not from a trusted registry",
		"IMAGE=./missing":                                          "no local resource of that name",
		"IMAGE=" + c.push("private/app:1"):                         "credentials are wrong or missing",
		"IMAGE=" + c.push("climbs:1", rt.File("../a", "")):         "climbs out",
		"IMAGE=" + c.push("no-shell:1", rt.File("bin/.wh.sh", "")): "neither bash nor /bin/sh",
		"IMAGE=" + c.registry.Push("other:1", rt.ImageFor("s390x", v1.Config{})): "it is for linux/s390x",
		"CLIENT_CONFIG=" + c.shared + "/missing.json":                            "missing.json",

		"MOUNTS=/usr:/a:ro":                     "/usr is not in docker.allowed.ro-mounts",
		"MOUNTS=/etc/passwd:/a":                 "/etc/passwd is not in docker.allowed.rw-mounts",
		"MOUNTS=" + c.shared + "/link:/a:ro":    "/etc is not in docker.allowed.ro-mounts",
		"MOUNTS=" + c.shared + "/missing:/a":    "no such file",
		"MOUNTS=" + c.dir + "/local:/a:ro":      "overlaps the node's directory",
		"MOUNTS=" + c.dir + ":/a":               "overlaps the node's directory",
		"MOUNTS=" + c.shared + ":/proc/a":       "nothing can be mounted at",
		"MOUNTS=" + c.shared + ":/a:rw+rshared": "never shared",
		"MOUNTS=" + c.shared + ":/dev/a":        "inside the mount at /dev",
		"MOUNTS=unshipped:/a":                   "nor the name of one of the container's local resources",
		"RUN_PRIVILEGED_CONTAINER=true":         `RUN_PRIVILEGED_CONTAINER="true" is refused`,
		"CONTAINER_PID_NAMESPACE=host":          `CONTAINER_PID_NAMESPACE="host" is refused`,
		"CAP_ADD=SYS_ADMIN":                     `CAP_ADD="SYS_ADMIN" is refused`,
		"CONTAINER_NETWORK=bridge":              `CONTAINER_NETWORK="bridge" is refused`,
		"RUNTIME=nvidia":                        `RUNTIME="nvidia" is refused`,
	} {
		end := c.awaitEnd(t, c.am(1).start(c.inImage("true", variable)))
		if end.ExitStatus == 0 || !strings.Contains(end.Diagnostics, cause) {
			t.Errorf("with %s: %d, %s; want %q", variable, end.ExitStatus, end.Diagnostics, cause)
		}
	}
	c.wantNothingLeft()
	eventually(t, "the cache is empty", func() bool {
		left, _ := os.ReadDir(dirs.ImageCache(c.dir + "/local"))
		return len(left) == 0
	})

	ok(t, c.stop())
	c.values[oci.AllowedKey] = "docker"
	c.setRules("[docker]\ndocker.trusted.registries=*\n[runc]\nrunc.binary=/missing/runc\n")
	c.join()
	wantEnd(t, c.awaitEnd(t, c.am(2).start(c.inImage("true"))), yarn.ExitNone, "this node has no /missing/runc")
	wantEnd(t, c.awaitEnd(t, c.am(2).start(shell("true"))), exitNotLaunched, "runs none on the host")
}

func TestAMountThatIsSwappedAfterItsCheckStopsTheContainer(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := startImageCluster(t, program, map[string]string{keyMemory: "1024"})
		source := filepath.Join(c.shared, "source")
		ok(t, os.Mkdir(source, 0o755))
		first := c.am(1).start(c.inImage(waitInImage))
		marker := c.awaitStart(first)
		second := c.am(1).start(c.inImage("touch /mounted/written", "MOUNTS="+source+":/mounted"))
		eventually(t, "the second image is ready, and waits for memory", func() bool {
			ready, _ := filepath.Glob(dirs.ImageCache(c.dir+"/local") + "/*/rootfs/mounted")
			return len(ready) > 0
		})
		forbidden := t.TempDir()
		ok(t, os.Remove(source), os.Symlink(forbidden, source), os.Remove(marker))
		wantEnd(t, c.awaitEnd(t, second), 1, "The source of a mount was replaced")
		if exists(forbidden + "/written") {
			t.Error("the container has written in a forbidden directory")
		}
		c.wantNothingLeft()
	})
}

func TestAnApplicationBringsItsOwnRegistryCredentials(t *testing.T) {
	c := startImageCluster(t, "runc", nil)
	image := "IMAGE=" + c.push("private/app:1", rt.File("version", "private"))
	login := base64.StdEncoding.EncodeToString([]byte(rt.User + ":" + rt.Password))
	config := filepath.Join(c.dir, "config.json")
	ok(t, os.WriteFile(config, fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, c.registry.Host, login), 0o600))
	c.wantOutput(c.am(1).start(c.inImage("cat /version", image, "CLIENT_CONFIG=file://"+config)), "private")

	launch := c.inImage("cat /version", image)
	wantEnd(t, c.awaitEnd(t, c.am(2).start(launch)), yarn.ExitNone, "credentials are wrong or missing")
	launch.Credentials = auth.NewCredentials(yarn.Token{Kind: dockerTokenKind, Service: c.registry.Host, Password: []byte(login)}).Bytes()
	c.wantOutput(c.am(2).start(launch), "private")
	if log := c.log.String(); strings.Contains(log, login) || strings.Contains(log, rt.Password) {
		t.Errorf("the node has logged a password: %s", log)
	}
}

func TestAContainerInAnImageIsMeasuredSignalledAndKilled(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := startImageCluster(t, program, map[string]string{prefix + "container-monitor.interval-ms": "10"})
		m := c.am(1)
		trapping := m.start(c.inImage(`trap 'echo dumped; exit 0' QUIT; { ` + waitInImage + `} 2>/dev/null`))
		c.awaitStart(trapping)
		c.respond(t, signalOrder(trapping, yarn.SignalThreadDump))
		c.wantOutput(trapping, "dumped")

		stubborn := m.start(c.inImage(`trap '' TERM; setsid sleep 60 & ` + waitInImage))
		c.awaitStart(stubborn)
		c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{stubborn}})
		wantEnd(t, c.awaitEnd(t, stubborn), yarn.ExitKilledByRM, "")

		wantEnd(t, c.awaitEnd(t, m.start(c.inImage("exit 7"))), 7, "")
		greedy := m.grant()
		greedy.Size = yarn.Size(64, 1)
		ok(t, m.try(greedy, c.inImage("dd if=/dev/zero bs=200M count=1 | sleep 60")))
		wantEnd(t, c.awaitEnd(t, greedy.ID), yarn.ExitPhysicalMemory, "memory limit")
		c.wantNothingLeft()
	})
}

func TestAContainerInAnImageStaysInItsCgroup(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		ok(t, cgroupCluster(t, nil).stop()) // it skips the test where there are no cgroups
		c := startImageCluster(t, program, map[string]string{"heddle.nodemanager.own-cgroup": "true"})
		onHost := c.am(1).start(shell("cat /proc/self/cgroup ><LOG_DIR>/out"))
		c.awaitEnd(t, onHost)
		id := c.am(1).start(c.inImage("cat /proc/self/cgroup"))
		want := strings.Join(strings.Fields(read(t, c.logDir(onHost)+"/out")), " ")
		if !strings.Contains(want, onHost.String()) {
			t.Fatalf("a container on the host has no cgroup of its own: %s", want)
		}
		c.wantOutput(id, strings.ReplaceAll(want, onHost.String(), id.String()))
	})
}

func TestAContainerInAnImageOutlivesItsNode(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := newImageCluster(t, program, recoverable(t, nil))
		c.join()
		tidyAtEnd(c.cluster)
		survivor := c.am(1).start(c.inImage("echo kept >/tmp/file; " + waitInImage + "cat /version /tmp/file"))
		victim := c.am(1).start(c.inImage(waitInImage))
		marker := c.awaitStart(survivor)
		c.awaitStart(victim)
		c.restart(func() { c.push("app:1", rt.File("version", "2")) })
		c.wantOutput(c.am(1).start(c.inImage("cat /version")), "1")
		c.wantOutput(c.am(2).start(c.inImage("cat /version")), "2")
		ok(t, os.Remove(marker))
		c.wantOutput(survivor, "1kept")
		c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{victim}})
		wantEnd(t, c.awaitEnd(t, victim), yarn.ExitKilledByRM, "")
		c.wantNothingLeft()
	})
}

func TestAnOwnersImageIsClosedToOtherUsers(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := imageClusterOn(t, newOwnersCluster(t, recoverable(t, nil)), program)
		team := filepath.Join(c.shared, "team")
		ok(t, os.Chmod(c.shared, 0o777), os.Mkdir(team, 0o750), os.Chown(team, 0, 61006), os.WriteFile(team+"/notes", []byte("ours"), 0o644))
		c.join()
		tidyAtEnd(c.cluster)
		mounts := "MOUNTS=" + c.shared + ":/shared," + team + ":/team:ro"
		alices := c.am(1).startAs("alice", c.inImage(waitInImage+"cat /team/notes /version; echo; umask; id -u", mounts))
		marker := c.awaitStart(alices)
		if uid := ownerOf(t, marker); uid != aliceUID {
			t.Errorf("the container runs as uid %d", uid)
		}
		version := rt.Must(filepath.Glob(dirs.ImageCache(c.dir+"/local") + "/*/rootfs/version"))[0]
		wantEnd(t, c.awaitEnd(t, c.am(2).startAs("bob", failWith("cat "+version))), 1, "Permission denied")
		wantEnd(t, c.awaitEnd(t, c.am(2).startAs("bob", c.inImage("true", mounts))), yarn.ExitNone, "permission denied")
		bobs := c.am(2).startAs("bob", c.inImage(waitInImage))
		c.awaitStart(bobs)

		c.restart(func() {})
		ok(t, os.Remove(marker))
		c.wantOutput(alices, "ours1 0027 "+map[string]string{"crun": fmt.Sprint(aliceUID), "runc": "0"}[program])
		c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{bobs}})
		wantEnd(t, c.awaitEnd(t, bobs), yarn.ExitKilledByRM, "")
		c.wantNothingLeft()
	})
}
