package rm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/hadoopstore"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// QueuesFromFlag settles which queues a ResourceManager with a mutable configuration starts with. It takes a QueueSource.
const QueuesFromFlag = "--queues-from"

// A QueueSource is a value of QueuesFromFlag.
type QueueSource string

// The sources. The first two make a new version of the stored configuration.
const (
	FromFile   QueueSource = "file"
	FromHadoop QueueSource = "hadoop"
	FromStore  QueueSource = "store"
)

// A queuesGuard keeps a start from losing the queues in Hadoop's configuration store. That store never changes under Heddle, so
// each version has a digest of it, and only a later change counts. Queues that were stored without a digest are not guarded.
type queuesGuard struct {
	source QueueSource // the operator's choice, until a start has used it
	chosen time.Time
}

// GuardHadoopQueues makes the ResourceManager refuse a start that would lose queues in Hadoop's store, unless source says what to do.
// Like GuardHadoopState, it is not for a private cluster.
func (r *ResourceManager) GuardHadoopQueues(source QueueSource) error {
	if source != "" && r.settings.mutable == nil {
		return errors.New(QueuesFromFlag + " is only for a configuration in which " + schedconf.StoreKey + " names a mutable store")
	}
	r.settings.queuesGuard = &queuesGuard{source: source, chosen: time.Now()}
	return nil
}

// HasMutableQueues reports whether the queues come from the store, and the queue file gives only their first version.
func (s Settings) HasMutableQueues() bool { return s.mutable != nil }

// HasStoredQueues reports whether this machine's state has queues to start with. It cannot tell with failover.
func (s Settings) HasStoredQueues() bool {
	if s.mutable == nil || s.failover != nil {
		return false
	}
	stored, err := s.store.PeekSchedulerConf()
	return stored != nil || errors.Is(err, store.ErrInUse)
}

// readMutable reads whether the configuration is mutable, and tells the parts that depend on that.
func (s *Settings) readMutable(r *conf.Reader) {
	_, name := schedulerClass(s.source)
	s.mutable = schedconf.ReadSettings(r, name == sched.CapacityScheduler)
	if s.mutable != nil {
		s.core.Sched.MutableQueues = true
		s.store.SchedulerConf = &store.SchedulerConfSettings{Durable: s.mutable.Store != schedconf.InMemory, MaxChanges: s.mutable.MaxChanges}
	}
}

// WithStoredQueues puts the values of a mutable configuration in the place of CapacityFile.
func WithStoredQueues(c *conf.Config, values schedconf.Values) *conf.Config {
	return c.WithValues(c.Path(CapacityFile), values)
}

// fileValues are what the queue file gives as a version.
func fileValues(c *conf.Config) (schedconf.Values, error) {
	values, err := conf.ReadValues(c.Path(CapacityFile))
	if err != nil {
		return nil, err
	}
	withFile, _ := WithStoredQueues(c, values).With(CapacityFile) // the values cannot fail to load
	r := withFile.Reader()
	const root = "yarn.scheduler.capacity.root."
	createsQueues := r.Bool(root+"auto-create-child-queue.enabled", false) || r.Bool(root+"auto-queue-creation-v2.enabled", false)
	if len(r.List(root+"queues", "")) == 0 && !createsQueues {
		return schedconf.Values(values).WithDefaultQueue(), nil
	}
	return values, nil
}

// hadoopConfStore gives nil if Hadoop keeps no queues outside its file and its memory.
func (s Settings) hadoopConfStore() *hadoopstore.ConfStore {
	if s.mutable == nil {
		return nil
	}
	return hadoopstore.ReadConfSettings(s.source.Unrecorded(), s.mutable.Store, hostsOf(s.addresses), s.account.Login)
}

// HadoopQueueStore says where Hadoop keeps the queues under this configuration. It is empty if they are only in the queue file.
func (s Settings) HadoopQueueStore() string {
	if from := s.hadoopConfStore(); from != nil {
		return from.String()
	}
	return ""
}

func (s Settings) ownUser() string {
	return s.identity.Names.ShortOrWhole(loginName(s.account.Principal))
}

// loadQueuesAtOpen arranges that opening s.store puts the stored queues in s, if the configuration is mutable.
func (s *Settings) loadQueuesAtOpen(ctx context.Context, log *slog.Logger) {
	if s.mutable == nil {
		return
	}
	settings := *s.store.SchedulerConf
	settings.Start = func(first bool, stored *schedconf.Revision, damage error) (*schedconf.Commit, error) {
		start := queuesStart{Settings: s, first: first, stored: stored, log: log}
		return start.run(ctx, damage)
	}
	s.store.SchedulerConf = &settings
}

// A queuesStart chooses the queues of one start, or of one term as the active ResourceManager.
type queuesStart struct {
	*Settings
	first  bool
	stored *schedconf.Revision // nil if there is none
	from   QueueSource
	log    *slog.Logger
}

func (q *queuesStart) run(ctx context.Context, damage error) (*schedconf.Commit, error) {
	if q.queuesGuard != nil {
		q.from = q.queuesGuard.source
	}
	// A standby may take over weeks after it was started with the flag.
	if q.from != "" && q.stored != nil && q.stored.Time.After(q.queuesGuard.chosen) {
		q.log.Warn(QueuesFromFlag+" is ignored, since the queues have been changed after this process started", "version", q.stored.Version)
		q.from = ""
	}
	if damage != nil && q.from != FromFile && q.from != FromHadoop {
		return nil, fmt.Errorf("the stored queues cannot be read: %w.\nRestore the state from a backup, or start once with %s %s",
			damage, QueuesFromFlag, FromFile)
	}
	next, err := q.choose(ctx)
	if err != nil {
		return nil, err
	}
	revision := q.stored
	if next != nil {
		revision = &next.Revision
	}
	queues, warnings, err := loadQueues(WithStoredQueues(q.source, revision.Values), CapacityFile, q.core.Sched)
	switch err = errors.Join(err, revision.Values.CheckSize()); {
	case err != nil && next == nil:
		return nil, fmt.Errorf("version %d of the stored queues does not load with the site's settings:\n%w\n"+
			"Put those settings back, or start once with %s %s", revision.Version, err, QueuesFromFlag, FromFile)
	case err != nil:
		return nil, fmt.Errorf("the queues to start with do not load:\n%w", err)
	}
	for _, warning := range warnings {
		q.log.Warn(warning.Error())
	}
	source := "the queues come from the store, and `heddle schedulerconf` changes them"
	if revision.FollowsFile {
		source = "the stored queues follow " + CapacityFile + ", until the first change by `heddle schedulerconf` or REST"
	}
	q.log.Info(source, "version", revision.Version)
	q.queues = queues
	q.revision = revision
	if q.queuesGuard != nil {
		q.queuesGuard.source = ""
	}
	return next, nil
}

// choose gives the version to store, or nil to go on with the stored one.
func (q *queuesStart) choose(ctx context.Context) (*schedconf.Commit, error) {
	hadoops, err := q.readHadoops(ctx)
	if err != nil {
		return nil, err
	}
	commit := func(values schedconf.Values, action string) *schedconf.Commit {
		next := q.stored.Next(values, q.ownUser(), action, time.Now())
		if hadoops != nil {
			next.Revision.HadoopDigest = hadoops.HadoopDigest
		}
		return next
	}
	if q.from == FromHadoop {
		return commit(hadoops.Values, schedconf.ActionImport), nil
	}
	if q.stored != nil && q.from != FromFile {
		switch {
		case hadoops == nil || bytes.Equal(hadoops.HadoopDigest, q.stored.HadoopDigest):
			return q.followFile()
		case q.from == FromStore || maps.Equal(hadoops.Values, q.stored.Values):
			return commit(q.stored.Values, schedconf.ActionKeep), nil
		}
		return nil, fmt.Errorf("the queues in Hadoop's store, in %v, have been changed since Heddle's were made, and differ in %s.\n"+
			"Start once with %s %s to take Hadoop's, or with %[3]s %[5]s to keep Heddle's",
			q.hadoopConfStore(), differences(q.stored.Values, hadoops.Values), QueuesFromFlag, FromHadoop, FromStore)
	}
	values, err := fileValues(q.source)
	if err != nil {
		return nil, err
	}
	hasRunFromFile := !q.first && q.from != FromFile
	if hasRunFromFile {
		q.log.Warn("the state has no stored queues, so their first version comes from " + CapacityFile)
	}
	if hadoops != nil && q.from != FromFile && !maps.Equal(values, hadoops.Values) {
		problem := fmt.Sprintf("the queues in Hadoop's store, in %v, differ from those in %s, in %s",
			q.hadoopConfStore(), CapacityFile, differences(values, hadoops.Values))
		if q.first {
			return nil, fmt.Errorf("%s, and Heddle has none of its own yet.\n"+
				"To keep them, stop Hadoop's ResourceManager and run, as this user: %s\n"+
				"To give them up, start once with %s %s", problem, q.importCommand(), QueuesFromFlag, FromFile)
		}
		q.log.Warn(problem + "; Heddle has run with the file, and goes on from it. To take Hadoop's, start once with " +
			QueuesFromFlag + " " + string(FromHadoop))
	}
	next := commit(values, schedconf.ActionFormat)
	next.Revision.FollowsFile = hasRunFromFile
	return next, nil
}

// followFile gives a version if the stored queues still follow the file, and that has been edited and loads.
func (q *queuesStart) followFile() (*schedconf.Commit, error) {
	if !q.stored.FollowsFile || q.from == FromStore || q.queues == nil {
		return nil, nil
	}
	values, err := fileValues(q.source)
	if err != nil || maps.Equal(values, q.stored.Values) {
		return nil, err
	}
	next := q.stored.Next(values, q.ownUser(), schedconf.ActionFormat, time.Now())
	next.Revision.FollowsFile = true
	return next, nil
}

// readHadoops gives nil if there is nothing to guard. Only a first start depends on Hadoop's store being readable.
func (q *queuesStart) readHadoops(ctx context.Context) (*schedconf.Revision, error) {
	from := q.hadoopConfStore()
	isWanted := q.from == FromHadoop
	isGuarded := q.queuesGuard != nil && (q.stored == nil || q.stored.HadoopDigest != nil)
	switch {
	case from == nil && isWanted:
		return nil, errors.New("there are no queues to take from Hadoop, which has kept them only in memory")
	case from == nil || !isWanted && !isGuarded:
		return nil, nil
	}
	isNeeded := isWanted || q.first && q.stored == nil && q.from != FromFile
	timeout := stampTimeout
	if isNeeded {
		timeout = guardTimeout
	}
	reading, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	hadoops, err := from.Read(reading, q.log)
	switch {
	case err == nil:
		return &hadoops, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case isWanted:
		return nil, err
	case errors.Is(err, hadoopstore.ErrAbsent):
	case isNeeded:
		return nil, fmt.Errorf("%w\nIt may hold queues that %s lacks. Mend that and run `%s`, or start once with %s %s",
			err, CapacityFile, q.importCommand(), QueuesFromFlag, FromFile)
	default:
		q.log.Warn("starting without knowing whether Hadoop's queues have been changed", "cause", err)
	}
	return nil, nil
}

func differences(a, b schedconf.Values) string {
	var keys []string
	for _, edit := range schedconf.Diff(a, b) {
		keys = append(keys, edit.Key)
	}
	return yarn.SomeOf(keys, listedNames)
}

// checkNoQueuesLeftBehind fails if the queues that were stored before failover was switched on differ from the queue file, from
// which ZooKeeper gets its first version.
func (s Settings) checkNoQueuesLeftBehind() error {
	path := s.store.SchedulerConfPath()
	if _, err := os.Lstat(path); s.mutable == nil || err != nil { // with failover, the state directory may be out of this user's reach
		return nil
	}
	stored, err := s.store.PeekSchedulerConf()
	if err != nil {
		return fmt.Errorf("cannot tell whether failover would lose the queues in %s: %w; move it away to go on without them", path, err)
	}
	if values, _ := fileValues(s.source); stored != nil && !stored.FollowsFile && !maps.Equal(values, stored.Values) {
		return fmt.Errorf("failover would lose the queues in %s, which differ from the queue file in %s; run without failover, save "+
			"`heddle schedulerconf -getconf` as every ResourceManager's %s, and then move that state file away",
			path, differences(values, stored.Values), CapacityFile)
	}
	return nil
}

// checkStoredQueues is the part of CheckStart for a mutable configuration.
func (s Settings) checkStoredQueues(m *conf.Machine) {
	if s.mutable == nil {
		return
	}
	if s.failover != nil {
		if err := s.checkNoQueuesLeftBehind(); err != nil {
			m.Stop(schedconf.StoreKey, err.Error(), "")
		}
		return
	}
	stored, err := s.store.PeekSchedulerConf()
	switch {
	case errors.Is(err, store.ErrInUse):
	case err != nil:
		m.Stop(schedconf.StoreKey, fmt.Sprintf("cannot read the stored queues in %s: %v", s.store.SchedulerConfPath(), err), "")
	case stored != nil && (!stored.FollowsFile || s.queues == nil):
		_, _, err := loadQueues(WithStoredQueues(s.source, stored.Values), CapacityFile, s.core.Sched)
		if err != nil {
			m.Stop(schedconf.StoreKey, fmt.Sprintf("version %d of the stored queues does not load: %v", stored.Version, err), "")
		}
	}
}
