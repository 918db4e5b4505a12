package nm

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"heddle/internal/protocol"
)

func TestARangeOfARolledLogSaysWhereItStarts(t *testing.T) {
	root := t.TempDir() + "/root"
	c := startCluster(t, map[string]string{
		"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root, prefix + "log-aggregation.debug-enabled": "true",
		prefix + "log-aggregation.roll-monitoring-interval-seconds": "1", prefix + "log-aggregation.num-log-files-per-app": "1",
	})
	const lineSize = 4096
	am := c.am(1)
	grant := am.grant()
	grant.LogAggregation.RolledInclude = "stdout"
	ok(t, am.try(grant, shell(`i=0; while :; do printf '%-4095d\n' \$i; i=\$((i+1)); sleep 0.05; done >><LOG_DIR>/stdout`)))
	get := func(bytes string) (status, offset int) {
		const path = "http://127.0.0.1:%d/ws/v1/node/containers/%s/logs/stdout?range=%s"
		reply, err := http.Get(fmt.Sprintf(path, c.registrations[0].HTTPPort, grant.ID, bytes))
		ok(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		offset, _ = strconv.Atoi(reply.Header.Get(protocol.LogOffsetHeader))
		if reply.StatusCode != http.StatusOK || err != nil { // the log is not there yet, or has rolled during the read
			return reply.StatusCode, 0
		}
		for at := (lineSize - offset%lineSize) % lineSize; at+lineSize <= len(body); at += lineSize {
			if line := strings.TrimSpace(string(body[at : at+lineSize])); line != strconv.Itoa((offset+at)/lineSize) {
				t.Fatalf("at %d is the line %.100q", offset+at, line)
			}
		}
		return reply.StatusCode, offset
	}
	eventually(t, "the log's start is deleted", func() bool {
		_, offset := get("0-100000000")
		return offset > 0
	})
	ok(t, os.Rename(root, root+".gone"))
	eventually(t, "the node's own part is read without the store", func() bool {
		_, offset := get("0-100000000")
		return offset > 0
	})
	for _, bad := range []string{"", "5", "9-1", "-1-2", "a-b"} {
		if status, _ := get(bad); status != http.StatusBadRequest {
			t.Errorf("the range %q gives %d", bad, status)
		}
	}
}
