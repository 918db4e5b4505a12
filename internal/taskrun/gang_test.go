package taskrun

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/yarn"
)

func TestRankZeroPassesOverAPortThatIsInUse(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	busy := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	dir := t.TempDir()
	start := func(ports string) (string, error) {
		cmd := exec.Command("/bin/sh", "-c", rankScript, "heddle", "/bin/sh", "-c", `echo $MASTER_PORT; /bin/cat "$HEDDLE_HOSTFILE"`)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=/nowhere", "LOG_DIRS=" + dir + ",/other", "HEDDLE_HOSTS=a slots=2\n", "HEDDLE_PORTS=" + ports}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if got, err := start(busy); err == nil || !strings.HasPrefix(got, "No free port") {
		t.Errorf("with no other port: got %q, %v", got, err)
	}
	got, err := start(busy + " " + candidatePorts(yarn.AppID{Seq: 1}))
	reported, _ := os.ReadFile(filepath.Join(dir, portLog))
	if err != nil || len(reported) != len("20001\n") || got != string(reported)+"a slots=2\n" || strings.HasPrefix(got, busy) {
		t.Errorf("with %s in use: got %q, %v; it reported %q", busy, got, err, reported)
	}
}

func TestApplicationsBeginWithDifferentPorts(t *testing.T) {
	first := map[string]bool{}
	for seq := range int32(portCount) {
		first[strings.Fields(candidatePorts(yarn.AppID{Cluster: 1_700_000_000_000, Seq: seq}))[0]] = true
	}
	if len(first) != portCount {
		t.Errorf("%d applications begin with %d ports", portCount, len(first))
	}
}

func TestLocalRanks(t *testing.T) {
	l := newLayout([]string{"a", "b", "b", "b", "c"})
	for gpus, want := range []string{"0/1 0/3 1/3 2/3 0/1", "0/1 0/1 0/1 0/1 0/1"} {
		m := &appMaster{jobSpec: jobSpec{Tasks: 5, Size: client.Resources{Custom: map[string]int{yarn.GPUName: gpus}}}}
		var got []string
		for rank := range m.Tasks {
			env := m.describeRank(l, rank).Env
			got = append(got, env["LOCAL_RANK"]+"/"+env["LOCAL_WORLD_SIZE"])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with %d GPUs each: got %v, want %s", gpus, got, want)
		}
	}
	if want := "a slots=1\nb slots=3\nc slots=1\n"; l.hostFile != want {
		t.Errorf("the file of hosts is %q, want %q", l.hostFile, want)
	}
}

func TestTheFirstFailureIsTheEarliestOfItsOwn(t *testing.T) {
	now := time.Now()
	var members []*member
	for _, r := range []result{
		{Task: 1},
		{Task: 2, ExitStatus: -105, Stopped: true, ended: now.Add(-time.Hour)},
		{Task: 3, ExitStatus: 1, ended: now.Add(time.Microsecond)},
		{Task: 4, ExitStatus: 137, ended: now},
	} {
		members = append(members, &member{spooledResult: spooledResult{result: r}})
	}
	if cause := clusterFailure(members); cause != nil {
		t.Errorf("the cluster is blamed: %v", cause)
	}
	members[1].stopErr = client.ErrUnreachable
	if cause := clusterFailure(members); !errors.Is(cause, client.ErrUnreachable) {
		t.Errorf("with a node that does not answer, the cause is %v", cause)
	}
	members[2].err = &am.ExitError{Status: int(yarn.ExitPreempted)}
	if cause := clusterFailure(members); !errors.Is(cause, am.ErrLost) {
		t.Errorf("with a rank preempted, the cause is %v", cause)
	}
	slices.SortStableFunc(members, byFailure)
	for i, r := range members {
		if r.Task != 4-i {
			t.Errorf("task %d is in place %d", r.Task, i)
		}
	}
}

func TestRoomForAGang(t *testing.T) {
	node := client.Resources{MemoryMB: 4096, VCores: 8, Custom: map[string]int{yarn.GPUName: 2}}
	nodes := []am.Node{
		{Host: "a", Rack: "/1", Resources: node},
		{Host: "b", Rack: "/1", Resources: node},
		{Host: "c", Rack: "/2", Resources: node},
	}
	for want, size := range map[string]client.Resources{
		"map[/1:7 /2:4]": {MemoryMB: 1024},
		"map[/1:3 /2:2]": {MemoryMB: 1024, VCores: 4},
		"map[/1:4 /2:2]": {MemoryMB: 1024, Custom: map[string]int{yarn.GPUName: 1}},
	} {
		if got := fmt.Sprint(roomByRack(nodes, size, "a")); got != want {
			t.Errorf("%+v: got %s, want %s", size, got, want)
		}
	}
}
