package wire

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

var grant = message(byValue((*encoder).container), (*decoder).container)

// setsAllBut checks that a message has every singular field but the named ones, at any depth.
func setsAllBut(t *testing.T, p proto.Message, optional ...protoreflect.Name) {
	t.Helper()
	m := p.ProtoReflect()
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case f.IsList() || slices.Contains(optional, f.Name()):
		case !m.Has(f):
			t.Errorf("%s is absent, which Java reads as null", f.FullName())
		case f.Message() != nil:
			setsAllBut(t, m.Get(f).Message().Interface(), optional...)
		}
	}
}

func TestZeroValuesAreSent(t *testing.T) {
	setsAllBut(t, App.Response.Encode(nil, yarn.AppReport{}), "am_rm_token", "client_to_am_token")
	setsAllBut(t, Attempt.Response.Encode(nil, yarn.AttemptReport{}), "am_container_id")
	setsAllBut(t, ContainerReport.Response.Encode(nil, yarn.ContainerReport{}), "executionType", "exposed_ports") // Java has defaults
	setsAllBut(t, Queue.Response.Encode(nil, &yarn.QueueReport{Shares: &yarn.QueueShares{}}),
		"default_node_label_expression", "preemption_disabled", "intra_queue_preemption_disabled")
	setsAllBut(t, Nodes.Response.Encode(nil, make([]yarn.NodeReport, 1)).NodeReports[0],
		"implementation", "implementation_version", "nm_version")
	setsAllBut(t, NewApplication.Response.Encode(nil, yarn.NewApplication{}))
	setsAllBut(t, Register.Response.Encode(nil, yarn.RegisterAMResponse{}), "client_to_am_token_master_key", "resource_profiles")
	setsAllBut(t, Allocate.Response.Encode(nil, yarn.AllocateResponse{}), "am_rm_token", "preempt")
	setsAllBut(t, grant.Encode(nil, yarn.Container{Token: yarn.Token{Identifier: []byte{1}}}))
	setsAllBut(t, Heartbeat.Request.Encode(nil, yarn.NodeHeartbeatRequest{}), "bytes", "node_labels", "node_attributes", "token_sequence_no")
}

func TestReportBeforeTheAMRegisters(t *testing.T) {
	p := App.Response.Encode(nil, yarn.AppReport{}).GetApplicationReport()
	timeout := p.GetAppTimeouts()[0].GetApplicationTimeout()
	got := fmt.Sprintln(p.GetHost(), p.GetRpcPort(), p.GetOriginalTrackingUrl(), timeout.GetExpireTime(), timeout.GetRemainingTime())
	if want := "N/A -1 N/A UNLIMITED -1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestResourceListsOnlyCustomAmounts(t *testing.T) {
	e := encoder{types: testTypes}
	if p := e.resource(yarn.Size(1, 1<<40)); p.ResourceValueMap != nil || p.GetVirtualCores() != math.MaxInt32 {
		t.Errorf("got %v", p)
	}
	if list := e.resource(yarn.Resource{1, 1, 3}).ResourceValueMap; len(list) != 1 || list[0].GetValue() != 3 {
		t.Errorf("got %v", list)
	}
}

// Package wire converts enumerations with a cast, and the .proto files are compared with Hadoop's.
func TestEnumerationsCarryWireNumbers(t *testing.T) {
	same := func(prefix string, p protoreflect.Enum, name func(int32) string) {
		values := p.Descriptor().Values()
		for i := range values.Len() {
			if v := values.Get(i); string(v.Name()) != prefix+name(int32(v.Number())) {
				t.Errorf("%s is %s in package yarn", v.Name(), name(int32(v.Number())))
			}
		}
	}
	same("", pb.YarnApplicationStateProto(0), func(n int32) string { return yarn.AppState(n).String() })
	same("APP_ATTEMPT_", pb.YarnApplicationAttemptStateProto(0), func(n int32) string { return yarn.AttemptState(n).String() })
	same("APP_", pb.FinalApplicationStatusProto(0), func(n int32) string { return yarn.FinalStatus(n).String() })
	same("C_", pb.ContainerStateProto(0), func(n int32) string { return yarn.ContainerState(n).String() })
	same("NS_", pb.NodeStateProto(0), func(n int32) string { return yarn.NodeState(n).String() })
	same("Q_", pb.QueueStateProto(0), func(n int32) string { return yarn.QueueState(n).String() })

	for want, got := range map[protoreflect.Enum]int32{
		pb.LogAggregationStatusProto_LOG_DISABLED:          int32(yarn.LogsDisabled),
		pb.LogAggregationStatusProto_LOG_TIME_OUT:          int32(yarn.LogsTimedOut),
		pb.ApplicationsRequestScopeProto_OWN:               int32(yarn.ScopeOwn),
		pb.SignalContainerCommandProto_FORCEFUL_SHUTDOWN:   int32(yarn.SignalForceful),
		pb.LocalResourceTypeProto_ARCHIVE:                  int32(yarn.ResourceArchive),
		pb.LocalResourceTypeProto_FILE:                     int32(yarn.ResourceFile),
		pb.LocalResourceVisibilityProto_PUBLIC:             int32(yarn.VisibilityPublic),
		pb.LocalResourceVisibilityProto_PRIVATE:            int32(yarn.VisibilityPrivate),
		pb.ContainerUpdateTypeProto_DECREASE_RESOURCE:      int32(yarn.ResizeDecrease),
		pb.ContainerUpdateTypeProto_PROMOTE_EXECUTION_TYPE: int32(yarn.ResizePromote),
		pb.NodeActionProto_RESYNC:                          int32(yarn.NodeActionResync),
		pb.NodeActionProto_SHUTDOWN:                        int32(yarn.NodeActionShutdown),
	} {
		if int32(want.Number()) != got {
			t.Errorf("%v is %d in package yarn, want %d", want, got, want.Number())
		}
	}
}

func TestStoredValuesComeBack(t *testing.T) {
	want := grants(1).Allocated[0]
	data, err := grant.Marshal(testTypes, want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := grant.Unmarshal(testTypes, data)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := grant.Unmarshal(testTypes, data[:len(data)-1]); err == nil {
		t.Error("a truncated container was read")
	}
}

func TestExceptions(t *testing.T) {
	for kind := range classes {
		if err := Refusal(ExceptionClass(fmt.Errorf("wrapped: %w", kind)), "why"); !errors.Is(err, kind) {
			t.Errorf("%q comes back as %q", kind, yarn.KindOf(err))
		}
	}
	for text, want := range map[string]string{
		"no room\n\tat org.example.A.b(A.java:1)\n": "IllegalStateException: no room",
		"\n\tat org.example.A.b(A.java:1)\n":        "IllegalStateException",
	} {
		if err := Refusal("java.lang.IllegalStateException", text); !errors.Is(err, yarn.ErrRefused) || err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

// grants is an allocate reply with n containers granted and n ended.
func grants(n int) (r yarn.AllocateResponse) {
	for i := range n {
		id := yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1_700_000_000_000, Seq: 1}, Number: 1}, 0, int64(i+1))
		node := yarn.NodeID{Host: fmt.Sprint("node", i), Port: 8041}
		r.Allocated = append(r.Allocated, yarn.Container{
			ID: id, Node: node, NodeHTTP: node.Host + ":8042", Size: yarn.Size(1024, 1), Priority: 20,
			Token: yarn.Token{Identifier: make([]byte, 100), Password: make([]byte, 20), Kind: "ContainerToken", Service: node.String()},
		})
		r.Completed = append(r.Completed, yarn.ContainerStatus{ID: id, State: yarn.ContainerComplete})
	}
	return r
}

// The two benchmarks time what the ResourceManager's server runs, with its reuse of buffers.

func BenchmarkEncodeAllocateResponse1000(b *testing.B) {
	response := grants(1000)
	var frame []byte
	b.ReportAllocs()
	for b.Loop() {
		rest, appendLists := Allocate.Response.FastEncode(nil, response)
		encoded, err := proto.MarshalOptions{}.MarshalAppend(frame[:0], rest)
		if err != nil {
			b.Fatal(err)
		}
		frame = appendLists(encoded)
	}
}

func BenchmarkDecodeHeartbeat50(b *testing.B) {
	data, err := Heartbeat.Request.Marshal(nil, yarn.NodeHeartbeatRequest{ID: yarn.NodeID{Host: "n1"}, Containers: grants(50).Completed})
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		heartbeat, ok := Heartbeat.Request.FastDecode(nil, data)
		if !ok {
			b.Fatal("FastDecode declined the heartbeat")
		}
		Recycle(heartbeat.Containers)
	}
}
