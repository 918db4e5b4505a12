package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

var (
	rateAlone   = metric{name: "Containers a second, with nobody listing", unranked: true}
	rateListed  = metric{name: "Containers a second, while 50 clients list by tag", unranked: true}
	rateKept    = metric{name: "Throughput kept while they list", unit: "%", least: 80, unranked: true}
	listingRate = metric{name: "Their listings a second", unranked: true}
)

const (
	listers = 50
	// listingTurns alternate, so that a drift in the machine's speed falls on both alike.
	listingTurns = 4
)

// listing measures what gateways cost the scheduler when they poll for their applications by tag. It is of Heddle alone.
func listing(ctx context.Context, s side) ([]figure, error) {
	if s.kind != harness.Heddle {
		return nil, nil
	}
	tags := (s.apps - s.shape.AMs) / appsPerTag
	if tags < 1 {
		return nil, fmt.Errorf("-apps must be at least %d above -masters", appsPerTag)
	}
	c, err := s.tunedCluster(s.defaultPolicy())
	if err != nil {
		return nil, err
	}
	defer c.discard()
	if _, err := c.startResourceManager(ctx, s.kind); err != nil {
		return nil, err
	}
	generator, err := load.Join(ctx, c.addresses(), s.shape, nil)
	if err != nil {
		return nil, err
	}
	defer generator.Close()
	clients := make([]*load.Client, listers)
	for i := range clients {
		clients[i] = load.NewClient(c.addresses())
		defer clients[i].Close()
	}
	if err := crowd(ctx, clients[0], tags*appsPerTag); err != nil {
		return nil, err
	}
	if err := generator.Demand(ctx, load.Plain, s.warmUp(heddle)); err != nil {
		return nil, err
	}
	log.Printf("  %v of counting with listers, and as long without", s.measure)
	figures, err := takeTurns(ctx, generator, s.measure/listingTurns, clients, tags)
	if err != nil {
		return nil, err
	}
	err = generator.Drain(ctx)
	for i := range figures {
		figures[i].void = err != nil
	}
	return figures, err
}

// crowd adds tagged applications to the queues of those that are there.
func crowd(ctx context.Context, client *load.Client, count int) error {
	busy, err := client.Apps(ctx, yarn.AppFilter{})
	if err != nil {
		return err
	}
	var queues []string
	for _, app := range busy {
		queues = append(queues, app.Queue)
	}
	return submitTagged(ctx, client, count, queues)
}

func takeTurns(ctx context.Context, generator *load.Cluster, turn time.Duration, clients []*load.Client, tags int) ([]figure, error) {
	var alone, listed load.Tally
	var listings atomic.Int64
	for range listingTurns {
		tally, err := generator.Run(ctx, turn)
		if err != nil {
			return nil, err
		}
		alone.Add(tally)

		var group errgroup.Group
		stop := make(chan struct{})
		for i, client := range clients {
			group.Go(func() error { return poll(ctx, client, time.Duration(i)*time.Second/listers, tags, &listings, stop) })
		}
		tally, err = generator.Run(ctx, turn)
		close(stop)
		if err := errors.Join(err, group.Wait()); err != nil {
			return nil, err
		}
		listed.Add(tally)
	}
	return []figure{
		{metric: rateAlone, value: alone.Rate()},
		{metric: rateListed, value: listed.Rate()},
		{metric: rateKept, value: 100 * listed.Rate() / alone.Rate()},
		{metric: listingRate, value: float64(listings.Load()) / listed.Elapsed.Seconds()},
	}, nil
}

// poll lists one tag's applications after a delay, and then once a second.
func poll(ctx context.Context, client *load.Client, delay time.Duration, tags int, listings *atomic.Int64, stop <-chan struct{}) error {
	for next := time.Now().Add(delay); ; next = next.Add(time.Second) {
		select {
		case <-stop:
			return nil
		case <-time.After(time.Until(next)):
		}
		apps, err := client.Apps(ctx, yarn.AppFilter{Tags: []string{tag(rand.IntN(tags))}})
		if err != nil {
			return err
		}
		if len(apps) != appsPerTag {
			return fmt.Errorf("a tag selected %d applications, not %d", len(apps), appsPerTag)
		}
		listings.Add(1)
	}
}
