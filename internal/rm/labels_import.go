package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os/user"
	"path"
	"slices"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

const (
	labelStoreKey = "yarn.node-labels.fs-store.root-dir"
	// labelStoreTimeout bounds how long a NameNode that is down holds up the start.
	labelStoreTimeout = 30 * time.Second
	maxLabelFile      = 64 << 20
)

// A hadoopLabelStore is where Hadoop's ResourceManager has kept its labels. We only ever read it.
type hadoopLabelStore struct {
	dir   yarn.URL
	files dfs.Settings
}

// readLabelStore gives nil if none is named.
func readLabelStore(c *conf.Config, r *conf.Reader) *hadoopLabelStore {
	if r.String(labelStoreKey, "") == "" {
		return nil
	}
	dir := dfs.ReadURL(r, labelStoreKey)
	withHDFS, err := c.With("hdfs-site.xml")
	if err != nil {
		r.Fail(labelStoreKey, err.Error(), "correct that file")
		return nil
	}
	files := dfs.ReadSettings(withHDFS.Reader())
	if r.Bool(sched.LabelsKey, false) {
		files.WarnIfUnusable(r, labelStoreKey, dir, "Hadoop's labels are not taken over, and must be added with `yarn rmadmin`")
	}
	return &hadoopLabelStore{files.Resolve(dir), files}
}

// adoptLabels takes over Hadoop's labels, if we have none, before any node can register.
func (d *activeServices) adoptLabels(store *hadoopLabelStore) service.Func {
	return func(ctx context.Context, ready func()) error {
		if store != nil && d.settings.core.Sched.Labels && len(d.labels()) == 0 {
			d.importLabels(ctx, store)
		}
		ready()
		return nil
	}
}

func (d *activeServices) importLabels(ctx context.Context, store *hadoopLabelStore) {
	reading, cancel := context.WithTimeout(ctx, labelStoreTimeout)
	defer cancel()
	changes, err := store.read(reading)
	change := sumOf(changes)
	if d.settings.core.NodesLabel {
		change.Replace = nil
	}
	if err == nil && len(change.Add) > 0 {
		_, err = callDurably(ctx, d.loop, core.ChangeLabels{LabelChange: change})
	}
	switch from := dfs.Describe(store.dir); {
	case err != nil:
		d.log.Error("cannot take over Hadoop's node labels; mend the cause and restart, or add them with `yarn rmadmin`", "from", from, "reason", err)
	case len(change.Add) > 0:
		d.log.Warn("took over Hadoop's node labels, as at any start without labels; remove "+labelStoreKey+" to stop that",
			"from", from, "labels", len(change.Add), "nodes", len(change.Replace))
	}
}

// read gives what Hadoop would replay: its last mirror, and the edits since.
func (s *hadoopLabelStore) read(ctx context.Context) ([]yarn.LabelChange, error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	files, err := dfs.NewPool(s.files).Open(ctx, s.dir, self.Username)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	in := func(name string) string { return path.Join(s.dir.Path, name) }
	mirror, err := readChanges(files, in("nodelabel.mirror"), wire.LabelMirror)
	if mirror == nil && err == nil { // Hadoop was stopped between two renames
		mirror, err = readChanges(files, in("nodelabel.mirror.old"), wire.LabelMirror)
	}
	edits, editsErr := readChanges(files, in("nodelabel.editlog"), wire.LabelEdits)
	return append(mirror, edits...), cmp.Or(err, editsErr)
}

// readChanges finds none in a file that is not there.
func readChanges(files dfs.FS, name string, decode func([]byte) ([]yarn.LabelChange, error)) ([]yarn.LabelChange, error) {
	file, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxLabelFile+1))
	if len(data) > maxLabelFile {
		return nil, fmt.Errorf("%s is longer than %d bytes", name, maxLabelFile)
	}
	changes, decodeErr := decode(data)
	if err = cmp.Or(err, decodeErr); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return changes, nil
}

// sumOf makes one change of many, so that they are stored whole or not at all.
func sumOf(changes []yarn.LabelChange) (sum yarn.LabelChange) {
	given := map[yarn.NodeID]string{}
	for _, change := range changes {
		sum.Add = slices.DeleteFunc(append(sum.Add, change.Add...), func(l yarn.Label) bool { return slices.Contains(change.Remove, l.Name) })
		hosts := map[string]bool{} // a host's entry overrules what was said earlier of its nodes
		for _, n := range change.Replace {
			hosts[n.Node.Host] = hosts[n.Node.Host] || n.Node.Port == 0
		}
		maps.DeleteFunc(given, func(id yarn.NodeID, label string) bool {
			return hosts[id.Host] || slices.Contains(change.Remove, label)
		})
		for _, n := range change.Replace {
			given[n.Node] = n.Label
		}
	}
	for id, label := range given {
		sum.Replace = append(sum.Replace, yarn.NodeLabel{Node: id, Label: label})
	}
	return sum
}
