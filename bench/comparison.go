package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
)

// A comparison is a set of running clusters that take turns. All but the one whose turn it is are stopped with SIGSTOP, so
// a JVM is warmed once, and takes no CPU while another is measured.
type comparison struct {
	*session
	started    []*candidate
	candidates []*candidate // those that have not failed
}

// A candidate is one of a comparison's clusters.
type candidate struct {
	setup
	cluster
	daemons []*harness.Daemon // that have been started; the first is a ResourceManager
	load    *load.Cluster     // or nil
}

func (c *candidate) String() string { return strings.TrimSuffix(string(c.build)+", "+c.variant, ", ") }

// enter returns the comparison that the last benchmark has left, or else makes one, and starts each cluster in its turn.
func (s *session) enter(ctx context.Context, setups []setup, start func(*candidate) error) *comparison {
	if s.comparison != nil {
		return s.comparison
	}
	s.comparison = &comparison{session: s}
	for _, u := range setups {
		if !slices.Contains(s.kinds, u.build.kind()) {
			continue
		}
		c, err := s.configure(u)
		s.fail(err)
		if err == nil {
			s.comparison.candidates = append(s.comparison.candidates, &candidate{setup: u, cluster: c})
		}
	}
	s.comparison.started = slices.Clone(s.comparison.candidates)
	s.comparison.inTurn(ctx, func(c *candidate) error {
		log.Printf("  %v: starting", c)
		return start(c)
	})
	return s.comparison
}

func (s *session) closeComparison() {
	if s.comparison != nil {
		for _, c := range s.comparison.candidates {
			c.close()
		}
		s.comparison = nil
	}
}

// inTurn runs f for each candidate. One for which it fails is out, and the others go on.
func (a *comparison) inTurn(ctx context.Context, f func(*candidate) error) {
	for _, c := range slices.Clone(a.candidates) {
		if ctx.Err() == nil {
			a.judge(ctx, c, c.take(ctx, f))
		}
	}
}

func (a *comparison) judge(ctx context.Context, c *candidate, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	a.results.note("%v failed in `%s`, and is left out from then on.", c, a.current)
	if len(c.daemons) > 0 && !errors.Is(err, load.ErrVoid) {
		err = fmt.Errorf("%w\n%s", err, harness.Tail(c.daemons[0].Log))
	}
	a.fail(fmt.Errorf("%v: %w", c, err))
	a.candidates = slices.DeleteFunc(a.candidates, func(other *candidate) bool { return other == c })
	c.close()
}

// alternate gives each candidate -runs turns, and returns the medians of the figures that run gives, in their order.
func (a *comparison) alternate(ctx context.Context, run func(*candidate) ([]figure, error)) map[*candidate][]figure {
	runs := map[*candidate][][]figure{}
	for range a.runs {
		a.inTurn(ctx, func(c *candidate) error {
			figures, err := run(c)
			if err == nil {
				log.Printf("  %v: %v", c, figures)
				runs[c] = append(runs[c], figures)
			}
			return err
		})
	}
	all := map[*candidate][]figure{}
	if ctx.Err() != nil {
		return all
	}
	for c, figures := range runs {
		all[c] = medians(figures)
	}
	return all
}

// record adds what alternate has returned to the table. The figures of one that has failed since are void, and not left
// out, since Hadoop's still set the bar.
func (a *comparison) record(all map[*candidate][]figure) {
	for _, c := range a.started {
		for _, f := range all[c] {
			f.variant = c.variant
			f.void = f.void || !slices.Contains(a.candidates, c)
			a.results.add(c.build, f)
		}
	}
}

// take is one turn.
func (c *candidate) take(ctx context.Context, f func(*candidate) error) error {
	for _, d := range c.daemons {
		if err := d.Thaw(); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	err := f(c)
	if c.load != nil && err == nil {
		err = c.disconnect(ctx)
	}
	for _, d := range c.daemons {
		err = errors.Join(err, d.Freeze())
	}
	return err
}

// disconnect waits until the server has closed its ends too, or it could run out of files at its next turn.
func (c *candidate) disconnect(ctx context.Context) error {
	const ownFiles = 1000
	c.load.Disconnect()
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		count, err := openFiles(c.daemons[0].PID())
		if count > ownFiles {
			pending = fmt.Errorf("the ResourceManager still has %d files open", count)
		}
		return pending, err
	})
}

// start starts a daemon that the harness has just made.
func (c *candidate) start(ctx context.Context, create func(harness.Kind) (*harness.Daemon, error)) error {
	d, err := create(c.build.kind())
	if err == nil {
		err = d.Start(ctx)
	}
	if err == nil {
		c.daemons = append(c.daemons, d)
	}
	return err
}

// join starts a ResourceManager, and the load's nodes and AMs. If it starts with too few queues, they are added after the nodes.
func (c *candidate) join(ctx context.Context, shape load.Shape) (err error) {
	at := c.addresses()
	if c.KDC != nil {
		at.Logins, err = c.logIn(ctx)
		if err != nil {
			return err
		}
	}
	if err := c.start(ctx, c.ResourceManager); err != nil {
		return err
	}
	var addQueues func() error
	if c.queues != 0 && c.queues < shape.Queues {
		addQueues = func() error { return c.refreshQueues(ctx, shape.Queues) }
	}
	began := time.Now()
	c.load, err = load.Join(ctx, at, shape, addQueues)
	if err == nil {
		log.Printf("  %v: process %d; the load has joined in %v", c, c.daemons[0].PID(), time.Since(began).Round(time.Second))
	}
	return err
}

func (c *candidate) close() {
	if c.load != nil {
		c.load.Close()
	}
	for _, d := range c.daemons {
		_ = d.Kill() // a JVM takes seconds to stop by itself
	}
	c.discard()
}
