package rm

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"time"

	"heddle/internal/membudget"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// All long reads, over RPC and HTTP, share one budget of memory. Those that go through the history of ended applications may
// take a minute when many run at once. They are confined to one part of it, so that they cannot shut out a scrape of the
// metrics or a search by tag.
const (
	historyBudget = 48 << 20
	generalBudget = 32 << 20

	// longListings is how many RPC listings of the history may grow beyond longReply at once. Such a reply is gathered
	// on disk. They share the processors, so more at once would be no faster, and would only take more disk.
	longListings = 2
)

// A readCost is the memory that a read needs, in bytes for each thing in the cluster.
type readCost struct {
	perApp, perNode, perQueue int
	perQueueInPartition       int
	perContainer              int // of app
	app                       yarn.AppID
	bytes                     int  // whatever the size of the cluster
	history                   bool // the read may go through all ended applications
}

// baseCost is charged to every read. It covers one page in its three forms: as read, as reports, and as encoded.
const baseCost = 512 << 10

// pointerCost is for an item in a list of pointers, whose capacity may be twice its length.
const pointerCost = 16

func (c readCost) of(counts core.ObjectCounts) int {
	perQueue := c.perQueue + c.perQueueInPartition*counts.Partitions
	return baseCost + c.bytes + c.perApp*counts.Apps + c.perNode*counts.Nodes + perQueue*counts.Queues + c.perContainer*counts.Containers
}

type readBudget struct {
	history, general *membudget.Budget
	longListings     chan struct{}
}

func newReadBudget() readBudget {
	processors := make(membudget.Processors, max(runtime.GOMAXPROCS(0)/2, 1))
	return readBudget{
		history:      membudget.NewBudget(historyBudget, processors),
		general:      membudget.NewBudget(generalBudget, processors),
		longListings: make(chan struct{}, longListings),
	}
}

// readerKey is the context key of an HTTP request's membudget.Reader.
type readerKey struct{}

// admit waits until the budget has enough memory free for a read. An HTTP request keeps its share until its response has
// been sent, so for that release does nothing.
func (r *clusterReader) admit(ctx context.Context, c readCost) (reader *membudget.Reader, release func(), err error) {
	reader, overHTTP := ctx.Value(readerKey{}).(*membudget.Reader)
	release = func() {}
	if !overHTTP {
		reader = membudget.NewReader(nil) // RPC's replies are sent only once they are complete
		release = reader.Release
	}
	budget := r.budget.general
	if c.history {
		budget = r.budget.history
	}
	var counts core.ObjectCounts
	r.loop.read(func(core *core.Core) { counts = core.CountObjects(c.app) })
	err = reader.Admit(ctx, budget, c.of(counts))
	if err != nil {
		return nil, nil, errReadAbandoned
	}
	return reader, release, nil
}

var errReadAbandoned = yarn.ErrRetriable.Errorf("the read was given up, since its caller has gone or the ResourceManager is stopping")

// budgeted gives each request the membudget.Reader that admit charges. While a response waits for a slow client, the
// request gives up its processor, and it is dropped if other reads wait too long for its memory.
func (r *clusterReader) budgeted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		reader := membudget.NewReader(func() {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // else the port's own deadline ends the write
		})
		defer reader.Release()
		paced := &pacedWriter{ResponseWriter: w, reader: reader}
		defer func() {
			if paced.dropped {
				r.log.Warn("too many readers wait for memory; dropped the slowest", "path", request.URL.Path, "from", request.RemoteAddr)
				panic(http.ErrAbortHandler) // in case the handler has taken no notice
			}
		}()
		next.ServeHTTP(paced, request.WithContext(context.WithValue(request.Context(), readerKey{}, reader)))
	})
}

// A pacedWriter tells the budget whenever its request is waiting for the client.
type pacedWriter struct {
	http.ResponseWriter
	reader  *membudget.Reader
	dropped bool
}

func (w *pacedWriter) Write(body []byte) (n int, err error) {
	err = w.reader.AwaitPeer(func() (err error) {
		n, err = w.ResponseWriter.Write(body)
		return err
	})
	w.dropped = errors.Is(err, membudget.ErrDropped)
	return n, err
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
