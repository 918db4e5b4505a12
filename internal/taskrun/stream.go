package taskrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"heddle/client"
	"heddle/internal/service"
	"heddle/internal/yarnclient"
)

// These bound the load that one client's live output puts on the nodes.
const (
	minLivePause    = 50 * time.Millisecond
	livePausePerTry = 2 * time.Millisecond // which is at most 1,000 requests a second, while nothing is written
	readsPerNode    = 4
	lastReadTimeout = 5 * time.Second
)

// liveOutput prints the lines of the tries that run, each from a goroutine of its own. Its methods are for the follower's goroutine.
type liveOutput struct {
	f       *follower
	tries   map[string]*liveTry // by container
	nodes   map[string]*semaphore.Weighted
	running atomic.Int64
	failure atomic.Pointer[error] // of a write
}

// A liveTry is one container whose output is being printed.
type liveTry struct {
	started        result
	attempt        int
	stdout, stderr logTail // they belong to its goroutine until that is stopped
	stop           func()  // returns once the goroutine has ended
	finished       bool    // all its output is printed
}

func newLiveOutput(f *follower) *liveOutput {
	return &liveOutput{f: f, tries: map[string]*liveTry{}, nodes: map[string]*semaphore.Weighted{}}
}

// add starts to follow a try, or prints the part of an ended try's output that has not been printed.
func (l *liveOutput) add(ctx context.Context, r result, output *io.SectionReader) error {
	t := l.tries[r.Container]
	if t == nil && r.Event == tryStarted {
		l.follow(ctx, r)
	}
	if t == nil || r.Event == tryStarted {
		return nil
	}
	t.stop()
	if l.f.attached == nil { // an attached client may read a record twice
		delete(l.tries, r.Container)
	}
	t.finished = true
	rest := func(tail *logTail, at, size int64) io.Reader {
		from := min(tail.taken, size)
		tail.taken = max(tail.taken, size)
		return io.NewSectionReader(output, at+from, size-from)
	}
	// A lone task's last bytes stay as they are, since no line can follow them.
	alone := l.f.spec.Tasks == 1 && !r.InGang && r.Event == "" && (r.Then || l.f.spec.Then == "")
	if err := l.print(t, l.f.out.Stderr, rest(&t.stderr, r.Stdout, r.Stderr), true); err != nil {
		return err
	}
	return l.print(t, l.f.out.Stdout, rest(&t.stdout, 0, r.Stdout), !alone)
}

// follows reports whether a container may have output that has not been printed.
func (l *liveOutput) follows(container string) bool {
	t := l.tries[container]
	return t != nil && !t.finished
}

func (l *liveOutput) print(t *liveTry, to io.Writer, lines io.Reader, finish bool) error {
	prefix := ""
	if t.started.InGang {
		prefix = fmt.Sprintf("[%d] ", t.started.Task-1)
	}
	l.f.screen.Lock()
	defer l.f.screen.Unlock()
	return copyLines(to, lines, prefix, finish)
}

func (l *liveOutput) follow(ctx context.Context, r result) {
	t := &liveTry{started: r}
	t.stdout.log = yarnclient.LogURL(r.Logs + "stdout")
	t.stderr.log = yarnclient.LogURL(r.Logs + "stderr")
	if id, err := t.stdout.log.Container(); err == nil {
		t.attempt = int(id.Attempt.Number)
	}
	if l.nodes[r.Node] == nil {
		l.nodes[r.Node] = semaphore.NewWeighted(readsPerNode)
	}
	node := l.nodes[r.Node]
	ctx, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() { l.poll(ctx, t, node) })
	t.stop = func() {
		cancel()
		reader.Wait()
	}
	l.tries[r.Container] = t
}

func (l *liveOutput) poll(ctx context.Context, t *liveTry, node *semaphore.Weighted) {
	l.running.Add(1)
	defer l.running.Add(-1)
	grew := time.Now()
	answered := time.Now()
	for {
		pause := max(minLivePause, yarnclient.PollInterval(grew), time.Duration(l.running.Load())*livePausePerTry)
		if service.Sleep(ctx, pause) != nil || node.Acquire(ctx, 1) != nil {
			return
		}
		before := t.stdout.scanned + t.stderr.scanned
		err := l.read(ctx, t, false)
		node.Release(1)
		if t.stdout.scanned+t.stderr.scanned > before {
			grew = time.Now()
		}
		switch {
		case err == nil || errors.Is(err, yarnclient.ErrNoLog): // it may still be fetching its files
			answered = time.Now()
		case !isNodeError(err):
			l.failure.CompareAndSwap(nil, &err)
			return
		case ctx.Err() == nil && time.Since(answered) > unexplainedAfter:
			l.f.warnOnce(t.started.Node, fmt.Sprintf("output from %s is delayed until it answers, or its tasks end: %v", t.started.Node, err))
		}
	}
}

func (l *liveOutput) read(ctx context.Context, t *liveTry, toEnd bool) error {
	err := t.stdout.read(ctx, l.f.cluster, toEnd, func(lines io.Reader) error { return l.print(t, l.f.out.Stdout, lines, true) })
	if err != nil {
		return err
	}
	return t.stderr.read(ctx, l.f.cluster, toEnd, func(lines io.Reader) error { return l.print(t, l.f.out.Stderr, lines, true) })
}

// endOrphans prints what the nodes still have of the tries that no AM will record the end of, because theirs has died or the
// application has been killed. It also returns the error of any write that has failed.
func (l *liveOutput) endOrphans(ctx context.Context, status client.Status) error {
	var reads sync.WaitGroup
	for _, t := range l.tries {
		if t.finished || t.attempt >= status.Attempt && !status.State.Ended() {
			continue
		}
		t.finished = true
		node := l.nodes[t.started.Node]
		reads.Go(func() {
			t.stop()
			ctx, cancel := context.WithTimeout(ctx, lastReadTimeout)
			defer cancel()
			if node.Acquire(ctx, 1) != nil {
				return
			}
			defer node.Release(1)
			if err := l.read(ctx, t, true); err != nil && !isNodeError(err) {
				l.failure.CompareAndSwap(nil, &err)
			}
		})
	}
	reads.Wait()
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *liveOutput) close() {
	for _, t := range l.tries {
		t.stop()
	}
}
