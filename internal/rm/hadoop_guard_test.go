package rm

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/pb/recoverypb"
	hadoop "heddle/internal/rm/hadoopstore/hadoopstoretest"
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

func TestTheGuardRefusesAStateThatHadoopHasMovedOnFrom(t *testing.T) {
	for name, afterGoingBack := range map[string]func(hadoop.Store){
		"ended":   func(s hadoop.Store) { s.AddApp(1, hadoop.Ended(recoverypb.RMAppStateProto_RMAPP_FINISHED)) },
		"retried": func(s hadoop.Store) { s.AddAttempt(1, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSwitchingSite(t)
			ok(t, s.read().Write(t.Context()))
			ok(t, s.start(false))
			s.hadoop.SetEpoch(4)
			afterGoingBack(s.hadoop)
			s.save()
			wantError(t, s.start(false), "another attempt: "+hadoop.ID(1).String(), "state.db away", GiveUpFlag)
			ok(t, s.start(true))
			ok(t, s.start(false))
		})
	}
}
