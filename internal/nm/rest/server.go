// Package rest is a node's HTTP port. It serves the node's status and its containers' logs, on the routes and in the
// form that Hadoop's nodes do, so that one client reads from both. Hadoop: NMWebServices.
package rest

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"heddle/internal/auth"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/listen"
	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/logs"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Node is what the server needs of its node.
type Node struct {
	ID      yarn.NodeID
	LogDirs dirs.Roots
	Policy  listen.WebPolicy
	// Running reports whether a container may still be writing.
	Running func(yarn.ContainerID) bool
	// Rolled shows the logs of a container that are aggregated while it runs.
	Rolled         func(yarn.ContainerID) logs.View
	Filter         *httpauth.Filter
	Users          *identity.Resolver
	VerifyLogToken func(yarn.Token) (auth.NMTokenIdentifier, error)
	// MayView reports whether a user may read an application's logs.
	MayView func(caller rpc.Caller, app yarn.AppID) bool
	IsAdmin func(caller rpc.Caller) bool
	// HideApps leaves out of the status the applications and containers that the caller may not view.
	HideApps bool

	Status func() Status
	Conf   webapp.Conf
	// ResourceManager is the host and port of its pages.
	ResourceManager string
	// LogServer takes the place of those pages for logs that have left the node.
	LogServer logagg.LogServer
	// Scheme is that of every daemon's web port.
	Scheme yarn.Scheme

	log *slog.Logger
}

// Serve answers on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, node Node, log *slog.Logger) error {
	node.log = log
	return listen.ServeHTTP(ctx, listener, node.routes(), node.Policy, log)
}

func (n Node) routes() *webapp.Mux {
	forUsers := new(webapp.Mux)
	n.addStatus(forUsers)
	n.addLinks(forUsers)
	n.addPages(forUsers)

	identified := new(webapp.Mux)
	identified.Mount("/", forUsers, refuseLogTokens)
	identified.HandleFunc("GET /ws/v1/node/containers/{id}/logs", n.serveListing)
	identified.HandleFunc("GET /ws/v1/node/containers/{id}/logs/{file}", n.serveLog)
	identified.HandleFunc("GET /ws/v1/node/containerlogs/{id}/{file}", n.serveLog)
	identified.HandleFunc("GET "+protocol.LogContainersRoute+"{id}", n.serveContainers)

	routes := new(webapp.Mux)
	routes.Mount("/", identified, n.nameFromDoAs, n.identify())
	// Before each request, `yarn logs` sends a HEAD that names no user, and gives up if that is refused.
	alive := func(http.ResponseWriter, *http.Request) {}
	routes.HandleFunc("HEAD /ws/v1/node/containers/{id}/logs", alive)
	routes.HandleFunc("HEAD /ws/v1/node/containers/{id}/logs/{file}", alive)
	return routes
}
