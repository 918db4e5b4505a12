// Package mapreduce is the shuffle service of MapReduce, and Tez's variant of it. Reducers and Tez's tasks fetch map output from it.
//
// A fetcher asks over HTTP for one partition of several maps, and signs its URL with the job's secret. A map's index
// says where in its data file the partition lies, and those bytes go out untouched. Hadoop: ShuffleHandler.
package mapreduce

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// A Server serves the map output of the jobs that it has been told of.
type Server struct {
	settings    Settings
	listener    net.Listener
	roots       func() dirs.Roots
	log         *slog.Logger
	outputs     *cache
	connections atomic.Int64

	mu   sync.RWMutex
	jobs map[string]job
}

type job struct {
	dirs.Owner
	secret []byte
}

// NewServer makes a server that will answer on listener.
func NewServer(settings Settings, listener net.Listener, roots func() dirs.Roots, log *slog.Logger) *Server {
	return &Server{
		settings: settings, listener: listener, roots: roots, log: log,
		outputs: newCache(settings.indexCacheBytes), jobs: map[string]job{},
	}
}

// Meta is the port, which is how an ApplicationMaster learns it.
func (s *Server) Meta() []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(listen.Number(s.listener)))
}

// StartApp takes the job's secret from its token: an identifier, then the password, then more that is not needed.
func (s *Server) StartApp(owner dirs.Owner, token []byte) error {
	r := bytes.NewReader(token)
	_, err := auth.ReadText(r, r.Len())
	var secret []byte
	if err == nil {
		secret, err = auth.ReadText(r, r.Len())
	}
	if err == nil && len(secret) == 0 {
		err = errors.New("its password is empty")
	}
	if err != nil {
		return fmt.Errorf("not a job token: %w; write it with ShuffleHandler.serializeServiceData", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[jobID(owner.App)] = job{owner, secret}
	return nil
}

// EndApp forgets the job's secret. Its indexes leave the cache as others come.
func (s *Server) EndApp(app yarn.AppID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.jobs, jobID(app))
}

func (s *Server) job(id string) (job, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j, ok := s.jobs[id]
	return j, ok
}

func jobID(app yarn.AppID) string { return "job" + strings.TrimPrefix(app.String(), "application") }

// overLimitKey is the key, in a connection's context, of whether it came when mapreduce.shuffle.max.connections were
// open already.
type overLimitKey struct{}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	encryption, err := s.settings.TLS.Config(s.log)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:     http.HandlerFunc(s.serveHTTP),
		ReadTimeout: 30 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: s.settings.idleTimeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			open := s.connections.Add(1)
			return context.WithValue(ctx, overLimitKey{}, s.settings.maxConnections > 0 && open > s.settings.maxConnections)
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.connections.Add(-1)
			}
		},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	bounded := listen.BoundHTTP(s.listener, listen.MaxShuffleConnections, encryption, s.log)
	if err := server.Serve(bounded); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
