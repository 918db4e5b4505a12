package rm

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"heddle/internal/yarn"
)

// attributes reads "java=17 nm.yarn.io/os=linux".
func attributes(text string) (list yarn.NodeAttributes) {
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		list = append(list, yarn.NodeAttribute{Key: yarn.ParseAttributeKey(key), Value: value})
	}
	return list
}

func (r *rig) changeAttributes(op yarn.AttributeOp, hostsAndAttributes ...string) error {
	change := yarn.AttributeChange{Op: op}
	for _, text := range hostsAndAttributes {
		host, list, _ := strings.Cut(text, ":")
		change.Hosts = append(change.Hosts, yarn.HostAttributes{Host: host, Attributes: attributes(list)})
	}
	defer synctest.Wait()
	return r.admin.ChangeAttributes(as("ann"), change)
}

func (r *rig) wantAttributes(want string, hosts ...string) {
	r.t.Helper()
	listed, err := r.clients.HostAttributes(as("ann"), hosts)
	ok(r.t, err)
	got := strings.NewReplacer(yarn.PrefixCentralized+"/", "", "(STRING)", "").Replace(fmt.Sprint(listed))
	if got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func askingFor(id int64, notEqual bool, key string, values ...string) yarn.AllocateRequest {
	target := yarn.AttributeTarget{Key: yarn.ParseAttributeKey(key), Values: values}
	return yarn.AllocateRequest{SchedulingRequests: []yarn.SchedulingRequest{{
		RequestID: id, Size: yarn.Size(1024, 1), Count: 2,
		Constraint: &yarn.Constraint{Scope: yarn.ScopeNode, Attributes: []yarn.AttributeTarget{target}, NotEqual: notEqual},
	}}}
}

func (m *fakeAM) wantHosts(request yarn.AllocateRequest, want string) {
	m.t.Helper()
	var hosts []string
	for _, c := range m.allocate(request).Allocated {
		hosts = append(hosts, c.Node.Host)
	}
	if got := strings.Join(hosts, " "); got != want {
		m.t.Errorf("got containers on %q, want %q", got, want)
	}
}

func TestAttributesPlaceContainers(t *testing.T) {
	withRig(t, map[string]string{"yarn.scheduler.skip.node.multiplier": "1000"}, func(r *rig) {
		ok(t, r.changeAttributes(yarn.AttributesAdd, "127.0.0.1:java=17")) // before its node has registered
		r.nodeOn("127.0.0.1", 1)
		r.register(yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: "127.0.0.2", Port: 1}, Attributes: new(attributes("nm.yarn.io/os=bsd"))})
		m := r.submit("default").register()
		m.wantHosts(askingFor(1, false, "java", "11", "17"), "127.0.0.1 127.0.0.1")
		m.wantHosts(askingFor(2, true, "java", "17"), "127.0.0.2 127.0.0.2")
		m.wantHosts(askingFor(3, false, "nm.yarn.io/os", "bsd"), "127.0.0.2 127.0.0.2")

		m.wantHosts(askingFor(4, false, "java", "21"), "")
		r.want(r.ask("GET /ws/heddle/internal/why/"+m.id.String(), ""), 200, "PLACEMENT_CONSTRAINT", "rm.yarn.io/java", "will not help")
		ok(t, r.changeAttributes(yarn.AttributesAdd, "127.0.0.1:java=21"))
		m.wantHosts(yarn.AllocateRequest{}, "127.0.0.1 127.0.0.1")
		r.want(r.ask("GET nodes/127.0.0.1:1", ""), 200,
			`"nodeAttributeInfo":[{"name":"java","prefix":"rm.yarn.io","type":"STRING","value":"21"}]`)
	})
}

func TestAttributesChangeWholeAndSurviveARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		ok(t, r.changeAttributes(yarn.AttributesAdd, "a:java=17 ssd", "b:java=8", "c:old"))
		ok(t, r.changeAttributes(yarn.AttributesReplace, "b:disk=hdd", "c:"))
		ok(t, r.changeAttributes(yarn.AttributesRemove, "a:ssd"))
		const want = "[{a [java=17]} {b [disk=hdd]}]"
		for _, bad := range []string{"b:java", "b:nm.yarn.io/disk", "b:disk=a/b", "b:disk disk", "b:-disk"} {
			refused(t, r.changeAttributes(yarn.AttributesRemove, "a:java", bad), yarn.ErrRefused)
		}
		unknown := yarn.AttributeChange{Op: yarn.AttributesReplace, Hosts: []yarn.HostAttributes{{Host: "a"}}, OnlyKnown: true}
		refused(t, r.admin.ChangeAttributes(as("ann"), unknown), yarn.ErrRefused)
		r.wantAttributes(want)
		r.stop()
		r = startRig(t, r.dir, nil)
		r.wantAttributes(want)
		r.wantAttributes("[{b [disk=hdd]}]", "b", "z")
	})
}

func TestOnlyAnAdministratorChangesAttributes(t *testing.T) {
	withRig(t, map[string]string{"yarn.acl.enable": "true", "yarn.admin.acl": "boss"}, func(r *rig) {
		if err := r.changeAttributes(yarn.AttributesAdd, "a:ssd"); err == nil {
			t.Error("the change was made")
		}
		r.wantAttributes("[]")
	})
}

func TestANodeReportsOnlyDistributedAttributes(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		n := r.node(1)
		for i, c := range []struct {
			reported string
			accepted bool
			want     string
		}{
			{"nm.yarn.io/os=bsd", true, "[{127.0.0.1 [nm.yarn.io/os=bsd]}]"},
			{"trusted=yes", false, "[{127.0.0.1 [nm.yarn.io/os=bsd]}]"},
			{"", true, "[]"},
		} {
			answer, err := r.resourceTracker.Heartbeat(as("yarn"), yarn.NodeHeartbeatRequest{
				ID: n.id, ResponseID: int32(i), Health: yarn.Health{Healthy: true}, Attributes: new(attributes(c.reported)),
			})
			synctest.Wait()
			if err != nil || answer.AttributesAccepted != c.accepted || strings.Contains(answer.Diagnostics, "prefix") == c.accepted {
				t.Errorf("%s: got %+v, %v", c.reported, answer, err)
			}
			r.wantAttributes(c.want)
		}
	})
}
