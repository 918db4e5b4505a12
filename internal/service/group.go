package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// A Group is a Service made of services. The zero value is an empty group.
// Call Add and Listen before Init, and run a group only once.
type Group struct {
	members   []*member
	listeners []Listener

	mu      sync.Mutex // guards the members' states and failure, and orders the listeners' calls
	failure error
}

type member struct {
	Service
	name  string
	state State
}

// Add appends a member. It starts after those added before it, and stops before them.
func (g *Group) Add(name string, s Service) {
	g.members = append(g.members, &member{Service: s, name: name})
}

// Listen adds a listener.
func (g *Group) Listen(l Listener) { g.listeners = append(g.listeners, l) }

// Init validates every member, so that one run shows all their errors.
func (g *Group) Init() error {
	var errs []error
	for _, m := range g.members {
		if m.state != NotInited {
			continue
		}
		if err := m.Init(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", m.name, err))
			continue
		}
		g.enter(m, Inited)
	}
	return errors.Join(errs...)
}

// Run starts the members in order, calling Init first if the caller has not,
// and stops them in reverse when ctx is cancelled or one fails. It returns the
// first failure, or nil. A member that returns nil has finished its work, and
// the others carry on.
func (g *Group) Run(ctx context.Context, ready func()) error {
	if err := g.Init(); err != nil {
		return err
	}
	g.run(ctx, ready)
	return g.failure
}

func (g *Group) run(ctx context.Context, ready func()) {
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()
	for _, m := range g.members {
		if ctx.Err() != nil {
			return
		}
		defer g.start(ctx, m, stopAll)()
	}
	if ctx.Err() == nil {
		ready()
	}
	<-ctx.Done()
}

// start runs m and waits until it is ready or has returned, or the group is stopping.
func (g *Group) start(ctx context.Context, m *member, stopAll func()) (stop func()) {
	// The member's context is detached, so that it runs until the members after it have stopped.
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	started := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := m.Run(own, sync.OnceFunc(func() {
			g.enter(m, Started)
			close(started)
		}))
		if err != nil && (own.Err() == nil || !errors.Is(err, context.Canceled)) {
			g.fail(fmt.Errorf("%s: %w", m.name, err))
			stopAll()
		}
		g.enter(m, Stopped)
	}()
	select {
	case <-started:
	case <-done:
	case <-ctx.Done():
	}
	return func() {
		cancel()
		<-done
	}
}

func (g *Group) fail(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failure == nil {
		g.failure = err
	}
}

func (g *Group) enter(m *member, s State) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m.state = s
	for _, l := range g.listeners {
		l(m.name, s)
	}
}
