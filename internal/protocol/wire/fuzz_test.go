package wire

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A probe tries bytes as one kind of message.
type probe struct {
	seed []byte
	try  func(t *testing.T, data []byte)
}

func probeOf[T any, P proto.Message](m Message[T, P]) probe {
	full := m.New()
	populate(full.ProtoReflect(), 6)
	seed, _ := proto.Marshal(full) // any bytes will do
	return probe{seed, func(t *testing.T, data []byte) {
		v, err := m.Unmarshal(testTypes, data)
		if err != nil {
			return
		}
		// A value that was accepted can be encoded and is accepted again. From then on, a round trip does not change it.
		for round := range 2 {
			sent, err := m.Marshal(testTypes, v)
			if err != nil && strings.Contains(err.Error(), "TokenProto.identifier") {
				return // a token without one stands for no token, which a list cannot hold
			} else if err != nil {
				t.Fatalf("%T: cannot send %+v: %v", full, v, err)
			}
			again, err := m.Unmarshal(testTypes, sent)
			if err != nil {
				t.Fatalf("%T: took %+v, but not from ourselves: %v", full, v, err)
			}
			if before, after := m.Encode(testTypes, v), m.Encode(testTypes, again); round > 0 && proto.Size(before) != proto.Size(after) {
				t.Fatalf("%v\ncame back as\n%v", before, after)
			}
			v = again
		}
		if m.fastEncode != nil {
			checkFastEncode(t, m, v)
		}
	}}
}

func probesOf[In, Out any, Req, Resp proto.Message](m Method[In, Out, Req, Resp]) []probe {
	return []probe{probeOf(m.Request), probeOf(m.Response)}
}

// populate sets every field but those that the rest rule out.
func populate(m protoreflect.Message, depth int) {
	refused := []protoreflect.Name{"reservation_id", "scheduling_requests", "placement_constraints", "node_label_expression"}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if slices.Contains(refused, field.Name()) || field.Message() != nil && depth == 0 {
			continue
		}
		value := m.NewField(field)
		if field.IsList() {
			value = value.List().NewElement()
		}
		switch value.Interface().(type) {
		case protoreflect.Message:
			populate(value.Message(), depth-1)
		case protoreflect.EnumNumber:
			value = protoreflect.ValueOfEnum(field.Enum().Values().Get(0).Number())
		case string:
			value = protoreflect.ValueOfString("gpu")
		case []byte:
			value = protoreflect.ValueOfBytes([]byte{1})
		case int32:
			value = protoreflect.ValueOfInt32(1)
		case int64:
			value = protoreflect.ValueOfInt64(1)
		}
		if field.IsList() {
			m.Mutable(field).List().Append(value)
		} else {
			m.Set(field, value)
		}
	}
}

// FuzzMessages covers both directions of the calls, and the lists that fast_encode.go writes by hand.
func FuzzMessages(f *testing.F) {
	probes := slices.Concat(
		probesOf(Allocate), probesOf(Heartbeat), probesOf(Register), probesOf(Finish), probesOf(RegisterNode), probesOf(UnregisterNode),
		probesOf(Start), probesOf(Stop), probesOf(Update), probesOf(Statuses), probesOf(Signal),
		probesOf(NewApplication), probesOf(Submit), probesOf(Kill), probesOf(FailAttempt), probesOf(Move), probesOf(SetPriority),
		probesOf(SetExpiry), probesOf(App), probesOf(Apps), probesOf(Attempt), probesOf(Attempts), probesOf(ContainerReport),
		probesOf(Containers), probesOf(Metrics), probesOf(Nodes), probesOf(Queue), probesOf(QueueRights), probesOf(ResourceTypes),
		probesOf(Groups), probesOf(RefreshNodes), probesOf(Decommissioning), probesOf(ResizeNodes),
		probesOf(Labels), probesOf(NodeLabels), probesOf(LabelledNodes), probesOf(AddLabels), probesOf(RemoveLabels), probesOf(ReplaceLabels),
		probesOf(AttributeKeys), probesOf(AttributeHosts), probesOf(HostAttributes), probesOf(ChangeAttributes),
		probesOf(GetDelegationToken), probesOf(RenewDelegationToken), probesOf(CancelDelegationToken),
		probesOf(Increase), probesOf(ReInitialize), probesOf(Restart), probesOf(Localize), probesOf(LocalizationStatuses),
		probesOf(ResourceProfiles), probesOf(ResourceProfile),
	)
	for i, p := range probes {
		f.Add(uint8(i), p.seed)
	}
	ask, apart := Allocate.Request.New(), simple(tags(`target_key: "self" target_values: "db"`)+" min_cardinality: 0 max_cardinality: 1")
	text := withConstraint(`composite_constraint {composite_type: OR child_constraints {` + apart + `}}`)
	if err := prototext.Unmarshal([]byte(text), ask); err != nil {
		f.Fatal(err)
	}
	seed, _ := proto.Marshal(ask) // it has just been checked
	f.Add(uint8(0), seed)
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) { probes[int(kind)%len(probes)].try(t, data) })
}

// FuzzLabelStore checks that a file of Hadoop's never panics, and that a log which is cut short loses only its last edits.
func FuzzLabelStore(f *testing.F) {
	var mirror, log []byte
	for op, p := range []probe{probeOf(AddLabels.Request), probeOf(ReplaceLabels.Request), probeOf(RemoveLabels.Request)} {
		mirror, log = protowire.AppendBytes(mirror, p.seed), protowire.AppendBytes(append(log, 0, 0, 0, byte(op)), p.seed)
	}
	f.Add(mirror, uint8(0))
	f.Add(log, uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		if changes, _ := LabelMirror(data); len(changes) > 2 {
			t.Errorf("a mirror has %d parts", len(changes))
		}
		all, err := LabelEdits(data)
		if err != nil {
			return
		}
		first, err := LabelEdits(data[:max(0, len(data)-int(cut))])
		if err != nil || len(first) > len(all) || len(first) > 0 && !reflect.DeepEqual(first, all[:len(first)]) {
			t.Errorf("the log has %v, and without its last %d bytes %v (%v)", all, cut, first, err)
		}
	})
}
