package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/user"
	"path"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

const (
	labelStoreKey     = "yarn.node-labels.fs-store.root-dir"
	attributeStoreKey = "yarn.node-attribute.fs-store.root-dir"
	maxNodeStoreFile  = 64 << 20
)

// A hadoopNodeStore is a folder in which Hadoop's ResourceManager has kept its node labels, or its centralized attributes. It is only
// ever read. Hadoop: AbstractFSNodeStore.
type hadoopNodeStore struct {
	dir   yarn.URL
	files dfs.Settings
	login *kerberos.Login
}

// readNodeStore gives nil if the setting names none.
func readNodeStore(r *conf.Reader, key string) *hadoopNodeStore {
	if r.String(key, "") == "" {
		return nil
	}
	dir := dfs.ReadURL(r, key)
	withHDFS, err := r.Config().With("hdfs-site.xml")
	if err != nil {
		r.Fail(key, err.Error(), "correct that file")
		return nil
	}
	files := dfs.ReadSettings(withHDFS.Reader())
	return &hadoopNodeStore{dir: files.Resolve(dir), files: files}
}

// defaultNodeStore is where Hadoop keeps a store that no setting names. Hadoop: FileSystemNodeLabelsStore.getDefaultFSNodeLabelsRootDir.
func (s Settings) defaultNodeStore(folder string) (*hadoopNodeStore, error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	name := self.Username
	if s.kerberos {
		name = s.identity.Names.ShortOrWhole(s.account.Principal)
	}
	dir := yarn.URL{Scheme: "file", Port: -1, Path: "/tmp/hadoop-yarn-" + name + "/" + folder}
	return &hadoopNodeStore{dir: dir, files: dfs.ReadSettings(s.source.Reader())}, nil
}

func (s *hadoopNodeStore) labels(ctx context.Context) ([]yarn.LabelChange, error) {
	return readNodeChanges(ctx, s, "nodelabel", wire.LabelMirror, wire.LabelEdits)
}

func (s *hadoopNodeStore) attributes(ctx context.Context) ([]yarn.AttributeChange, error) {
	return readNodeChanges(ctx, s, "nodeattribute", wire.AttributeMirror, wire.AttributeEdits)
}

// readNodeChanges gives what Hadoop would replay: its last snapshot, which it calls the mirror, and the edits since.
func readNodeChanges[C any](
	ctx context.Context, s *hadoopNodeStore, name string, decodeMirror, decodeEdits func([]byte) ([]C, error),
) ([]C, error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	files, err := dfs.NewPool(s.files).Open(ctx, s.dir, storage.Credentials{User: self.Username, Login: s.login})
	if err != nil {
		return nil, err
	}
	defer files.Close()
	base := path.Join(s.dir.Path, name)
	mirror, err := readChangesIn(files, base+".mirror", decodeMirror)
	if mirror == nil && err == nil { // Hadoop was stopped between two renames
		mirror, err = readChangesIn(files, base+".mirror.old", decodeMirror)
	}
	edits, editsErr := readChangesIn(files, base+".editlog", decodeEdits)
	return append(mirror, edits...), cmp.Or(err, editsErr)
}

// readChangesIn finds none in a file that is not there.
func readChangesIn[C any](files storage.FS, name string, decode func([]byte) ([]C, error)) ([]C, error) {
	file, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, readErr := io.ReadAll(io.LimitReader(file, maxNodeStoreFile+1))
	if len(data) > maxNodeStoreFile {
		return nil, fmt.Errorf("%s is longer than %d bytes", name, maxNodeStoreFile)
	}
	changes, decodeErr := decode(data)
	if err := cmp.Or(readErr, decodeErr); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return changes, nil
}
