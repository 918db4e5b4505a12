// Package service is YARN's service model, the Go way. A Service is validated
// by Init and lives for as long as Run does; there is no Stop, only a cancelled
// context. A Group starts its members in order, stops them in reverse, and
// tells listeners about Hadoop's four states as each member passes them.
//
// Hadoop: Service, AbstractService, CompositeService and ServiceStateChangeListener.
package service

import "context"

// A Service is a part of a daemon that starts and stops.
type Service interface {
	// Init validates and starts nothing: NOTINITED -> INITED.
	Init() error
	// Run calls ready once the service can be used (STARTED), and returns
	// when ctx is cancelled or the service fails (STOPPED).
	Run(ctx context.Context, ready func()) error
}

// Func is a Service that has nothing to validate.
type Func func(ctx context.Context, ready func()) error

// Init does nothing.
func (Func) Init() error { return nil }

// Run calls f.
func (f Func) Run(ctx context.Context, ready func()) error { return f(ctx, ready) }

// ReadyAtOnce is a Service that can be used as soon as it runs, such as a server whose port is open already.
func ReadyAtOnce(run func(context.Context) error) Func {
	return func(ctx context.Context, ready func()) error {
		ready()
		return run(ctx)
	}
}

// State is how far a service has come.
type State uint8

// The states, in the order that a service passes them.
const (
	NotInited State = iota
	Inited
	Started
	Stopped
)

func (s State) String() string {
	return [...]string{"NOTINITED", "INITED", "STARTED", "STOPPED"}[s]
}

// A Listener hears of each state that a group's member enters. A group calls
// its listeners one at a time.
type Listener func(name string, state State)
