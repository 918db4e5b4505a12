package service

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

func idle(ctx context.Context, ready func()) error {
	ready()
	<-ctx.Done()
	return ctx.Err()
}

// watched returns a group of a, the given member b, and c, and what its listener has heard since Init.
func watched(b Service) (*Group, func() string) {
	var g Group
	var heard []string
	g.Add("a", Func(idle))
	g.Add("b", b)
	g.Add("c", Func(idle))
	g.Listen(func(name string, s State) {
		if s != Inited {
			heard = append(heard, name+":"+s.String())
		}
	})
	return &g, func() string { return strings.Join(heard, " ") }
}

func TestGroup(t *testing.T) {
	boom := errors.New("boom")
	var nested Group
	nested.Add("inner", Func(idle))
	const inOrder = "a:STARTED b:STARTED c:STARTED c:STOPPED b:STOPPED a:STOPPED"
	for name, tc := range map[string]struct {
		b     Service
		ready bool
		err   error
		heard string
	}{
		"clean cancel": {Func(idle), true, nil, inOrder},
		"nested group": {&nested, true, nil, inOrder},
		"fails to start": {Func(func(context.Context, func()) error { return boom }),
			false, boom, "a:STARTED b:STOPPED a:STOPPED"},
		"fails to stop": {Func(func(ctx context.Context, ready func()) error { _ = idle(ctx, ready); return boom }),
			true, boom, inOrder},
		"never ready": {Func(func(ctx context.Context, _ func()) error { return idle(ctx, func() {}) }),
			false, nil, "a:STARTED b:STOPPED a:STOPPED"},
		"finishes its work": {Func(func(context.Context, func()) error { return nil }),
			true, nil, "a:STARTED b:STOPPED c:STARTED c:STOPPED a:STOPPED"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, heard := watched(tc.b)
				ctx, cancel := context.WithCancel(t.Context())
				go func() { synctest.Wait(); cancel() }()
				ready := false
				err := g.Run(ctx, func() { ready = true })
				<-ctx.Done()
				if !errors.Is(err, tc.err) || ready != tc.ready || heard() != tc.heard {
					t.Errorf("got %v, ready %t, %q; want %v, %t, %q", err, ready, heard(), tc.err, tc.ready, tc.heard)
				}
			})
		})
	}
}

func TestFailureStopsTheRest(t *testing.T) {
	up := make(chan struct{})
	g, heard := watched(Func(func(_ context.Context, ready func()) error {
		ready()
		<-up
		return errors.New("boom")
	}))
	if err := g.Run(t.Context(), func() { close(up) }); err == nil || err.Error() != "b: boom" {
		t.Errorf("got %v, want b: boom", err)
	}
	if !strings.HasSuffix(heard(), "a:STOPPED") || !strings.Contains(heard(), "c:STOPPED") {
		t.Errorf("heard %q, want c and then a stopped", heard())
	}
}

type invalid struct{ Func }

func (invalid) Init() error { return errors.New("bad setting") }

func TestInitReportsEveryMemberAndStartsNone(t *testing.T) {
	g, heard := watched(invalid{})
	g.Add("d", invalid{})
	err := g.Run(t.Context(), func() {})
	if err == nil || err.Error() != "b: bad setting\nd: bad setting" || heard() != "" {
		t.Errorf("got %v and heard %q", err, heard())
	}
}
