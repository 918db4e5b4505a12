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

// All long reads, over RPC and HTTP, share one budget of memory. Those that go through the history may take a minute when
// many run at once, so they have a part of it to themselves, and cannot shut out a scrape or a search by tag.
const (
	historyBudget = 48 << 20
	generalBudget = 32 << 20

	// longListings is how many RPC replies may be gathering on disk from the history, beyond their first bytes. They
	// share the processors, so more at once would be no faster, and would only take more disk.
	longListings = 2
)

// A readCost is the memory that a read needs, in bytes for each thing in the cluster.
type readCost struct {
	perApp, perNode, perQueue int
	perQueueInPartition       int
	perContainer              int // of app
	app                       yarn.AppID
	history                   bool // it may go through all of that
}

// baseCost is what every read is charged for a page, as it is read, as it is described and as it is encoded.
const baseCost = 512 << 10

// pointerCost is for a list of pointers, which may have room for as many again.
const pointerCost = 16

func (c readCost) of(census core.Census) int {
	perQueue := c.perQueue + c.perQueueInPartition*census.Partitions
	return baseCost + c.perApp*census.Apps + c.perNode*census.Nodes + perQueue*census.Queues + c.perContainer*census.Containers
}

type readBudget struct {
	history, general *membudget.Budget
	longListings     chan struct{}
}

func newReadBudget() readBudget {
	processors := make(membudget.Processors, max(runtime.GOMAXPROCS(0)/2, 1))
	return readBudget{
		history: membudget.NewBudget(historyBudget, processors), general: membudget.NewBudget(generalBudget, processors),
		longListings: make(chan struct{}, longListings),
	}
}

type readerKey struct{}

// admit waits until the budget has room for a read. An HTTP request keeps its room until its answer has been sent, so for
// that release does nothing.
func (d *activeServices) admit(ctx context.Context, c readCost) (reader *membudget.Reader, release func(), err error) {
	reader, overHTTP := ctx.Value(readerKey{}).(*membudget.Reader)
	release = func() {}
	if !overHTTP {
		reader = membudget.NewReader(nil) // RPC's replies are sent only once they are complete
		release = reader.Release
	}
	budget := d.budget.general
	if c.history {
		budget = d.budget.history
	}
	var census core.Census
	d.loop.read(func(core *core.Core) { census = core.Census(c.app) })
	if err := reader.Admit(ctx, budget, c.of(census)); err != nil {
		return nil, nil, errReadAbandoned
	}
	return reader, release, nil
}

var errReadAbandoned = yarn.ErrRetriable.Errorf("the read was given up, since its caller has gone or the ResourceManager is stopping")

// budgeted lets a request be admitted to the budget, and takes its processor away while its answer waits for the client.
func (d *activeServices) budgeted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reader := membudget.NewReader(func() {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // else the port's own deadline ends the write
		})
		defer reader.Release()
		paced := &pacedWriter{ResponseWriter: w, reader: reader}
		defer func() {
			if paced.dropped {
				d.log.Warn("too many readers wait for memory; dropped the slowest", "path", r.URL.Path, "from", r.RemoteAddr)
				panic(http.ErrAbortHandler) // in case the handler has taken no notice
			}
		}()
		next.ServeHTTP(paced, r.WithContext(context.WithValue(r.Context(), readerKey{}, reader)))
	})
}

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
