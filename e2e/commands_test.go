//go:build e2e

package e2e

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// The lines that both commands run. $LIVE's AM runs throughout, $ENDED has been killed and its logs aggregated,
// $BY_REST was submitted by HTTP, and $GONE never was. Each command has a $TWIN of its own to change.
// A line's first character says how to compare:
//
//	=  line by line
//	~  in any order of lines and of labels, where Hadoop's is that of a hash table
//	?  the exit status alone, where Hadoop prints its help
//	!  line by line, but only Java runs it, and it must succeed
var commandLines = strings.Split(strings.TrimSpace(`
~ application -list
~ app -list -appStates ALL
~ application -list -appStates killed,FAILED -appTypes shell
= application -list -appTags live
= application -list -appStates SLEEPY
= application -status $LIVE
= application -status $ENDED
= application -status $BY_REST
= application -status $GONE
= application -kill $GONE
= application -kill $ENDED $GONE
= application -kill nonsense
= application -movetoqueue $ENDED -queue etl
= application -appId $GONE -changeQueue etl
? application
? application -bogus
? application -status
? application -list extra
? application -updatePriority 1
= applicationattempt -list $LIVE
= applicationattempt -list $GONE
= applicationattempt -status $LIVE_ATTEMPT
= applicationattempt -status $ENDED_ATTEMPT
= applicationattempt -status $GONE_ATTEMPT
= applicationattempt -status nonsense
= container -list $LIVE_ATTEMPT
= container -list $GONE_ATTEMPT
= container -status $LIVE_AM
= container -status $GONE_AM
= container -signal $LIVE_AM HUP
= node -list
= node -list -all -showDetails
= node -list -states LOST,unhealthy
= node -list -states ASLEEP
= node -status $NODE
= node -status nowhere:1
= node -status nowhere
? node
? node -bogus
= queue -status default
= queue -status root.etl
= queue -status nowhere
~ queue -list all
~ queue -list root
= queue -list nowhere
? queue
= cluster --list-node-labels
= rmadmin -addToClusterNodeLabels gpu,spot(exclusive=false)
= rmadmin -addToClusterNodeLabels spot(exclusive=true)
= rmadmin -addToClusterNodeLabels -bad
= rmadmin -addToClusterNodeLabels odd(shared)
? rmadmin -addToClusterNodeLabels
= rmadmin -replaceLabelsOnNode elsewhere=gpu
= rmadmin -replaceLabelsOnNode elsewhere:1=gpu -failOnUnknownNodes
= rmadmin -replaceLabelsOnNode elsewhere=tpu
= rmadmin -replaceLabelsOnNode elsewhere=gpu,spot
= rmadmin -removeFromClusterNodeLabels tpu
~ cluster -lnl
= logs -applicationId $LIVE -log_files stdout
= logs -containerId $LIVE_AM -log_files stdout -size -6
= logs -applicationId $LIVE -am 1 -log_files_pattern ^stdo -size 4
= logs -applicationId $LIVE -show_application_log_info
= logs -applicationId $ENDED -log_files stdout
= logs -containerId $ENDED_AM -log_files stdout -size -6
= logs -applicationId $ENDED -show_application_log_info
= logs -applicationId $ENDED -list_nodes
= logs -applicationId $ENDED -log_files nothing
= logs -applicationId $GONE
= logs -applicationId nonsense
? logs
? logs -bogus
= rmadmin -refreshQueues
= rmadmin -refreshNodes
= rmadmin -refreshNodes -g 10 -client
= rmadmin -refreshAdminAcls
= rmadmin -refreshUserToGroupsMappings
= rmadmin -refreshSuperUserGroupsConfiguration
= rmadmin -refreshClusterMaxPriority
= rmadmin -refreshServiceAcl
= rmadmin -refreshNodesResources
= rmadmin -getGroups
! profiles
! token oozie
! daemonlog -getlevel $WEB org.apache.hadoop.yarn
= node -status $NODE
= rmadmin -updateNodeResource $NODE 8192 8
= rmadmin -updateNodeResource nowhere:1 8192 8
? rmadmin -refreshNodes -g 10
? rmadmin -getAllServiceState
? rmadmin -bogus
= application -appId $TWIN -updatePriority 3
= application -appId $TWIN -updatePriority 11
= application -appId $TWIN -updateLifetime 3600
= application -appId $TWIN -changeQueue etl
= application -appId $TWIN -changeQueue nowhere
= container -signal $TWIN_AM
= rmadmin -replaceLabelsOnNode $NODE=spot -failOnUnknownNodes
= node -status $NODE
= application -kill $TWIN
`), "\n")

type rewrite struct{ pattern, with string }

// What changes from one call to the next.
var variesByCall = []rewrite{
	{`\d+ (MB|vcore)-seconds`, "N $1-seconds"},
	{`spot,gpu`, "gpu,spot"}, // the order of a hash table
	{`\S+ ago`, "A WHILE ago"},
	{`PMem:\d+ MB, VMem:\d+ MB, VCores:-?\d+\.\d+(E-\d+)?`, "USE"},
	{`\w{3} \d\d/\w{3}/\d\d \d\d:\d\d:\d\d:\d{2,3}\w+`, "DATE"},
	{`\d{4}-\d\d-\d\dT[\d:.]+[-+]\d{4}`, "DATE"},
}

// What differs from one cluster to the next, and the words in which each ResourceManager explains itself.
var variesByCluster = []rewrite{
	{`\d{13}`, "MILLIS"},
	{`(127\.0\.0\.\d+|localhost)[:_]\d+`, "ADDRESS"},
	{`\w{3} \w{3} \d\d \d\d:\d\d:\d\d [-+]\d{4} \d{4}`, "DATE"},
	{`(?s)(\tDiagnostics : ).*?(\n\tUnmanaged|\z)`, "${1}WORDS$2"},
	{`Log Class: .*`, "Log Class: WORDS"},
	{` +`, " "},
	{`=+`, "="},
}

func rewritten(text string, rules []rewrite) string {
	for _, rule := range rules {
		text = regexp.MustCompile(rule.pattern).ReplaceAllString(text, rule.with)
	}
	return text
}

func wantSameOutput(t *testing.T, line, sides, a, b string, ignored []rewrite) {
	t.Helper()
	lines := func(output string) []string {
		all := strings.Split(rewritten(rewritten(output, variesByCall), ignored), "\n")
		switch line[0] {
		case '?':
			return all[:1]
		case '~':
			all = regexp.MustCompile(`\n|[ ,]<`).Split(strings.Join(all, "\n"), -1)
			slices.Sort(all)
		}
		return all
	}
	if diff := cmp.Diff(lines(a), lines(b)); diff != "" {
		t.Errorf("yarn%s (%s):\n%s", line[1:], sides, diff)
	}
}

// compareCommands compares our command with Java's. It returns what Java's gave for each line, with the exit status first.
func compareCommands(c *cluster) (byJava []string) {
	t := c.t
	java := c.startJavaCommands()
	node := c.Daemons[1].Addresses[0]
	c.Queues[capacityPrefix+"maximum-am-resource-percent"] = "1"
	c.Queues[capacityPrefix+"root.default.capacity"] = "75"
	c.Queues[capacityPrefix+"root.etl.capacity"] = "25"
	c.Queues[capacityPrefix+"root.etl.accessible-node-labels"] = "gpu,spot"
	check(t, conf.Write(filepath.Join(c.ConfDir, "capacity-scheduler.xml"), c.Queues))
	wantMatch(t, c.ourCommand("rmadmin -refreshQueues"), "^exit status 0$")
	const sizes = "yarn.resource.dynamic."
	check(t, conf.Write(filepath.Join(c.ConfDir, "dynamic-resources.xml"),
		map[string]string{sizes + "nodes": node, sizes + node + ".memory": "12288", sizes + node + ".vcores": "6"}))
	live, ended, javaTwin, ourTwin := c.startTalker("live"), c.startTalker("ended"), c.startTalker("twin"), c.startTalker("twin")
	c.ourCommand("application -kill " + ended.String())
	byREST := yarn.AppID{Cluster: live.Cluster, Seq: 1}
	for _, id := range []yarn.AppID{ended, byREST} {
		c.awaitLogs(id)
	}

	names := slices.Concat(idNames("$LIVE", live), idNames("$ENDED", ended), idNames("$GONE", yarn.AppID{Cluster: live.Cluster, Seq: 99}),
		idNames("$BY_REST", byREST), []string{"$NODE", node, "$WEB", c.Settings[harness.WebAddress]})
	runAs := func(command func(string) string, twin yarn.AppID, line string) string {
		output := command(strings.NewReplacer(append(idNames("$TWIN", twin), names...)...).Replace(line[2:]))
		if strings.Contains(line, "$TWIN") {
			return strings.ReplaceAll(output, strings.TrimPrefix(twin.String(), "application"), "_TWIN")
		}
		return output
	}
	for _, line := range commandLines {
		theirs := runAs(java, javaTwin, line)
		if line[0] == '!' {
			wantMatch(t, theirs, "^exit status 0$")
		} else {
			wantSameOutput(t, line, "-Java's command +ours", theirs, runAs(c.ourCommand, ourTwin, line), nil)
		}
		byJava = append(byJava, theirs)
	}
	if twin := c.report(ourTwin); twin.State != yarn.AppKilled || twin.Queue != "root.etl" || twin.Priority != 9 || twin.Expires.IsZero() {
		t.Errorf("our changes left %+v", twin)
	}
	c.ourCommand("application -kill " + live.String())
	return byJava
}

// idNames pairs variables with the ids of an application, its first attempt and that attempt's AM.
func idNames(name string, id yarn.AppID) []string {
	attempt := yarn.AttemptID{App: id, Number: 1}
	return []string{name + "_ATTEMPT", attempt.String(), name + "_AM", yarn.NewContainerID(attempt, 0, 1).String(), name, id.String()}
}

// startTalker starts an application whose AM writes two lines, and then sleeps through thread dumps.
func (c *cluster) startTalker(tag string) yarn.AppID {
	c.t.Helper()
	fresh, err := c.client.NewApplication(c.t.Context())
	check(c.t, err)
	app := c.shellApp(fresh.ID,
		fmt.Sprintf(`sh -c 'trap \"\" QUIT; echo warp; echo weft; : >"$OUT/%s"; exec sleep 900' ><LOG_DIR>/stdout`, fresh.ID))
	app.Tags = []string{tag}
	check(c.t, c.client.Submit(c.t.Context(), app))
	await(c.t, "the ApplicationMaster to start", func() bool {
		_, err := os.Stat(filepath.Join(c.Dir, app.ID.String()))
		return err == nil
	})
	return app.ID
}

func (c *cluster) ourCommand(line string) string {
	cmd := c.Command(c.t.Context(), c.Binary, strings.Fields(line)...)
	output, err := cmd.Output()
	if cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	return fmt.Sprintf("exit status %d\n%s", cmd.ProcessState.ExitCode(), output)
}

// startJavaCommands returns a function that runs a line as Java's `yarn` would.
func (c *cluster) startJavaCommands() func(line string) string {
	t := c.t
	cmd, err := c.Java(t.Context(), harness.HadoopVersion, job(t, "Commands.java"))
	check(t, err)
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	var log strings.Builder
	cmd.Stderr = &log
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	answers := bufio.NewReader(out)
	return func(line string) string {
		fmt.Fprintln(in, line)
		answer, err := answers.ReadString('\n')
		if err != nil {
			t.Fatalf("Java ended at %q: %v\n%s", line, cmd.Wait(), &log)
		}
		status, encoded, _ := strings.Cut(strings.TrimSpace(answer), " ")
		output, err := base64.StdEncoding.DecodeString(encoded)
		check(t, err)
		return fmt.Sprintf("exit status %s\n%s", status, output)
	}
}
