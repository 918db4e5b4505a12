package rm

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func writeNodeSizes(t *testing.T, dir string, values map[string]string) {
	t.Helper()
	prefixed := map[string]string{}
	for key, value := range values {
		prefixed[dynamicPrefix+key] = value
	}
	ok(t, conf.Write(filepath.Join(dir, dynamicResourcesFile), prefixed))
}

func (n *fakeNode) wantSize(when string, want yarn.Resource) {
	n.t.Helper()
	if report, _ := n.reader.node(n.id); report.Size != want {
		n.t.Errorf("%s, %v has %v, want %v", when, n.id, report.Size, want)
	}
}

func TestDynamicResourcesSizeNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeNodeSizes(t, dir, map[string]string{"nodes": "127.0.0.1:1", "127.0.0.1:1.memory": "6144", "127.0.0.1:1.vcores": "6"})
		r := startRig(t, dir, nil)
		n := r.node(1)
		n.wantSize("at start-up", yarn.Size(6144, 6))
		if n.registration.Size != yarn.Size(6144, 6) {
			t.Errorf("the node was told %v", n.registration.Size)
		}
		r.submit("default").register().allocate(asking(3))

		next := map[string]string{
			"nodes": " 127.0.0.1:1,\n127.0.0.1:2", "127.0.0.1:1.memory": "2g", "127.0.0.1:1.vcores": "2", "127.0.0.1:1.overcommittimeout": "1000",
			"127.0.0.1:2.memory": "1024", "127.0.0.1:3.memory": "1024",
		}
		writeNodeSizes(t, dir, next)
		if err := r.admin.RefreshNodeSizes(as("ann")); !strings.Contains(fmt.Sprint(err), dynamicResourcesFile+":") {
			t.Errorf("a bad amount gave %v", err)
		}
		n.wantSize("after a refused refresh", yarn.Size(6144, 6))

		next["127.0.0.1:1.memory"] = "2048"
		writeNodeSizes(t, dir, next)
		ok(t, r.admin.RefreshNodeSizes(as("ann")))
		if told := n.heartbeat().Size; told != yarn.Size(2048, 2) {
			t.Errorf("after the refresh the node was told %v", told)
		}
		n.heartbeatFor(3 * time.Second)
		r.want(r.ask("GET metrics", ""), 200, `"totalMB":2048`, `"allocatedMB":2048`)
		r.node(2).wantSize("when it joins later", yarn.Size(1024, 8))
		for _, warning := range []string{"127.0.0.1:2.vcores: it is not set", "127.0.0.1:3.memory: ignored"} {
			if r.logged.line(warning) == "" {
				t.Errorf("the log lacks %q", warning)
			}
		}

		writeNodeSizes(t, dir, nil)
		ok(t, r.admin.RefreshNodeSizes(as("ann")))
		n.wantSize("once it has left the list", yarn.Size(2048, 2))
		r.node(1).wantSize("once it has registered again", yarn.Size(4096, 4))

		writeNodeSizes(t, dir, map[string]string{"nodes": "worker7"})
		if err := r.admin.RefreshNodeSizes(as("ann")); !strings.Contains(fmt.Sprint(err), "write host:port") {
			t.Errorf("a host without a port gave %v", err)
		}
	})
}
