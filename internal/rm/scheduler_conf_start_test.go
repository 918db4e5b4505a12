package rm

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/store"
)

// saveQueues gives Hadoop a configuration store on the local file system, whose newest file has default and one more queue.
func (s *switchingSite) saveQueues(number int, queue string) {
	dir := filepath.Join(s.dir, "schedconf")
	s.values[schedconf.StoreKey] = "fs"
	s.values["yarn.scheduler.configuration.fs.path"] = "file://" + dir
	text := capacityText("root.queues=default,"+queue, "root.default.capacity=50", "root."+queue+".capacity=50")
	ok(s.t, os.MkdirAll(dir, 0o700))
	ok(s.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s.%d", CapacityFile, number)), []byte(text), 0o600))
	ok(s.t, os.WriteFile(filepath.Join(dir, CapacityFile+".9.tmp"), []byte("<unconfirmed"), 0o600))
}

// startQueues opens the state as the daemon does, and gives the children of root.
func (s *switchingSite) startQueues(source QueueSource) (string, error) {
	return s.openQueues(s.choosing(source))
}

func (s *switchingSite) choosing(source QueueSource) Settings {
	manager := New(configure(s.t, s.dir, s.values), discard)
	ok(s.t, manager.GuardHadoopQueues(source))
	return manager.settings
}

func (s *switchingSite) openQueues(settings Settings) (string, error) {
	settings.loadQueuesAtOpen(s.t.Context(), discard)
	state, _, err := store.Open(settings.store, nil, discard)
	if err != nil {
		return "", err
	}
	return settings.revision.Values[capacityRoot+"queues"], state.Close()
}

func (s *switchingSite) wantQueues(source QueueSource, want string) {
	s.t.Helper()
	if got, err := s.startQueues(source); err != nil || got != want {
		s.t.Fatalf("got the queues %q and %v, want %q", got, err, want)
	}
}

func (s *switchingSite) wantNoStart(parts ...string) {
	s.t.Helper()
	_, err := s.startQueues("")
	wantError(s.t, err, parts...)
}

func TestNoStartLosesHadoopsQueuesInSilence(t *testing.T) {
	for _, recovery := range []string{"true", "false"} {
		s := newSwitchingSite(t)
		s.values[prefix+"recovery.enabled"] = recovery
		s.saveQueues(1, "etl")
		for range 2 { // a refusal leaves no state that would let the next start pass
			s.wantNoStart("differ from those in capacity-scheduler.xml", "heddle state import", "--queues-from file")
		}
		state := s.read()
		ok(t, state.CheckVacant(t.Context()))
		ok(t, state.Write(t.Context()))
		wantError(t, state.CheckVacant(t.Context()), "never overwrites")
		s.wantQueues("", "default,etl")

		s.saveQueues(2, "ml")
		s.wantNoStart("have been changed since", "root.ml.capacity", "--queues-from hadoop", "--queues-from store")
		s.wantQueues(FromStore, "default,etl")
		s.wantQueues("", "default,etl")
		s.wantQueues(FromHadoop, "default,ml")
		s.wantQueues(FromFile, "default")
		s.wantQueues("", "default")
	}
}

func TestAStateFromBeforeMutableQueuesGoesOnFromTheFile(t *testing.T) {
	s := newSwitchingSite(t)
	ok(t, s.start(true))
	s.saveQueues(1, "etl")
	s.wantQueues("", "default")
	s.wantQueues("", "default")
}

func TestUnreadableQueuesOfHadoopsStopAFirstStartAndAnImport(t *testing.T) {
	s := newSwitchingSite(t)
	s.saveQueues(1, "<")
	s.wantNoStart("cannot read Hadoop's queues", "--queues-from file")
	if state := s.read(); len(state.Faults) != 1 || state.SchedulerConf != nil {
		t.Errorf("the import has the faults %v", state.Faults)
	}
	s.wantQueues(FromFile, "default")
}

func TestStoredQueuesAreCheckedAndNotLeftBehind(t *testing.T) {
	s := newSwitchingSite(t)
	s.saveQueues(1, "etl")
	s.wantQueues(FromHadoop, "default,etl")
	wantError(t, configure(t, s.dir, s.values).checkNoQueuesLeftBehind(), "failover would lose the queues", "-getconf")
	unreachable := configure(t, s.dir, s.values)
	unreachable.store.Dir = os.DevNull
	ok(t, unreachable.checkNoQueuesLeftBehind())

	s.values[capacityRoot+"etl.state"] = "ASLEEP"
	s.wantNoStart("version 1 of the stored queues does not load", "ASLEEP")
	wantError(t, configure(t, s.dir, s.values).CheckStart(t.Context(), true).Err, "stored queues does not load")
}

func TestAnUnknownStoreIsRefused(t *testing.T) {
	_, _, err := ParseSettings(conf.FromMap(map[string]string{schedconf.StoreKey: "LevelDB"}))
	wantError(t, err, "is not a store")
}

func TestAStandbysChoiceOfQueuesDoesNotUndoLaterChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSwitchingSite(t)
		s.saveQueues(1, "etl")
		standby := s.choosing(FromFile)
		time.Sleep(time.Hour)
		s.wantQueues(FromHadoop, "default,etl")
		if got, err := s.openQueues(standby); err != nil || got != "default,etl" {
			t.Errorf("the standby took over with the queues %q and %v", got, err)
		}
	})
}
