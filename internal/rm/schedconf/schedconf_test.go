package schedconf

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"
)

// valuesOf takes "root.etl.capacity=30" and the like.
func valuesOf(settings ...string) Values {
	values := Values{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		values[capacityPrefix+key] = value
	}
	return values
}

func decode(body string) (*Update, error) {
	update := new(Update)
	if strings.HasPrefix(body, "<") {
		return update, xml.Unmarshal([]byte(body), update)
	}
	return update, json.Unmarshal([]byte(body), update)
}

// The first two are what `yarn schedulerconf` sends for one command line.
var bodies = map[string]string{
	"3.5.0": `{"addQueueInfo":[{"queue":"root.b","params":{"state":null,"capacity":"0"}}],"removeQueueInfo":["root.q"],` +
		`"updateQueueInfo":[],"subClusterId":"","globalParams":{"k":"80"}}`,
	"3.4.1": `{"add-queue":{"queue-name":"root.b","params":{"entry":[{"key":"state"},{"key":"capacity","value":"0"}]}},` +
		`"remove-queue":"root.q","subClusterId":"","global":{"entry":{"key":"k","value":"80"}},` +
		`"global-updates":{"entry":{"key":"k","value":"80"}}}`,
	"wrapped": `{"sched-conf":{"add-queue":[{"queue-name":"root.b","params":{"state":"","capacity":0}}],"remove-queue":["root.q"],` +
		`"update-queue":null,"global-updates":[{"entry":[{"key":"k","value":80}]}]}}`,
	"XML": "<sched-conf>\r\n <add-queue><queue-name> root.b </queue-name><params><entry><key>state</key><value/></entry>" +
		"<entry><key>capacity</key><value>0</value></entry></params></add-queue><remove-queue>root.q</remove-queue>" +
		"<global-updates><entry><key>k</key><value>80</value></entry></global-updates></sched-conf>",
}

func TestEveryFormOfABodyReadsTheSame(t *testing.T) {
	want := &Update{
		Remove: []string{"root.q"}, Add: []QueueUpdate{{"root.b", map[string]string{"state": "", "capacity": "0"}}},
		Global: map[string]string{"k": "80"},
	}
	own, err := want.XML()
	if err != nil {
		t.Fatal(err)
	}
	all := maps.Clone(bodies)
	all["own"] = string(own)
	for name, body := range all {
		if got, err := decode(body); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
}

func TestAMistakeInABodyIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		`{"add-queues": []}`:                   `no field "add-queues"`,
		`{"add-queue": {"name": "root.a"}}`:    `no field "name"`,
		`{"add-queue": "root.a"}`:              "should hold named fields",
		`{"remove-queue": {"a": 1}}`:           "should be one string",
		`{"global": {"entry": {"name": "k"}}}`: "takes key and value",
		"<configuration></configuration>":      "send <sched-conf>",
		"<sched-conf><add-queue></sched-conf>": "syntax error",
	} {
		if _, err := decode(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func FuzzUpdate(f *testing.F) {
	for _, body := range bodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		update, err := decode(body)
		if err != nil {
			return
		}
		first := (*Revision)(nil).Next(valuesOf("root.queues=q", "root.q.capacity=100"), "ann", ActionFormat, time.Time{})
		values, _ := update.Apply(first.Revision.Values)
		_ = CheckScope(first.Revision.Values, values, func(string) bool { return true })
		second := first.Revision.Next(values, "ann", ActionUpdate, time.Time{})
		back, err := second.Revision.At(1, []Change{second.Change, first.Change})
		if err != nil || !maps.Equal(back, first.Revision.Values) {
			t.Errorf("going back gave %v and %v", back, err)
		}
	})
}

func TestRemovingAQueueTakesItsKeysAndNoOthers(t *testing.T) {
	before := valuesOf("root.queues=a,ab", "root.a.queues=x", "root.a.x.capacity=100", "root.a.capacity=1", "root.ab.capacity=99")
	before["heddle.queue.root.a.max-wait-ms"] = "5"
	got, err := (&Update{Remove: []string{"root.a"}}).Apply(before)
	if want := valuesOf("root.queues=ab", "root.ab.capacity=99"); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestAQueuesAdministratorStaysWithinIt(t *testing.T) {
	before := valuesOf("root.queues=team,other", "root.team.queues=dev,old", "root.team.old.maximum-applications=5")
	for change, isAllowed := range map[string]bool{
		"root.team.state=STOPPED":                                  true,
		"root.team.dev.capacity=10":                                true,
		"root.team.dev.accessible-node-labels.gpu.capacity=10":     true,
		"root.team.dev.user-settings.a.b.weight=2":                 true,
		"root.team.queues=dev,old,new root.team.new.capacity=0":    true,
		"root.team.queues=dev root.team.old.maximum-applications=": true,

		"root.team.capacity=90":                            false,
		"root.team.maximum-capacity=100":                   false,
		"root.team.accessible-node-labels.gpu.capacity=10": false,
		"root.team.dev.accessible-node-labels=*":           false,
		"root.team.dev.disable_preemption=true":            false,
		"root.team.old.maximum-applications=":              false,
		"root.team.auto-queue-creation-v2.enabled=true":    false,
		"root.team.queues=dev,old,other":                   false,
		"root.team.queues=dev,old,accessible-node-labels":  false,
		"root.queues=other":                                false,
		"root.other.state=STOPPED":                         false,
		"root.teams.state=STOPPED":                         false,
		"queue-mappings=u:%user:dev":                       false,
	} {
		after := maps.Clone(before)
		for key, value := range valuesOf(strings.Fields(change)...) {
			after.set(key, value)
		}
		err := CheckScope(before, after, func(path string) bool { return strings.HasPrefix(path+".", "root.team.") })
		if (err == nil) != isAllowed {
			t.Errorf("%s: got %v", change, err)
		}
	}
}
