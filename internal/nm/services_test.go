package nm

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestAMsAndContainersLearnTheShufflePort(t *testing.T) {
	c := startCluster(t, map[string]string{prefix + "aux-services": "mapreduce_shuffle,celeborn", "mapreduce.shuffle.port": "0"})
	m := c.am(1)
	unknownService := yarn.ContainerLaunchContext{ServiceData: map[string][]byte{"celeborn": nil}}
	wantRefusal(t, m.try(m.grant(), unknownService), yarn.ErrInvalidAuxService, "celeborn")

	grant := m.grant()
	result, err := m.Start(t.Context(), []yarn.StartRequest{
		{Launch: shell("echo $NM_AUX_SERVICE_mapreduce_shuffle >$DIR/meta"), Token: c.containerTokenKeys.ContainerToken(grant, nil)},
	})
	ok(t, err)
	wantEnd(t, c.awaitEnd(t, grant.ID), 0, "")
	meta := result.ServiceMeta["mapreduce_shuffle"]
	if got := read(t, c.dir+"/meta"); len(meta) != 4 || got != base64.StdEncoding.EncodeToString(meta) {
		t.Fatalf("the ApplicationMaster is told %v, and the container %q", meta, got)
	}
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", binary.BigEndian.Uint32(meta)))
	ok(t, err)
	ok(t, conn.Close())
}

func TestOtherSiteFilesAreReadButNotAudited(t *testing.T) {
	dir := t.TempDir()
	ok(t, conf.Write(dir+"/yarn-site.xml", map[string]string{prefix + "aux-services": "mapreduce_shuffle", prefix + "nonsense": "1"}))
	for port, wantErr := range map[string]bool{"70000": true, "0": false} {
		ok(t, conf.Write(dir+"/mapred-site.xml", map[string]string{"mapreduce.shuffle.port": port, "yarn.log.server.url": "x"}))
		config, err := conf.Load(dir, nil)
		ok(t, err)
		if _, err = ParseSettings(config); wantErr {
			wantError(t, err, "mapred-site.xml:")
			continue
		}
		warnings, auditErr := conf.Audit(config, conf.NodeManager)
		ok(t, err, auditErr)
		if len(warnings) != 1 || warnings[0].At.Name != prefix+"nonsense" {
			t.Errorf("warnings: %v", warnings)
		}
	}
}
