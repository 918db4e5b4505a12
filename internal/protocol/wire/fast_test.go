package wire

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"heddle/internal/pb/field"
	"heddle/internal/yarn"
)

var (
	sampleID   = yarn.ContainerID{Attempt: yarn.AttemptID{App: yarn.AppID{Cluster: 1_700_000_000_000, Seq: 300}, Number: 2}, ID: 3<<40 | 7}
	sampleNode = yarn.NodeID{Host: "node-7", Port: 45454}

	sampleStatuses = []yarn.ContainerStatus{
		{ID: sampleID, State: yarn.ContainerRunning, ExitStatus: yarn.ExitNone, Size: yarn.Size(1024, 1)},
		// This one differs from the one before only in its id.
		{ID: yarn.ContainerID{ID: 8}, State: yarn.ContainerRunning, ExitStatus: yarn.ExitNone, Size: yarn.Size(1024, 1)},
		{ID: sampleID, State: yarn.ContainerComplete, ExitStatus: 137, Diagnostics: "tué", Size: yarn.Size(1024, 1)},
		{ID: sampleID, State: yarn.ContainerNew, Size: yarn.Resource{2048, 2, 3}},
		{State: yarn.ContainerComplete},
	}
)

func checkFastEncode[T any, P proto.Message](t *testing.T, m Message[T, P], v T) {
	t.Helper()
	p, appendLists := m.FastEncode(testTypes, v)
	data, err := proto.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	got := m.New()
	if err := proto.Unmarshal(appendLists(data), got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(m.Encode(testTypes, v), got, protocmp.Transform()); diff != "" {
		t.Errorf("-generated +by hand:\n%s", diff)
	}
}

func TestFastEncodeSendsWhatEncodeDoes(t *testing.T) {
	token := yarn.Token{Identifier: make([]byte, 200), Password: []byte("secret"), Kind: "ContainerToken", Service: "s"}
	checkFastEncode(t, Allocate.Response, yarn.AllocateResponse{})
	checkFastEncode(t, Allocate.Response, yarn.AllocateResponse{
		ResponseID: 4, Headroom: yarn.Size(1, 2),
		Allocated: []yarn.Container{
			{
				ID: sampleID, Node: sampleNode, NodeHTTP: "node-7:8042", Size: yarn.Resource{1, 2, 3},
				Priority: -5, RequestID: -1, Version: 6, Token: token,
			},
			{},
		},
		NMTokens:  []yarn.NMToken{{Node: sampleNode, Token: token}, {Token: yarn.Token{Identifier: []byte{1}}}},
		Completed: append(slices.Clone(sampleStatuses), yarn.ContainerStatus{Diagnostics: strings.Repeat("long ", 10_000)}),
	})
	checkFastEncode(t, Heartbeat.Response, yarn.NodeHeartbeatResponse{})
	checkFastEncode(t, Heartbeat.Response, yarn.NodeHeartbeatResponse{
		ResponseID: 9, Action: yarn.NodeActionResync, Interval: time.Second, ContainersToBeRemovedFromNM: []yarn.ContainerID{sampleID},
		TokenSequenceNo: 1 << 60,
	})
	key := yarn.MasterKey{ID: 1, Bytes: []byte{2}}
	unusual := []yarn.NodeHeartbeatResponse{
		{Diagnostics: "why"}, {ContainersToCleanup: make([]yarn.ContainerID, 1)},
		{ApplicationsToCleanup: make([]yarn.AppID, 1)}, {Signals: make([]yarn.ContainerSignal, 1)},
		{Resized: make([]yarn.Container, 1)}, {ContainerTokenKey: key}, {NMTokenKey: key}, {LabelAccepted: true}, {Size: yarn.Size(1, 1)},
		{TokenSequenceNo: 3, SystemCredentials: []yarn.SystemCredentials{{Credentials: []byte("HDTS")}}}, {AttributesAccepted: true},
	}
	if routine := 5; reflect.TypeFor[yarn.NodeHeartbeatResponse]().NumField() != routine+len(unusual) {
		t.Error("a reply has a new field: add it here, and to isRoutine")
	}
	for _, r := range unusual {
		checkFastEncode(t, Heartbeat.Response, r)
	}
	checkFastEncode(t, Heartbeat.Response, yarn.NodeHeartbeatResponse{
		ResponseID: 9, ContainersToBeRemovedFromNM: []yarn.ContainerID{sampleID, {}}, ContainersToCleanup: []yarn.ContainerID{sampleID},
	})
}

func sampleHeartbeat(t testing.TB) []byte {
	data, err := Heartbeat.Request.Marshal(testTypes, yarn.NodeHeartbeatRequest{
		ID: sampleNode, ResponseID: 5, Health: yarn.Health{Healthy: true, Report: "fine", Checked: time.UnixMilli(9)},
		Containers: sampleStatuses, ContainerTokenKeyID: 8, NMTokenKeyID: -3, TokenSequenceNo: 1 << 60,
		NodeUse: yarn.Utilization{MemoryMB: 1, CPU: 0.5}, ContainersUse: yarn.Utilization{VirtualMemoryMB: 2},
	})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func checkFastDecode(t *testing.T, data []byte) (accepted bool) {
	t.Helper()
	stale := yarn.ContainerStatus{State: yarn.ContainerComplete, Diagnostics: "stale", Size: yarn.Size(9, 9), PeakMemoryMB: 9}
	Recycle(slices.Repeat([]yarn.ContainerStatus{stale}, 16))
	got, ok := Heartbeat.Request.FastDecode(testTypes, data)
	if !ok {
		return false
	}
	want, err := Heartbeat.Request.Unmarshal(testTypes, data)
	if err != nil {
		t.Fatalf("FastDecode accepts %x, which Unmarshal refuses: %v", data, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%x: -generated +by hand:\n%s", data, diff)
	}
	return true
}

func TestFastDecodeReadsWhatUnmarshalDoes(t *testing.T) {
	data := sampleHeartbeat(t)
	if !checkFastDecode(t, data) {
		t.Error("an ordinary heartbeat was declined")
	}
	if !checkFastDecode(t, slices.Concat(data, field.Int(nil, 99, int32(1)))) {
		t.Error("a heartbeat with a field from a later Hadoop was declined")
	}
	checkFastDecode(t, slices.Concat(data, data))
	for i := range data {
		checkFastDecode(t, data[:i])
		for bit := range 8 {
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << bit
			checkFastDecode(t, damaged)
		}
	}
}

// Protobuf would merge the two.
func TestFastDecodeDeclinesASecondID(t *testing.T) {
	status := field.Int(appendContainerID(nil, 1, &sampleID), 2, yarn.ContainerRunning)
	beat := func(status []byte) []byte {
		return field.Text(nil, 1, field.Text(field.Text(nil, 1, field.Int(field.Text(nil, 1, "node-7"), 2, int32(1))), 3, status))
	}
	if !checkFastDecode(t, beat(status)) || checkFastDecode(t, beat(appendContainerID(status, 1, &yarn.ContainerID{ID: 8}))) {
		t.Error("a status with one id must be read, and one with two declined")
	}
}

func FuzzFastDecode(f *testing.F) {
	f.Add(sampleHeartbeat(f))
	f.Fuzz(func(t *testing.T, data []byte) { checkFastDecode(t, data) })
}
