//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

const (
	confStoreClass = "yarn.scheduler.configuration.store.class"
	queuePrefix    = "yarn.scheduler.capacity.root."
)

// queueLifeCycle adds, resizes, stops and removes root.etl.
var queueLifeCycle = [][]string{
	{"-add", `root.etl:capacity=30,acl_submit_applications=ann\,bob`, "-update", "root.default:capacity=70"},
	{"-update", "root.etl:capacity=40,acl_submit_applications=;root.default:capacity=60"},
	{"-update", "root.etl:state=STOPPED", "-global", "yarn.scheduler.capacity.maximum-applications=77"},
	{"-remove", "root.etl", "-update", "root.default:capacity=100"},
}

// apiClientLifeCycle is the same for yarn-api-client.
var apiClientLifeCycle = []string{
	`{"add-queue": [` + queueParam("etl", "capacity", "30") + `], "update-queue": [` + queueParam("default", "capacity", "70") + `]}`,
	`{"update-queue": [` + queueParam("etl", "capacity", "40") + `, ` + queueParam("default", "capacity", "60") + `]}`,
	`{"update-queue": ` + queueParam("etl", "state", "STOPPED") + `}`,
	`{"remove-queue": "root.etl", "update-queue": ` + queueParam("default", "capacity", "100") + `}`,
}

func queueParam(queue, key, value string) string {
	return fmt.Sprintf(`{"queue-name": "root.%s", "params": {"entry": [{"key": %q, "value": %q}]}}`, queue, key, value)
}

// apiClientScript makes one change. The client parses every answer as JSON, which Hadoop's to a change is not.
const apiClientScript = `
import json, sys
from yarn_api_client import ResourceManager
rm = ResourceManager(["http://" + sys.argv[1]])
try:
    print("parsed:", rm.cluster_modify_scheduler_conf_mutation(json.loads(sys.argv[2])).data)
except ValueError as unparsed:
    print("unparsed:", unparsed.doc)
print(len(rm.cluster_scheduler_conf_mutation().data["property"]), "properties")
`

// askConf calls a route such as "GET /version", with a body in JSON or XML.
func (c *cluster) askConf(route, body string) (status int, answer string) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	url := "http://" + c.webAddress() + "/ws/v1/cluster/scheduler-conf" + path + "?user.name=alice"
	request, err := http.NewRequestWithContext(c.t.Context(), method, url, strings.NewReader(body))
	check(c.t, err)
	request.Header.Set("Content-Type", "application/xml")
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("Accept", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(c.t, err)
	return response.StatusCode, string(text)
}

// sortedProperties gives a configuration in JSON as lines, since Hadoop's are in no order.
func sortedProperties(t *testing.T, answer string) string {
	t.Helper()
	var info struct {
		Property []struct{ Name, Value string }
	}
	check(t, json.Unmarshal([]byte(answer), &info))
	var lines []string
	for _, p := range info.Property {
		lines = append(lines, p.Name+"="+p.Value+"\n")
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "")
}

// storedConf gives the version and the properties.
func (c *cluster) storedConf() string {
	c.t.Helper()
	_, version := c.askConf("GET /version", "")
	_, properties := c.askConf("GET ", "")
	return version + "\n" + sortedProperties(c.t, properties)
}

func (c *cluster) javaSchedulerConf(version string, args ...string) string {
	c.t.Helper()
	cmd, err := c.Java(c.t.Context(), version, "org.apache.hadoop.yarn.client.cli.SchedConfCLI", args...)
	check(c.t, err)
	return run(c.t, cmd, 0)
}

func (c *cluster) schedulerConf(status int, args ...string) string {
	c.t.Helper()
	return c.heddle(status, append([]string{"schedulerconf"}, args...)...)
}

// startWithWeb starts the ResourceManager. Hadoop's opens its web port at a time of its own.
func (c *cluster) startWithWeb(kind harness.Kind) {
	c.t.Helper()
	c.rm = c.launch(c.ResourceManager(kind))
	await(c.t, "the web port", func() bool { return c.command(c.Binary, "schedulerconf", "-getconf").Run() == nil })
}

// The Java command is that of Hadoop 3.4, since Hadoop 3.5.0 ignores what its own command sends.
func TestSchedulerConfMatchesHadoops(t *testing.T) {
	inLongSet(t)
	python, err := harness.APIClientPython()
	check(t, err)
	transcripts := map[harness.Kind][]string{}
	for _, kind := range []harness.Kind{harness.Hadoop, harness.Heddle} {
		c := newCluster(t, harness.Options{Settings: map[string]string{confStoreClass: "memory"}})
		c.startWithWeb(kind)
		note := func(step string) { transcripts[kind] = append(transcripts[kind], step+"\n"+c.storedConf()) }
		note("at the start")
		for _, args := range queueLifeCycle {
			wantMatch(t, c.javaSchedulerConf("3.4.1", args...), `^Configuration changed successfully\.$`)
			note(fmt.Sprint("Java's command: ", args))
		}
		for _, args := range queueLifeCycle {
			wantMatch(t, c.schedulerConf(0, args...), `^Configuration changed successfully\.$`)
			note(fmt.Sprint("our command: ", args))
		}
		for _, body := range apiClientLifeCycle {
			output := run(t, c.command(python, "-c", apiClientScript, c.webAddress(), body), 0)
			if kind == harness.Heddle {
				wantMatch(t, output, `^parsed: `)
			}
			note("yarn-api-client: " + strings.TrimPrefix(output, "un"))
		}
		c.noteAnswers(note)
		wantMatch(t, c.rmadmin(255, "-refreshQueues"), `Scheduler configuration is mutable\. refreshQueues is not allowed`)
		wantMatch(t, c.schedulerConf(255, "-remove", "root.none"), `Configuration change unsuccessful: (?s:.*)Queue root.none not found`)
		wantMatch(t, c.javaSchedulerConf(harness.HadoopVersion, "-getconf"), `<name>`+queuePrefix+`etl.capacity</name>`)
		c.schedulerConf(0, "-update", "root.etl:state=STOPPED")
		c.schedulerConf(0, "-remove", "root.etl", "-update", "root.default:capacity=100")
		wantMatch(t, c.javaSchedulerConf(harness.HadoopVersion, "-format"), `^Configuration under store successfully formatted\.$`)
		_, formatted := c.askConf("GET ", "") // Hadoop's version starts again, and ours goes on
		transcripts[kind] = append(transcripts[kind], sortedProperties(t, formatted))
		c.Close()
	}
	for i, want := range transcripts[harness.Hadoop] {
		if got := transcripts[harness.Heddle][i]; got != want {
			t.Errorf("Heddle:\n%s\nHadoop:\n%s", got, want)
		}
	}
}

// noteAnswers notes each status, and checks the words that both put in the body.
func (c *cluster) noteAnswers(note func(string)) {
	const inXML = "<sched-conf><update-queue><queue-name>root.etl</queue-name><params><entry><key>state</key><value>RUNNING</value>" +
		"</entry></params></update-queue></sched-conf>"
	tooMuch := `{"update-queue": ` + queueParam("default", "capacity", "90") + `}`
	for _, call := range []struct{ route, body, words string }{
		{"POST /validate", apiClientLifeCycle[0], `"default,etl"`},
		{"PUT ", apiClientLifeCycle[0], `Configuration change successfully applied\.`},
		{"PUT ", apiClientLifeCycle[0], `Can't add existing queue root\.etl`},
		{"PUT ", inXML, `^Configuration change successfully applied\.$`},
		{"PUT ", tooMuch, `root`},
		{"POST /validate", tooMuch, `^CapacityScheduler configuration validation failed:`},
		{"PUT ", apiClientLifeCycle[3], `root\.etl cannot be .* RUNNING`},
		{"PUT ", `{"remove-queue": "root"}`, `Can't remove queue root`},
		{"PUT ", `{`, `.`},
	} {
		status, answer := c.askConf(call.route, call.body)
		wantMatch(c.t, answer, call.words)
		note(fmt.Sprintln(call.route, call.body, status))
	}
}

func TestSchedulerConfOutlivesARestartAndAFailover(t *testing.T) {
	inLongSet(t)
	alone := map[string]string{confStoreClass: "leveldb", "yarn.resourcemanager.recovery.enabled": "false"}
	pair := withFailover(map[string]string{confStoreClass: "zk"})
	for name, settings := range map[string]map[string]string{"without recovery": alone, "failover": pair} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, harness.Options{Settings: settings})
			c.start(harness.Heddle)
			crash := func() {
				t.Helper()
				before := c.storedConf()
				active := c.rm
				if c.Failover {
					active = c.peers[c.awaitActive()]
					c.killActive()
				} else {
					check(t, active.Kill())
				}
				c.launch(active, nil)
				if after := c.storedConf(); after != before {
					t.Fatalf("the configuration was\n%.2000s\nand is\n%.2000s", before, after)
				}
			}
			for i, args := range queueLifeCycle {
				c.javaSchedulerConf([]string{harness.HadoopVersion, "3.3.6"}[i/3], args...)
				wantMatch(t, c.storedConf(), fmt.Sprintf(`"versionID":%d`, i+2))
				if i%2 == 0 {
					crash()
				}
			}
			// This version is larger than a znode.
			users := strings.Repeat(strings.Repeat("someone", 10)+",", 20_000)
			status, answer := c.askConf("PUT ", `{"update-queue": `+queueParam("default", "acl_submit_applications", users)+`}`)
			if status != http.StatusOK {
				t.Fatal(answer)
			}
			crash()
			c.schedulerConf(0, "-rollback", "3")
			wantMatch(t, c.heddle(0, "queue", "-status", "etl"), `Capacity : 40\.0`, `State : RUNNING`)
			wantMatch(t, c.schedulerConf(0, "-history"), `^Version 7: rollback`, `etl.capacity: 30 -> 40$`, `^Version 1: format`)
		})
	}
}

func TestSchedulerConfIsImported(t *testing.T) {
	inLongSet(t)
	for store, extra := range map[string]map[string]string{
		"leveldb": {},
		"fs":      {"yarn.resourcemanager.recovery.enabled": "true"},
		"zk":      withFailover(map[string]string{"yarn.resourcemanager.zk-timeout-ms": "20000", harness.ZooKeeperTimeout: "20000"}),
	} {
		t.Run(store, func(t *testing.T) {
			settings := map[string]string{confStoreClass: store}
			maps.Copy(settings, extra)
			c := newCluster(t, harness.Options{Settings: settings})
			asRM := func(status int, args ...string) string {
				if c.Failover {
					args = append(args, "--conf", c.Dir+"/rm1/conf")
				}
				return c.heddle(status, args...)
			}
			if c.Failover {
				c.launch(c.ZooKeeper(c.JavaOptions...))
				c.rm = c.launch(c.Peer(harness.Hadoop, "rm1", nil))
				c.awaitActive("rm1")
			} else {
				c.startWithWeb(harness.Hadoop)
			}
			c.schedulerConf(0, queueLifeCycle[0]...)
			if store == "leveldb" { // a restart moves the journal into a table
				_ = c.rm.Stop() // a JVM exits with 143
				c.startWithWeb(harness.Hadoop)
			}
			c.schedulerConf(0, queueLifeCycle[1]...)
			c.schedulerConf(0, "-update", "root.etl:acl_administer_queue=zoë")
			c.schedulerConf(255, "-update", "root.etl:capacity=99")
			want := c.storedConf()
			_ = c.rm.Stop()

			wantMatch(t, asRM(1, "resourcemanager"), `differ from those in capacity-scheduler.xml`, `heddle state import`)
			wantMatch(t, asRM(0, "state", "import"), `^Version 4 of the queues`, `^Imported`)
			wantMatch(t, asRM(1, "state", "import"), `never overwrites`)
			if c.Failover {
				c.startPeers(harness.Heddle, nil)
			} else {
				c.startWithWeb(harness.Heddle)
			}
			if got := c.storedConf(); got != want {
				t.Errorf("Heddle has\n%s\nand Hadoop had\n%s", got, want)
			}
			wantMatch(t, c.heddle(0, "queue", "-status", "etl"), `Capacity : 40\.0`)
		})
	}
}

func TestSchedulerConfIsImportedFromHDFS(t *testing.T) {
	inLongSet(t)
	settings := map[string]string{confStoreClass: "fs", "yarn.scheduler.configuration.fs.path": "/tmp/schedconf"}
	c := startHDFS(t, harness.Options{Settings: settings}, 1)
	c.startWithWeb(harness.Hadoop)
	c.schedulerConf(0, "-add", "root.ml:capacity=20", "-update", "root.etl:capacity=30")
	want := c.storedConf()
	_ = c.rm.Stop() // a JVM exits with 143

	wantMatch(t, c.heddle(1, "resourcemanager"), `hdfs://.*differ from those in capacity-scheduler.xml`)
	wantMatch(t, c.heddle(0, "state", "import"), `^Version 2 of the queues.*hdfs://`)
	c.startWithWeb(harness.Heddle)
	if got := c.storedConf(); got != want {
		t.Errorf("Heddle has\n%s\nand Hadoop had\n%s", got, want)
	}
}
