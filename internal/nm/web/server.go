// Package web is a node's HTTP port. It serves containers' logs, on the route and in the form that Hadoop's nodes do,
// so that one client reads from both.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// Node is what the server needs of its node.
type Node struct {
	ID      yarn.NodeID
	LogDirs dirs.Roots
	// Names are those that the node answers to while it is bound to loopback, beside localhost and its addresses.
	Names []string
	// Running reports whether a container may still be writing.
	Running func(yarn.ContainerID) bool
	// MayView reports whether a user, who is empty if the request names none, may read an application's logs.
	MayView func(user string, app yarn.AppID) bool
}

// Serve answers on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, node Node, log *slog.Logger) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /ws/v1/node/containers/{id}/logs/{file}", node.serveLog)
	var handler http.Handler = routes
	if IsLoopback(listener) {
		handler = node.refuseForeignHosts(routes)
	}
	server := &http.Server{
		Handler: handler, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// IsLoopback reports whether only this machine can reach a TCP listener.
func IsLoopback(listener net.Listener) bool { return listener.Addr().(*net.TCPAddr).IP.IsLoopback() }

// refuseForeignHosts keeps a web page from reading logs by pointing its own name at 127.0.0.1.
func (n Node) refuseForeignHosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n.isOwnName(r.Host) {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, "this node listens on loopback, and does not answer to that host name", http.StatusForbidden)
		}
	})
}

func (n Node) isOwnName(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	for _, name := range n.Names {
		if strings.EqualFold(host, name) {
			return true
		}
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
