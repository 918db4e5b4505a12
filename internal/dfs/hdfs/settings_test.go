package hdfs

import (
	"fmt"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func TestWhichNameNodesAURLMeans(t *testing.T) {
	s := ReadSettings(readerOf("dfs.nameservices=prod, single,empty", "dfs.ha.namenodes.prod=a,\n b",
		"dfs.namenode.rpc-address.prod.a=nn1:9000", "dfs.namenode.rpc-address.prod.b= nn2 ", "dfs.namenode.rpc-address.single=hdfs://nn3:1"))
	for u, want := range map[yarn.URL]string{
		{Host: "prod"}:             "nn1:9000,nn2:8020",
		{Host: "prod", Port: 8020}: "nn1:9000,nn2:8020",
		{Host: "single"}:           "nn3:1",
		{Host: "other", Port: -1}:  "other:8020",
		{Host: "::1", Port: 9000}:  "[::1]:9000",
		{Host: "empty"}:            "dfs.ha.namenodes.empty",
	} {
		service, err := s.nameserviceOf(u)
		if got := strings.Join(service.addresses, ","); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%v: got %q, %v; want %q", u, got, err, want)
		}
	}
}

func TestASettingThatCannotBeFollowedIsNamed(t *testing.T) {
	for _, setting := range []string{
		"dfs.client.retry.policy.spec=1000,often", keyReplace + "policy=SOMETIMES", "dfs.client.failover.resolve-needed.ha=true",
		"dfs.client.datanode-restart.timeout=soon", "dfs.client.failover.max.attempts=-1",
	} {
		r := readerOf(setting, "dfs.client.retry.policy.enabled=true", "dfs.nameservices=ha", "dfs.ha.namenodes.ha=a",
			"dfs.namenode.rpc-address.ha.a=nn")
		ReadSettings(r)
		key, _, _ := strings.Cut(setting, "=")
		if said := fmt.Sprint(r.Warnings(), r.Err()); !strings.Contains(said, key) {
			t.Errorf("%s: got %s", setting, said)
		}
	}
}
