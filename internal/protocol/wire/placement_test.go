package wire

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/yarn"
)

func withConstraint(constraint string) string {
	return `scheduling_requests {allocation_tags: ["web", "db", "web"] resource_sizing {num_allocations: 2 resources {memory: 1}}
		placement_constraint {` + constraint + `}}`
}

func simple(fields string) string { return `simple_constraint {scope: "node" ` + fields + `}` }

func tags(fields string) string {
	return ` target_expressions {target_type: ALLOCATION_TAG ` + fields + `}`
}

func attribute(key, values string) string {
	return ` target_expressions {target_type: NODE_ATTRIBUTE target_key: "` + key + `" target_values: [` + values + `]}`
}

func nested(depth int) string {
	return strings.Repeat(`composite_constraint {composite_type: OR child_constraints {`, depth-1) + simple("") + strings.Repeat("}}", depth-1)
}

func TestAConstraintAsJavaWritesIt(t *testing.T) {
	got := mustRead(t, Allocate.Request, withConstraint(simple(`max_cardinality: 0`+tags(`target_values: "web"`)+attribute(partitionKey, ""))))
	want := []yarn.SchedulingRequest{{Size: yarn.Size(1, 0), Count: 2, Tags: []string{"db", "web"}, Constraint: &yarn.Constraint{
		Scope: yarn.ScopeNode, Targets: []yarn.TagTarget{{Namespace: yarn.NamespaceSelf, Tags: []string{"web"}}}, HasLabel: true,
	}}}
	if diff := cmp.Diff(want, got.SchedulingRequests); diff != "" {
		t.Error(diff)
	}
	mustRead(t, Allocate.Request, withConstraint(nested(maxConstraintDepth)))
}

func TestConstraintsOnAttributesAsJavaWritesThem(t *testing.T) {
	for fields, notEqual := range map[string]bool{
		"min_cardinality: -1 max_cardinality: -1 attribute_op_code: EQ": false,
		"min_cardinality: -1 max_cardinality: -1 attribute_op_code: NE": true,
		"min_cardinality: 1 max_cardinality: 2147483647":                false,
		"min_cardinality: 0 max_cardinality: 0":                         true,
	} {
		request := withConstraint(simple(fields + attribute("java", `"21", "17"`) + attribute("nm.yarn.io/os", `"linux"`)))
		got := mustRead(t, Allocate.Request, request).SchedulingRequests[0].Constraint
		want := []yarn.AttributeTarget{
			{Key: yarn.AttributeKey{Prefix: yarn.PrefixCentralized, Name: "java"}, Values: []string{"17", "21"}},
			{Key: yarn.AttributeKey{Prefix: yarn.PrefixDistributed, Name: "os"}, Values: []string{"linux"}},
		}
		if !cmp.Equal(got.Attributes, want) || got.NotEqual != notEqual {
			t.Errorf("%s: got %+v", fields, got)
		}
	}
}

func TestConstraintsThatAreRefused(t *testing.T) {
	refuses(t, Allocate.Request, yarn.ErrInvalidResourceRequest, map[string]string{
		withConstraint(`simple_constraint {scope: "zone"}`):                        "use node or rack",
		withConstraint(`composite_constraint {composite_type: DELAYED_OR}`):        "DELAYED_OR are not supported",
		withConstraint(`composite_constraint {composite_type: AND}`):               "has no parts",
		withConstraint(nested(maxConstraintDepth + 1)):                             "nested more than 8 deep",
		withConstraint(simple(strings.Repeat(tags(`target_values: "a"`), 128))):    "more than 256 parts",
		withConstraint(simple(attribute("rm.yarn.io/java", ""))):                   "gives no value",
		withConstraint(simple(attribute(partitionKey, `"a", "b"`))):                "several partitions",
		withConstraint(simple(`target_expressions {target_type: SELF}`)):           "SELF are not supported",
		withConstraint(simple(`min_cardinality: 2 max_cardinality: 1` + tags(""))): "no node can meet",
		withConstraint(simple(tags(`target_key: "others"`))):                       "not a namespace",
		withConstraint(simple(tags(`target_key: "app-id/job_1"`))):                 "not a namespace",
		withConstraint(simple(tags(`target_key: "app-tag"`))):                      "application tag of a namespace is missing",
		withConstraint(simple(tags(`target_values: ` + long(maxAllocationTag+1)))): "an allocation tag is 256 bytes",
		`scheduling_requests {execution_type {execution_type: OPPORTUNISTIC}}`:     "opportunistic",
		`scheduling_requests {resource_sizing {num_allocations: -1 resources {}}}`: "numAllocations is -1",
	})
}

func TestOnlyAChoiceMakesTheContractNegotiable(t *testing.T) {
	for count, negotiable := range map[int32]bool{0: false, 3: true} {
		preemption := &yarn.PreemptionMessage{
			Containers: make([]yarn.ContainerID, 2), ResourceRequests: yarn.ResourceRequest{ResourceName: yarn.Anywhere, Count: count},
		}
		p := Allocate.Response.Encode(nil, yarn.AllocateResponse{Preemption: preemption}).GetPreempt()
		if (len(p.GetContract().GetContainer()) == 2) != negotiable || (len(p.GetStrictContract().GetContainer()) == 2) == negotiable {
			t.Errorf("with a count of %d: %v", count, p)
		}
	}
}

func TestEachChangeOfLabelsHasItsMessage(t *testing.T) {
	for _, c := range []struct{ got, want yarn.LabelChange }{
		{mustRead(t, AddLabels.Request, `node_labels {name: " a "} node_labels {name: "b" is_exclusive: false}`),
			yarn.LabelChange{Add: []yarn.Label{{Name: "a", Exclusive: true}, {Name: "b"}}}},
		{mustRead(t, AddLabels.Request, `deprecated_node_labels: "a"`), yarn.LabelChange{Add: []yarn.Label{{Name: "a", Exclusive: true}}}},
		{mustRead(t, RemoveLabels.Request, `node_labels: "a"`), yarn.LabelChange{Remove: []string{"a"}}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Error(diff)
		}
	}
	refuses(t, ReplaceLabels.Request, yarn.ErrRefused, map[string]string{
		`node_to_labels {node_id {host: "a"} node_labels: ["x", "y"]}`: "only one",
		`node_to_labels {node_id {host: "a b"}}`:                       "not a host name",
	})
}

func TestNodesTravelGroupedByLabel(t *testing.T) {
	nodes := []yarn.NodeLabel{
		{Node: yarn.NodeID{Host: "a"}, Label: "x"}, {Node: yarn.NodeID{Host: "b"}, Label: "y"}, {Node: yarn.NodeID{Host: "c"}, Label: "x"},
	}
	p := LabelledNodes.Response.Encode(nil, nodes)
	got, err := LabelledNodes.Response.Decode(nil, p)
	if err != nil || len(p.GetLabelsToNodes()) != 2 || !cmp.Equal(got, []yarn.NodeLabel{nodes[0], nodes[2], nodes[1]}) {
		t.Errorf("got %v, %v from %v", got, err, p)
	}
}
