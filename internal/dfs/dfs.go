// Package dfs reads and writes file:// and hdfs:// through one small interface.
//
//	pool := dfs.NewPool(dfs.ReadSettings(r)) // r holds core-site.xml and hdfs-site.xml
//	files, err := pool.Open(ctx, url, user)
//	defer files.Close()
//	info, err := files.Stat(url.Path)
//
// Those who use one HDFS as one user at the same time share a connection. The last to close its FS closes it, so a Pool
// needs no closing. Every wait is bounded, and an error about a NameNode gives its address.
package dfs

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"sync"

	"heddle/internal/yarn"
)

// FS is one file system, as one user sees it. Names are absolute paths. Errors match fs.ErrNotExist and its like.
// Hadoop: FileSystem.
type FS interface {
	Stat(name string) (fs.FileInfo, error)
	// ReadDir describes a link itself, not what it points to.
	ReadDir(name string) ([]fs.FileInfo, error)
	Open(name string) (io.ReadSeekCloser, error)
	// Create makes a new file with exactly these permissions. Its content is safe once Close has succeeded.
	Create(name string, perm fs.FileMode) (io.WriteCloser, error)
	// MkdirAll gives each directory that it makes exactly these permissions, and leaves alone those that exist.
	MkdirAll(name string, perm fs.FileMode) error
	// Rename replaces a file that has the new name.
	Rename(from, to string) error
	// Remove takes one file, or a directory that is empty.
	Remove(name string) error
	// RemoveAll follows no link, and takes a name that does not exist as removed.
	RemoveAll(name string) error
	Close()
}

// A Pool opens file systems.
type Pool struct {
	settings Settings

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// NewPool connects to nothing yet.
func NewPool(settings Settings) *Pool {
	return &Pool{settings: settings, sessions: map[sessionKey]*session{}}
}

// Open returns the file system that holds u, for use until ctx ends. HDFS sees the given user; file:// is used as
// the user of this process.
func (p *Pool) Open(ctx context.Context, u yarn.URL, user string) (FS, error) {
	u = p.settings.Resolve(u)
	if u.Scheme == "file" {
		return Local{}, nil
	}
	addresses, err := p.settings.nameNodes(u)
	if err != nil {
		return nil, err
	}
	return p.join(ctx, sessionKey{strings.Join(addresses, ","), user}), nil
}

func (p *Pool) join(ctx context.Context, key sessionKey) FS {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[key]
	if s == nil {
		s = newSession(key, p.settings)
		p.sessions[key] = s
	}
	s.users++
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { p.leave(s) })
	return &remote{ctx: ctx, cancel: cancel, session: s}
}

func (p *Pool) leave(s *session) {
	p.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(p.sessions, s.key)
	}
	p.mu.Unlock()
	if last {
		s.close()
	}
}
