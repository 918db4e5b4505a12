package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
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
		"abfs://container@account/a": "abfs://container@account/a",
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

func withoutHadoopClient(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HADOOP_HOME", "")
}

func TestADirectoryThatNeedsAMissingHadoopClientGetsAWarning(t *testing.T) {
	withoutHadoopClient(t)
	r := readerOf("fs.defaultFS=gs://bucket")
	ReadSettings(r).WarnIfDefaultIsUnusable(r)
	if warnings := r.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "set HADOOP_HOME") {
		t.Errorf("got %v", warnings)
	}
}

func TestWhatCannotBeOpened(t *testing.T) {
	withoutHadoopClient(t)
	for scheme, want := range map[string]string{"nosuchfs": `"nosuchfs"`, "s3a": "no valid bucket", "hdfs": "names no NameNode"} {
		_, err := NewPool(ReadSettings(readerOf())).Open(t.Context(), yarn.URL{Scheme: scheme, Path: "/x"}, storage.Credentials{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLocalPermissionsIgnoreTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir, files := t.TempDir(), Local{}
	empty := func(io.Writer) error { return nil }
	before := must(os.Stat(dir)).Mode()
	if err := errors.Join(files.MkdirAll(dir+"/a/b", fs.ModeSticky|0o777), files.Publish(dir+"/a/f", 0o640, empty)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"": before.String(), "/a": "dtrwxrwxrwx", "/a/b": "dtrwxrwxrwx", "/a/f": "-rw-r-----"} {
		if got := must(files.Stat(dir + name)).Mode().String(); got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
}

func TestLocalKeepsTheContract(t *testing.T) {
	storagetest.Run(t, Local{}, t.TempDir(), storagetest.Features{Modes: true, Directories: true})
}

func TestAURLIsCompletedFromTheDefaultFileSystem(t *testing.T) {
	s := ReadSettings(readerOf("fs.defaultFS=hdfs://prod"))
	for text, want := range map[string]string{
		"/x": "hdfs://prod/x", "hdfs:///x": "hdfs://prod/x", "HDFS://other:1/x": "hdfs://other:1/x", "hdfs://[::1]:9/x": "hdfs://[::1]:9/x",
	} {
		if got := Describe(s.Resolve(ReadURL(readerOf("k="+text), "k"))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
