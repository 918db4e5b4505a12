package membudget

import (
	"context"
	"errors"
	"sync"
	"time"
)

// WaitTimeout is how long, in total, a reader may have waited for its peer before it can be dropped to free its memory
// for another.
const WaitTimeout = 3 * time.Second

// recheckInterval is how often a reader that waits for memory looks for one that is past its WaitTimeout.
const recheckInterval = 100 * time.Millisecond

// ErrDropped ends a read whose peer was too slow while others waited.
var ErrDropped = errors.New("the answer was read too slowly while other readers waited for memory")

// A Budget is memory that long reads share. They are admitted in the order of their arrival.
type Budget struct {
	size  int
	queue chan struct{} // a lock, held by the first reader that waits
	freed chan struct{} // holds a value if memory has been released

	processors Processors
	// slots is a semaphore that a reader takes before a processor. However many readers this budget has, only a few of
	// them then queue for the shared processors ahead of another budget's readers.
	slots chan struct{}

	mu      sync.Mutex
	used    int
	readers map[*Reader]struct{}
}

// NewBudget returns one of so many bytes. It may share its processors with others.
func NewBudget(size int, processors Processors) *Budget {
	return &Budget{
		size: size, queue: make(chan struct{}, 1), freed: make(chan struct{}, 1), readers: map[*Reader]struct{}{},
		processors: processors, slots: make(chan struct{}, cap(processors)),
	}
}

func (b *Budget) takeProcessor() {
	b.slots <- struct{}{}
	b.processors <- struct{}{}
}

func (b *Budget) leaveProcessor() {
	<-b.processors
	<-b.slots
}

// Processors is a semaphore that bounds how many readers work at once, which leaves the other cores for scheduling.
type Processors chan struct{}

// A Reader is one request that may make long reads. From Admit until Release it has memory, and a processor except
// while it waits. Its methods are for the request's own goroutine.
type Reader struct {
	drop   func()
	budget *Budget // nil unless it is admitted

	// These are under the budget's lock.
	bytes   int
	waited  time.Duration // for its peer, before the current write
	writing time.Time     // since when, or zero
	dropped bool
}

// NewReader returns a reader that is not admitted yet. Drop must make a blocked AwaitPeer return, without waiting for it.
func NewReader(drop func()) *Reader { return &Reader{drop: drop} }

// Admit waits for memory and a processor. A read counts as half of the budget at most, so that it never needs all others
// to end. A reader that is admitted already takes the bytes from its own budget without waiting, since two such readers
// could wait for each other.
func (r *Reader) Admit(ctx context.Context, b *Budget, bytes int) error {
	if own := r.budget; own != nil {
		own.mu.Lock()
		defer own.mu.Unlock()
		own.add(r, min(bytes, own.size/2-r.bytes))
		return nil
	}
	if err := b.admit(ctx, r, min(bytes, b.size/2)); err != nil {
		return err
	}
	r.budget = b
	b.takeProcessor()
	return nil
}

func (b *Budget) admit(ctx context.Context, r *Reader, bytes int) error {
	select {
	case b.queue <- struct{}{}:
		defer func() { <-b.queue }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for !b.tryAdmit(r, bytes) {
		select {
		case <-b.freed:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// tryAdmit admits r if its bytes fit. Otherwise it drops the slowest of the readers that are past their WaitTimeout.
func (b *Budget) tryAdmit(r *Reader, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+bytes <= b.size {
		b.readers[r] = struct{}{}
		b.add(r, bytes)
		return true
	}
	var slowest *Reader
	longest := WaitTimeout
	for other := range b.readers {
		if waited := other.waited + time.Since(other.writing); !other.writing.IsZero() && waited >= longest {
			slowest = other
			longest = waited
		}
	}
	if slowest != nil {
		slowest.dropped = true
		slowest.drop()
	}
	return false
}

func (b *Budget) add(r *Reader, bytes int) {
	r.bytes += bytes
	b.used += bytes
}

// Release gives back all that the reader has, if it was admitted.
func (r *Reader) Release() {
	b := r.budget
	if b == nil {
		return
	}
	b.leaveProcessor()
	r.budget = nil
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(r, -r.bytes)
	delete(b.readers, r)
	select {
	case b.freed <- struct{}{}:
	default:
	}
}

// Idle runs f, which waits for something, without a processor.
func (r *Reader) Idle(f func()) {
	if b := r.budget; b != nil {
		YieldCore()
		b.leaveProcessor()
		defer b.takeProcessor()
	}
	f()
}

// Yield lets the readers that wait for a processor go first.
func (r *Reader) Yield() { r.Idle(func() {}) }

// AwaitPeer runs a write that waits for the peer to read.
func (r *Reader) AwaitPeer(write func() error) (err error) {
	b := r.budget
	if b == nil {
		return write()
	}
	r.Idle(func() {
		b.mu.Lock()
		r.writing = time.Now()
		b.mu.Unlock()
		defer func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			r.waited += time.Since(r.writing)
			r.writing = time.Time{}
			if r.dropped {
				err = ErrDropped
			}
		}()
		err = write()
	})
	return err
}
