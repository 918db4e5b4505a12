package rm

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// labelStoreTimeout bounds how long a NameNode that is down holds up the start.
const labelStoreTimeout = 30 * time.Second

// A labelImporter copies the node labels of Hadoop's ResourceManager, at any start at which the cluster has none.
type labelImporter struct {
	from     *hadoopNodeStore // nil if none is named
	settings core.Settings
	loop     *eventLoop
	reader   *clusterReader
	log      *slog.Logger
}

// run is ready only after the import, so that no node can register before it. A failure is logged, and stops nothing.
func (i *labelImporter) run(ctx context.Context, ready func()) error {
	if i.from != nil && i.settings.Sched.Labels && len(i.reader.labels()) == 0 {
		i.importLabels(ctx)
	}
	ready()
	return nil
}

func (i *labelImporter) importLabels(ctx context.Context) {
	reading, cancel := context.WithTimeout(ctx, labelStoreTimeout)
	defer cancel()
	changes, readErr := i.from.labels(reading)
	labelling, replayErr := core.ReplayLabelChanges(changes)
	err := errors.Join(readErr, replayErr)
	change := yarn.LabelChange{Add: labelling.Labels, Replace: labelling.Nodes} // one, so that it is stored whole or not at all
	if i.settings.DistributedLabels {
		change.Replace = nil
	}
	if err == nil && len(change.Add) > 0 {
		_, err = callDurably(ctx, i.loop, core.ChangeLabels{LabelChange: change})
	}
	from := dfs.Describe(i.from.dir)
	switch {
	case err != nil:
		i.log.Error("cannot take over Hadoop's node labels; mend the cause and restart, or add them with `yarn rmadmin`",
			"from", from, "reason", err)
	case len(change.Add) > 0:
		i.log.Warn("took over Hadoop's node labels, as at any start without labels; remove "+labelStoreKey+" to stop that",
			"from", from, "labels", len(change.Add), "nodes", len(change.Replace))
	}
}

// readLabelStore gives nil if none is named.
func readLabelStore(r *conf.Reader) *hadoopNodeStore {
	s := readNodeStore(r, labelStoreKey)
	if s != nil && r.Bool(sched.LabelsKey, false) {
		s.files.WarnIfUnusable(r, labelStoreKey, s.dir, "Hadoop's labels are not taken over, and must be added with `yarn rmadmin`")
	}
	return s
}
