package spark

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

var (
	alice = dirs.Owner{User: "alice", App: yarn.AppID{Cluster: 7, Seq: 1}}
	bob   = dirs.Owner{User: "bob", App: yarn.AppID{Cluster: 7, Seq: 2}}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a server on two disks, of which the second is reached through a link.
type fixture struct {
	*Server
	t     testing.TB
	disks dirs.Roots
}

func serve(t testing.TB, settings Settings) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	f := &fixture{t: t, disks: dirs.Roots{t.TempDir(), t.TempDir()}}
	roots := dirs.Roots{f.disks[0], filepath.Join(t.TempDir(), "link")}
	check(t, os.Symlink(f.disks[1], roots[1]))
	f.disks[1], err = filepath.EvalSymlinks(f.disks[1])
	check(t, err)
	f.Server = NewServer(settings, listener, func() dirs.Roots { return roots }, slog.New(slog.DiscardHandler))
	check(t, errors.Join(f.StartApp(alice, []byte("warp")), f.StartApp(bob, []byte(`{"secret":"weft"}`))))
	ended := make(chan error)
	go func(ctx context.Context) { ended <- f.Serve(ctx) }(t.Context())
	t.Cleanup(func() { check(t, <-ended) })
	return f
}

func (f *fixture) blockDirs(o dirs.Owner) []string { return f.disks.Each(o.AppDir() + "/blockmgr-1") }

// write puts a file where executor 1 would.
func (f *fixture) write(o dirs.Owner, name string, content []byte) string {
	e, err := newExecutor(o, f.roots(), f.blockDirs(o), 64)
	check(f.t, err)
	root, inside := e.blockPath(name)
	path := filepath.Join(root, o.AppDir(), inside)
	check(f.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)))
	return path
}

// writeMap writes the output of map 5 of shuffle 3.
func (f *fixture) writeMap(o dirs.Owner, partitions ...string) (data string) {
	offsets, end := message{}.int64(0), 0
	for _, p := range partitions {
		end += len(p)
		offsets = offsets.int64(int64(end))
	}
	f.write(o, "shuffle_3_5_0.index", offsets)
	return f.write(o, "shuffle_3_5_0.data", []byte(strings.Join(partitions, "")))
}

// about opens a call that concerns executor 1.
func about(kind byte, o dirs.Owner) message { return message{kind}.text(o.App.String()).text("1") }

func registration(o dirs.Owner, paths ...string) message {
	return about(registerExecutor, o).texts(paths).int32(64).text("org.apache.spark.shuffle.sort.SortShuffleManager")
}

func fetchOf(o dirs.Owner, batch byte, partitions ...int) message {
	m := about(fetchShuffleBlocks, o).int32(3).int32(1).int64(5).int32(1).int32(len(partitions))
	for _, n := range partitions {
		m = m.int32(n)
	}
	return append(m, batch)
}

func framed(m message) message { return append(message{}.int64(int64(8+len(m))), m...) }
func rpc(call message) message { return message{rpcRequest}.int64(42).text(string(call)) }

type client struct {
	net.Conn
	t testing.TB
}

func (f *fixture) dial() client {
	conn, err := net.Dial("tcp", f.listener.Addr().String())
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return client{conn, f.t}
}

// registered is a connection of an application whose executor 1 is known.
func (f *fixture) registered(o dirs.Owner) client {
	c := f.dial()
	c.must(registration(o, f.blockDirs(o)...))
	return c
}

func (c client) exchange(frame message, after ...byte) (kind byte, rest *decoder) {
	c.t.Helper()
	_, err := c.Write(append(framed(frame), after...))
	check(c.t, err)
	reply, err := readFrame(c)
	check(c.t, err)
	return reply[0], &decoder{rest: reply[1:]}
}

func (c client) call(m message) (string, error) {
	c.t.Helper()
	kind, d := c.exchange(rpc(m))
	if id := d.int64(); id != 42 {
		c.t.Fatalf("the reply is to request %d, want 42", id)
	}
	if kind == rpcFailure {
		return "", errors.New(d.text())
	}
	return d.text(), nil
}

func (c client) must(m message) string {
	c.t.Helper()
	reply, err := c.call(m)
	check(c.t, err)
	return reply
}

// open returns a stream and its number of chunks.
func (c client) open(m message) (int64, int) {
	c.t.Helper()
	d := &decoder{rest: []byte(c.must(m))[1:]}
	return d.int64(), int(d.int32())
}

func (c client) chunk(stream int64, i int) (string, error) {
	kind, d := c.exchange(message{chunkRequest}.int64(stream).int32(i))
	d.take(12)
	if kind == chunkFailure {
		return "", errors.New(d.text())
	}
	return string(d.rest), nil
}

func (c client) fetch(m message) (chunks []string, err error) {
	c.t.Helper()
	stream, count := c.open(m)
	for i := range count {
		chunk, fault := c.chunk(stream, i)
		chunks, err = append(chunks, chunk), errors.Join(err, fault)
	}
	return chunks, err
}

func (c client) download(name string) string {
	kind, d := c.exchange(message{streamRequest}.text(name))
	if d.text() != name || kind != streamResponse {
		c.t.Fatalf("asking for %s gives a frame of type %d", name, kind)
	}
	body := make([]byte, d.int64())
	_, err := io.ReadFull(c, body)
	check(c.t, err)
	return string(body)
}

// refused checks the last of a call's results.
func refused(t testing.TB, cause string) func(any, error) {
	return func(got any, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %q and %v, want an error with %q", got, err, cause)
		}
	}
}
