package dfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"heddle/internal/dfs/storage"
)

// A fallbackFS is a native client's FS. It repeats through Hadoop's client each call that fails with storage.ErrNeedsHadoopClient.
type fallbackFS struct {
	native     storage.FS
	openHadoop func() (storage.FS, error)

	mu     sync.Mutex
	hadoop storage.FS // nil until a call needs it
	closed bool
}

func withFallback[T any](f *fallbackFS, call func(storage.FS) (T, error)) (T, error) {
	result, reason := call(f.native)
	if !errors.Is(reason, storage.ErrNeedsHadoopClient) {
		return result, reason
	}
	hadoop, err := f.hadoopFS()
	if err == nil {
		result, err = call(hadoop)
	}
	return result, withReason(reason, err)
}

// withReason adds to an error of Hadoop's client why that was used. The result does not match the reason, so that a file system
// which is mounted in another does not cause a second fallback.
func withReason(reason, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", reason.Error(), err)
}

func (f *fallbackFS) hadoopFS() (storage.FS, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, fs.ErrClosed
	}
	if f.hadoop == nil {
		hadoop, err := f.openHadoop()
		if err != nil {
			return nil, err
		}
		f.hadoop = hadoop
	}
	return f.hadoop, nil
}

func (f *fallbackFS) do(call func(storage.FS) error) error {
	_, err := withFallback(f, func(files storage.FS) (struct{}, error) { return struct{}{}, call(files) })
	return err
}

func (f *fallbackFS) Stat(name string) (fs.FileInfo, error) {
	return withFallback(f, func(files storage.FS) (fs.FileInfo, error) { return files.Stat(name) })
}

func (f *fallbackFS) ReadDir(name string) ([]fs.FileInfo, error) {
	return withFallback(f, func(files storage.FS) ([]fs.FileInfo, error) { return files.ReadDir(name) })
}

func (f *fallbackFS) Open(name string) (io.ReadSeekCloser, error) {
	return withFallback(f, func(files storage.FS) (io.ReadSeekCloser, error) { return files.Open(name) })
}

// Publish does not fall back once write has been called: the error then comes from a file that write reads, which cannot be
// read twice.
func (f *fallbackFS) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	var failure error
	err := f.do(func(files storage.FS) error {
		called := false
		err := files.Publish(name, perm, func(w io.Writer) error {
			called = true
			return write(w)
		})
		if called {
			failure = err
			return nil
		}
		return err
	})
	return errors.Join(err, failure)
}

func (f *fallbackFS) MkdirAll(name string, perm fs.FileMode) error {
	return f.do(func(files storage.FS) error { return files.MkdirAll(name, perm) })
}

func (f *fallbackFS) Remove(name string) error {
	return f.do(func(files storage.FS) error { return files.Remove(name) })
}

func (f *fallbackFS) RemoveAll(name string) error {
	return f.do(func(files storage.FS) error { return files.RemoveAll(name) })
}

func (f *fallbackFS) Close() {
	f.native.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hadoop != nil && !f.closed {
		f.hadoop.Close()
	}
	f.closed = true
}
