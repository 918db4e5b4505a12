package store

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A rig is a state directory, the store that is open on it, and all that it has logged.
type rig struct {
	*Store
	t        testing.TB
	settings Settings
	types    yarn.ResourceTypes
	stored   core.Stored
	seq      uint64

	logMu  sync.Mutex
	logged strings.Builder
}

type rigLog struct{ *rig }

func (l rigLog) Write(line []byte) (int, error) {
	l.logMu.Lock()
	defer l.logMu.Unlock()
	return l.logged.Write(line)
}

func newRig(t testing.TB) *rig { return rigAt(t, filepath.Join(t.TempDir(), "parent", "state")) }

func rigAt(t testing.TB, dir string) *rig {
	r := &rig{t: t, types: sampleTypes, settings: Settings{Dir: dir, Durable: true, MaxEnded: 100_000, MaxAge: 36_500 * 24 * time.Hour}}
	t.Cleanup(r.close)
	return r
}

func (r *rig) file() string { return filepath.Join(r.settings.Dir, stateName) }

func (r *rig) close() {
	if r.Store != nil {
		check(r.t, r.Close())
		r.Store = nil
	}
}

func (r *rig) tryOpen() (err error) {
	r.close()
	r.Store, r.stored, err = Open(r.settings, r.types, slog.New(slog.NewTextHandler(rigLog{r}, nil)))
	return err
}

// open restarts the store if it is open.
func (r *rig) open() *rig {
	r.t.Helper()
	check(r.t, r.tryOpen())
	return r
}

func (r *rig) send(writes ...core.Write) {
	for _, w := range writes {
		r.seq++
		w.Seq = r.seq
		r.Write(w)
	}
}

// save relies on Run's last flush.
func (r *rig) save(writes ...core.Write) *rig {
	r.t.Helper()
	r.send(writes...)
	ctx, cancel := context.WithCancel(context.Background())
	var last core.Written
	check(r.t, r.Run(ctx, cancel, func(w core.Written) { last = w }, func(w core.WriteRefused) { r.t.Error(w) }))
	same(r.t, last.Seq, r.seq)
	return r
}

// run starts the writer, whose commits fail whenever fault says so. Its answers come on the channel.
func (r *rig) run(fault func() error) (answers chan any, stop func() error) {
	answers = make(chan any, 10_000)
	w := writer{Store: r.Store, written: func(w core.Written) { answers <- w }, refused: func(w core.WriteRefused) { answers <- w }}
	w.update = func(f func(txn) error) error {
		return r.db.update(func(t txn) error {
			if err := f(t); err != nil || fault == nil {
				return err
			}
			return fault()
		})
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- w.run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	r.t.Cleanup(func() { _ = stop() })
	return answers, stop
}

func (r *rig) logCount(text string) int {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return strings.Count(r.logged.String(), text)
}

func (r *rig) liveSeqs() (seqs []int) {
	for _, app := range r.stored.Apps {
		seqs = append(seqs, int(app.ID.Seq))
	}
	return seqs
}

func (r *rig) list(filter yarn.AppFilter) (seqs []int) {
	r.t.Helper()
	for app, err := range r.ListEnded(filter) {
		check(r.t, err)
		seqs = append(seqs, int(app.Report.ID.Seq))
	}
	return seqs
}

func (r *rig) count(k kind) (n int) {
	check(r.t, r.db.view(func(t txn) error { n = len(t.all(k)); return nil }))
	return n
}

func (r *rig) bytes() []byte {
	data, err := os.ReadFile(r.file())
	check(r.t, err)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
