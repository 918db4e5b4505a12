package hdfs

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs/storage"
	"heddle/internal/pb/field"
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
	s := ReadSettings(readerOf("dfs.nameservices=prod, single,empty", "dfs.ha.namenodes.prod=a,\n b",
		"dfs.namenode.rpc-address.prod.a=nn1:9000", "dfs.namenode.rpc-address.prod.b= nn2 ", "dfs.namenode.rpc-address.single=hdfs://nn3:1"))
	for u, want := range map[yarn.URL]string{
		{Host: "prod"}:             "nn1:9000,nn2:8020",
		{Host: "prod", Port: 8020}: "nn1:9000,nn2:8020",
		{Host: "single"}:           "nn3:1",
		{Host: "other", Port: -1}:  "other:8020",
		{Host: "::1", Port: 9000}:  "[::1]:9000",
		{Host: "empty"}:            "dfs.ha.namenodes.empty",
	} {
		addresses, err := s.nameNodes(u)
		if got := strings.Join(addresses, ","); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%v: got %q, %v; want %q", u, got, err, want)
		}
	}
}

// silentNameNodes is a nameservice whose two NameNodes take connections and never answer.
func silentNameNodes(t *testing.T, more ...string) (client *Client, listeners [2]net.Listener) {
	for i := range listeners {
		listeners[i] = must(net.Listen("tcp", "127.0.0.1:0"))
		t.Cleanup(func() { listeners[i].Close() })
	}
	return New(ReadSettings(readerOf(append(more, "dfs.nameservices=ha", "dfs.ha.namenodes.ha=a,b",
		"dfs.namenode.rpc-address.ha.a="+listeners[0].Addr().String(), "dfs.namenode.rpc-address.ha.b="+listeners[1].Addr().String(),
	)...))), listeners
}

func TestAnErrorNamesTheNameNodesThatDoNotAnswer(t *testing.T) {
	client, listeners := silentNameNodes(t, "dfs.client.socket-timeout=5", "ipc.client.connect.retry.interval=2")
	files := must(client.Open(t.Context(), yarn.URL{Host: "ha"}, storage.Credentials{User: "alice"}))
	defer files.Close()
	_, err := files.Stat("/x")
	want := "no active NameNode answers at " + listeners[0].Addr().String() + "," + listeners[1].Addr().String()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestTheLastToLeaveEndsAWaitAndTheConnection(t *testing.T) {
	client, listeners := silentNameNodes(t, "dfs.client.socket-timeout=3600000")
	ctx, cancel := context.WithCancel(t.Context())
	first := must(client.Open(ctx, yarn.URL{Host: "ha"}, storage.Credentials{User: "alice"}))
	second := must(client.Open(t.Context(), yarn.URL{Host: "ha"}, storage.Credentials{User: "alice"}))
	bob := must(client.Open(ctx, yarn.URL{Host: "ha"}, storage.Credentials{User: "bob"}))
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

func TestHoldersAreThoseWithTheMostBytes(t *testing.T) {
	var blocks []byte
	for size, hosts := range map[int64][]string{128: {"a", "b"}, 127: {"b", "c"}, 1: {"d", "c"}, 2: {"c", "e"}} {
		block := field.Text(nil, 1, field.Int(nil, 4, size))
		for _, host := range hosts {
			block = field.Text(block, 3, field.Text(field.Text(nil, 1, field.Text(nil, 2, host)), 8, "/r"))
		}
		blocks = field.Text(blocks, 2, block)
	}
	if got, want := bestHolders(field.Text(nil, 1, blocks)), []Holder{{"b", "/r"}, {"c", "/r"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
