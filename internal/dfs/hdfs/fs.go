package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"heddle/internal/dfs/storage"
	"heddle/internal/service"
)

// remote is the FS of hdfs://: one caller's reference to a shared session.
type remote struct {
	ctx     context.Context // of the one task that holds it
	cancel  context.CancelFunc
	session *session
}

func (r *remote) Close() { r.cancel() }

// withRetries makes a call, and repeats it for a while if no NameNode answers, as during a restart or a failover.
func withRetries[T any](r *remote, call func(*hdfs.Client) (T, error)) (result T, err error) {
	s := r.session.settings
	giveUp := time.Now().Add(time.Duration(s.retries) * s.retryInterval)
	for r.ctx.Err() == nil {
		var client *hdfs.Client
		client, err = r.session.connect()
		if err == nil {
			result, err = call(client)
		}
		if err == nil || isRefusal(err) {
			return result, withJavaMessage(err)
		}
		if !time.Now().Before(giveUp) {
			return result, fmt.Errorf("no active NameNode answers at %s: %w", r.session.key.addresses, withJavaMessage(err))
		}
		_ = service.Sleep(r.ctx, s.retryInterval) // the loop's condition checks the context
	}
	return result, r.ctx.Err()
}

func (r *remote) do(call func(*hdfs.Client) error) error {
	_, err := withRetries(r, func(c *hdfs.Client) (struct{}, error) { return struct{}{}, call(c) })
	return err
}

type javaError interface {
	error
	hdfs.Error
}

// isRefusal reports whether err is a NameNode's final answer, as opposed to a failure to reach one.
func isRefusal(err error) bool {
	if exception, ok := errors.AsType[javaError](err); ok {
		return exception.Exception() != "org.apache.hadoop.ipc.RetriableException"
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.ENOTEMPTY)
}

// withJavaMessage adds what a Java exception said, such as which quota is used up, without its stack trace.
func withJavaMessage(err error) error {
	if exception, ok := errors.AsType[javaError](err); ok {
		said, _, _ := strings.Cut(exception.Message(), "\n")
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

func (r *remote) Stat(name string) (fs.FileInfo, error) {
	return withRetries(r, func(c *hdfs.Client) (fs.FileInfo, error) { return c.Stat(name) })
}

func (r *remote) ReadDir(name string) ([]fs.FileInfo, error) {
	return withRetries(r, func(c *hdfs.Client) ([]fs.FileInfo, error) { return c.ReadDir(name) })
}

func (r *remote) MkdirAll(name string, perm fs.FileMode) error {
	return r.do(func(c *hdfs.Client) error { return c.MkdirAll(name, hdfsMode(perm)) })
}

func (r *remote) Remove(name string) error {
	return r.do(func(c *hdfs.Client) error { return c.Remove(name) })
}

func (r *remote) RemoveAll(name string) error {
	return r.do(func(c *hdfs.Client) error { return c.RemoveAll(name) })
}

// hdfsMode puts the sticky bit where HDFS has it. The library sends a mode as it is.
func hdfsMode(perm fs.FileMode) fs.FileMode {
	if perm&fs.ModeSticky != 0 {
		return perm.Perm() | 0o1000
	}
	return perm.Perm()
}

func (r *remote) Open(name string) (io.ReadSeekCloser, error) {
	file, err := withRetries(r, func(c *hdfs.Client) (*hdfs.FileReader, error) { return c.Open(name) })
	if err != nil {
		return nil, err
	}
	return reader{r, file}, nil
}

func (r *remote) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	temporary := storage.TempName(name)
	file, err := r.create(temporary, perm)
	if err != nil {
		return err
	}
	err = write(file)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = r.do(func(c *hdfs.Client) error { return c.Rename(temporary, name) })
	}
	if err != nil {
		_ = r.RemoveAll(temporary) // the first failure is the one to tell
	}
	return err
}

func (r *remote) create(name string, perm fs.FileMode) (io.WriteCloser, error) {
	file, err := withRetries(r, func(c *hdfs.Client) (*hdfs.FileWriter, error) {
		defaults, err := c.ServerDefaults()
		if err != nil {
			return nil, err
		}
		return c.CreateFile(name, defaults.Replication, defaults.BlockSize, hdfsMode(perm))
	})
	if err != nil {
		return nil, err
	}
	return writer{r, file}, nil
}

// extendDeadline gives the next read or write a full socket timeout, so that a transfer may take any time but not
// stall.
func (r *remote) extendDeadline(file interface{ SetDeadline(time.Time) error }) error {
	_ = file.SetDeadline(time.Now().Add(r.session.settings.socketTimeout)) // a broken socket fails the step itself
	return r.ctx.Err()
}

type reader struct {
	fs   *remote
	file *hdfs.FileReader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.fs.extendDeadline(r.file); err != nil {
		return 0, err
	}
	n, err := r.file.Read(p)
	return n, withJavaMessage(err)
}

func (r reader) Seek(offset int64, whence int) (int64, error) { return r.file.Seek(offset, whence) }

func (r reader) Close() error { return r.file.Close() }

type writer struct {
	fs   *remote
	file *hdfs.FileWriter
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.fs.extendDeadline(w.file); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	return n, withJavaMessage(err)
}

// Close waits until the NameNode has heard of the last block from a DataNode.
func (w writer) Close() error {
	_ = w.fs.extendDeadline(w.file)
	err := w.file.Close()
	for wait := 10 * time.Millisecond; hdfs.IsErrReplicating(err) && wait < w.fs.session.settings.socketTimeout/2; wait *= 2 {
		_ = service.Sleep(w.fs.ctx, wait) // once the context has ended, the remaining tries follow at once
		err = w.file.Close()
	}
	return withJavaMessage(err)
}
