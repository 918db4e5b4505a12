package membudget

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A peer reads one write after each delay, unless it has been dropped.
type peer struct {
	*Reader
	dropped chan struct{}
}

func admitted(t *testing.T, b *Budget, bytes int) *peer {
	p := &peer{dropped: make(chan struct{})}
	p.Reader = NewReader(sync.OnceFunc(func() { close(p.dropped) }))
	if err := p.Admit(t.Context(), b, bytes); err != nil {
		t.Error(err)
	}
	return p
}

func (p *peer) read(writes int, delay time.Duration) error {
	defer p.Release()
	for range writes {
		err := p.AwaitPeer(func() error {
			select {
			case <-time.After(delay):
				return nil
			case <-p.dropped:
				return io.ErrClosedPipe
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll starts one reader of half the budget for each delay, in order.
func readAll(t *testing.T, delays ...time.Duration) []error {
	b := NewBudget(100, make(Processors, 1))
	errs := make([]error, len(delays))
	var group sync.WaitGroup
	for i, delay := range delays {
		group.Go(func() { errs[i] = admitted(t, b, 50).read(100, delay) })
		synctest.Wait()
	}
	group.Wait()
	if b.used != 0 || len(b.readers) != 0 {
		t.Errorf("%d bytes and %d readers are left", b.used, len(b.readers))
	}
	return errs
}

func TestSlowReadersFinishWhileNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := errors.Join(readAll(t, time.Minute, time.Hour)...); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyTheSlowestGivesWayToANewcomer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := readAll(t, 20*time.Millisecond, time.Hour, time.Second, time.Second)
		if errs[0] != nil || !errors.Is(errs[1], ErrDropped) || errs[2] != nil || errs[3] != nil {
			t.Errorf("got %v, want only the second dropped", errs)
		}
	})
}

func TestATrickleIsNoBetterThanAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := readAll(t, time.Second, time.Second, 0)
		if !errors.Is(errors.Join(errs[:2]...), ErrDropped) || errs[2] != nil {
			t.Errorf("got %v, want one of the first two dropped", errs)
		}
	})
}

func TestReadersAtWorkAreWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100, make(Processors, 3))
		first, second := admitted(t, b, 1000), admitted(t, b, 50)
		defer second.Release()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		third := NewReader(nil)
		if err := third.Admit(ctx, b, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("beyond the budget, got %v", err)
		}
		first.Release()
		if err := third.Admit(t.Context(), b, 1); err != nil {
			t.Error(err)
		}
		third.Release()
	})
}

func TestReadersTakeTurnsAtAProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100, make(Processors, 1))
		long := admitted(t, b, 1)
		defer long.Release()
		served := make(chan struct{}, 1)
		go func() {
			defer admitted(t, b, 1).Release()
			served <- struct{}{}
		}()
		synctest.Wait()
		if len(served) > 0 {
			t.Error("two readers work at once")
		}
		long.Yield()
		if len(served) == 0 {
			t.Error("a short read waits for the end of a long one")
		}
	})
}

func TestACrowdInOneBudgetDoesNotSlowAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const page, pages = time.Millisecond, 100
		processors := make(Processors, 1)
		read := func(b *Budget) {
			r := admitted(t, b, 1)
			defer r.Release()
			for range pages {
				time.Sleep(page)
				r.Yield()
			}
		}
		var group sync.WaitGroup
		defer group.Wait()
		crowded := NewBudget(100, processors)
		for range 50 {
			group.Go(func() { read(crowded) })
		}
		synctest.Wait()
		start := time.Now()
		read(NewBudget(100, processors))
		if took := time.Since(start); took > 3*pages*page {
			t.Errorf("%d pages of %v took %v", pages, page, took)
		}
	})
}
