package rm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/rm/hadoopstore"
	"heddle/internal/rm/schedconf"
)

// readSchedulerConf takes over the queues in Hadoop's configuration store. The rest of the import then places applications in them.
func (i *Import) readSchedulerConf(ctx context.Context, now time.Time) error {
	s := &i.settings
	if from := s.hadoopConfStore(); from != nil {
		err := i.takeQueues(ctx, from, now)
		switch {
		case err == nil:
		case i.from == nil:
			return fmt.Errorf("%w\nThere is nothing else to import, since %s is not true", err, hadoopstore.RecoveryKey)
		case errors.Is(err, hadoopstore.ErrAbsent):
			i.Notes = append(i.Notes, hadoopstore.Fault{Record: from.String(), Reason: "Hadoop has stored no queues, so they come from the file"})
		default:
			i.Faults = append(i.Faults, hadoopstore.Fault{Record: from.String(), Reason: fmt.Sprintf("%v, so the queues come from the file", err)})
		}
	}
	if s.queues == nil {
		_, _, err := loadQueues(s.source, CapacityFile, s.core.Sched)
		return fmt.Errorf("no queues come from Hadoop's store, and those of the file do not load:\n%w", err)
	}
	return nil
}

func (i *Import) takeQueues(ctx context.Context, from *hadoopstore.ConfStore, now time.Time) error {
	s := &i.settings
	hadoops, err := from.Read(ctx, i.log)
	if err != nil {
		return err
	}
	queues, _, err := loadQueues(WithStoredQueues(s.source, hadoops.Values), CapacityFile, s.core.Sched)
	if err := errors.Join(err, hadoops.Values.CheckSize()); err != nil {
		return fmt.Errorf("the queues in Hadoop's store do not load: %w", err)
	}
	s.queues = queues
	change := schedconf.Change{Version: hadoops.Version, Time: now, User: s.ownUser(), Action: schedconf.ActionImport}
	i.SchedulerConf = &schedconf.Commit{Revision: hadoops, Change: change}
	i.QueuesFrom = from.String()
	return nil
}

// checkNoStoredQueues is CheckVacant for an import of nothing but the queues, without failover.
func (i *Import) checkNoStoredQueues() error {
	stored, err := i.settings.store.PeekSchedulerConf()
	if stored != nil {
		return fmt.Errorf("there are queues of Heddle's in %s already, which an import never overwrites; to put Hadoop's in their place, "+
			"start the ResourceManager once with %s %s", i.To, QueuesFromFlag, FromHadoop)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", i.To, err)
	}
	return i.settings.store.CheckOwner()
}

// checkQueuesUnchanged fails if Hadoop's queues are no longer as they were read.
func (i *Import) checkQueuesUnchanged(ctx context.Context) error {
	if i.SchedulerConf == nil {
		return nil
	}
	now, err := i.settings.hadoopConfStore().Read(ctx, i.log)
	if err == nil && !bytes.Equal(now.HadoopDigest, i.SchedulerConf.Revision.HadoopDigest) {
		return errors.New("the queues in Hadoop's store have been changed while they were read; stop its ResourceManager, and import again")
	}
	return err
}
