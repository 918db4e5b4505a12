// Package hdfs is the storage.FS of hdfs://.
//
// Those who use one HDFS as one user at the same time share a connection. The last to close its FS closes it, so a Client
// needs no closing. Every wait is bounded, and an error about a NameNode gives its address.
package hdfs

import (
	"context"
	"strings"
	"sync"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// A Client implements storage.Client.
type Client struct {
	settings Settings

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// New connects to nothing yet.
func New(settings Settings) *Client {
	return &Client{settings: settings, sessions: map[sessionKey]*session{}}
}

// Open implements storage.Client.
func (c *Client) Open(ctx context.Context, u yarn.URL, credentials storage.Credentials) (storage.FS, error) {
	addresses, err := c.settings.nameNodes(u)
	if err != nil {
		return nil, err
	}
	return c.join(ctx, sessionKey{strings.Join(addresses, ","), credentials.User}), nil
}

func (c *Client) join(ctx context.Context, key sessionKey) storage.FS {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[key]
	if s == nil {
		s = newSession(key, c.settings)
		c.sessions[key] = s
	}
	s.users++
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { c.leave(s) })
	return &remote{ctx: ctx, cancel: cancel, session: s}
}

func (c *Client) leave(s *session) {
	c.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(c.sessions, s.key)
	}
	c.mu.Unlock()
	if last {
		s.close()
	}
}
