package mapreduce

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/tlsconfig/tlstest"
	"heddle/internal/yarn"
)

var (
	alice = job{dirs.Owner{User: "alice", App: yarn.AppID{Cluster: 7, Seq: 1}}, []byte("alice's secret")}
	bob   = job{dirs.Owner{User: "bob", App: yarn.AppID{Cluster: 7, Seq: 2}}, []byte("bob's secret")}
)

type fixture struct {
	*Server
	t     *testing.T
	disks dirs.Roots
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, settings map[string]string) *fixture {
	return serveWith(t, ReadSettings(conf.FromMap(settings).Reader()))
}

func serveWith(t *testing.T, settings Settings) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	f := &fixture{t: t, disks: dirs.Roots{t.TempDir(), t.TempDir()}}
	roots := func() dirs.Roots { return f.disks }
	f.Server = NewServer(settings, listener, roots, slog.New(slog.DiscardHandler))
	for _, j := range []job{alice, bob} {
		check(t, f.StartApp(j.Owner, auth.AppendText(auth.AppendText(nil, "identifier"), j.secret)))
	}
	ended := make(chan error)
	go func() { ended <- f.Serve(t.Context()) }()
	t.Cleanup(func() { check(t, <-ended) })
	return f
}

func indexOf(longs ...int) (index []byte) {
	for _, n := range longs {
		index = binary.BigEndian.AppendUint64(index, uint64(n))
	}
	return binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
}

// write puts a map's data on one disk and its index on the other. Each partition claims to be compressed to half.
func (f *fixture) write(j job, id string, partitions ...[]byte) (data, index string) {
	return f.writeIn(j, outputKey{id: id}, partitions...)
}

func (f *fixture) writeIn(j job, key outputKey, partitions ...[]byte) (data, index string) {
	var longs []int
	var all []byte
	for _, p := range partitions {
		longs, all = append(longs, len(all), 2*len(p), len(p)), append(all, p...)
	}
	paths := f.disks.Each(filepath.Join(j.AppDir(), key.dataFile()))
	data, index = paths[1], paths[0]+".index"
	check(f.t, errors.Join(os.MkdirAll(filepath.Dir(data), 0o755), os.MkdirAll(filepath.Dir(index), 0o755),
		os.WriteFile(data, all, 0o644), os.WriteFile(index, indexOf(longs...), 0o644)))
	return data, index
}

func (f *fixture) request(j job, query string) *http.Request {
	path := "/mapOutput?job=" + jobID(j.App) + "&" + query
	r, err := http.NewRequest(http.MethodGet, "http://"+f.listener.Addr().String()+path, nil)
	check(f.t, err)
	r.Header = http.Header{"name": {"mapreduce"}, "version": {"1.0.0"}, "Urlhash": {j.sign(fmt.Sprint(listen.Number(f.listener), path))}}
	return r
}

func (f *fixture) dial() net.Conn {
	conn, err := net.Dial("tcp", f.listener.Addr().String())
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (f *fixture) ask(conn net.Conn, r *http.Request) (*http.Response, []byte) {
	f.t.Helper()
	check(f.t, r.Write(conn))
	reply, err := http.ReadResponse(bufio.NewReader(conn), r)
	check(f.t, err)
	body, err := io.ReadAll(reply.Body)
	check(f.t, err)
	return reply, body
}

func (f *fixture) wantRefusal(r *http.Request, status int, cause string) {
	f.t.Helper()
	if reply, body := f.ask(f.dial(), r); reply.StatusCode != status || !strings.Contains(string(body), cause) {
		f.t.Errorf("%.200s gives %s %q, want %d and %q", r.URL, reply.Status, body, status, cause)
	}
}

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(b)
	return b
}

func TestPartitionsOfEverySizeComeInOrder(t *testing.T) {
	f := serve(t, nil)
	var ids []string
	var want []byte
	for i, size := range []int{5, 0, 9 << 20, 30_000, 30_001, 30_002, 30_003, 30_004, 40_000, 200} {
		id := fmt.Sprint("attempt_", i)
		f.write(alice, id, []byte("before"), noise(size), []byte("after"))
		want = auth.AppendVInt(auth.AppendVInt(auth.AppendText(want, id), int64(size)), int64(2*size))
		ids, want = append(ids, id), append(append(want, 1), noise(size)...)
	}
	conn := f.dial()
	for _, keepAlive := range []bool{true, true, false} {
		r := f.request(alice, fmt.Sprintf("dag=1&reduce=1&map=%s&keepAlive=%v", strings.Join(ids, ","), keepAlive))
		reply, body := f.ask(conn, r)
		if !bytes.Equal(body, want) || reply.Close == keepAlive || reply.Header.Get("ReplyHash") != alice.sign(r.Header.Get("UrlHash")) {
			t.Fatalf("with keepAlive=%v: %s, %v and %d bytes, want the %d written", keepAlive, reply.Status, reply.Header, len(body), len(want))
		}
	}
}

func TestAnEncryptedShuffle(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	settings := authority.Settings()
	settings[mapReducePrefix+"ssl.enabled"] = "true"
	f := serve(t, settings)
	f.write(alice, "m", noise(1<<20))
	conn := tls.Client(f.dial(), &tls.Config{RootCAs: authority.Pool, ServerName: "localhost"})
	if reply, body := f.ask(conn, f.request(alice, "reduce=0&map=m")); !bytes.HasSuffix(body, noise(1<<20)) {
		t.Errorf("%s, with %d bytes", reply.Status, len(body))
	}
	f.wantRefusal(f.request(alice, "reduce=0&map=m"), http.StatusBadRequest, "mapreduce.shuffle.ssl.enabled")
}

func TestSignatureIsHMACSHA1InBase64(t *testing.T) { // the second case of RFC 2202
	if got := (job{secret: []byte("Jefe")}).sign("what do ya want for nothing?"); got != "7/zfauXrL6LSdBbV8YTfnCWafHk=" {
		t.Errorf("signed as %s", got)
	}
}

func TestBadRequests(t *testing.T) {
	f := serve(t, nil)
	f.write(alice, "m", []byte("alice's"))
	f.write(bob, "bobs", []byte("bob's"))
	for query, cause := range map[string]string{
		"reduce=0": "at least one map", "reduce=-1&map=m": "not the number", "reduce=0-3&map=m": "not the number",
		"reduce=0&map=m,..": "not a path", "reduce=0&map=..%2F..%2Fx": "not a path", "reduce=0&map=/m": "not a path",
		"reduce=0&map=m" + strings.Repeat(",m", maxMaps): "more than",
	} {
		f.wantRefusal(f.request(alice, query), 400, cause)
	}
	f.wantRefusal(f.request(job{alice.Owner, bob.secret}, "reduce=0&map=m"), 401, "UrlHash")
	f.wantRefusal(f.request(alice, "reduce=0&map=bobs"), 500, "no local directory has output/bobs/file.out")
	f.wantRefusal(f.request(alice, "reduce=1&map=m"), 500, "no number 1")

	r := f.request(alice, "reduce=0&map=m")
	r.Method = http.MethodPost
	f.wantRefusal(r, 405, "GET")
	r.Method, r.Header["version"] = http.MethodGet, []string{"2"}
	f.wantRefusal(r, 400, "incompatible")
	f.EndApp(alice.App)
	f.wantRefusal(f.request(alice, "reduce=0&map=m"), 401, "has ended")
}

func TestBadFiles(t *testing.T) {
	type files struct{ data, index, folder, bobs, bobsFolder string }
	replace := func(path, target string) error { return errors.Join(os.RemoveAll(path), os.Symlink(target, path)) }
	for cause, damage := range map[string]func(files) error{
		"checksum does not match": func(p files) error { return os.WriteFile(p.index, append([]byte{1}, indexOf(0, 1, 1)[1:]...), 0o644) },
		"not whole records":       func(p files) error { return os.Truncate(p.index, 20) },
		indexCacheSetting:         func(p files) error { return os.Truncate(p.index, 1<<30) },
		"outside a data file":     func(p files) error { return os.Truncate(p.data, 2) },
		"at offset -1":            func(p files) error { return os.WriteFile(p.index, indexOf(-1, 1, 1), 0o644) },
		"not a regular file":      func(p files) error { return errors.Join(os.Remove(p.data), syscall.Mkfifo(p.data, 0o644)) },
		"file.out: path escapes":  func(p files) error { return replace(p.data, p.bobs) },
		"replaced by a link":      func(p files) error { return replace(p.folder, p.bobsFolder) },
		"path escapes": func(p files) error {
			return replace(filepath.Dir(p.data), filepath.Join("../../../../..", bob.AppDir(), "output/m"))
		},
	} {
		f := serve(t, nil)
		p := files{folder: filepath.Join(f.disks[1], alice.AppDir()), bobsFolder: filepath.Join(f.disks[1], bob.AppDir())}
		p.data, p.index = f.write(alice, "m", []byte("alice"))
		p.bobs, _ = f.write(bob, "m", []byte("bob's"))
		check(t, damage(p))
		f.wantRefusal(f.request(alice, "reduce=0&map=m"), 500, cause)
	}
}

func TestLinkMadeAfterTheIndexWasCached(t *testing.T) {
	f := serve(t, nil)
	data, _ := f.write(alice, "m", []byte("alice"))
	bobs, _ := f.write(bob, "m", []byte("bob's"))
	r := f.request(alice, "reduce=0&map=m")
	f.ask(f.dial(), r)
	check(t, errors.Join(os.Remove(data), os.Symlink(bobs, data)))
	conn := f.dial()
	check(t, r.Write(conn))
	if got, _ := io.ReadAll(conn); bytes.Contains(got, []byte("bob's")) {
		t.Errorf("alice got %q", got)
	}
	f.wantRefusal(r, 500, "path escapes")
}

func TestSurplusConnectionIsToldToWait(t *testing.T) {
	f := serve(t, map[string]string{
		mapReducePrefix + "max.connections":               "1",
		mapReducePrefix + "connection-keep-alive.enable":  "true",
		mapReducePrefix + "connection-keep-alive.timeout": "600",
	})
	f.write(alice, "m", []byte("alice"))
	r := f.request(alice, "reduce=0&map=m")
	first := f.dial()
	f.ask(first, r)
	if reply, _ := f.ask(f.dial(), r); reply.StatusCode != 429 || reply.Header.Get("Retry-After") != "1000" {
		t.Errorf("the second connection gets %s %v", reply.Status, reply.Header)
	}
	if reply, _ := f.ask(first, r); reply.StatusCode != 200 {
		t.Errorf("the first connection then gets %s", reply.Status)
	}
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	index := output{records: make([]byte, 1000)}
	c := newCache(2 * entryBytes(outputKey{id: "a"}, index))
	for _, id := range []string{"a", "b", "a", "c"} {
		c.add(outputKey{id: id}, index)
	}
	if got := c.entries.Keys(); len(got) != 2 || got[0].id != "a" || got[1].id != "c" || c.freeBytes != 0 {
		t.Errorf("the cache holds %v with %d bytes free, want a and c and none", got, c.freeBytes)
	}
}

func FuzzFetch(f *testing.F) {
	f.Add("job=job_7_0001&reduce=1&map=a,b&keepAlive=true", indexOf(0, 4, 2, 2, 9, 9))
	f.Add("job=j&reduce=0&map=..%2Fa&map=b", indexOf(1<<62, 1, 1<<62))
	f.Fuzz(func(t *testing.T, query string, index []byte) {
		req, _ := parseRequest(query, len(index)%2 == 1)
		for _, id := range req.maps {
			if path := (outputKey{id: id}).dataFile(); filepath.Clean(path) != path || strings.Count(path, "/") != 2 {
				t.Errorf("the map id %q leads to %s", id, filepath.Clean(path))
			}
		}
		_, _ = verify(index) // must not panic; the fuzzer cannot forge a checksum, so the records go on without one
		if r, err := (output{records: index, size: 100}).record(req.last); err == nil &&
			max(uint64(r.offset), uint64(r.length), uint64(r.offset+r.length)) > 100 {
			t.Errorf("%+v is outside 100 bytes", r)
		}
	})
}
