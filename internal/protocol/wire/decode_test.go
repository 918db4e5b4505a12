package wire

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"heddle/internal/yarn"
)

var testTypes = yarn.ResourceTypes{"gpu"}

// read decodes a message written in protobuf's text format, as a peer might have sent it.
func read[T any, P proto.Message](t *testing.T, m Message[T, P], text string) (T, error) {
	t.Helper()
	p := m.New()
	if err := (prototext.UnmarshalOptions{AllowPartial: true}).Unmarshal([]byte(text), p); err != nil {
		t.Fatal(err)
	}
	return m.Decode(testTypes, p)
}

func mustRead[T any, P proto.Message](t *testing.T, m Message[T, P], text string) T {
	t.Helper()
	v, err := read(t, m, text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// refuses checks that each text is refused with the kind, and a short message that holds the words it maps to.
func refuses[T any, P proto.Message](t *testing.T, m Message[T, P], kind yarn.Kind, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, err := read(t, m, text)
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.150s\n\tgot %.300v (%v), want %q (%v)", text, err, yarn.KindOf(err), want, kind)
		}
	}
}

func long(n int) string { return `"` + strings.Repeat("x", n) + `"` }

const (
	anApp      = `application_id {id: 1 cluster_timestamp: 2} `
	aContainer = `{app_attempt_id {` + anApp + `attempt_id: 1} id: 1} `
	aNode      = `node_id {host: "n1" port: 1} `
	managed    = anApp + `am_container_spec {} `
	unmanaged  = anApp + `unmanaged_am: true `
)

func TestBadSubmissions(t *testing.T) {
	local := func(value string) string {
		return unmanaged + `am_container_spec {local_resources {key: "a.jar" value {` + value + `}}}`
	}
	refuses(t, Submit.Request, yarn.ErrRefused, map[string]string{``: "application_submission_context is missing"})
	refuses(t, Submission, yarn.ErrRefused, map[string]string{
		`unmanaged_am: true`:                                     "application_id is missing",
		`application_id {id: -1}`:                                "application_id.id is -1",
		anApp + `resource {}`:                                    "am_container_spec is missing",
		unmanaged + `reservation_id {}`:                          "the reservation system is not supported",
		unmanaged + `application_name: ` + long(maxName+1):       "application_name is 4097 bytes long; the limit is 4096",
		unmanaged + `application_name: "\xff"`:                   "application_name is not valid UTF-8",
		unmanaged + `queue: ` + long(maxQueue+1):                 "queue is 1025 bytes",
		unmanaged + strings.Repeat(`application_tags: "a" `, 11): "11 applicationTags",
		unmanaged + `application_tags: ` + long(101):             "applicationTags is 101 bytes",
		unmanaged + `application_tags: "é"`:                      "printable ASCII",
		unmanaged + `application_timeouts {timeout: 0}`:          "application_timeouts is 0 seconds",

		unmanaged + `log_aggregation_context {include_pattern: ` + long(maxPattern+1) + `}`: "log_aggregation_context",
		unmanaged + `am_container_spec {command: ` + long(maxLaunch) + `}`:                  "am_container_spec is 8388613 bytes",

		local(``):                      `"a.jar": URL is missing`,
		local(`resource {}`):           `"a.jar": file is missing`,
		local(`resource {file: "/a"}`): `"a.jar": type is missing`,
		local(`resource {file: "/a"} type: FILE visibility: 9`): `"a.jar": visibility is 9`,
	})
	const total = `am_container_resource_request {resource_name: "*" capability {}} `
	refuses(t, Submission, yarn.ErrInvalidResourceRequest, map[string]string{
		managed:                           "the ApplicationMaster's resource is missing",
		managed + `resource {memory: -1}`: "resource memory-mb is -1",
		managed + total + total:           "exactly one request",
		managed + `am_container_resource_request {resource_name: "n1"}`: "exactly one request",
	})
}

func TestSubmissionDefaults(t *testing.T) {
	got := mustRead(t, Submission, managed+`queue: "" resource {memory: 512 virtual_cores: 1} max_app_attempts: -1
		application_type: "`+strings.Repeat("é", 30)+`" application_timeouts {timeout: 9223372036854775807}`)
	want := yarn.Submission{
		ID: yarn.AppID{Cluster: 2, Seq: 1}, Name: "N/A", Type: strings.Repeat("é", 20), Queue: "default",
		AMAsks:   []yarn.ResourceRequest{{RequestID: -1, ResourceName: "*", Size: yarn.Size(512, 1), Count: 1}},
		Lifetime: (math.MaxInt64 / 2 * time.Nanosecond).Truncate(time.Second),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if s := mustRead(t, Submission, unmanaged); !s.Unmanaged || s.AMAsks != nil {
		t.Errorf("an unmanaged submission reads as %+v", s)
	}
}

func TestAMAsksFollowTheRequestForAnywhere(t *testing.T) {
	got := mustRead(t, Submission, managed+`resource {memory: 1} node_label_expression: "ssd"
		am_container_resource_request {resource_name: "n1" num_containers: 5 priority {priority: 3}}
		am_container_resource_request {resource_name: "*" capability {memory: 2048} relax_locality: false}`)
	want := []yarn.ResourceRequest{
		{RequestID: -1, ResourceName: "*", Size: yarn.Size(2048, 0), Count: 1, NoRelaxLocality: true, Label: "ssd"},
		{RequestID: -1, ResourceName: "n1", Size: yarn.Size(2048, 0), Count: 1},
	}
	if diff := cmp.Diff(want, got.AMAsks); diff != "" {
		t.Error(diff)
	}
}

func TestBadAllocates(t *testing.T) {
	ask := func(rest string) string { return `ask {priority {} resource_name: "*" ` + rest + `}` }
	custom := func(entry string) string { return ask(`capability {resource_value_map {` + entry + `}}`) }
	resize := func(rest string) string { return `update_requests {container_id ` + aContainer + rest + `}` }
	refuses(t, Allocate.Request, yarn.ErrInvalidResourceRequest, map[string]string{
		`ask {resource_name: "*" capability {}}`:               "priority is missing",
		`ask {priority {} capability {}}`:                      "resource_name is missing",
		`ask {resource_name: ` + long(maxResourceName+1) + `}`: "resource_name is 1025 bytes",
		ask(``):                                       "capability is missing",
		ask(`capability {virtual_cores: -1}`):         "vcores is -1",
		ask(`capability {memory: 2147483648}`):        "memory-mb is 2147483648",
		ask(`capability {} num_containers: -1`):       "num_containers is -1",
		ask(`capability {} num_containers: 16777217`): "num_containers is 16777217",
		custom(`key: "fpga" value: 1`):                `unknown resource type "fpga"`,
		custom(`key: "gpu" value: -1`):                "gpu is -1",
		custom(`key: "gpu" value: 1 units: "G"`):      `gpu in the unit "G"`,
		`scheduling_requests {}`:                      "resourceSizing.resources is missing",
		resize(`update_type: PROMOTE_EXECUTION_TYPE`): "opportunistic containers",
		resize(`update_type: INCREASE_RESOURCE`):      "capability is missing",

		ask(`execution_type_request {execution_type: OPPORTUNISTIC}`): "opportunistic containers",
	})
	refuses(t, Allocate.Request, yarn.ErrInvalidLabel, map[string]string{
		ask(`node_label_expression: ` + long(maxLabel+1)): "node_label_expression",
	})
	refuses(t, Allocate.Request, yarn.ErrInvalidRelease, map[string]string{`release {id: 1}`: "application_attempt_id is missing"})
	refuses(t, Allocate.Request, yarn.ErrInvalidBlacklist, map[string]string{
		`blacklist_request {blacklist_additions: "*"}`:                            "blacklist_additions holds *",
		`blacklist_request {blacklist_removals: ` + long(maxResourceName+1) + `}`: "blacklist_request",
	})
	refuses(t, Allocate.Request, yarn.ErrInvalidAMRequest, map[string]string{`tracking_url: ` + long(maxURL+1): "tracking_url"})
}

func TestAskAsJavaSendsIt(t *testing.T) {
	got := mustRead(t, Allocate.Request, `ask {priority {priority: 20} resource_name: "*" num_containers: 3 capability {
		memory: 1024 virtual_cores: 2 resource_value_map [{key: "memory-mb" value: 7 units: "Mi"}, {key: "vcores" value: 7},
		{key: "gpu" value: 1 units: ""}, {key: "fpga" value: 0}]}}`)
	want := []yarn.ResourceRequest{{Priority: 20, RequestID: -1, ResourceName: "*", Size: yarn.Resource{1024, 2, 1}, Count: 3}}
	if !slices.Equal(got.Asks, want) {
		t.Errorf("got %+v, want %+v", got.Asks, want)
	}
}

func TestProgressIsClamped(t *testing.T) {
	for text, want := range map[string]float32{"nan": 0, "-inf": 0, "-1": 0, "0.5": 0.5, "2": 1, "inf": 1} {
		if got := mustRead(t, Allocate.Request, "progress: "+text).Progress; got != want {
			t.Errorf("%s reads as %v, want %v", text, got, want)
		}
	}
}

func TestOtherBadRequests(t *testing.T) {
	refuses(t, Register.Request, yarn.ErrInvalidAMRequest, map[string]string{
		`host: ` + long(maxHost+1):        "host is 513 bytes",
		`rpc_port: 65536`:                 "rpc_port is 65536",
		`tracking_url: ` + long(maxURL+1): "tracking_url",
		`placement_constraints {}`:        "placement constraint is missing",
	})
	refuses(t, Finish.Request, yarn.ErrInvalidAMRequest, map[string]string{`final_application_status: 9`: "status is 9"})
	refuses(t, RegisterNode.Request, yarn.ErrRefused, map[string]string{
		`resource {}`:                   "node_id is missing",
		`node_id {host: "a/b"}`:         "not a host name",
		`node_id {host: "n1" port: -1}`: "node_id.port is -1",
		aNode:                           "resource is missing",
		aNode + `http_port: -1`:         "http_port is -1",
		aNode + `resource {memory: -5}`: "memory-mb is -5",
	})
	refuses(t, Heartbeat.Request, yarn.ErrRefused, map[string]string{
		``: "node_status is missing",
		`node_status {` + aNode + `containers_statuses {container_id ` + aContainer + `}}`: "container state is missing",
	})
	refuses(t, Start.Request, yarn.ErrRefused, map[string]string{
		`start_container_request {}`:                                  "container_token is missing",
		`start_container_request {container_token {identifier: "a"}}`: "container_launch_context is missing",
	})
	refuses(t, Signal.Request, yarn.ErrRefused, map[string]string{`container_id ` + aContainer + `command: 4`: "command is 4"})
	refuses(t, Move.Request, yarn.ErrRefused, map[string]string{anApp: "target_queue is missing"})
	refuses(t, Apps.Request, yarn.ErrRefused, map[string]string{`limit: -1`: "limit is -1", `application_states: 9`: "states is 9"})
	refuses(t, SetExpiry.Request, yarn.ErrRefused, map[string]string{
		anApp: "application_timeouts is missing",
		anApp + `application_timeouts {expire_time: "soon"}`: `expire_time "soon"`,
	})
}

func TestJavasUnboundedFilterIsEmpty(t *testing.T) {
	const most = "9223372036854775807"
	got := mustRead(t, Apps.Request, "limit: "+most+" start_begin: 0 start_end: "+most+" finish_begin: 0 finish_end: "+most)
	if diff := cmp.Diff(yarn.AppFilter{}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLongTextsAreCutNotRefused(t *testing.T) {
	text := `"start\xff` + strings.Repeat("世", maxDiagnostics) + `end"`
	beat := mustRead(t, Heartbeat.Request, `node_status {`+aNode+`node_health_status {health_report: `+text+`}
		containers_statuses {container_id `+aContainer+`state: C_COMPLETE diagnostics: `+text+`}}`)
	for _, c := range []struct {
		got   string
		limit int
	}{
		{beat.Health.Report, maxHealthReport},
		{beat.Containers[0].Diagnostics, maxDiagnostics},
		{mustRead(t, Finish.Request, `diagnostics: `+text).Diagnostics, maxDiagnostics},
		{mustRead(t, Kill.Request, anApp+`diagnostics: `+text).Value, maxDiagnostics},
	} {
		if len(c.got) > c.limit || !utf8.ValidString(c.got) || !strings.HasPrefix(c.got, "start") || !strings.HasSuffix(c.got, "end") {
			t.Errorf("got %d bytes, %.10q...; want valid text with both ends, within %d", len(c.got), c.got, c.limit)
		}
	}
}
