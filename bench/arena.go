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

// An arena is a set of running clusters that take turns. All but the one whose turn it is are stopped with SIGSTOP, so
// a JVM is warmed once, and takes no CPU while another is measured.
type arena struct {
	*session
	entrants   []*contender
	contenders []*contender // those that have not failed
}

// A contender is one of an arena's clusters.
type contender struct {
	setup
	cluster
	daemons []*harness.Daemon // that have been started; the first is a ResourceManager
	load    *load.Cluster     // or nil
}

func (c *contender) String() string { return strings.TrimSuffix(string(c.build)+", "+c.variant, ", ") }

// enter returns the arena that the last benchmark has left, or else makes one, and starts each cluster in its turn.
func (s *session) enter(ctx context.Context, setups []setup, start func(*contender) error) *arena {
	if s.arena != nil {
		return s.arena
	}
	s.arena = &arena{session: s}
	for _, u := range setups {
		if !slices.Contains(s.kinds, u.build.kind()) {
			continue
		}
		c, err := s.configure(u)
		if s.fail(err); err == nil {
			s.arena.contenders = append(s.arena.contenders, &contender{setup: u, cluster: c})
		}
	}
	s.arena.entrants = slices.Clone(s.arena.contenders)
	s.arena.inTurn(ctx, func(c *contender) error {
		log.Printf("  %v: starting", c)
		return start(c)
	})
	return s.arena
}

func (s *session) closeArena() {
	if s.arena != nil {
		for _, c := range s.arena.contenders {
			c.close()
		}
		s.arena = nil
	}
}

// inTurn runs f for each contender. One for which it fails is out, and the others go on.
func (a *arena) inTurn(ctx context.Context, f func(*contender) error) {
	for _, c := range slices.Clone(a.contenders) {
		if ctx.Err() == nil {
			a.judge(ctx, c, c.take(ctx, f))
		}
	}
}

func (a *arena) judge(ctx context.Context, c *contender, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	a.results.note("%v failed in `%s`, and is left out from then on.", c, a.current)
	if len(c.daemons) > 0 && !errors.Is(err, load.ErrVoid) {
		err = fmt.Errorf("%w\n%s", err, harness.Tail(c.daemons[0].Log))
	}
	a.fail(fmt.Errorf("%v: %w", c, err))
	a.contenders = slices.DeleteFunc(a.contenders, func(other *contender) bool { return other == c })
	c.close()
}

// alternate gives each contender -runs turns, and returns the medians of the figures that run gives, in their order.
func (a *arena) alternate(ctx context.Context, run func(*contender) ([]figure, error)) map[*contender][]figure {
	runs := map[*contender][][]figure{}
	for range a.runs {
		a.inTurn(ctx, func(c *contender) error {
			figures, err := run(c)
			if err == nil {
				log.Printf("  %v: %v", c, figures)
				runs[c] = append(runs[c], figures)
			}
			return err
		})
	}
	all := map[*contender][]figure{}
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
func (a *arena) record(all map[*contender][]figure) {
	for _, c := range a.entrants {
		for _, f := range all[c] {
			f.variant, f.void = c.variant, f.void || !slices.Contains(a.contenders, c)
			a.results.add(c.build, f)
		}
	}
}

// take is one turn.
func (c *contender) take(ctx context.Context, f func(*contender) error) error {
	for _, d := range c.daemons {
		if err := d.Thaw(); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	err := f(c)
	if c.load != nil && err == nil {
		err = c.hangUp(ctx)
	}
	for _, d := range c.daemons {
		err = errors.Join(err, d.Freeze())
	}
	return err
}

// hangUp waits until the server has closed its ends too, or it could run out of files at its next turn.
func (c *contender) hangUp(ctx context.Context) error {
	const ownFiles = 1000
	c.load.HangUp()
	return load.Await(ctx, patience, func() (pending, failure error) {
		count, err := openFiles(c.daemons[0].PID())
		if count > ownFiles {
			pending = fmt.Errorf("the ResourceManager still has %d files open", count)
		}
		return pending, err
	})
}

// start starts a daemon that the harness has just made.
func (c *contender) start(ctx context.Context, create func(harness.Kind) (*harness.Daemon, error)) error {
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
func (c *contender) join(ctx context.Context, shape load.Shape) (err error) {
	if err := c.start(ctx, c.ResourceManager); err != nil {
		return err
	}
	var addQueues func() error
	if c.queues != 0 && c.queues < shape.Queues {
		addQueues = func() error { return c.refreshQueues(ctx, shape.Queues) }
	}
	began := time.Now()
	if c.load, err = load.Join(ctx, c.addresses(), shape, addQueues); err == nil {
		log.Printf("  %v: process %d; the load has joined in %v", c, c.daemons[0].PID(), time.Since(began).Round(time.Second))
	}
	return err
}

func (c *contender) close() {
	if c.load != nil {
		c.load.Close()
	}
	for _, d := range c.daemons {
		_ = d.Kill() // a JVM takes seconds to stop by itself
	}
	c.discard()
}
