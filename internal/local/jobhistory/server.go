// Package jobhistory runs MapReduce's JobHistoryServer for a local cluster, from the first time that a client asks for it.
//
// Clients get the two ports of a Server, which admit whom the cluster's other ports admit. The first request starts Hadoop's
// JVM (jvm.go), and each is passed on to it (rpc.go, web.go). Any user of the machine can connect to that JVM, so it is
// configured to serve only those who know a secret (guard.go).
package jobhistory

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/listen"
	"heddle/internal/rpc"
)

// The settings by which clients and ApplicationMasters find the server.
const (
	AddressKey    = "mapreduce.jobhistory.address"
	WebAddressKey = "mapreduce.jobhistory.webapp.address"
	HTTPPolicyKey = "mapreduce.jobhistory.http.policy"
)

// retryAfter is how long a failed start answers for later requests, since a client repeats its call at once.
const retryAfter = 10 * time.Second

// Settings say where a Server listens, and how it runs the JVM.
type Settings struct {
	Address, WebAddress string // on loopback; a port may be 0
	Access              listen.Access

	ClassPath []string // the cluster's configuration, and Hadoop's jars
	Env       []string
	User      string // whom the pages take their visitor for
	Dir       string // for files with secrets; it is made anew
	LogFile   string
}

// A Server has open ports, and must be run.
type Server struct {
	settings   Settings
	calls, web net.Listener
	log        *slog.Logger

	mu      sync.Mutex
	ctx     context.Context // of Run
	current *jvm            // nil before the first request
	running sync.WaitGroup
}

// Listen opens the ports.
func Listen(ctx context.Context, s Settings, log *slog.Logger) (*Server, error) {
	calls, err := listen.Listen(ctx, s.Address, AddressKey)
	if err != nil {
		return nil, err
	}
	web, err := listen.Listen(ctx, s.WebAddress, WebAddressKey)
	if err != nil {
		return nil, errors.Join(err, calls.Close())
	}
	return &Server{settings: s, calls: calls, web: web, log: log}, nil
}

// Address is the value of AddressKey.
func (s *Server) Address() string { return s.calls.Addr().String() }

// WebAddress is the value of WebAddressKey.
func (s *Server) WebAddress() string { return s.web.Addr().String() }

// Run serves until ctx ends, and returns once the JVM has ended too.
func (s *Server) Run(ctx context.Context) error {
	ports, ctx := errgroup.WithContext(ctx)
	s.ctx = ctx
	ports.Go(func() error {
		server := rpc.NewServer(rpc.ServerConfig{Name: "MapReduce's history server"}, s.log)
		server.Register(protocolName, s.methods())
		return server.Serve(ctx, s.settings.Access.Restrict(s.calls, rpc.Refusal, s.log))
	})
	ports.Go(func() error {
		return listen.ServeHTTP(ctx, s.web, s, listen.WebPolicy{Access: s.settings.Access}, s.log)
	})
	err := ports.Wait()
	s.mu.Lock() // a web request may still be in start
	defer s.mu.Unlock()
	s.running.Wait()
	return err
}

// readyJVM waits until a JVM serves.
func (s *Server) readyJVM(ctx context.Context) (*jvm, error) {
	j, err := s.start()
	if err != nil {
		return nil, err
	}
	select {
	case <-j.started:
		return j, j.failure
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// start starts a JVM, unless one runs or has just failed to start.
func (s *Server) start() (*jvm, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if s.current == nil || s.current.replaceable.Load() {
		j := &jvm{guard: newGuard(), started: make(chan struct{})}
		s.current = j
		s.running.Go(func() { j.run(s.ctx, s.settings, s.log) })
	}
	return s.current, nil
}

// FixLink corrects the link to a job that an ApplicationMaster leaves. For a history server on loopback, Hadoop puts the
// machine's name in it, which may stand for another address. Hadoop: MRWebAppUtil.getApplicationWebURLOnJHSWithoutScheme.
func (s *Server) FixLink(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Port() != strconv.Itoa(int(listen.Number(s.web))) || !strings.HasPrefix(u.Path, jobPages) {
		return link
	}
	return s.linkTo(u.Path)
}

const jobPages = "/jobhistory/job/"

func (s *Server) linkTo(path string) string {
	return (&url.URL{Scheme: "http", Host: s.WebAddress(), Path: path}).String()
}
