package mapreduce

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/conf"
)

func serveTez(t *testing.T) *fixture {
	return serveWith(t, ReadTezSettings(conf.FromMap(nil).Reader()))
}

func TestTezFetchesARangeOfPartitionsFromItsDAG(t *testing.T) {
	f := serveTez(t)
	f.writeIn(alice, outputKey{dag: "1", id: "m"}, []byte("of another DAG"))
	var want []byte
	for _, id := range []string{"m", "n"} {
		f.writeIn(alice, outputKey{dag: "2", id: id}, []byte("before"), nil, []byte(id+"2"), nil, noise(50_000), []byte("after"))
		want = append(want, 4)
		for i, size := range []int64{0, 2, 0, 50_000} {
			want = append(auth.AppendVInt(auth.AppendVInt(auth.AppendText(want, id), size), 2*size), byte(i+1))
		}
		want = append(append(want, id+"2"...), noise(50_000)...)
	}
	if _, body := f.ask(f.dial(), f.request(alice, "dag=1&reduce=0&map=m")); string(body) != "\x01\x01m\x0e\x1c\x00of another DAG" {
		t.Errorf("one partition is %q", body)
	}
	if reply, body := f.ask(f.dial(), f.request(alice, "dag=2&reduce=1-4&map=m,n")); !bytes.Equal(body, want) {
		t.Errorf("%s, with %d bytes that start %.80q", reply.Status, len(body), body)
	}
	f.wantRefusal(f.request(alice, "dag=2&reduce=4-2000000000&map=m"), 500, "no number 6")
	f.wantRefusal(f.request(alice, "dag=2&reduce=3-1&map=m"), 400, "reduce=")
	f.wantRefusal(f.request(alice, "dag=../2&reduce=0&map=m"), 400, "dag=")
	f.wantRefusal(f.request(bob, "dag=2&reduce=0&map=m"), 500, "no local directory has")
}

func TestTezDeletesOnlyWhatItNames(t *testing.T) {
	const attempt = "attempt_7_0001_1_"
	all := []string{"00_000000_1_10003", "00_000000_1_10003_0", "00_000000_10_10003", "01_000000_0_10002"}
	for query, left := range map[string][]string{
		"dagAction=delete&dag=1":                                        nil,
		"dagAction=delete&dag=11":                                       all,
		"vertexAction=delete&dag=1&vertex=00":                           all[3:],
		"taskAttemptAction=delete&dag=1&map=" + attempt + "00_000000_1": all[2:],
	} {
		f := serveTez(t)
		for _, id := range all {
			f.writeIn(alice, outputKey{dag: "1", id: attempt + id}, []byte("x"))
		}
		bobs, _ := f.writeIn(bob, outputKey{dag: "1", id: attempt + all[0]}, []byte("x"))
		unsigned := f.request(bob, query)
		unsigned.Header.Del("UrlHash")
		f.wantRefusal(unsigned, http.StatusUnauthorized, "UrlHash")
		if reply, body := f.ask(f.dial(), f.request(alice, query)); reply.StatusCode != http.StatusOK {
			t.Errorf("%s: %s %s", query, reply.Status, body)
		}
		for _, disk := range f.disks {
			found, err := filepath.Glob(filepath.Join(disk, alice.AppDir(), "dag_1/output/*"))
			_, statErr := os.Stat(bobs)
			check(t, errors.Join(err, statErr))
			for _, id := range left {
				if !strings.Contains(strings.Join(found, " "), attempt+id) {
					t.Errorf("%s has deleted %s", query, id)
				}
			}
			if len(found) != len(left) {
				t.Errorf("%s leaves %v", query, found)
			}
		}
	}
}

func TestTezDeletesNothingBehindALink(t *testing.T) {
	f := serveTez(t)
	bobs, _ := f.writeIn(bob, outputKey{dag: "1", id: "m"}, []byte("x"))
	own := filepath.Join(f.disks[1], alice.AppDir())
	check(t, errors.Join(os.MkdirAll(own, 0o755), os.Symlink(filepath.Join(f.disks[1], bob.AppDir(), "dag_1"), own+"/dag_1")))
	f.wantRefusal(f.request(alice, "taskAttemptAction=delete&dag=1&map=m"), 500, "escapes")
	f.ask(f.dial(), f.request(alice, "dagAction=delete&dag=1"))
	_, err := os.Stat(bobs)
	check(t, err)
}
