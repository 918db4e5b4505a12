//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// serviceScript fails at its first launch in each container, which the node's retry has to make good. It then shows the version
// that it was launched with, and the one in its localized file.
const serviceScript = `[ -e tried ] || { touch tried; exit 3; }
echo "$1 $(cat version)" >"$2/$CONTAINER_ID"
exec sleep 900`

// A serviceStatus is part of what the AM of YARN Services says of its service.
type serviceStatus struct {
	ID, State, Version string
	Components         []struct {
		Containers []struct{ ID, IP, Hostname, State string }
	}
}

// ready lists the containers that are ready, in order.
func (s serviceStatus) ready() (ids []string) {
	for _, component := range s.Components {
		for _, container := range component.Containers {
			if container.State == "READY" {
				ids = append(ids, container.ID)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// A serviceClient is jobs/Services.java.
type serviceClient struct {
	c        *cluster
	commands io.Writer
	answers  *bufio.Scanner
	log      string
}

func (c *cluster) serviceClient(name string) *serviceClient {
	t := c.t
	source := job(t, "Services.java")
	cmd, err := c.Java(t.Context(), harness.YarnServices, source, name, c.Settings[harness.ZooKeeperAddress])
	check(t, err)
	log, err := os.Create(filepath.Join(c.Dir, "services.log"))
	check(t, err)
	defer log.Close()
	cmd.Stderr = log
	commands, err := cmd.StdinPipe()
	check(t, err)
	answers, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			for _, path := range glob(c.Dir, "node*/logs/*/*/*err*") {
				t.Logf("%s ends:\n%s", path, harness.Tail(path))
			}
		}
	})
	return &serviceClient{c: c, commands: commands, answers: bufio.NewScanner(answers), log: log.Name()}
}

func (s *serviceClient) do(command string) (status serviceStatus) {
	t := s.c.t
	t.Helper()
	_, err := fmt.Fprintln(s.commands, command)
	check(t, err)
	for s.answers.Scan() {
		if text, found := strings.CutPrefix(s.answers.Text(), "status "); found {
			check(t, json.Unmarshal([]byte(text), &status))
			return status
		}
	}
	t.Fatalf("the client has ended at %q:\n%s", command, harness.Tail(s.log))
	return status
}

// awaitStable waits for a number of containers that are ready, and have shown this version.
func (s *serviceClient) awaitStable(version string, count int) (status serviceStatus) {
	t := s.c.t
	t.Helper()
	lacksVersion := func(id string) bool {
		shown, _ := os.ReadFile(filepath.Join(s.c.Dir, id)) // it may not have been written yet
		return string(shown) != version+" "+version+"\n"
	}
	stable := poll(func() bool {
		status = s.do("status")
		if status.State == "FAILED" {
			t.Fatalf("the service has failed: %+v", status)
		}
		ready := status.ready()
		return status.State == "STABLE" && status.Version == version && len(ready) == count && !slices.ContainsFunc(ready, lacksVersion)
	})
	if !stable {
		t.Fatalf("want %d containers of version %s, and got %+v", count, version, status)
	}
	return status
}

// serviceFile writes the specification of a service with two containers.
func (c *cluster) serviceFile(version string) string {
	type object = map[string]any
	script := filepath.Join(c.Dir, "service.sh")
	versionFile := filepath.Join(c.Dir, "version-"+version)
	path := filepath.Join(c.Dir, "service-"+version+".json")
	spec, err := json.Marshal(object{
		"name": "sleepers", "version": version,
		"configuration": object{"properties": object{
			"yarn.service.am.java.opts":                        "-XX:TieredStopAtLevel=1 -Djdk.net.hosts.file=" + c.HostsFile(),
			"yarn.service.readiness-check-interval.seconds":    "1",
			"yarn.service.container-failure.retry-interval-ms": "1000",
		}},
		"components": []object{{
			"name": "sleeper", "number_of_containers": 2, "resource": object{"cpus": 1, "memory": "256"},
			"launch_command": strings.Join([]string{"sh", script, version, c.Dir}, " "),
			"configuration":  object{"files": []object{{"type": "STATIC", "src_file": versionFile, "dest_file": "version"}}},
		}},
	})
	check(c.t, err)
	for name, text := range map[string]string{script: serviceScript, versionFile: version, path: string(spec)} {
		check(c.t, os.WriteFile(name, []byte(text), 0o644))
	}
	return path
}

func TestYarnServices(t *testing.T) {
	inLongSet(t)
	home, err := harness.HadoopHome(harness.YarnServices)
	check(t, err)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		protocol.FailoverKey:                "true", // which brings a ZooKeeper, for the service registry
		"yarn.service.classpath":            filepath.Join(home, "share/hadoop/common/lib/*"),
		"yarn.service.base.path":            t.TempDir(),
		"yarn.service.upgrade.enabled":      "true",
		"yarn.nodemanager.recovery.enabled": "true",
	}})
	c.start(harness.Heddle, harness.Heddle)
	node := c.lastNode()
	client := c.serviceClient("sleepers")

	client.do("launch " + c.serviceFile("1"))
	first := client.awaitStable("1", 2)
	if got := first.Components[0].Containers[0]; got.IP != "127.0.0.2" || got.Hostname != "127.0.0.2" {
		t.Errorf("a container's address is not its node's: %+v", got)
	}
	client.do("flex sleeper 4")
	client.awaitStable("1", 4)
	client.do("flex sleeper 2")
	before := client.awaitStable("1", 2)

	check(t, node.Kill())
	check(t, node.Start(t.Context()))
	client.do("upgrade " + c.serviceFile("2"))
	if after := client.awaitStable("2", 2); !slices.Equal(after.ready(), before.ready()) {
		t.Errorf("the upgrade has replaced the containers %v with %v", before.ready(), after.ready())
	}

	client.do("stop")
	id, err := yarn.ParseAppID(first.ID)
	check(t, err)
	await(t, "the application to finish", func() bool { return c.report(id).State == yarn.AppFinished })
	if attempt := c.report(id).Attempt; attempt.Number != 1 {
		t.Errorf("it has ended in %v", attempt)
	}
}
