package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/dfs"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hadoopstore"
	"heddle/internal/rm/store"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// An Import is Hadoop's state, read and converted, and not yet written.
type Import struct {
	From, To   string // From is empty if Hadoop has stored nothing but its queues
	QueuesFrom string // empty unless they come from Hadoop's configuration store
	store.Imported
	Faults, Notes []hadoopstore.Fault // see hadoopstore.State

	from     *hadoopstore.Store // nil if From is empty
	settings Settings
	log      *slog.Logger
}

// HadoopStore says where Hadoop's ResourceManager keeps its state under this configuration. It is empty if that keeps none.
func (s Settings) HadoopStore() string {
	if from := s.hadoopStore(); from != nil {
		return from.String()
	}
	return ""
}

// hadoopStore reads its settings only now, since most starts have no use for them. It gives nil if Hadoop keeps no state.
func (s Settings) hadoopStore() *hadoopstore.Store {
	return hadoopstore.ReadSettings(s.source.Unrecorded(), hostsOf(s.addresses), s.account.Login)
}

func (s Settings) importRules() hadoopstore.Rules {
	rules := hadoopstore.Rules{Core: s.core, Types: s.types(), Kerberos: s.kerberos, Now: time.Now()}
	rules.Core.WebAddress = s.addresses.Web
	return rules
}

// ReadHadoopState reads Hadoop's store, labels and node attributes. It changes nothing, and may run beside Hadoop's ResourceManager.
func (s Settings) ReadHadoopState(ctx context.Context, log *slog.Logger) (*Import, error) {
	from := s.hadoopStore()
	if from == nil && s.hadoopConfStore() == nil {
		return nil, fmt.Errorf("there is nothing to import, since Hadoop's ResourceManager stores no state unless %s is true and its "+
			"store is a durable one; if it ran with other files, name them with --conf", hadoopstore.RecoveryKey)
	}
	i := &Import{From: s.HadoopStore(), To: s.store.Path(), from: from, settings: s, log: log}
	dir, znode := s.store.Dir, ""
	if s.failover != nil {
		dir, znode = "", s.failover.zookeeper.Root()
		i.To = "ZooKeeper at " + znode
		if s.failover.unknownID != nil {
			return nil, s.failover.unknownID
		}
	}
	if err := s.account.LogIn(ctx, log); err != nil {
		return nil, err
	}
	rules := s.importRules()
	if err := i.readSchedulerConf(ctx, rules.Now); err != nil {
		return nil, err
	}
	if from == nil {
		if s.failover == nil {
			i.To = s.store.SchedulerConfPath()
		}
		return i, nil
	}
	if err := from.CheckApart(dir, znode); err != nil {
		return nil, err
	}
	state, err := from.Read(ctx, rules, log)
	if errors.Is(err, hadoopstore.ErrAbsent) {
		err = fmt.Errorf("%w; run the import on the ResourceManager's machine, as its user, and with its configuration", err)
	}
	if err != nil {
		return nil, err
	}
	i.Faults = append(i.Faults, state.Faults...)
	i.Notes = append(i.Notes, state.Notes...)
	i.Imported = store.Imported{
		Stored:   core.Stored{Cluster: state.Newest.Cluster, Epoch: state.FirstEpoch(), Apps: state.Live, Nodes: state.AMNodes()},
		AMRMKeys: state.AMRMKeys, Delegations: state.Delegations, Mark: store.HadoopMark{Stamp: state.Stamp, Newest: state.Newest},
		SchedulerConf: i.SchedulerConf,
	}
	i.keepHistory(state.Ended, rules.Now)
	i.readLabels(ctx)
	i.readAttributes(ctx)
	i.completeQueues()
	i.rehearse(rules.Now)
	return i, ctx.Err()
}

// keepHistory leaves out the ended applications that the ResourceManager would prune at once.
func (i *Import) keepHistory(ended []*core.EndedApp, now time.Time) {
	limits := i.settings.store
	slices.SortStableFunc(ended, func(a, b *core.EndedApp) int { return b.Report.Finished.Compare(a.Report.Finished) })
	tooOld := func(app *core.EndedApp) bool { return now.Sub(app.Report.Finished) > limits.MaxAge }
	all := len(ended)
	i.Ended = slices.DeleteFunc(ended[:min(all, limits.MaxEnded)], tooOld)
	if left := all - len(i.Ended); left > 0 {
		i.Notes = append(i.Notes, hadoopstore.Fault{Record: "ended applications", Reason: fmt.Sprintf(
			"%d are left out, since the history keeps at most %d, for %.0f days", left, limits.MaxEnded, limits.MaxAge.Hours()/24)})
	}
}

func (i *Import) readLabels(ctx context.Context) {
	s := i.settings
	if !s.core.Sched.Labels {
		return
	}
	i.fromNodeStore(s.labelStore, "node-labels", "node labels", func(from *hadoopNodeStore) error {
		changes, err := from.labels(ctx)
		if err == nil {
			i.Labelling, err = core.ReplayLabelChanges(changes)
		}
		return err
	})
	if s.core.DistributedLabels {
		i.Labelling.Nodes = nil
	}
}

func (i *Import) readAttributes(ctx context.Context) {
	r := i.settings.source.Reader()
	named := readNodeStore(r, attributeStoreKey)
	if err := r.Err(); err != nil {
		i.Faults = append(i.Faults, hadoopstore.Fault{Record: attributeStoreKey, Reason: fmt.Sprintf("node attributes are left out: %v", err)})
		return
	}
	i.fromNodeStore(named, "node-attribute", "node attributes", func(from *hadoopNodeStore) error {
		changes, err := from.attributes(ctx)
		if err == nil {
			i.Attributes, err = core.ReplayAttributeChanges(changes)
		}
		return err
	})
}

// fromNodeStore reads the store that a setting names, or else Hadoop's default folder. A failure is a fault.
func (i *Import) fromNodeStore(from *hadoopNodeStore, defaultFolder, what string, read func(*hadoopNodeStore) error) {
	var err error
	if from == nil {
		from, err = i.settings.defaultNodeStore(defaultFolder)
	}
	record := defaultFolder
	if err == nil {
		record = dfs.Describe(from.dir)
		err = read(&hadoopNodeStore{dir: from.dir, files: from.files, login: i.settings.account.Login})
	}
	if err != nil {
		i.Faults = append(i.Faults, hadoopstore.Fault{Record: record, Reason: fmt.Sprintf("%v, so %s are left out", err, what)})
	}
}

// rehearse recovers the state in a core that is then discarded. That gives each application the full path of its queue, and
// shows which would fail at the first start.
func (i *Import) rehearse(now time.Time) {
	s := i.settings
	c := core.New(s.core, s.aclRules, s.queues, i.Stored, now)
	for n := range i.Apps {
		app := &i.Apps[n]
		if view, found := c.App(app.ID, acl.User{Name: app.User}, now); found {
			app.Queue = view.Queue
		}
	}
	for _, write := range c.Turn(now, nil).Writes {
		if write.Ended != nil && write.Ended.Report.State == yarn.AppFailed {
			report := &write.Ended.Report
			i.Faults = append(i.Faults, hadoopstore.Fault{Record: report.ID.String(), Reason: "it would fail at the start: " + report.Diagnostics})
		}
	}
}

// CheckVacant fails if Heddle has state already, or has no safe place for it. It changes nothing.
func (i *Import) CheckVacant(ctx context.Context) error {
	s := i.settings
	switch {
	case s.failover == nil && i.from == nil:
		return i.checkNoStoredQueues()
	case s.failover == nil:
		return s.store.CheckVacant()
	}
	ensemble := s.failover.zookeeper
	if err := cmp.Or(store.CheckNoneLeftBehind(s.store), ensemble.CheckPrivacy(ctx), ensemble.LogIn(ctx, i.log)); err != nil {
		return err
	}
	reader, err := zookeeper.NewReader(ctx, ensemble, i.log)
	if err != nil {
		return err
	}
	defer reader.Close()
	return i.withRemedy(store.CheckSharedVacant(reader.Names))
}

func (i *Import) withRemedy(err error) error {
	if errors.Is(err, store.ErrSharedExists) {
		return fmt.Errorf("%w; start the ResourceManagers to use it, or to import afresh %s", err, i.settings.howToRemoveState())
	}
	return err
}

// CheckStopped fails if a ResourceManager is active, since it would go on changing what is imported.
func (s Settings) CheckStopped(ctx context.Context, log *slog.Logger) error {
	const advice = "stop Hadoop's ResourceManager, and any standby before it, and import again"
	peers := s.addresses.RMs
	if peers == nil {
		peers = []protocol.Settings{s.addresses}
	}
	for _, peer := range peers {
		if conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", peer.Client); err == nil {
			_ = conn.Close()
			return fmt.Errorf("a ResourceManager is running at %s; %s", peer.Client, advice)
		}
	}
	from := s.hadoopStore()
	if from == nil {
		return nil
	}
	if inUse, _ := from.InUse(ctx, log); inUse { // reading the store reports any error
		return fmt.Errorf("a ResourceManager holds the lock on %v; %s. One that was killed keeps a lock in ZooKeeper until its session expires",
			from, advice)
	}
	return nil
}

// Write stores the state for the ResourceManager's first start. If it fails or is interrupted, it can be run again.
func (i *Import) Write(ctx context.Context) error {
	s := i.settings
	if err := s.CheckStopped(ctx, i.log); err != nil {
		return err
	}
	if err := cmp.Or(i.checkUnchanged(ctx), i.checkQueuesUnchanged(ctx)); err != nil {
		return err
	}
	switch {
	case s.failover == nil && i.from == nil:
		return store.ImportSchedulerConf(s.store, i.SchedulerConf, i.log)
	case s.failover == nil:
		return store.Import(s.store, s.types(), &i.Imported, i.log)
	}
	session, err := zookeeper.Connect(ctx, s.failover.zookeeper, i.log)
	if err != nil {
		return err
	}
	defer session.Close()
	waiting, cancel := context.WithTimeout(ctx, s.failover.lockTimeout()) // an import that was killed keeps the lock for a while
	defer cancel()
	term, err := session.Campaign(waiting, "heddle state import")
	if err != nil {
		return fmt.Errorf("%w; stop every ResourceManager, and import again", err)
	}
	defer term.Close()
	defer context.AfterFunc(ctx, term.Close)()
	return i.withRemedy(store.ImportShared(term, s.types(), &i.Imported, i.log))
}

func (i *Import) checkUnchanged(ctx context.Context) error {
	if i.from == nil {
		return nil
	}
	stamp, err := i.from.Stamp(ctx, i.log)
	if err == nil && !slices.Equal(stamp, i.Mark.Stamp) {
		return errors.New("a ResourceManager of Hadoop's has started while its store was read; stop it, and import again")
	}
	return err
}
