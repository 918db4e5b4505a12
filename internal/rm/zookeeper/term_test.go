package zookeeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"
)

func same(t *testing.T, got, want Records) {
	t.Helper()
	if !maps.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("got %.20v, want %.20v", got, want)
	}
}

func TestOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble()
		first, _, _ := e.win(t, "rm1")
		s, _ := e.session(t)
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := s.Campaign(brief, "rm2"); err == nil || !strings.Contains(err.Error(), "rm1 holds the lock") || !first.Held() {
			t.Fatalf("a second campaign: %v; the first term holds: %v", err, first.Held())
		}
		time.AfterFunc(time.Minute, first.Close)
		if second, _, _ := e.win(t, "rm2"); first.Held() || !second.Held() {
			t.Errorf("the terms hold: %v, %v", first.Held(), second.Held())
		}
	})
}

func TestAStandbyDropsASessionThatStaysAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble()
		s, c := e.session(t)
		e.nodes[s.pathOf(leaderZnode)] = znode{} // whose holder is silent, so that no watch fires
		c.away.Store(true)
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := s.Campaign(brief, "rm2"); !errors.Is(err, zk.ErrNoServer) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheLeaseEndsBeforeTheNegotiatedSessionCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, c, _ := newEnsemble().win(t, "rm1")
		c.intercept(func(func() error) error { return zk.ErrNoServer })
		start := time.Now()
		if err := term.Commit(Records{{"a", "x"}: {1}}); !errors.Is(err, ErrLeadershipLost) || time.Since(start) != 2*time.Second || term.Held() {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestAConfirmedWriteExtendsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, c, _ := newEnsemble().win(t, "rm1")
		unreachable := func(func() error) error { return zk.ErrNoServer }
		c.intercept(unreachable)
		time.Sleep(time.Second) // which ends between two renewals
		c.intercept(nil)
		check(t, term.Commit(Records{{"a", "x"}: {1}}))
		c.intercept(unreachable)
		written := time.Now()
		<-term.Context().Done()
		if held := time.Since(written); held != 2*time.Second {
			t.Errorf("the term ended %v after the write, want a whole lease of 2s", held)
		}
	})
}

func TestTheFenceStopsAWriteWithinTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble()
		old, _, _ := e.win(t, "rm1")
		e.change(func() { delete(e.nodes, old.pathOf(leaderZnode)) })
		successor, _, _ := e.win(t, "rm1") // whose leader's znode has the same version and id
		if err := old.Commit(Records{{"a", "x"}: {1}}); !errors.Is(err, ErrLeadershipLost) {
			t.Errorf("got %v", err)
		}
		successor.Close()
		_, _, found := e.win(t, "rm2")
		same(t, found, nil)
	})
}

func TestAnInterruptedWriteIsMadeOnce(t *testing.T) {
	for _, arrives := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			e := newEnsemble()
			term, c, _ := e.win(t, "rm1")
			c.intercept(func(apply func() error) error {
				c.intercept(nil)
				if arrives {
					check(t, apply())
				}
				return zk.ErrConnectionClosed
			})
			check(t, term.Commit(Records{{"a", "x"}: {1}, {"a", "y"}: {2}}))
			check(t, term.Commit(Records{{"a", "x"}: nil, {"a", "never"}: nil}))
			term.Close()
			_, _, found := e.win(t, "rm2")
			same(t, found, Records{{"a", "y"}: {2}})
		})
	}
}

// The commit replaces a record of 8 MB, and moves 3,000 small ones to another folder. It is cut off at each request in turn.
func TestACrashLeavesEachNameWhole(t *testing.T) {
	large := Key{"a", "large"}
	before, changes := Records{large: bytes.Repeat([]byte("old"), 1<<19)}, Records{large: bytes.Repeat([]byte("new!"), 2<<20)}
	for i := range 3000 {
		name := fmt.Sprint(i)
		before[Key{"a", name}], changes[Key{"a", name}], changes[Key{"b", name}] = []byte(name), nil, []byte(name)
	}
	for allowed, done := int32(0), false; !done; allowed += 7 {
		synctest.Test(t, func(t *testing.T) {
			e := newEnsemble()
			term, c, _ := e.win(t, "rm1")
			check(t, term.Commit(before))
			var requests atomic.Int32
			c.intercept(func(apply func() error) error {
				if requests.Add(1) > allowed {
					return zk.ErrSessionExpired
				}
				return apply()
			})
			done = term.Commit(changes) == nil
			term.Close()

			term, _, found := e.win(t, "rm2")
			if !bytes.Equal(found[large], changes[large]) && (done || !bytes.Equal(found[large], before[large])) {
				t.Fatalf("after %d requests the large record has %d bytes", allowed, len(found[large]))
			}
			for k := range before {
				if a, b := found[k] != nil, found[Key{"b", k.Name}] != nil; a == b || done && a && k != large {
					t.Fatalf("after %d requests %s is in a: %v, and in b: %v", allowed, k.Name, a, b)
				}
			}
			check(t, term.Commit(Records{large: nil}))
			if left, _, _ := c.Children(term.pathOf(partsFolder)); left != nil {
				t.Errorf("after %d requests these parts are left: %v", allowed, left)
			}
		})
	}
}

// These znodes are part of the format, as package store's fixture is for what they hold. Never change them.
func TestFormat1Loads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble()
		for name, data := range map[string]string{
			"": "", "/term": "", "/a": "", "/parts": "", "/a/small": "\x00whole",
			"/a/large": "\x0141.7 2", "/parts/41.7-0": "in ", "/parts/41.7-1": "pieces",
		} {
			e.nodes["/heddle/c"+name] = znode{data: []byte(data), acl: zk.WorldACL(zk.PermAll), version: 41}
		}
		term, _, found := e.win(t, "rm1")
		same(t, found, Records{{"a", "small"}: []byte("whole"), {"a", "large"}: []byte("in pieces")})
		if term.version != 42 {
			t.Errorf("the term is %d", term.version)
		}
	})
}

func TestADamagedZnodeIsGivenAsFound(t *testing.T) {
	for _, znode := range []string{"", "\x07junk", "\x01", "\x011.1 -1", "\x011.1 99999999999", "\x011.1 2"} {
		record, p := assemble([]byte(znode), Records{{partsFolder, "1.1-0"}: {1}, {partsFolder, "2.1-0"}: {2}})
		if record == nil || string(record) != znode || p.count != 0 {
			t.Errorf("%q gave %q and %v", znode, record, p)
		}
	}
}

func TestTheNegotiatedTimeoutIsReadFromTheHandshake(t *testing.T) {
	sent := packet{}.text(string(packet{}.int(0).int(4000)) + "session and password").text("the next reply")
	session := new(Session)
	conn := &serverConn{Conn: script{replies: iotest.OneByteReader(strings.NewReader(string(sent)))}}
	passed, err := io.ReadAll(&handshakeConn{serverConn: conn, session: session})
	if got := time.Duration(session.negotiatedTimeout.Load()); err != nil || got != 4*time.Second || string(passed) != string(sent) {
		t.Errorf("got %v and %q, %v", got, passed, err)
	}
}
