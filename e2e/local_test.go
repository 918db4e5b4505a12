//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/protobuf/types/known/emptypb"

	"heddle/e2e/harness"
	"heddle/internal/rpc"
)

// A localServer is `heddle local` without a command. Its clients run as in another shell, which has evaluated its export line.
type localServer struct {
	t    *testing.T
	dir  string // the clients' working directory, with the cluster's under "cluster"
	env  []string
	stop func()
}

func startLocalServer(t *testing.T, dir string, env ...string) *localServer {
	t.Helper()
	s := &localServer{t: t, dir: dir, env: append(harness.CleanEnvironment(), env...)}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `exec "$0" local --dir cluster >exports`, heddle(t))
	cmd.Dir = dir
	cmd.Env = s.env
	check(t, os.RemoveAll(filepath.Join(dir, "exports")))
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	check(t, cmd.Start())
	s.stop = sync.OnceFunc(func() {
		_ = cmd.Cancel() // the end of the test may have stopped it
		_ = cmd.Wait()
	})
	t.Cleanup(s.stop)
	await(t, "the export line", func() bool {
		line, _ := os.ReadFile(filepath.Join(dir, "exports"))
		return strings.HasSuffix(string(line), "\n")
	})
	return s
}

func (s *localServer) run(status int, words ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "sh", append([]string{"-c", `. ./exports && exec "$@"`, "sh"}, words...)...)
	cmd.Dir = s.dir
	cmd.Env = s.env
	return run(s.t, cmd, status)
}

func (s *localServer) historyServers() (pids []int) {
	for pid, command := range processesOf(s.dir) {
		if strings.Contains(command, "JobHistoryServer") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// loopbackPorts are those that a process listens on. It fails the test if one is not on 127.0.0.1.
func loopbackPorts(t *testing.T, pid int) (ports []string) {
	t.Helper()
	table, err := os.ReadFile("/proc/net/tcp")
	check(t, err)
	const address, state, inode, listening = 1, 3, 9, "0A"
	for _, fd := range glob("/proc", strconv.Itoa(pid), "fd/*") {
		target, _ := os.Readlink(fd) // it may have been closed since
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); row[state] == listening && target == "socket:["+row[inode]+"]" {
				port, err := strconv.ParseUint(strings.TrimPrefix(row[address], "0100007F:"), 16, 16)
				check(t, err)
				ports = append(ports, fmt.Sprint(port))
			}
		}
	}
	return ports
}

func TestLocalHistoryServer(t *testing.T) {
	inLongSet(t)
	dir := workspace(t)
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	lib, err := harness.HistoryServerLib()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "words"), []byte("warp and weft\nweft and warp and reed\n"), 0o644))
	java := func(s *localServer, status int, args ...string) string {
		classPath := filepath.Join(dir, "cluster/conf") + ":" + filepath.Join(home, "share/hadoop/common/lib/*")
		return s.run(status, append([]string{"java", "-XX:TieredStopAtLevel=1", "-cp", classPath}, args...)...)
	}
	const mapredJob = "org.apache.hadoop.mapred.JobClient"

	// Without the server's jar, a job runs, and what only that server knows is an error.
	s := startLocalServer(t, dir, "HADOOP_HOME="+home)
	id := submatch(t, java(s, 0, job(t, "CountedWords.java"), "words", "counts"), `^(job_\S+) succeeded=true words=8$`)
	app := strings.Replace(id, "job", "application", 1)
	var report string
	await(t, "the application's end", func() bool {
		report = s.run(0, heddle(t), "application", "-status", app)
		return strings.Contains(report, "State : FINISHED")
	})
	counter := []string{mapredJob, "-counter", id, "org.apache.hadoop.mapreduce.TaskCounter", "MAP_OUTPUT_RECORDS"}
	wantMatch(t, java(s, 1, counter...), `history server, whose jar was not found; start heddle local with HADOOP_HOME`)
	s.stop()

	s = startLocalServer(t, dir, "HADOOP_HOME="+home, "HADOOP_CLASSPATH="+lib+"/*")
	if n := len(s.historyServers()); n != 0 {
		t.Fatalf("%d history servers run before anyone has asked", n)
	}
	wantMatch(t, java(s, 0, counter...), `^8$`)
	status := java(s, 0, mapredJob, "-status", id)
	wantMatch(t, status, `Job state: SUCCEEDED`, `map\(\) completion: 1.0`, `Reduce output records=4`)
	link := submatch(t, report, `Tracking-URL : (\S+)`)
	wantMatch(t, status, `Job Tracking URL : `+regexp.QuoteMeta(link)+`$`)
	site, err := os.ReadFile(filepath.Join(dir, "cluster/conf/yarn-site.xml"))
	check(t, err)
	proxied := "http://" + submatch(t, string(site), `resourcemanager.webapp.address</name>\s*<value>(.*)<`) + "/proxy/" + app
	for _, url := range []string{link, proxied} {
		_, page := getPage(t, url)
		wantMatch(t, page, `MapReduce Job `+id, `SUCCEEDED`)
	}
	if n := len(s.historyServers()); n != 1 {
		t.Fatalf("%d history servers run, want 1", n)
	}

	t.Run("OtherUsersAreRefused", func(t *testing.T) {
		needsRoot(t)
		site, err := os.ReadFile(filepath.Join(dir, "cluster/conf/mapred-site.xml"))
		check(t, err)
		for _, key := range []string{"jobhistory.address", "jobhistory.webapp.address"} {
			address := submatch(t, string(site), key+`</name>\s*<value>(.*)<`)
			wantMatch(t, sendAs(t, strangerUID, address, []byte("GET / HTTP/1.0\r\n\r\n")), `refused the user with uid`)
		}
	})
	t.Run("TheJVMsOwnPortsServeNobody", func(t *testing.T) {
		text, err := os.ReadFile(filepath.Join(dir, "cluster/logs/history-server.log"))
		check(t, err)
		policy, err := os.ReadFile(filepath.Join(dir, "cluster/work/history-server/history-policy.xml"))
		check(t, err)
		if strings.Contains(string(text), submatch(t, string(policy), `<value>(\w+)<`)) {
			t.Errorf("the log has the secret name:\n%s", text)
		}
		webPort := submatch(t, string(text), `jobhistory started at (\d+)`)
		web := "http://root:secret@127.0.0.1:" + webPort
		for _, path := range []string{"/", "/jobhistory/job/" + id, "/ws/v1/history/mapreduce/jobs", "/conf", "/jmx", "/stacks", "/logs/"} {
			if status, page := getPage(t, web+path+"?user.name=root"); status/100 != 4 {
				t.Errorf("%s gives %d: %.300s", path, status, page)
			}
		}
		ports := slices.DeleteFunc(loopbackPorts(t, s.historyServers()[0]), func(port string) bool { return port == webPort })
		if len(ports) != 2 {
			t.Fatalf("its other ports are %v, want the clients' and the administrators'", ports)
		}
		for _, port := range ports {
			for protocol, method := range map[string]string{
				"org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB":     "getCounters",
				"org.apache.hadoop.mapreduce.v2.api.HSAdminRefreshProtocol": "refreshAdminAcls",
				"org.apache.hadoop.tools.GetUserMappingsProtocol":           "getGroupsForUser",
				"org.apache.hadoop.security.RefreshUserMappingsProtocol":    "refreshUserToGroupsMappings",
			} {
				client := rpc.NewClient(rpc.ClientConfig{Address: "127.0.0.1:" + port, Protocol: protocol, User: "root"})
				err := client.Call(t.Context(), method, new(emptypb.Empty), new(emptypb.Empty))
				client.Close()
				if err == nil || !regexp.MustCompile(`not authorized|is not known|Unknown protocol`).MatchString(err.Error()) {
					t.Errorf("%s on port %s gives %v", method, port, err)
				}
			}
		}
	})

	s.stop()
	if n := len(s.historyServers()); n != 0 {
		t.Errorf("%d history servers outlive the cluster", n)
	}
}

// yarnScript stands in for Hadoop's bin/yarn, of which skein runs only `yarn classpath --glob`.
const yarnScript = `#!/bin/sh
echo "$HADOOP_CONF_DIR:$HADOOP_HOME/share/hadoop/common/lib/*"
`

const skeinHello = `name: hello_world
master:
  resources: {vcores: 1, memory: 512 MiB}
  files: {name.txt: name.txt}
  script: echo "Hello $(cat name.txt)!"
`

func TestLocalSkeinAndDaskYarn(t *testing.T) {
	inLongSet(t)
	dir := workspace(t)
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	bin, err := harness.DaskYarnBin()
	check(t, err)
	for name, text := range map[string]string{"yarn": yarnScript, "hello.yaml": skeinHello, "name.txt": "World"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	s := startLocalServer(t, dir, "HADOOP_HOME="+home, "HOME="+dir, "PATH="+dir+":"+bin+":"+os.Getenv("PATH"))

	app := submatch(t, s.run(0, "skein", "application", "submit", "hello.yaml"), `^(application_\S+)$`)
	var report string
	await(t, "the application's end", func() bool {
		report = s.run(0, heddle(t), "application", "-status", app)
		return regexp.MustCompile(`\sState : (FINISHED|FAILED)`).MatchString(report)
	})
	wantMatch(t, report+s.run(0, heddle(t), "logs", "-applicationId", app), `Final-State : SUCCEEDED`, `^Hello World!$`)

	wantMatch(t, s.run(0, "python", job(t, "dask_sum.py")), `^sum: 5050$`, `^ran in: .*/container_`)
	await(t, "skein to remove its staged files", func() bool { return len(glob(dir, "cluster/work/staging/*/.skein/*")) == 0 })
}
