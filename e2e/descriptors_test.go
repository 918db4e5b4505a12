//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	_ "heddle/internal/pb/hdfspb"
	_ "heddle/internal/pb/ipcpb"
	_ "heddle/internal/pb/recoverypb"
	_ "heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// A schema holds declarations by their names without the package, which is never sent.
type schema struct {
	messages map[string]*descriptorpb.DescriptorProto
	enums    map[string]*descriptorpb.EnumDescriptorProto
	services map[string]*descriptorpb.ServiceDescriptorProto
}

func newSchema(files []*descriptorpb.FileDescriptorProto) schema {
	s := schema{
		map[string]*descriptorpb.DescriptorProto{},
		map[string]*descriptorpb.EnumDescriptorProto{},
		map[string]*descriptorpb.ServiceDescriptorProto{},
	}
	for _, file := range files {
		s.add("", file.GetMessageType(), file.GetEnumType())
		for _, service := range file.GetService() {
			s.services[service.GetName()] = service
		}
	}
	return s
}

func (s schema) add(prefix string, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) {
	for _, enum := range enums {
		s.enums[prefix+enum.GetName()] = enum
	}
	for _, message := range messages {
		s.messages[prefix+message.GetName()] = message
		s.add(prefix+message.GetName()+".", message.GetNestedType(), message.GetEnumType())
	}
}

// heddleSchema returns a fresh copy of all that ipcpb and yarnpb declare.
func heddleSchema() schema { return schemaOf("heddle.ipc", "heddle.yarn") }

func schemaOf(packages ...protoreflect.FullName) schema {
	var files []*descriptorpb.FileDescriptorProto
	for _, name := range packages {
		protoregistry.GlobalFiles.RangeFilesByPackage(name, func(file protoreflect.FileDescriptor) bool {
			files = append(files, protodesc.ToFileDescriptorProto(file))
			return true
		})
	}
	return newSchema(files)
}

// anyMessage is our stand-in for a message whose fields we neither read nor write.
const anyMessage = "Empty"

// bareType drops a package of two words: .hadoop.yarn.URLProto and .heddle.yarn.URLProto are one type.
func bareType(name string) string {
	parts := strings.SplitN(name, ".", 4)
	return unnested(parts[len(parts)-1])
}

// unnested gives Hadoop's name for the enums that we had to put inside their messages.
func unnested(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "RefreshNodesRequestProto."), "NodesToAttributesMappingRequestProto.")
}

func sameType(ours, theirs string) bool {
	return bareType(ours) == anyMessage || bareType(ours) == bareType(theirs)
}

// describeField gives all of a field but the name of its type. Hadoop mixes callId and call_id, and we do not.
func describeField(f *descriptorpb.FieldDescriptorProto) string {
	return fmt.Sprintf("%s %s %s default(%t)=%q packed=%t", strings.ToLower(strings.ReplaceAll(f.GetName(), "_", "")),
		f.GetLabel(), f.GetType(), f.DefaultValue != nil, f.GetDefaultValue(), f.GetOptions().GetPacked())
}

// firstOwnField is the lowest number of a field that only Heddle has.
const firstOwnField = 1000

// differences lists where ours departs from Hadoop's. We may leave out messages and optional fields, and add fields of our own.
func differences(ours, theirs schema) (found []string) {
	for name, message := range ours.messages {
		if name != anyMessage {
			found = append(found, messageDifferences(name, message, theirs.messages[name])...)
		}
	}
	for name, enum := range ours.enums {
		if a, b := enumValues(enum), enumValues(theirs.enums[unnested(name)]); !slices.Equal(a, b) {
			found = append(found, fmt.Sprintf("%s: ours is %v, Hadoop's %v", name, a, b))
		}
	}
	for name, service := range ours.services {
		found = append(found, serviceDifferences(name, service, theirs.services[name])...)
	}
	slices.Sort(found)
	return found
}

func messageDifferences(name string, ours, theirs *descriptorpb.DescriptorProto) (found []string) {
	if theirs == nil {
		return []string{name + ": Hadoop has no such message"}
	}
	left := map[int32]*descriptorpb.FieldDescriptorProto{}
	for _, f := range theirs.GetField() {
		left[f.GetNumber()] = f
	}
	for _, a := range ours.GetField() {
		b := left[a.GetNumber()]
		delete(left, a.GetNumber())
		if b == nil && a.GetNumber() >= firstOwnField {
			continue
		}
		if b == nil {
			found = append(found, fmt.Sprintf("%s: Hadoop has no field %d", name, a.GetNumber()))
		} else if describeField(a) != describeField(b) || !sameType(a.GetTypeName(), b.GetTypeName()) {
			found = append(found, fmt.Sprintf("%s: ours has {%v}, Hadoop's {%v}", name, a, b))
		}
	}
	for _, f := range left {
		if f.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED {
			found = append(found, fmt.Sprintf("%s: ours lacks the required field %s", name, f.GetName()))
		}
	}
	return found
}

// enumValues keeps their order, because the first is the default.
func enumValues(enum *descriptorpb.EnumDescriptorProto) (values []string) {
	for _, v := range enum.GetValue() {
		values = append(values, fmt.Sprintf("%s=%d", v.GetName(), v.GetNumber()))
	}
	return values
}

func serviceDifferences(name string, ours, theirs *descriptorpb.ServiceDescriptorProto) (found []string) {
	left := map[string]*descriptorpb.MethodDescriptorProto{}
	for _, m := range theirs.GetMethod() {
		left[m.GetName()] = m
	}
	for _, a := range ours.GetMethod() {
		b := left[a.GetName()]
		delete(left, a.GetName())
		if b == nil || !sameType(a.GetInputType(), b.GetInputType()) || !sameType(a.GetOutputType(), b.GetOutputType()) {
			found = append(found, fmt.Sprintf("%s: ours has {%v}, Hadoop's {%v}", name, a, b))
		}
	}
	if len(left) > 0 { // each must be at least refused by name
		found = append(found, fmt.Sprintf("%s: ours lacks %v", name, slices.Sorted(maps.Keys(left))))
	}
	return found
}

func TestDescriptorsMatchHadoops(t *testing.T) {
	ours := heddleSchema()
	if len(ours.services) != 6 {
		t.Fatalf("found %d of our services, want 6", len(ours.services))
	}
	for _, difference := range differences(ours, newSchema(hadoopDescriptors(t))) {
		t.Error(difference)
	}
	t.Logf("compared %d messages, %d enums and %d services", len(ours.messages), len(ours.enums), len(ours.services))
}

func TestDescriptorsOfHDFSMatchHadoops(t *testing.T) {
	ours := schemaOf("heddle.hdfs")
	if len(ours.messages) == 0 {
		t.Fatal("found none of our messages")
	}
	for _, difference := range differences(ours, newSchema(hdfsDescriptors(t))) {
		t.Error(difference)
	}
	t.Logf("compared %d messages and %d enums", len(ours.messages), len(ours.enums))
}

func TestDescriptorsOfStoredRecordsMatchHadoops(t *testing.T) {
	ours := schemaOf("heddle.recovery")
	if len(ours.messages) == 0 {
		t.Fatal("found none of our messages")
	}
	theirs := descriptorsIn(t, "yarn.proto.YarnServerResourceManagerRecoveryProtos", "yarn.proto.YarnServerCommonProtos")
	for _, difference := range differences(ours, newSchema(theirs)) {
		t.Error(difference)
	}
}

func TestDescriptorsComparisonNoticesMistakes(t *testing.T) {
	theirs := newSchema(hadoopDescriptors(t))
	field := func(s schema, message string, i int) *descriptorpb.FieldDescriptorProto {
		return s.messages[message].Field[i]
	}
	const tracker = "ResourceTrackerService"
	for name, spoil := range map[string]func(schema){
		"number": func(s schema) { field(s, "PriorityProto", 0).Number = proto.Int32(2) },
		"name":   func(s schema) { field(s, "ApplicationReportProto", 1).Name = new("queue") },
		"type":   func(s schema) { field(s, "PriorityProto", 0).Type = new(descriptorpb.FieldDescriptorProto_TYPE_SINT32) },
		"label": func(s schema) {
			field(s, "TokenProto", 3).Label = new(descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL)
		},
		"default":      func(s schema) { field(s, "ContainerStatusProto", 3).DefaultValue = nil },
		"message type": func(s schema) { field(s, "ContainerProto", 0).TypeName = new(".heddle.yarn.NodeIdProto") },
		"packing": func(s schema) {
			field(s, "GetClusterNodesRequestProto", 0).Options = &descriptorpb.FieldOptions{Packed: new(true)}
		},
		"required field": func(s schema) { s.messages["TokenProto"].Field = s.messages["TokenProto"].Field[1:] },
		"message":        func(s schema) { s.messages["NoSuchProto"] = s.messages["TokenProto"] },
		"enum value":     func(s schema) { s.enums["NodeStateProto"].Value[0].Number = proto.Int32(0) },
		"method name":    func(s schema) { s.services[tracker].Method[2].Name = new("unregisterNodeManager") },
		"method request": func(s schema) { s.services[tracker].Method[0].InputType = new(".heddle.yarn.NodeIdProto") },
		"missing method": func(s schema) { s.services[tracker].Method = s.services[tracker].Method[1:] },
	} {
		ours := heddleSchema()
		before := len(differences(ours, theirs))
		spoil(ours)
		if len(differences(ours, theirs)) <= before {
			t.Errorf("a wrong %s goes unnoticed", name)
		}
	}
}

// Java fails to decode a container's refusal if it cannot load the class.
func TestDescriptorsExceptionClassesExist(t *testing.T) {
	classes := hadoopClasses(t)
	for _, kind := range []yarn.Kind{
		yarn.ErrRefused, yarn.ErrStandby, yarn.ErrRetriable, yarn.ErrAppNotFound, yarn.ErrAttemptNotFound,
		yarn.ErrContainerNotFound, yarn.ErrNotRegistered, yarn.ErrInvalidAMRequest, yarn.ErrInvalidResourceRequest,
		yarn.ErrInvalidRelease, yarn.ErrInvalidBlacklist, yarn.ErrInvalidLabel, yarn.ErrFeatureOff, yarn.ErrInvalidToken,
		yarn.ErrAccessDenied, yarn.ErrNodeNotReady, yarn.ErrInvalidContainer, yarn.ErrInvalidAuxService,
	} {
		if class := wire.ExceptionClass(kind); classes[class] == nil {
			t.Errorf("%q travels as %s, which Hadoop does not have", kind, class)
		}
	}
}
