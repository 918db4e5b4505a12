package protocol

import (
	"context"
	"iter"
	"strings"
	"testing"

	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// longHistory has more than Java's clients take by default.
type longHistory struct{ ApplicationsServer }

const longHistoryApps = rpc.DefaultMaxFrame>>16 + 1

func (longHistory) AppPages(context.Context, yarn.AppFilter) iter.Seq2[[]yarn.AppReport, error] {
	return func(yield func([]yarn.AppReport, error) bool) {
		page := []yarn.AppReport{{ID: yarn.AppID{Cluster: 1}, State: yarn.AppKilled, Diagnostics: strings.Repeat("x", 1<<16)}}
		for page[0].ID.Seq = 1; page[0].ID.Seq <= longHistoryApps && yield(page, nil); {
			page[0].ID.Seq++
		}
	}
}

func (longHistory) QueuePages(context.Context, yarn.QueueQuery) iter.Seq2[*yarn.QueueReport, error] {
	return func(yield func(*yarn.QueueReport, error) bool) {
		more := yield(&yarn.QueueReport{Name: "root", Children: []yarn.QueueReport{{Name: "a"}}}, nil)
		for seq := int32(1); more && seq <= 2; seq++ {
			more = yield(&yarn.QueueReport{Name: "root", Apps: []yarn.AppReport{{ID: yarn.AppID{Cluster: 1, Seq: seq}}}}, nil)
		}
	}
}

func TestAClientGetsAllPagesOfAListingOfAnyLength(t *testing.T) {
	var n network
	n.serve(t, "rm:1", rpc.ServerConfig{SpoolDir: t.TempDir()}, func(s *rpc.Server) { ServeApplications(s, nil, longHistory{}) })
	c := closing(t, NewApplicationsClient(n.options("rm:1")))
	apps, err := c.Apps(t.Context(), yarn.AppFilter{})
	if err != nil || len(apps) != longHistoryApps || apps[len(apps)-1].ID.Seq != longHistoryApps {
		t.Errorf("got %d of %d applications, and %v", len(apps), longHistoryApps, err)
	}
	queue, err := c.Queue(t.Context(), yarn.QueueQuery{})
	if err != nil || queue.Name != "root" || len(queue.Children) != 1 || len(queue.Apps) != 2 {
		t.Errorf("got %+v, %v; want one child and two applications", queue, err)
	}
}
