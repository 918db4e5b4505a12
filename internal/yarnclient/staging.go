package yarnclient

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

const (
	// StagingKey is the setting that says where staging directories are made.
	StagingKey = "heddle.client.staging-dir"
	// TempDirKey says where they are made with neither that setting nor a shared fs.defaultFS. Shipped files are not copied there.
	TempDirKey = "heddle.client.tmp-dir"
)

const (
	stagingPrefix = "heddle-staging-"
	// abandonedAfter leaves a slow client time to read what an application has left in its directory.
	abandonedAfter = 24 * time.Hour
	removalTimeout = 30 * time.Second
)

// NewStaging makes an empty directory for one application's files, and returns it open until ctx ends.
//
// Nodes read HDFS as the application's user, so there the directory is closed to all others. They read file:// as their
// own user, who is not known here. Others may therefore enter the directory but not list it, and each file in it must
// have a name that cannot be guessed, or be encrypted. On an object store, only its own policy keeps others out.
func (c *Client) NewStaging(ctx context.Context, s Site) (dfs.Dir, error) {
	dir, err := s.Pool.OpenDir(ctx, s.Staging, s.Credentials())
	if err == nil {
		dir, err = c.makeStaging(ctx, dir)
		if err != nil {
			dir.Close()
		}
	}
	if err != nil {
		return dir, fmt.Errorf("cannot make a staging directory in %s: %w; %s can name another directory",
			dfs.Describe(s.Staging), err, StagingKey)
	}
	return dir, nil
}

func (c *Client) makeStaging(ctx context.Context, root dfs.Dir) (dfs.Dir, error) {
	perm := fs.FileMode(0o700)
	if root.URL.Scheme == "file" {
		perm = 0o711
		if err := root.MkdirAll(root.URL.Path, 0o755); err != nil {
			return root, err
		}
		err := conf.CheckOwners(root.URL.Path, os.Geteuid())
		if _, foreign := errors.AsType[*conf.ForeignDirError](err); foreign {
			err = fmt.Errorf("%w; a shared one must be root's, with mode 1777", err)
		}
		if err != nil {
			return root, err
		}
	}
	c.sweep(ctx, root)
	dir := root
	dir.URL.Path = root.Path(stagingPrefix + randomName())
	return dir, dir.MkdirAll(dir.URL.Path, perm)
}

func randomName() string { return strings.ToLower(rand.Text()) }

// RecordStagingApp puts a file with the application's id in its staging directory, so that sweep can remove the directory
// if both the client and the AM are killed.
func RecordStagingApp(dir dfs.Dir, app string) {
	_ = dir.Put(app, 0o644, func(io.Writer) error { return nil }) // the application may have ended and removed it
}

// sweep removes the staging directories of applications that ended long ago. It skips all that it cannot read or remove.
func (c *Client) sweep(ctx context.Context, root dfs.Dir) {
	dirs, _ := root.ReadDir(root.URL.Path)
	for _, dir := range dirs {
		if !dir.IsDir() || !strings.HasPrefix(dir.Name(), stagingPrefix) {
			continue
		}
		if !storage.IsTimelessDir(root.URL.Scheme, dir) && time.Since(dir.ModTime()) < abandonedAfter {
			continue
		}
		files, _ := root.ReadDir(root.Path(dir.Name()))
		if slices.ContainsFunc(files, func(file fs.FileInfo) bool { return c.endedLongAgo(ctx, file.Name()) }) {
			_ = root.RemoveAll(root.Path(dir.Name()))
		}
	}
}

// endedLongAgo is false for an application that the ResourceManager does not know: it may be another cluster's.
func (c *Client) endedLongAgo(ctx context.Context, app string) bool {
	id, err := yarn.ParseAppID(app)
	if err != nil {
		return false
	}
	report, err := c.RM.App(ctx, id)
	return err == nil && report.State.Ended() && time.Since(report.Finished) >= abandonedAfter
}

// RemoveStaging removes a staging directory, even if ctx has ended. It ignores errors, since a later sweep removes what is left.
func RemoveStaging(ctx context.Context, s Site, dir yarn.URL) {
	if dir.Path == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	if files, err := s.Pool.Open(ctx, dir, s.Credentials()); err == nil {
		_ = files.RemoveAll(dir.Path)
	}
}
