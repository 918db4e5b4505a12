package listen

import (
	"net"
	"strings"
	"testing"

	"heddle/internal/conf"
)

// The values are those of Hadoop 3.5.0's NetUtils.createSocketAddr, but for the last group.
func TestAnAddressMeansWhatItDoesInHadoop(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"h": "h:99", "h:1": "h:1", "h:": "h:99", " h:1 ": "h:1", "h:0": "h:0", "h:08032": "h:8032", "H.X.:1": "H.X.:1",
		"hdfs://h:1": "h:1", "hdfs://h": "h:99", "http://h:1/": "h:1", "http://h:1/a/b?x#y": "h:1", "http://h/:8032": "h:99",
		"u@h:1": "h:1", "u:p@h:1": "h:1", "h:1?x": "h:1", "h:1#x": "h:1",
		"[::1]:5": "[::1]:5", "[::1]": "[::1]:99", "[fe80::1%eth0]:5": "[fe80::1%eth0]:5",
		"0:1": "0.0.0.0:1", "010.000.100.001:1": "10.0.100.1:1",

		"h:1/": refused, "h/": refused, ":5": refused, "h:+1": refused, "h:65536": refused, "h: 1": refused,
		"://h:1": refused, "hdfs:///x": refused, "h:1:8032": refused, "h:1,g:2": refused, "${host}:1": refused,

		"::1": "[::1]:99", "h_x:1": "h_x:1", "h\n:1": "h:1",
	} {
		got := refused
		if host, number, ok := SplitAddress(text, "99"); ok {
			got = net.JoinHostPort(host, number)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAHostMayHaveASchemeButNoPort(t *testing.T) {
	for text, want := range map[string]string{"hdfs://master": "master", "[::]": "::", " ": "default"} {
		r := conf.FromMap(map[string]string{"host": text}).Reader()
		if got := ReadHost(r, "host", "default"); got != want || r.Err() != nil {
			t.Errorf("%q: got %q and %v, want %q", text, got, r.Err(), want)
		}
	}
	r := conf.FromMap(map[string]string{"host": "master:8032"}).Reader()
	ReadHost(r, "host", "default")
	if err := r.Err(); err == nil || !strings.Contains(err.Error(), "without a port") {
		t.Errorf("got %v", err)
	}
}
