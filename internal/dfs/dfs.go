// Package dfs opens the file system that a URL names, as a storage.FS.
//
//	pool := dfs.NewPool(dfs.ReadSettings(r)) // r holds core-site.xml and hdfs-site.xml
//	files, err := pool.Open(ctx, url, storage.Credentials{User: user})
//	defer files.Close()
//	info, err := files.Stat(url.Path)
//
// Each scheme has a package below this one, and a row in schemes.go. Those who open one file system through one Pool share
// what its client keeps, such as connections. The last to close its FS releases that, so a Pool needs no closing.
package dfs

import (
	"context"
	"fmt"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// A Pool opens file systems. It is safe for concurrent use.
type Pool struct {
	settings Settings
	clients  map[string]storage.Client // by scheme
}

// NewPool connects to nothing yet.
func NewPool(settings Settings) *Pool {
	p := &Pool{settings: settings, clients: map[string]storage.Client{}}
	for _, s := range settings.schemes {
		client := s.newClient()
		for _, name := range s.names {
			p.clients[name] = client
		}
	}
	return p
}

// Open returns the file system that holds u, for use until ctx ends. file:// is used as the user of this process, whatever
// the credentials.
func (p *Pool) Open(ctx context.Context, u yarn.URL, credentials storage.Credentials) (storage.FS, error) {
	u = p.settings.Resolve(u)
	client := p.clients[u.Scheme]
	if client == nil {
		client = p.clients[otherSchemes]
	}
	if client == nil {
		return nil, fmt.Errorf("the scheme %q is not supported; use hdfs://, or a file:// path that every node can reach", u.Scheme)
	}
	return client.Open(ctx, u, credentials)
}
