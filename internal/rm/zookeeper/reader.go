package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"

	"github.com/go-zookeeper/zk"
)

// A Reader is a session that changes nothing, and so may look at Hadoop's znodes. It must be closed.
type Reader struct {
	session *Session
	stop    func() bool
}

// NewReader logs in. The session ends with ctx, which fails every request that is waiting.
func NewReader(ctx context.Context, settings Settings, log *slog.Logger) (*Reader, error) {
	s, err := connect(ctx, settings, log, func(_ context.Context, s *Session) error {
		if err := s.addLogins(); err != nil {
			return err
		}
		_, _, err := s.conn.Exists("/") // the first answer shows that there is a session
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Reader{session: s, stop: context.AfterFunc(ctx, s.Close)}, nil
}

// Close ends the session.
func (r *Reader) Close() {
	r.stop()
	r.session.Close()
}

// Read gives a znode's data, and the names of its children. An error may match fs.ErrNotExist or fs.ErrPermission.
func (r *Reader) Read(znode string) (data []byte, children []string, err error) {
	data, stat, err := r.session.conn.Get(znode)
	if err == nil && stat.NumChildren > 0 {
		children, _, err = r.session.conn.Children(znode)
	}
	switch {
	case err == nil:
		return data, children, nil
	case errors.Is(err, zk.ErrNoNode):
		return nil, nil, fs.ErrNotExist
	case errors.Is(err, zk.ErrNoAuth):
		return nil, nil, fmt.Errorf("%w: the znode's ACL does not let %s read it", fs.ErrPermission, r.session.describeLogin())
	}
	return nil, nil, r.session.explain(err)
}

// Names lists one folder of Heddle's records.
func (r *Reader) Names(folder string) ([]string, error) {
	_, names, err := r.Read(r.session.pathOf(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// HadoopIsActive reports whether one of Hadoop's ResourceManagers holds the lock of this cluster's election.
func (r *Reader) HadoopIsActive() (bool, error) {
	found, _, err := r.session.conn.Exists(r.session.hadoopLock)
	if err != nil {
		return false, r.session.explain(err)
	}
	return found, nil
}

// Path gives the whole path of a znode that a setting names, below any chroot.
func (s Settings) Path(znode string) string { return path.Join("/", s.chroot, znode) }

// Root is the znode that holds Heddle's state. It is empty without failover.
func (s Settings) Root() string { return s.root }
