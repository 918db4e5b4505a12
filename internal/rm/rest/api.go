// Package rest is the ResourceManager's REST API, /ws/v1/cluster, in the formats of Hadoop's RMWebServices.
//
// A request's user becomes the same Caller that a connection's does, and its work is done by the methods that serve
// RPC, so the two cannot differ in what they allow. This package only parses requests and formats answers.
package rest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"heddle/internal/logagg"
	"heddle/internal/protocol"
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/rm/usagereport"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Root is the path that all routes are under.
const Root = "/ws/v1/cluster"

// Daemon is what the routes ask of the ResourceManager, each on behalf of the context's caller.
type Daemon interface {
	protocol.ApplicationsServer
	ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error
	ChangeLabels(ctx context.Context, change yarn.LabelChange) error
	// Denied turns the error of a change into yarn.ErrAccessDenied, if the caller may not modify the application.
	Denied(ctx context.Context, id yarn.AppID, refusal error) error

	// InspectApp gives details beyond an application's report. They are empty if the caller may not view it.
	InspectApp(ctx context.Context, id yarn.AppID) (core.AppInspection, error)
	// InspectedAppPages is AppPages with InspectApp for each.
	InspectedAppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]core.ListedApp, error]
	Node(id yarn.NodeID) (yarn.NodeReport, bool)
	Explain(ctx context.Context, id yarn.AppID) (core.Explanation, error)
	WaitingApps(ctx context.Context, node yarn.NodeID) ([]core.WaitingApp, error)
	WaitingRequests(ctx context.Context, id yarn.AppID, wanted func(priority int32, id int64) bool) (core.WaitingRequests, error)
	// Partitions gives the default one first.
	Partitions() []core.PartitionReport
	// ReadQueues waits until the memory budget admits a walk over the queues, by a caller that keeps keptPerQueue bytes of each.
	ReadQueues(ctx context.Context, keptPerQueue int) (core.QueueReader, error)
	VerifyDelegationToken(token yarn.Token) (delegation.Record, error)
	Totals() (size yarn.Resource, stats yarn.QueueStats)
	SchedulerStatus() SchedulerStatus
	// UsageReport waits until the memory budget admits the report. It has only the usage that the caller may see.
	UsageReport(ctx context.Context, q usagereport.Query) (*usagereport.Report, error)
	// CallerName is the caller's short name.
	CallerName(ctx context.Context) (string, error)
	// RightsOf is what any user may do in a queue.
	RightsOf(ctx context.Context, user, queue string) (yarn.QueueUserACLInfo, error)
}

// Facts are constant for as long as the daemon runs.
type Facts struct {
	Cluster   int64  // its start, as in application ids
	LoginUser string // the short name of its own user
	Scheduler string // sched.Rules.Name
	Types     yarn.ResourceTypes
	MinSize   yarn.Resource
	Scheme    yarn.Scheme // of every daemon's web port
	LogServer logagg.LogServer
	Kerberos  bool // callers have proved their names
}

type api struct {
	Facts
	rm Daemon
}

// Handler serves all that is under Root.
func Handler(rm Daemon, facts Facts) *webapp.Mux {
	a := &api{facts, rm}
	mux := new(webapp.Mux)
	for pattern, route := range a.routes() {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" "+Root+path, route)
		mux.Handle(method+" "+Root+path+"/{$}", route)
	}
	mux.HandleFunc("GET "+UsageRoute+".csv", a.usageCSV)
	mux.Handle("/", webapp.Unknown(mux))
	return mux
}

// routes are keyed by a method and a path under Root.
func (a *api) routes() map[string]webapp.Route {
	const app = "/apps/{app}"
	const attempt = app + "/appattempts/{attempt}"
	return map[string]webapp.Route{
		"GET ":                        a.info,
		"GET /info":                   a.info,
		"GET /metrics":                a.metrics,
		"GET /userinfo":               a.userInfo,
		"GET /appstatistics":          a.statistics,
		"GET /usage":                  a.usage,
		"GET /nodes":                  a.nodes,
		"GET /nodes/{node}":           a.node,
		"POST /nodes/{node}/resource": a.resize,

		"GET /get-rm-node-labels":           a.labelled("nodeLabelsInfo", a.partitions),
		"GET /get-node-labels":              a.labelled("nodeLabelsInfo", a.clusterLabels),
		"GET /nodes/{node}/get-labels":      a.labelled("nodeLabelsInfo", labelsOfNode),
		"GET /get-node-to-labels":           a.labelled("nodeToLabelsInfo", labelsByNode),
		"GET /label-mappings":               a.labelled("labelsToNodesInfo", a.nodesByLabel),
		"POST /add-node-labels":             a.addLabels,
		"POST /remove-node-labels":          a.removeLabels,
		"POST /replace-node-to-labels":      a.relabelNodes,
		"POST /nodes/{node}/replace-labels": a.relabelNode,

		"POST /delegation-token":            a.forTokens(a.getToken),
		"POST /delegation-token/expiration": a.forTokens(a.renewToken),
		"DELETE /delegation-token":          a.forTokens(a.cancelToken),

		"GET /scheduler":                      a.scheduler,
		"GET /scheduler-overview":             a.schedulerOverview,
		"GET /queues/{queue}/access":          a.queueAccess,
		"GET /scheduler/activities":           a.activities,
		"GET /scheduler/app-activities/{app}": a.appActivities,

		"GET /apps":                                     a.apps,
		"POST /apps":                                    a.submit,
		"POST /apps/new-application":                    a.newApplication,
		"GET " + app:                                    a.withApp(a.app),
		"GET " + app + "/appattempts":                   a.withApp(a.attempts),
		"GET " + attempt:                                a.withApp(a.attempt),
		"GET " + attempt + "/containers":                a.withApp(a.containers),
		"GET " + attempt + "/containers/{container}":    a.withApp(a.container),
		"POST /containers/{container}/signal/{command}": a.signal,

		"GET " + app + "/state":           a.withApp(state),
		"PUT " + app + "/state":           a.withApp(a.kill),
		"GET " + app + "/queue":           a.withApp(queue),
		"PUT " + app + "/queue":           a.withApp(a.move),
		"GET " + app + "/priority":        a.withApp(priority),
		"PUT " + app + "/priority":        a.withApp(a.setPriority),
		"GET " + app + "/timeouts":        a.withApp(timeouts),
		"GET " + app + "/timeouts/{type}": a.withApp(timeout),
		"PUT " + app + "/timeout":         a.withApp(a.setTimeout),
	}
}

// An appRoute deals with the application that the path names.
type appRoute func(*http.Request, yarn.AppReport) (webapp.Answer, error)

// withApp looks up the application for an appRoute.
func (a *api) withApp(do appRoute) webapp.Route {
	return func(r *http.Request) (webapp.Answer, error) {
		id, err := yarn.ParseAppID(r.PathValue("app"))
		if err != nil {
			return webapp.Answer{}, err
		}
		report, err := a.rm.App(r.Context(), id)
		if err != nil {
			return webapp.Answer{}, err
		}
		return do(r, report)
	}
}

// asByRPC encodes a value as protobuf and decodes it again, so that it gets the checks and defaults of an RPC call.
func asByRPC[T any, P proto.Message](m wire.Message[T, P], types yarn.ResourceTypes, value T) (T, error) {
	return m.Decode(types, m.Encode(types, value))
}

// number reads a query parameter that is a whole number no smaller than least. It is 0 if it is not given.
func number(r *http.Request, name string, least int64) (int64, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || text != "" && n < least {
		return 0, fmt.Errorf("%s is %.80q; it should be a whole number, %d or more", name, text, least)
	}
	return n, nil
}

func percentOf(amount, whole int64) float32 { return webapp.Percent(float32(amount) / float32(whole)) }
