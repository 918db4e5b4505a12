package yarnclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A wideCluster has 10,000 nodes. Container n has logs on node 2000n, from 1 to 4, and the ResourceManager lists only the first.
type wideCluster struct {
	endedApp
	where      *yarn.LogNodes // nil for Hadoop's ResourceManager
	hadoop     func(node int) bool
	down, lost int
	asked      atomic.Int64
}

func wideNode(n int) yarn.LogNode {
	return yarn.LogNode{ID: yarn.NodeID{Host: fmt.Sprint("n", n), Port: 1}, HTTP: fmt.Sprintf("n%d:2", n)}
}

func wideContainer(n int) yarn.ContainerID {
	return yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}, 0, int64(n))
}

func (w *wideCluster) NodePages(context.Context, []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error] {
	var nodes []yarn.NodeReport
	for n := range 10000 {
		nodes = append(nodes, yarn.NodeReport{ID: wideNode(n).ID, HTTPAddress: wideNode(n).HTTP, State: yarn.NodeRunning})
	}
	if w.lost > 0 {
		nodes[w.lost].State = yarn.NodeLost
	}
	return func(yield func([]yarn.NodeReport, error) bool) { yield(nodes, nil) }
}

// RoundTrip stands for every web port.
func (w *wideCluster) RoundTrip(r *http.Request) (*http.Response, error) {
	var node int
	_, _ = fmt.Sscanf(r.URL.Host, "n%d:2", &node) // the ResourceManager's does not match
	var logged []yarn.LoggedContainer
	if node > 0 && node%2000 == 0 {
		logged = append(logged, yarn.LoggedContainer{ID: wideContainer(node / 2000)})
	}
	var answer any
	switch path.Dir(r.URL.Path) + "/" {
	case protocol.LogNodesRoute:
		if w.where != nil {
			answer = w.where
		}
	case protocol.LogContainersRoute:
		w.asked.Add(1)
		if w.down > 0 && node == w.down {
			return nil, errors.New("refused")
		}
		if w.hadoop == nil || !w.hadoop(node) {
			answer = logged
		}
	default:
		if len(logged) > 0 && strings.Contains(r.URL.Path, logged[0].ID.String()) {
			answer = logListing{Files: []listedLog{{Name: "stdout"}}}
		}
	}
	reply := httptest.NewRecorder()
	if answer == nil {
		reply.WriteHeader(http.StatusNotFound)
	}
	err := json.NewEncoder(reply).Encode(answer)
	return reply.Result(), err
}

func TestContainersThatTheResourceManagerDoesNotListAreFound(t *testing.T) {
	named := &yarn.LogNodes{Nodes: []yarn.LogNode{wideNode(4000), wideNode(6000), wideNode(8000)}, Complete: true}
	all := func(int) bool { return true }
	for name, c := range map[string]struct {
		cluster *wideCluster
		query   LogQuery
		want    []int64
		asked   int64
		says    []string
	}{
		"all are listed":      {cluster: &wideCluster{where: &yarn.LogNodes{Complete: true}}, want: []int64{1}},
		"the nodes are known": {cluster: &wideCluster{where: named}, want: []int64{1, 2, 3, 4}, asked: 3},
		"after a restart":     {cluster: &wideCluster{where: &yarn.LogNodes{}}, want: []int64{1, 2, 3, 4}, asked: 10000},
		"a known node is down": {
			cluster: &wideCluster{where: named, down: 6000}, want: []int64{1, 2, 4}, asked: 3, says: []string{"n6000:1: no answer"},
		},
		"a node is lost": {
			cluster: &wideCluster{lost: 4000}, want: []int64{1, 3, 4}, asked: 9999,
			says: []string{"n4000:1: it is LOST", "may be missing: " + wideContainer(2).String()},
		},
		"one node is Hadoop's": {
			cluster: &wideCluster{hadoop: func(n int) bool { return n == 8000 }}, want: []int64{1, 2, 3}, asked: 10000,
			says: []string{"n8000:1: it cannot list"},
		},
		"Hadoop's node fills a hole": {
			cluster: &wideCluster{where: named, hadoop: func(n int) bool { return n == 4000 }}, want: []int64{1, 2, 3, 4}, asked: 4,
			says: []string{"n4000:1: it cannot list"},
		},
		"all are Hadoop's": {
			cluster: &wideCluster{hadoop: all}, want: []int64{1}, asked: 100,
			says: []string{"cannot list", "cannot list", "cannot list", "9997 more"},
		},
		"a listed container": {cluster: &wideCluster{}, query: LogQuery{Container: wideContainer(1)}, want: []int64{1}},
		"a container on Hadoop's node": {
			cluster: &wideCluster{where: named, hadoop: all}, query: LogQuery{Container: wideContainer(3)}, want: []int64{3}, asked: 3,
		},
		"one node": {cluster: &wideCluster{}, query: LogQuery{Node: wideNode(6000).ID}, want: []int64{3}, asked: 1},
	} {
		t.Run(name, func(t *testing.T) {
			first := wideNode(2000)
			c.cluster.only = yarn.ContainerReport{ID: wideContainer(1), State: yarn.ContainerComplete, Node: first.ID, NodeHTTP: first.HTTP}
			client, site := connectTo(t, c.cluster, map[string]string{})
			client.http.Transport = c.cluster
			c.query.App = wideContainer(1).Attempt.App
			c.query.Wants = func(string) bool { return true }
			var got []int64
			outcome, err := client.NewLogReader(site.Logs, c.query).Read(t.Context(), func(f LogFile) error {
				got = append(got, f.Container.Seq())
				return nil
			})
			if asked := c.cluster.asked.Load(); err != nil || !slices.Equal(got, c.want) || asked != c.asked {
				t.Errorf("found %v by asking %d nodes (%v), want %v and %d", got, asked, err, c.want, c.asked)
			}
			if !slices.EqualFunc(outcome.Missing, c.says, func(err error, part string) bool { return strings.Contains(err.Error(), part) }) {
				t.Errorf("says %q, want %q", outcome.Missing, c.says)
			}
		})
	}
}
