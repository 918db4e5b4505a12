//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/nm/executor"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

const limitUsers = "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users"

// withBothNodes runs a test with a node that is root, and with one that is yarn and has three capabilities.
func withBothNodes(t *testing.T, settings map[string]string, test func(*testing.T, *cluster)) {
	needsRoot(t)
	for _, user := range []string{"root", harness.NodeUser} {
		t.Run(user, func(t *testing.T) {
			c := newCluster(t, harness.Options{UnixUsers: true, NodesAsYarn: user != "root", Settings: settings})
			c.start(harness.Heddle, harness.Heddle)
			test(t, c)
		})
	}
}

// submitAs starts an application whose AM is a line of shell.
func (c *cluster) submitAs(t *testing.T, user, line string) yarn.AppID {
	t.Helper()
	options := c.options(harness.ClientAddress)
	options.User = user
	client := protocol.NewApplicationsClient(options)
	defer client.Close()
	app, err := client.NewApplication(t.Context())
	check(t, err)
	submission := c.shellApp(app.ID, line)
	submission.MaxAttempts = 1
	submission.AM.Env["PASSWORD"] = user + "-only"
	check(t, client.Submit(t.Context(), submission))
	return app.ID
}

// outputAs runs a line of shell in a container of a user, and returns the diagnostics, which end with its output and its status.
func (c *cluster) outputAs(t *testing.T, user, line string) string {
	t.Helper()
	id := c.submitAs(t, user, "("+line+`) ><LOG_DIR>/stderr 2>&1; echo status=\$? >><LOG_DIR>/stderr; exit 1`)
	await(t, "a container of "+user+" to end", func() bool { return c.report(id).State.Ended() })
	return c.report(id).Diagnostics
}

// A resident is a container of Ann's that runs until the test ends. It has opened its own files to everyone.
type resident struct {
	app             yarn.AppID
	pid, wrapper    string
	workDir, logDir string
}

func (c *cluster) startResident(t *testing.T) (r resident) {
	r.app = c.submitAs(t, harness.Ann, `echo data >file; echo log ><LOG_DIR>/stdout; chmod a+rwX . .. file <LOG_DIR>/stdout; `+
		`echo \$\$ \$PPID $PWD <LOG_DIR> >$OUT/new; mv $OUT/new $OUT/resident; exec sleep 900`)
	await(t, "Ann's container to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(c.Dir, "resident"))
		_, err := fmt.Sscan(string(text), &r.pid, &r.wrapper, &r.workDir, &r.logDir)
		return err == nil
	})
	return r
}

func (c *cluster) childOfNode(t *testing.T, name string) string {
	for _, path := range glob("/proc/[0-9]*/stat") {
		text, _ := os.ReadFile(path)
		if fields := strings.Fields(string(text)); len(fields) > 3 && fields[1] == "("+name+")" && fields[3] == strconv.Itoa(c.lastNode().PID()) {
			return fields[0]
		}
	}
	t.Fatalf("the node has no child %s", name)
	return ""
}

// Each claim is tested with a command that Ann may run, so a refusal cannot come from a mistake in the command.
func TestUsersCannotReachEachOther(t *testing.T) {
	withBothNodes(t, map[string]string{nodeRecovery: "true"}, func(t *testing.T, c *cluster) {
		r := c.startResident(t)
		claims := map[string]string{
			"ReadFiles":       "grep data " + r.workDir + "/file",
			"ListFiles":       "ls " + filepath.Dir(r.workDir),
			"WriteFiles":      "touch " + r.workDir + "/planted",
			"ReadTokens":      "grep HDTS " + r.workDir + "/container_tokens",
			"ReadScript":      "grep ann-only " + r.workDir + "/launch_container.sh",
			"ReadEnvironment": "grep ann-only /proc/" + r.pid + "/environ",
			"ReadThroughProc": "grep data /proc/" + r.pid + "/cwd/file",
			"ReadLogs":        "grep log " + r.logDir + "/stdout",
			"Signal":          "kill -WINCH " + r.pid,
			"SignalWrapper":   "kill -WINCH " + r.wrapper,
			"Trace":           ": </proc/" + r.pid + "/mem",
		}
		for _, when := range []string{"", "AfterARestart"} {
			for name, line := range claims {
				t.Run(name+when, func(t *testing.T) {
					wantMatch(t, c.outputAs(t, harness.Ann, line), `^status=0$`)
					wantMatch(t, c.outputAs(t, harness.Bob, line), `Permission denied|not permitted`, `^status=[1-9]`)
				})
			}
			if when == "" {
				c.crashAndReturn(func() {}, c.lastNode())
			}
		}
		c.wantLogOverHTTP(t, r)
		c.killApp(r.app)
		await(t, "the node to stop Ann's adopted container, and clear up", func() bool {
			return len(glob("/proc", r.pid, "cwd/file")) == 0 && len(glob(c.Dir, "node1/local/usercache/*/appcache/*")) == 0
		})
	})
}

func (c *cluster) wantLogOverHTTP(t *testing.T, r resident) {
	nodes, err := c.client.Nodes(t.Context(), []yarn.NodeState{yarn.NodeRunning})
	check(t, err)
	_, text := getPage(t, fmt.Sprintf("http://%s/ws/v1/node/containers/%s/logs/stdout", nodes[0].HTTPAddress, filepath.Base(r.logDir)))
	wantMatch(t, text, `^LogContents:\nlog$`)
}

func TestUsersCannotReachTheNode(t *testing.T) {
	settings := map[string]string{
		nodeRecovery: "true", "yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "${hadoop.tmp.dir}/aggregated",
	}
	withBothNodes(t, settings, func(t *testing.T, c *cluster) {
		r := c.startResident(t)
		node := strconv.Itoa(c.lastNode().PID())
		spawner := c.childOfNode(t, "heddle-spawner")
		journal := glob(c.Dir, "node1/tmp/*/*/journal")[0]
		exitCode := glob(c.Dir, "node1/local/nmPrivate/*.exitcode")[0]
		for name, line := range map[string]string{
			"ReadKeys":           "cat " + journal,
			"ReadEnvironment":    "cat /proc/" + node + "/environ",
			"Signal":             "kill -WINCH " + node,
			"SignalSpawner":      "kill -WINCH " + spawner,
			"Trace":              ": </proc/" + node + "/mem",
			"TraceSpawner":       ": </proc/" + spawner + "/mem",
			"WriteRecords":       "echo 0 >" + exitCode,
			"ReopenRecord":       "find /proc/" + r.wrapper + "/fd -lname '*.exitcode' | xargs tee",
			"WriteLogsRecord":    "touch " + filepath.Dir(r.logDir) + "/.heddle-aggregation.tmp",
			"ReplaceOwnLogs":     "mv " + r.logDir + " " + r.logDir + "1",
			"PlantUserDirectory": "mkdir " + c.Dir + "/node1/local/usercache/bob",
			"PlantPublicCopy":    "mkdir -p " + c.Dir + "/node1/local/filecache/99",
		} {
			t.Run(name, func(t *testing.T) {
				wantMatch(t, c.outputAs(t, harness.Ann, line), `Permission denied|not permitted`, `^status=[1-9]`)
			})
		}
		c.killApp(r.app)
		await(t, "Ann's container to end", func() bool { return len(glob(r.workDir)) == 0 })
	})
}

func TestUsersCannotReachEachOthersAggregatedLogs(t *testing.T) {
	needsRoot(t)
	for _, asYarn := range []bool{false, true} {
		c := newCluster(t, harness.Options{UnixUsers: true, NodesAsYarn: asYarn})
		c.Settings["yarn.log-aggregation-enable"] = "true"
		c.Settings["yarn.nodemanager.remote-app-log-dir"] = filepath.Join(c.Dir, "aggregated")
		check(t, conf.Write(filepath.Join(c.ConfDir, "yarn-site.xml"), c.Settings))
		c.start(harness.Heddle, harness.Heddle)
		id := c.submitAs(t, harness.Ann, "echo hers ><LOG_DIR>/stdout")
		c.awaitLogs(id)
		logs := c.CommandAs(t.Context(), harness.Ann, c.Binary, "logs", "-applicationId", id.String())
		wantMatch(t, run(t, logs, 0), `container_\d+_\d+_01_000001`, "^hers$")
		file := glob(c.Dir, "aggregated/ann/*/*/*/*")[0]
		wantMatch(t, run(t, c.CommandAs(t.Context(), harness.Bob, "cat", file), 1), "Permission denied")
	}
}

const (
	showCapabilities = "grep -E ^Cap[IPEA] /proc/self/status"
	noCapabilities   = `CapInh:\s+0+\nCapPrm:\s+0+\nCapEff:\s+0+\nCapAmb:\s+0+$`
)

func TestNoChildOfTheNodeInheritsACapability(t *testing.T) {
	needsRoot(t)
	for class, user := range map[string]string{executor.LinuxClass: "ann", executor.DefaultClass: "yarn"} {
		t.Run(user, func(t *testing.T) {
			c := newCluster(t, harness.Options{UnixUsers: true, NodesAsYarn: true, Settings: map[string]string{executor.ClassKey: class}})
			c.start(harness.Heddle)
			scripts := map[string]string{
				"health": "yarn.nodemanager.health-checker.script.path", "label": "yarn.nodemanager.node-labels.provider.script.path",
			}
			c.Settings["yarn.nodemanager.node-labels.provider"] = "script"
			for name, key := range scripts {
				c.Settings[key] = filepath.Join(c.Dir, name)
				text := fmt.Sprintf("#!/bin/sh\n%s >$0.new && mv $0.new $0.out\n", showCapabilities)
				check(t, os.WriteFile(c.Settings[key], []byte(text), 0o755))
			}
			c.launch(c.NodeManager(harness.Heddle))
			wantMatch(t, c.outputAs(t, harness.Ann, "id -un; "+showCapabilities), "^"+user+`\n`+noCapabilities)
			for name := range scripts {
				await(t, "the "+name+" script to run", func() bool { return len(glob(c.Dir, name+".out")) == 1 })
				text, err := os.ReadFile(filepath.Join(c.Dir, name+".out"))
				check(t, err)
				wantMatch(t, string(text), noCapabilities)
			}
		})
	}
}

func TestContainersGetTheirUsersGroupsAndStrangersAreRefused(t *testing.T) {
	withBothNodes(t, nil, func(t *testing.T, c *cluster) {
		wantMatch(t, c.outputAs(t, harness.Ann, "id"), `^uid=\d+\(ann\) gid=\d+\(people\) groups=\d+\(people\),\d+\(analysts\)$`)
		wantMatch(t, c.outputAs(t, "carl", "id"), `"carl": it has no account on this node`)
		wantMatch(t, c.outputAs(t, "yarn", "id"), `"yarn": it is among the banned.users`)
		wantMatch(t, c.outputAs(t, "root", "id"), `no container runs as root`)
	})
}

func TestARootNodeThatTrustsNetworksRunsContainersAsNobody(t *testing.T) {
	needsRoot(t)
	c := newCluster(t, harness.Options{UnixUsers: true})
	delete(c.Settings, executor.ClassKey)
	delete(c.Settings, limitUsers)
	c.start(harness.Heddle, harness.Heddle)
	wantMatch(t, c.outputAs(t, harness.Ann, "id -un"), `^nobody$`)
}

func TestAYarnNodeThatReturnsToTheDefaultExecutor(t *testing.T) {
	needsRoot(t)
	c := newCluster(t, harness.Options{UnixUsers: true, NodesAsYarn: true, Settings: map[string]string{nodeRecovery: "true"}})
	c.start(harness.Heddle, harness.Heddle)
	wantMatch(t, c.outputAs(t, harness.Bob, "id -un"), `^bob$`)
	r := c.startResident(t)
	node := c.lastNode()
	check(t, node.Kill())
	site := filepath.Join(c.Dir, "node1/conf/yarn-site.xml")
	text, err := os.ReadFile(site)
	check(t, err)
	check(t, os.WriteFile(site, []byte(strings.Replace(string(text), executor.LinuxClass, executor.DefaultClass, 1)), 0o644))
	_ = node.Start(t.Context()) // it may open its port before it ends
	await(t, "the node to refuse", func() bool { return strings.Contains(harness.Tail(node.Log), "kill its process group, "+r.wrapper) })
	wantMatch(t, fmt.Sprint(node.Stop()), "exit status 1")

	group, err := strconv.Atoi(r.wrapper)
	check(t, err)
	check(t, syscall.Kill(-group, syscall.SIGKILL))
	await(t, "the container to end", func() bool { return len(glob("/proc", r.wrapper, "cwd/file")) == 0 })
	c.killApp(r.app)
	check(t, node.Start(t.Context()))
	for _, user := range []string{harness.Ann, harness.Bob} {
		wantMatch(t, c.outputAs(t, user, "id -un"), `^yarn$`)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
	check(t, err)
	wantMatch(t, string(status), `^CapPrm:\s+0+$`)
}

func TestANodeWithoutPrivilegesSaysWhatItNeeds(t *testing.T) {
	needsRoot(t)
	c := newCluster(t, harness.Options{UnixUsers: true})
	wantMatch(t, run(t, c.CommandAs(t.Context(), harness.NodeUser, c.Binary, "nodemanager"), 1), `needs CAP_SETUID.*owners\.conf`)
}

// Ann's own files are closed to others, so under limit-users her containers, which are nobody's, need copies.
func TestRunAsAnotherUser(t *testing.T) {
	for user, limited := range map[string]string{"ann": "false", "nobody": "true"} {
		t.Run(user, func(t *testing.T) {
			withBothNodes(t, map[string]string{limitUsers: limited}, func(t *testing.T, c *cluster) {
				const script = `umask 077; mkdir home; cd home; echo shipped >tool; echo one >in1; echo two >in2
					"$0" run -n 2 --file tool -- sh -c 'echo $(id -un) $(cat tool)'
					"$0" run -D heddle.client.staging-dir=file://$TMPDIR --file tool --each 'in*' --output out -- sh -c 'echo ${0##*/} $(cat tool)' {}
					cat out/part-*
					"$0" run -n 2 --then 'wc -l' -- echo`
				output := run(t, c.CommandAs(t.Context(), harness.Ann, "sh", "-ec", script, c.Binary), 0)
				wantMatch(t, output, "^"+user+" shipped$", "^in1 shipped\nin2 shipped$", "^2$")
			})
		})
	}
}
