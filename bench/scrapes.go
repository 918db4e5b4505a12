package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

const (
	scrapesRow = "Scrapes"
	labels     = 10
	// roundsPerRun gives a p99 enough samples, and several collections of the server's heap.
	roundsPerRun = 4
	readBuffer   = 256 << 10
)

var scrapedPaths = []string{"/metrics", "/jmx", "/ws/v1/cluster/scheduler"}

var (
	p99Unscraped = metric{name: scrapesRow + ": p99 from ask to grant without them", unit: " ms", unranked: true}
	p99Scraped   = metric{name: scrapesRow + ": p99 from ask to grant with them", unit: " ms", unranked: true}
	p99Growth    = metric{name: scrapesRow + ": growth of that p99", unit: "x", most: 2, unranked: true}
	scrapeRate   = metric{name: scrapesRow + ": of each path, a second", least: 0.95, unranked: true}
	scrapeSize   = metric{name: scrapesRow + ": size of the three", unit: " MB", unranked: true}
	scrapeCPU    = metric{name: scrapesRow + ": server CPU for the three", unit: " ms", unranked: true}
)

// scrapes measures what monitoring costs the AMs of a cluster with many queues, labels and applications. It is of Heddle
// alone, and of Capacity, which alone has partitions.
func scrapes(ctx context.Context, s *session) error {
	shape := load.Shape{Nodes: s.shape.Nodes, Slots: s.shape.Slots, Queues: 10 * s.shape.Queues, AMs: 10 * s.shape.AMs}
	var names []string
	for i := range labels {
		names = append(names, fmt.Sprint("label", i))
	}
	labelled := setup{
		build: heddle, policy: capacity, queues: shape.Queues,
		settings: map[string]string{"yarn.node-labels.enabled": "true"}, capacity: load.CapacityInLabels(shape.Queues, names),
	}
	a := s.enter(ctx, []setup{labelled}, func(c *candidate) error {
		if err := c.join(ctx, shape); err != nil {
			return err
		}
		if err := c.labelNodes(ctx, names); err != nil {
			return err
		}
		return c.load.Fill(ctx, shape.Nodes*shape.Slots/2)
	})
	all := map[*candidate][]figure{}
	a.inTurn(ctx, func(c *candidate) (err error) {
		all[c], err = a.alternateScrapes(ctx, c)
		return err
	})
	a.record(all)
	return nil
}

// labelNodes gives each label to a hundredth of the nodes.
func (c *candidate) labelNodes(ctx context.Context, names []string) error {
	var add, give yarn.LabelChange
	for _, name := range names {
		add.Add = append(add.Add, yarn.Label{Name: name, Exclusive: true})
	}
	nodes := c.load.NodeIDs()
	for i, node := range nodes[:len(nodes)*len(names)/100] {
		give.Replace = append(give.Replace, yarn.NodeLabel{Node: node, Label: names[i%len(names)]})
	}
	admin := protocol.NewAdminClient(protocol.Options{Addresses: []string{c.Settings[harness.AdminAddress]}, User: "bench"})
	defer admin.Close()
	if err := admin.ChangeLabels(ctx, add); err != nil {
		return err
	}
	return admin.ChangeLabels(ctx, give)
}

// A roundSum is all the rounds of one kind.
type roundSum struct {
	grants          load.Delays
	elapsed, server time.Duration
}

func (r *roundSum) p99() float64 {
	slices.Sort(r.grants)
	return milliseconds(r.grants.Percentile(99))
}

func (r *roundSum) cores() float64 { return r.server.Seconds() / r.elapsed.Seconds() }

func (a *comparison) alternateScrapes(ctx context.Context, c *candidate) ([]figure, error) {
	probe, err := c.load.NewProbe(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.settle(ctx, c.load.Shape().Nodes); err != nil {
		return nil, err
	}
	var without, with roundSum
	var scraped scrapeCounts
	round := func(sum *roundSum, beside func(done <-chan struct{}) error) error {
		grants, _, used, err := a.probeGrants(ctx, c, probe, load.Plain, a.window(), beside)
		if err == nil {
			log.Printf("  scraped %-5t p50 %v, p99 %v", beside != nil, grants.Percentile(50), grants.Percentile(99))
		}
		sum.grants = append(sum.grants, grants...)
		sum.elapsed += used.elapsed
		sum.server += used.server
		return err
	}
	for range roundsPerRun * a.runs {
		if err := round(&without, nil); err != nil {
			return nil, err
		}
		if err := round(&with, func(done <-chan struct{}) error { return scraped.each(ctx, c.cluster, scrapedPaths, done) }); err != nil {
			return nil, err
		}
	}
	sets := float64(scraped.answers.Load()) / float64(len(scrapedPaths))
	rate := sets / scraped.elapsed.Seconds()
	extraCPU := with.server.Seconds() - without.cores()*with.elapsed.Seconds()
	return []figure{
		{metric: p99Unscraped, value: without.p99()},
		{metric: p99Scraped, value: with.p99()},
		{metric: p99Growth, value: with.p99() / without.p99(), void: rate < scrapeRate.least},
		{metric: scrapeRate, value: rate},
		{metric: scrapeSize, value: float64(scraped.bytes.Load()) / sets / 1e6},
		{metric: scrapeCPU, value: max(1000*extraCPU/sets, 0)},
	}, nil
}

type scrapeCounts struct {
	answers, bytes atomic.Int64
	elapsed        time.Duration
}

// each scrapes every path once a second, evenly apart, until done is closed.
func (counts *scrapeCounts) each(ctx context.Context, c cluster, paths []string, done <-chan struct{}) error {
	var group errgroup.Group
	start := time.Now()
	for i, path := range paths {
		group.Go(func() error {
			buffer := make([]byte, readBuffer)
			first := start.Add(time.Duration(i) * time.Second / time.Duration(len(paths)))
			for next := first; ; next = next.Add(time.Second) {
				select {
				case <-done:
					return nil
				case <-time.After(time.Until(next)):
				}
				if err := c.get(ctx, path, func(body io.Reader) error { return counts.read(body, buffer) }); err != nil {
					return err
				}
			}
		})
	}
	err := group.Wait()
	counts.elapsed += time.Since(start)
	return err
}

func (counts *scrapeCounts) read(body io.Reader, buffer []byte) error {
	for {
		n, err := body.Read(buffer)
		counts.bytes.Add(int64(n))
		if errors.Is(err, io.EOF) {
			counts.answers.Add(1)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// get reads an answer from the ResourceManager's web port.
func (c cluster) get(ctx context.Context, path string, read func(body io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Settings[harness.WebAddress]+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", path, response.Status)
	}
	return read(response.Body)
}
