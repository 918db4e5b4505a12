package rm

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/auth"
	"heddle/internal/pb/recoverypb"
	"heddle/internal/protocol/wire"
	hadoop "heddle/internal/rm/hadoopstore/hadoopstoretest"
	"heddle/internal/rm/store"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// A switchingSite has a store of Hadoop's on the local file system, with one running application.
type switchingSite struct {
	t      *testing.T
	dir    string
	hadoop hadoop.Store
	values map[string]string
}

func newSwitchingSite(t *testing.T) *switchingSite {
	s := &switchingSite{t: t, dir: t.TempDir(), hadoop: hadoop.New(), values: map[string]string{}}
	s.hadoop.AddApp(1)
	s.hadoop.AddAttempt(1, 1)
	s.save()
	return s
}

func (s *switchingSite) save() {
	maps.Copy(s.values, s.hadoop.WriteFiles(s.t, filepath.Join(s.dir, "hadoop")))
}

var discard = slog.New(slog.DiscardHandler)

func (s *switchingSite) read() *Import {
	s.t.Helper()
	state, err := configure(s.t, s.dir, s.values).ReadHadoopState(s.t.Context(), discard)
	ok(s.t, err)
	return state
}

// start opens the state as the daemon does, and closes it again.
func (s *switchingSite) start(giveUp bool) error {
	manager := New(configure(s.t, s.dir, s.values), discard)
	manager.GuardHadoopState(giveUp)
	settings := manager.settings.store
	settings.Guard = manager.guard.bind(s.t.Context())
	state, _, err := store.Open(settings, nil, discard)
	if err != nil {
		return err
	}
	return state.Close()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func TestAnImportedApplicationGoesOnThoughItsNodeIsSlowToReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSwitchingSite(t)
		token := s.hadoop.AddToken(7, time.Now().Add(time.Hour))
		s.hadoop.AddApp(2, hadoop.Ended(recoverypb.RMAppStateProto_RMAPP_KILLED))
		s.save()
		state := s.read()
		ok(t, store.Import(state.settings.store, nil, &state.Imported, discard))
		r := startRig(t, s.dir, s.values)
		time.Sleep(40 * time.Second) // a Java node tries every 30

		am := hadoop.AM(1, 1)
		task := yarn.NewContainerID(am.Attempt, 2, 2)
		var containers []yarn.NodeContainer
		for _, id := range []yarn.ContainerID{am, task} {
			containers = append(containers, yarn.NodeContainer{ContainerStatus: running(yarn.Container{ID: id, Size: yarn.Size(1024, 1)})})
		}
		r.node(hadoop.AMNode.Port, containers...)
		signed := auth.NewSecretManager(auth.Keys{Current: hadoop.AMRMKey}).AMRMToken(am.Attempt)
		identity, err := r.applicationMasters.authenticate(signed.Identifier)
		ok(t, err)
		if string(identity.Password) != string(signed.Password) {
			t.Error("the AM's token has another password")
		}
		m := &fakeAM{rig: r, id: am.Attempt.App, ctx: rpc.WithCaller(context.Background(), rpc.Caller{Parsed: identity.Parsed})}
		granted := m.register().allocate(asking(1)).Allocated
		if len(granted) != 1 || granted[0].ID.Epoch() != 300 {
			t.Errorf("granted %+v, want one container of epoch 300", granted)
		}
		if report := r.report(m.id); report.Attempt.Number != 1 || report.Usage.Containers != 3 || report.Queue != "root.default" {
			t.Errorf("the application is %+v", report)
		}
		if report := r.report(hadoop.ID(2)); report.State != yarn.AppKilled {
			t.Errorf("the ended application is %+v", report)
		}
		_, err = r.delegations.Verify(token)
		ok(t, err)
	})
}

func TestAnImportNamesWhatWouldFailAtTheStart(t *testing.T) {
	s := newSwitchingSite(t)
	s.hadoop.AddApp(2, func(p *recoverypb.ApplicationStateDataProto) { p.ApplicationSubmissionContext.Queue = new("gone") })
	s.save()
	faults := s.read().Faults
	if len(faults) != 1 || faults[0].Record != hadoop.ID(2).String() || !strings.Contains(faults[0].Reason, "queue gone") {
		t.Errorf("the faults are %+v", faults)
	}
}

func TestAnImportFindsTheParentOfAnAutoCreatedQueue(t *testing.T) {
	const capacity = "yarn.scheduler.capacity."
	for rule, override := range map[string]string{"u:%user:users.%user": "false", "u:%user:users.%specified": "true"} {
		s := newSwitchingSite(t)
		maps.Copy(s.values, map[string]string{
			capacity + "root.queues": "default,users", capacity + "root.default.capacity": "50", capacity + "root.users.capacity": "50",
			capacity + "root.users.auto-create-child-queue.enabled": "true",

			capacity + "queue-mappings": rule, capacity + "queue-mappings-override.enable": override,
		})
		s.hadoop.AddApp(2, func(p *recoverypb.ApplicationStateDataProto) { p.ApplicationSubmissionContext.Queue = new("ann") })
		s.save()
		state := s.read()
		if len(state.Faults) > 0 || state.Apps[0].Queue != "root.default" || state.Apps[1].Queue != "root.users.ann" {
			t.Errorf("%s: the queues are %s and %s, and the faults %+v", rule, state.Apps[0].Queue, state.Apps[1].Queue, state.Faults)
		}
	}
}

func TestAnImportBringsLabels(t *testing.T) {
	s := newSwitchingSite(t)
	s.values["yarn.node-labels.enabled"] = "true"
	s.values[labelStoreKey] = s.dir
	add, err := wire.AddLabels.Request.Marshal(nil, yarn.LabelChange{Add: []yarn.Label{{Name: "gpu", Exclusive: true}}})
	ok(t, err)
	mirror := filepath.Join(s.dir, "nodelabel.mirror")
	ok(t, os.WriteFile(mirror, protowire.AppendBytes(nil, add), 0o644))
	if labels := s.read().Labelling.Labels; len(labels) != 1 || labels[0].Name != "gpu" {
		t.Errorf("the labels are %v", labels)
	}
	ok(t, os.WriteFile(mirror, []byte("garbage"), 0o644))
	if faults := s.read().Faults; len(faults) != 1 || !strings.Contains(faults[0].Reason, mirror) {
		t.Errorf("the faults are %+v", faults)
	}
}

func TestAnImportBringsNodeAttributes(t *testing.T) {
	s := newSwitchingSite(t)
	s.values[attributeStoreKey] = s.dir
	record := func(op yarn.AttributeOp, list string) []byte {
		hosts := []yarn.HostAttributes{{Host: "a", Attributes: attributes(list)}}
		data, err := wire.ChangeAttributes.Request.Marshal(nil, yarn.AttributeChange{Op: op, Hosts: hosts})
		ok(t, err)
		return protowire.AppendBytes(nil, data)
	}
	log := filepath.Join(s.dir, "nodeattribute.editlog")
	ok(t, os.WriteFile(filepath.Join(s.dir, "nodeattribute.mirror"), record(yarn.AttributesReplace, "old ssd"), 0o644))
	ok(t, os.WriteFile(log, append([]byte{0, 0, 0, 1}, record(yarn.AttributesRemove, "old")...), 0o644))
	if hosts := s.read().Attributes; len(hosts) != 1 || len(hosts[0].Attributes) != 1 || hosts[0].Attributes[0].Key.Name != "ssd" {
		t.Errorf("the attributes are %v", hosts)
	}
	ok(t, os.WriteFile(log, []byte("garbage"), 0o644))
	if faults := s.read().Faults; len(faults) != 1 || !strings.Contains(faults[0].Reason, log) {
		t.Errorf("the faults are %+v", faults)
	}
	s.values[attributeStoreKey] = "hdfs://host:port/attributes" // which stops no daemon
	if faults := s.read().Faults; len(faults) != 1 || !strings.Contains(faults[0].Reason, "host or port is not valid") {
		t.Errorf("the faults are %+v", faults)
	}
}

func TestAnImportWaitsForHadoopToStop(t *testing.T) {
	s := newSwitchingSite(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	s.values[prefix+"address"] = listener.Addr().String()
	state := s.read()
	wantError(t, state.Write(t.Context()), "is running at")
	ok(t, listener.Close())
	s.hadoop.SetEpoch(4)
	s.save()
	wantError(t, state.Write(t.Context()), "has started while")
	ok(t, s.read().Write(t.Context()))
}

func TestAnImportWritesNothingInHadoopsStore(t *testing.T) {
	s := newSwitchingSite(t)
	link := filepath.Join(s.dir, "link")
	ok(t, os.Symlink(filepath.Join(s.dir, "hadoop/FSRMStateRoot"), link))
	s.values["heddle.resourcemanager.state-dir"] = filepath.Join(link, "heddle")
	_, err := configure(t, s.dir, s.values).ReadHadoopState(t.Context(), discard)
	wantError(t, err, "inside Hadoop's store")

	s.values["heddle.resourcemanager.state-dir"] = filepath.Join(s.dir, "hadoop") // beside it
	ok(t, s.read().Write(t.Context()))
	ok(t, s.start(false))
}

func TestTheGuardHoldsUntilTheImport(t *testing.T) {
	s := newSwitchingSite(t)
	for range 2 {
		wantError(t, s.start(false), hadoop.ID(1).String(), "heddle state import -D heddle.resourcemanager.state-dir="+s.dir, GiveUpFlag)
	}
	ok(t, s.read().Write(t.Context()))
	ok(t, s.start(false))

	s.hadoop.SetEpoch(4) // Hadoop was started by mistake, and accepted nothing
	s.save()
	ok(t, s.start(false))

	s.hadoop.SetEpoch(5) // the site went back, and now switches again
	s.hadoop.AddApp(2)
	s.save()
	wantError(t, s.start(false), "accepted since Heddle's state was made: "+hadoop.ID(2).String()+".", "state.db away")
	ok(t, s.start(true))
	ok(t, s.start(false))

	s.values[prefix+"store.class"] = "com.example.Unreadable"
	ok(t, s.start(false))
}

func TestGivingUpIsNeededOnce(t *testing.T) {
	s := newSwitchingSite(t)
	ok(t, s.start(true))
	ok(t, s.start(false))
}

func TestTheGuardDoubtsWhatItCannotRead(t *testing.T) {
	s := newSwitchingSite(t)
	s.hadoop[hadoop.AppKey(1)] = []byte("garbage")
	s.save()
	wantError(t, s.start(false), hadoop.ID(1).String()+" (unreadable)")
	s.values[prefix+"store.class"] = "com.example.Unreadable"
	wantError(t, s.start(false), "cannot read Hadoop's state", GiveUpFlag)
	ok(t, s.start(true))
	ok(t, s.start(false))
}

func TestTheGuardLetsOtherStartsThrough(t *testing.T) {
	for name, prepare := range map[string]func(*switchingSite){
		"no store": func(s *switchingSite) { ok(t, os.RemoveAll(filepath.Join(s.dir, "hadoop"))) },
		"only ended applications": func(s *switchingSite) {
			s.hadoop.AddApp(1, hadoop.Ended(recoverypb.RMAppStateProto_RMAPP_KILLED))
			s.save()
		},
		"state from a release without the guard": func(s *switchingSite) { startRig(t, s.dir, s.values).stop() },
	} {
		s := newSwitchingSite(t)
		prepare(s)
		if err := s.start(false); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
