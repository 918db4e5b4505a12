package rm

import (
	"os"
	"path/filepath"
	"testing"
)

// On HDFS without DataNodes, every other record would keep a takeover waiting too.
func TestALaterStartReadsNoFurtherThanAnUnreadableEpoch(t *testing.T) {
	s := newSwitchingSite(t)
	ok(t, s.read().Write(t.Context()))
	s.hadoop.SetEpoch(4)
	s.hadoop.AddApp(2)
	s.save()
	ok(t, os.Remove(filepath.Join(s.dir, "hadoop", s.hadoop.File("EpochNode"))))
	ok(t, s.start(false))
	s.save()
	wantError(t, s.start(false), "accepted since")
}
