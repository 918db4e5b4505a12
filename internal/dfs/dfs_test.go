package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readerOf(pairs ...string) *conf.Reader {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return conf.FromMap(values).Reader()
}

func TestWhichNameNodesAURLMeans(t *testing.T) {
	s := ReadSettings(readerOf("fs.defaultFS=hdfs://prod", "dfs.nameservices=prod, single,empty", "dfs.ha.namenodes.prod=a,\n b",
		"dfs.namenode.rpc-address.prod.a=nn1:9000", "dfs.namenode.rpc-address.prod.b= nn2 ", "dfs.namenode.rpc-address.single=hdfs://nn3:1"))
	for text, want := range map[string]string{
		"/x":                  "nn1:9000,nn2:8020",
		"hdfs:///x":           "nn1:9000,nn2:8020",
		"HDFS://prod:8020/x":  "nn1:9000,nn2:8020",
		"hdfs://single/x":     "nn3:1",
		"hdfs://other/x":      "other:8020",
		"hdfs://[::1]:9000/x": "[::1]:9000",
		"hdfs://empty/x":      "dfs.ha.namenodes.empty",
	} {
		addresses, err := s.nameNodes(s.Resolve(ReadURL(readerOf("k="+text), "k")))
		if got := strings.Join(addresses, ","); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestTheOldFormsOfTheDefaultFileSystem(t *testing.T) {
	for text, want := range map[string]string{"local": "file:///x", "nn:9000": "hdfs://nn:9000/x", "nn": "hdfs://nn/x"} {
		s := ReadSettings(readerOf("fs.defaultFS=" + text))
		if got := Describe(s.Resolve(yarn.URL{Path: "/x"})); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAPathIsTakenAsWritten(t *testing.T) {
	s := ReadSettings(readerOf())
	for text, want := range map[string]string{
		"/a b/100%?#:": "file:///a b/100%?#:", "file:/a": "file:///a", "hdfs://me:secret@nn:1/a%20": "hdfs://nn:1/a%20",
	} {
		if got := Describe(s.Resolve(ReadURL(readerOf("k="+text), "k"))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	r := readerOf("fs.defaultFS=hdfs://nn:port")
	ReadSettings(r)
	if r.Err() == nil || !strings.Contains(r.Err().Error(), "fs.defaultFS") {
		t.Errorf("a bad port gave %v", r.Err())
	}
}

func TestWhatCannotBeOpened(t *testing.T) {
	for scheme, want := range map[string]string{"s3a": `scheme "s3a"`, "hdfs": "names no NameNode"} {
		_, err := NewPool(ReadSettings(readerOf())).Open(t.Context(), yarn.URL{Scheme: scheme, Path: "/x"}, "alice")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// silentNameNodes is a nameservice whose two NameNodes take connections and never answer.
func silentNameNodes(t *testing.T, more ...string) (pool *Pool, listeners [2]net.Listener) {
	for i := range listeners {
		listeners[i] = must(net.Listen("tcp", "127.0.0.1:0"))
		t.Cleanup(func() { listeners[i].Close() })
	}
	return NewPool(ReadSettings(readerOf(append(more, "fs.defaultFS=hdfs://ha", "dfs.nameservices=ha", "dfs.ha.namenodes.ha=a,b",
		"dfs.namenode.rpc-address.ha.a="+listeners[0].Addr().String(), "dfs.namenode.rpc-address.ha.b="+listeners[1].Addr().String(),
	)...))), listeners
}

func TestAnErrorNamesTheNameNodesThatDoNotAnswer(t *testing.T) {
	pool, listeners := silentNameNodes(t, "dfs.client.socket-timeout=5", "ipc.client.connect.retry.interval=2")
	files := must(pool.Open(t.Context(), yarn.URL{}, "alice"))
	defer files.Close()
	_, err := files.Stat("/x")
	want := "no active NameNode answers at " + listeners[0].Addr().String() + "," + listeners[1].Addr().String()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestTheLastToLeaveEndsAWaitAndTheConnection(t *testing.T) {
	pool, listeners := silentNameNodes(t, "dfs.client.socket-timeout=3600000")
	ctx, cancel := context.WithCancel(t.Context())
	first := must(pool.Open(ctx, yarn.URL{}, "alice"))
	second := must(pool.Open(t.Context(), yarn.URL{}, "alice"))
	bob := must(pool.Open(ctx, yarn.URL{}, "bob"))
	if s := first.(*remote).session; s != second.(*remote).session || s == bob.(*remote).session {
		t.Error("a session must be shared by one user's callers, and by no others")
	}
	failed := make(chan error)
	go func() {
		_, err := first.Stat("/x")
		failed <- err
	}()
	conn := must(listeners[0].Accept())
	defer conn.Close()
	var heard []byte
	for buffer := make([]byte, 512); !strings.Contains(string(heard), "getFileInfo"); {
		heard = append(heard, buffer[:must(conn.Read(buffer))]...)
	}
	if !strings.Contains(string(heard), "alice") {
		t.Errorf("the NameNode was not told the user: %q", heard)
	}
	second.Close()
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(io.Copy(io.Discard, conn)) // until it is closed
}

func TestLocalPermissionsIgnoreTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir, files := t.TempDir(), Local{}
	before := must(os.Stat(dir)).Mode()
	if err := errors.Join(files.MkdirAll(dir+"/a/b", fs.ModeSticky|0o777), must(files.Create(dir+"/a/f", 0o640)).Close()); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"": before.String(), "/a": "dtrwxrwxrwx", "/a/b": "dtrwxrwxrwx", "/a/f": "-rw-r-----"} {
		if got := must(files.Stat(dir + name)).Mode().String(); got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
	if _, err := files.Create(dir+"/a/f", 0o640); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating a file twice gave %v", err)
	}
}
