package nm

import (
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

const showVersion = "echo $(cat bin/tool) >><LOG_DIR>/launches; "

// version is a launch context that adds a word to the log "launches", from one of its resources, and then stays.
func version(t *testing.T, word string) yarn.ContainerLaunchContext {
	launch := shell(showVersion + "exec sleep 60")
	dir := t.TempDir()
	launch.Resources = fileResource(t, dir+"/tool", word)
	ok(t, os.Chmod(dir, 0o755), os.Chmod(dir+"/tool", 0o644))
	return launch
}

// resourceNamed is one file, whose text is the name of its link.
func resourceNamed(t *testing.T, link string) map[string]yarn.LocalResource {
	return map[string]yarn.LocalResource{link: version(t, link).Resources["bin/tool"]}
}

func (m am) reinitialize(id yarn.ContainerID, launch yarn.ContainerLaunchContext, autoCommit bool) error {
	return m.ReInitialize(m.c.t.Context(), yarn.ReInitializeRequest{ID: id, Launch: launch, AutoCommit: autoCommit})
}

func (m am) localize(id yarn.ContainerID, resources map[string]yarn.LocalResource) error {
	return m.Localize(m.c.t.Context(), yarn.LocalizationRequest{ID: id, Resources: resources})
}

// awaitResources waits for statuses such as "a:COMPLETED b:FAILED", and returns their diagnostics.
func (m am) awaitResources(id yarn.ContainerID, want string) (diagnostics string) {
	m.c.t.Helper()
	eventually(m.c.t, "the resources are "+want, func() bool {
		result, err := m.LocalizationStatuses(m.c.t.Context(), []yarn.ContainerID{id})
		ok(m.c.t, err)
		var got []string
		diagnostics = ""
		for _, r := range result.Containers[0].Resources {
			got = append(got, r.Link+":"+[]string{"PENDING", "COMPLETED", "FAILED"}[r.State-1])
			diagnostics += r.Diagnostics
		}
		return strings.Join(got, " ") == want
	})
	return diagnostics
}

func (c *cluster) workDir(id yarn.ContainerID) string { return filepath.Join(c.appDir(), id.String()) }

func TestReinitializationRollbackAndCommit(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts=", restarts), func(t *testing.T) {
			c := recoveringCluster(t, nil)
			m := c.am(1)
			first := version(t, "a")
			maps.Copy(first.Resources, resourceNamed(t, "first"))
			id := m.start(first)
			step := func(err error, launches string) {
				t.Helper()
				ok(t, err)
				m.awaitLaunches(id, launches)
				if restarts {
					c.restart(func() {})
					m = c.am(1)
				}
			}
			step(nil, "a")
			ok(t, os.WriteFile(c.workDir(id)+"/data", nil, 0o600), os.Remove(first.Resources["first"].URL.Path))
			wantError(t, m.Rollback(t.Context(), id), "no reinitialization")
			step(m.Restart(t.Context(), id), "a a")

			second := version(t, "b")
			maps.Copy(second.Resources, resourceNamed(t, "second"))
			step(m.reinitialize(id, second, false), "a a b")
			m.awaitResources(id, "bin/tool:COMPLETED first:COMPLETED second:COMPLETED")
			step(m.Restart(t.Context(), id), "a a b b")
			step(m.Rollback(t.Context(), id), "a a b b a")
			if exists(c.workDir(id) + "/second") {
				t.Error("a link has outlived the rollback")
			}

			step(m.reinitialize(id, version(t, "c"), false), "a a b b a c")
			step(m.Commit(t.Context(), id), "a a b b a c")
			wantError(t, m.Rollback(t.Context(), id), "no reinitialization")
			step(m.reinitialize(id, version(t, "d"), true), "a a b b a c d")
			wantError(t, m.Commit(t.Context(), id), "no reinitialization")

			broken := version(t, "e")
			broken.Command = []string{showVersion + "exit 4"}
			step(m.reinitialize(id, broken, false), "a a b b a c d e d")
			if !exists(c.workDir(id)+"/data") || read(t, c.workDir(id)+"/first") != "first" {
				t.Error("the container has lost its file or its first resource")
			}
			ok(t, m.reinitialize(id, broken, true))
			wantEnd(t, c.awaitEnd(t, id), 4, "exit code 4, so its reinitialization is rolled back")
			c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{id.Attempt.App}})
			eventually(t, "the application's files are deleted", func() bool { return !exists(c.appDir()) })
		})
	}
}

func TestReplacedResourcesLeaveTheCache(t *testing.T) {
	c := startCluster(t, map[string]string{prefix + "localizer.cache.target-size-mb": "0"})
	m := c.am(1)
	private := func(word string) yarn.ContainerLaunchContext {
		launch := version(t, word)
		tool := launch.Resources["bin/tool"]
		tool.Visibility = yarn.VisibilityPrivate
		launch.Resources["bin/tool"] = tool
		return launch
	}
	awaitCopies := func(want int) {
		t.Helper()
		eventually(t, fmt.Sprint(want, " copies are left"), func() bool {
			copies, _ := filepath.Glob(c.dir + "/local/usercache/alice/filecache/*/tool")
			return len(copies) == want
		})
	}
	id := m.start(private("a"))
	m.awaitLaunches(id, "a")
	ok(t, m.reinitialize(id, private("b"), true))
	m.awaitLaunches(id, "a b")
	awaitCopies(1)
	ok(t, m.reinitialize(id, private("c"), false))
	m.awaitLaunches(id, "a b c")
	awaitCopies(2)
	_, err := m.Stop(t.Context(), []yarn.ContainerID{id})
	ok(t, err)
	awaitCopies(0)
}

func TestABadReinitializationLeavesTheContainerRunning(t *testing.T) {
	c := startCluster(t, nil)
	m := c.am(1)
	id := m.start(version(t, "a"))
	m.awaitLaunches(id, "a")
	wantError(t, m.reinitialize(id, yarn.ContainerLaunchContext{Env: map[string]string{"a b": ""}}, true), "not a name")
	missing := version(t, "b")
	ok(t, os.Remove(missing.Resources["bin/tool"].URL.Path), m.reinitialize(id, missing, true))
	m.awaitDiagnostics(id, "is not reinitialized, and goes on as it was: cannot localize")
	m.awaitResources(id, "bin/tool:FAILED")
	ok(t, m.Restart(t.Context(), id))
	m.awaitLaunches(id, "a a")
}

func TestOnlyItsApplicationChangesAContainer(t *testing.T) {
	c := startCluster(t, nil)
	id := c.am(1).start(version(t, "a"))
	c.am(1).awaitLaunches(id, "a")
	other := c.am(2)
	statuses, err := other.LocalizationStatuses(t.Context(), []yarn.ContainerID{id})
	ok(t, err)
	for _, err := range []error{
		other.Restart(t.Context(), id), other.Rollback(t.Context(), id), other.Commit(t.Context(), id),
		other.reinitialize(id, shell("true"), true), other.localize(id, resourceNamed(t, "x")), statuses.Failed[0].Err,
	} {
		wantError(t, err, "another application")
	}
	wantError(t, other.Restart(t.Context(), other.grant().ID), "not handled")
	underTheSameID := c.amWith(1, c.nmTokenKeys.NMToken(attemptOf(1), c.node.ID(), "bob"))
	wantError(t, underTheSameID.reinitialize(id, shell("true"), true), "another user's")
}

func TestLateResourcesAreLinkedOneByOne(t *testing.T) {
	c := recoveringCluster(t, nil)
	m := c.am(1)
	id := m.start(version(t, "a"))
	m.awaitLaunches(id, "a")
	resources := version(t, "b").Resources
	for _, link := range []string{"lib/good", "gone", "container_tokens"} {
		maps.Copy(resources, resourceNamed(t, link))
	}
	shared := resources["lib/good"]
	shared.UploadToSharedCache = true
	resources["lib/good"] = shared
	ok(t, os.Remove(resources["gone"].URL.Path), m.localize(id, resources))
	const outcome = "bin/tool:COMPLETED container_tokens:FAILED gone:FAILED lib/good:COMPLETED"
	if why := m.awaitResources(id, outcome); !strings.Contains(why, "cannot localize") || !strings.Contains(why, "exists") {
		t.Errorf("the diagnostics are %q", why)
	}
	c.awaitLog("uploads nothing to the shared cache")
	wantError(t, m.localize(id, resourceNamed(t, "../out")), "not a path inside")
	many := map[string]yarn.LocalResource{}
	for i := range maxPendingResources + 1 {
		many[fmt.Sprint(i)] = shared
	}
	wantError(t, m.localize(id, many), "the limit is 1000")

	c.restart(func() {})
	m = c.am(1)
	m.awaitResources(id, outcome)
	if got := read(t, c.workDir(id)+"/lib/good") + " " + read(t, c.workDir(id)+"/bin/tool"); got != "lib/good a" {
		t.Errorf("the links lead to %q", got)
	}
	ok(t, m.Restart(t.Context(), id))
	m.awaitLaunches(id, "a b")
}

// The default file system is a NameNode that never answers in the node's first run, and local in its second.
func TestFetchingGoesOnAfterARestart(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer silent.Close()
	c := recoveringCluster(t, map[string]string{"fs.defaultFS": "hdfs://" + silent.Addr().String()})
	onDefault := func(resources map[string]yarn.LocalResource) map[string]yarn.LocalResource {
		for link, r := range resources {
			r.URL.Scheme = ""
			resources[link] = r
		}
		return resources
	}
	m := c.am(1)
	id := m.start(version(t, "a"))
	m.awaitLaunches(id, "a")
	next := version(t, "b")
	onDefault(next.Resources)
	ok(t, m.localize(id, onDefault(resourceNamed(t, "late"))), m.reinitialize(id, next, true))
	m.awaitResources(id, "bin/tool:PENDING late:PENDING")
	wantError(t, m.Restart(t.Context(), id), "still being fetched")
	c.restart(func() { c.values["fs.defaultFS"] = "file:///" })
	m = c.am(1)
	m.awaitLaunches(id, "a b")
	m.awaitResources(id, "bin/tool:COMPLETED late:COMPLETED")
	if got := read(t, c.workDir(id)+"/late"); got != "late" {
		t.Errorf("the late resource is %q", got)
	}
}

func TestLateResourcesAreBounded(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer silent.Close()
	c := startCluster(t, map[string]string{"fs.defaultFS": "hdfs://" + silent.Addr().String()})
	m := c.am(1)
	id := m.start(version(t, "a"))
	m.awaitLaunches(id, "a")
	resource := resourceNamed(t, "x")["x"]
	resource.URL.Scheme = ""
	wantError(t, m.localize(id, map[string]yarn.LocalResource{strings.Repeat("n", maxNameBytes): resource}), "the names of its resources")
	sameLinks := func(size int64) map[string]yarn.LocalResource {
		resource.Size = size
		resources := map[string]yarn.LocalResource{}
		for i := range maxPendingResources / 2 {
			resources[fmt.Sprint(i)] = resource
		}
		return resources
	}
	ok(t, m.localize(id, sameLinks(1)), m.localize(id, sameLinks(2)))
	wantError(t, m.localize(id, sameLinks(3)), "the limit is 1000")
}

// The container ignores SIGTERM, so the journal that the next run gets is from the middle of the restart.
func TestARestartThatTheNodesCrashCutsShortIsCompleted(t *testing.T) {
	c := recoveringCluster(t, map[string]string{prefix + "sleep-delay-before-sigkill.ms": "3600000"})
	m := c.am(1)
	launch := version(t, "a")
	launch.Command = []string{"trap '' TERM; " + showVersion + "until rm $DIR/end; do sleep 0.02; done 2>/dev/null"}
	id := m.start(launch)
	m.awaitLaunches(id, "a")
	before, err := os.ReadFile(c.journalPath())
	ok(t, err, m.reinitialize(id, version(t, "b"), true))
	m.awaitDiagnostics(id, "is reinitialized")
	wantError(t, m.Restart(t.Context(), id), "it is REINITIALIZING") // which also writes the journal
	during, err := os.ReadFile(c.journalPath())
	ok(t, err, os.WriteFile(c.dir+"/end", nil, 0o600))
	m.awaitLaunches(id, "a b")
	if len(during) <= len(before) {
		t.Fatal("the journal has nothing of the reinitialization")
	}
	c.restart(func() { ok(t, os.WriteFile(c.journalPath(), during, 0o600)) })
	c.am(1).awaitLaunches(id, "a b b")
}

func TestAContainerWithNoStoredLaunchContextIsAdoptedButNotRestarted(t *testing.T) {
	c := recoveringCluster(t, nil)
	id, release := c.am(1).waiter(version(t, "a"), "grep -q a bin/tool")
	c.restart(func() {
		j, records, shut, err := c.newNode().settings.recovery.openJournal(slog.New(slog.DiscardHandler))
		ok(t, err)
		entry := records[groupContainers][id.String()]
		entry.GetContainer().Launch.Context = nil
		j.Put(containerKey(id), entry)
		shut(false)
	})
	wantError(t, c.am(1).Restart(t.Context(), id), "kept no launch context")
	c.restart(func() {})
	release()
	wantEnd(t, c.awaitEnd(t, id), 0, "")
}

func TestAContainerKeepsItsGPUsThroughARelaunch(t *testing.T) {
	c := startCluster(t, map[string]string{
		"yarn.resource-types": "yarn.io/gpu", prefix + "resource-plugins": "yarn.io/gpu",
		prefix + "resource-plugins.gpu.allowed-gpu-devices": "4:1",
	})
	m := c.am(1)
	grant := m.grant()
	grant.Size = yarn.Resource{128, 1, 1}
	ok(t, m.try(grant, shell("echo $CUDA_VISIBLE_DEVICES >><LOG_DIR>/launches; exec sleep 60")))
	m.awaitLaunches(grant.ID, "4")
	waiting := m.withGPUs(1)
	ok(t, m.Restart(t.Context(), grant.ID))
	m.awaitLaunches(grant.ID, "4 4")
	if exists(c.logDir(waiting)) {
		t.Error("another container has got the device")
	}
}
