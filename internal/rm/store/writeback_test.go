package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// losses are the ways in which the open file may cease to be the one at its path. Each gets a backup of an older state.
var losses = map[string]func(r *rig, backup []byte) error{
	"file deleted":      func(r *rig, _ []byte) error { return os.Remove(r.file()) },
	"file renamed":      func(r *rig, _ []byte) error { return os.Rename(r.file(), r.file()+".old") },
	"directory deleted": func(r *rig, _ []byte) error { return os.RemoveAll(filepath.Dir(r.settings.Dir)) },
	"directory renamed": func(r *rig, _ []byte) error { return os.Rename(r.settings.Dir, r.settings.Dir+".old") },
	"file replaced": func(r *rig, backup []byte) error {
		return errors.Join(os.Remove(r.file()), os.WriteFile(r.file(), backup, 0o600))
	},
	"directory replaced": func(r *rig, backup []byte) error {
		dir := r.settings.Dir
		return errors.Join(os.Rename(dir, dir+".old"), os.Mkdir(dir, 0o700), os.WriteFile(r.file(), backup, 0o600))
	},
}

// serve is run with the writer that the daemon has.
func (r *rig) serve() (answers chan any, stop func() error) {
	answers = make(chan any, 100)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		done <- r.Run(ctx, func() {}, func(w core.Written) { answers <- w }, func(w core.WriteRefused) { answers <- w })
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	r.t.Cleanup(func() { _ = stop() })
	synctest.Wait()
	return answers, stop
}

// afterACrash opens a copy of what is at the path now.
func (r *rig) afterACrash() *rig {
	next := rigAt(r.t, r.t.TempDir())
	check(r.t, os.WriteFile(next.file(), r.bytes(), 0o600))
	return next.open()
}

func TestLostStateIsWrittenBack(t *testing.T) {
	occasions := map[string]func(r *rig, answers chan any, stop func() error){
		"before a write is acknowledged": func(r *rig, answers chan any, _ func() error) {
			r.send(moved(1, "a"))
			same(r.t, settled(answers), []any{core.Written{Seq: r.seq}})
			same(r.t, r.afterACrash().stored.Apps[0].Queue, "a")
		},
		"before a key is used": func(r *rig, _ chan any, _ func() error) { check(r.t, r.SaveAMRMKeys(sampleKeys)) },
		"when idle": func(*rig, chan any, func() error) {
			time.Sleep(pruneInterval)
			synctest.Wait()
		},
		"at a clean stop": func(r *rig, _ chan any, stop func() error) { check(r.t, stop()) },
	}
	for loss, lose := range losses {
		for occasion, reach := range occasions {
			t.Run(loss+" "+occasion, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t).open()
					backup := r.bytes()
					r.save(submit(sampleLive(1)), core.Write{Ended: sampleEnded(2)})
					answers, stop := r.serve()
					check(t, lose(r, backup))
					reach(r, answers, stop)

					same(t, r.afterACrash().liveSeqs(), []int{1})
					same(t, r.logCount("has been written back"), 1)
					failsWith(t, rigAt(t, r.settings.Dir).tryOpen(), "in use by another ResourceManager")
					check(t, stop())
					same(t, r.list(yarn.AppFilter{}), []int{2})
					same(t, r.save(submit(sampleLive(3))).open().liveSeqs(), []int{1, 3})
				})
			})
		}
	}
}

func TestAFileThatTookTheStatesPlaceIsKept(t *testing.T) {
	r := newRig(t).open()
	for _, text := range []string{"first", "second"} {
		check(t, losses["file replaced"](r, []byte(text)))
		check(t, r.check())
	}
	for suffix, want := range map[string]string{".displaced-1": "first", ".displaced-2": "second"} {
		kept, err := os.ReadFile(r.file() + suffix)
		check(t, err)
		same(t, string(kept), want)
	}
}

func TestNothingIsAcknowledgedWhileASecondDaemonHasThePath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).open().save(submit(sampleLive(1)))
		answers, stop := r.serve()
		check(t, os.RemoveAll(r.settings.Dir))
		second := rigAt(t, r.settings.Dir).open().save(submit(sampleLive(9)))
		r.send(submit(sampleLive(2)), moved(1, "a"))
		time.Sleep(time.Minute)
		same(t, settled(answers), []any{appID(2)})
		same(t, r.logCount("in use by another ResourceManager"), 1)

		check(t, os.Remove(filepath.Join(r.settings.Dir, "lock")))
		time.Sleep(time.Minute)
		same(t, settled(answers), nil)
		same(t, second.afterACrash().liveSeqs(), []int{9})

		second.close()
		time.Sleep(maxBackoff)
		same(t, settled(answers), []any{core.Written{Seq: r.seq}})
		check(t, stop())
		same(t, r.open().liveSeqs(), []int{1})
		same(t, r.logCount("state.db.displaced-1"), 1)
	})
}

func TestAStopThatCannotWriteTheStateBackFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).open()
		_, stop := r.serve()
		check(t, errors.Join(os.RemoveAll(r.settings.Dir), os.WriteFile(r.settings.Dir, nil, 0o600)))
		failsWith(t, stop(), "could not be left in "+r.file(), "not a directory")
	})
}

func TestAFileThatWasOverwrittenTakesNoMoreWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).open().save(submit(sampleLive(1)))
		backup := r.bytes()
		r.save(submit(sampleLive(2)))
		answers, stop := r.serve()
		f, err := os.OpenFile(r.file(), os.O_WRONLY, 0)
		check(t, err)
		_, err = f.Write(backup)
		check(t, errors.Join(err, f.Close()))

		time.Sleep(pruneInterval)
		synctest.Wait()
		same(t, r.logCount("overwritten"), 1)
		r.send(submit(sampleLive(3)))
		same(t, settled(answers)[0], any(appID(3)))
		failsWith(t, stop(), "overwritten")
		same(t, r.open().liveSeqs(), []int{1})
	})
}

func TestReadersGoOnWhileTheStateIsWrittenBack(t *testing.T) {
	r := newRig(t).open().save(core.Write{Ended: sampleEnded(1)})
	ctx, cancel := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	reader.Go(func() {
		for ctx.Err() == nil {
			if app, err := r.Ended(appID(1)); app == nil {
				t.Errorf("a reader got %v", err)
				return
			}
		}
	})
	for range 20 {
		check(t, errors.Join(os.Remove(r.file()), r.check()))
	}
}
