package journal

import (
	"bytes"
	"encoding/base64"
	"errors"
	"log/slog"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/pb/nodepb"
	"heddle/internal/record"
	"heddle/internal/statedir"
)

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func number(n int64) *nodepb.Entry {
	return &nodepb.Entry{Record: &nodepb.Entry_TokenExpires{TokenExpires: n}}
}

// crash leaves the file as kill -9 would.
func (j *Journal) crash() {
	j.stopChecking()
	j.release()
	j.release = func() {}
}

// opened has the last journal in each directory.
var opened = map[string]*Journal{}

// open checks what a journal holds. The one before it crashes first.
func open(t *testing.T, dir string, want map[string]int64) (*Journal, *bytes.Buffer) {
	t.Helper()
	if earlier := opened[dir]; earlier != nil {
		earlier.crash()
	}
	var log bytes.Buffer
	j, records, err := Open(dir, statedir.Old{}, slog.New(slog.NewTextHandler(&log, nil)))
	ok(t, err)
	opened[dir] = j
	t.Cleanup(j.crash)
	got := map[string]int64{}
	for group, entries := range records {
		for name, entry := range entries {
			got[Key{group, name}.String()] = entry.GetTokenExpires()
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	return j, &log
}

func TestTheLastLineHoldsAndTheFileStaysSmall(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir, nil)
	name := strings.Repeat("n", 1000)
	for _, key := range []Key{{"a", "1"}, {"a", "2"}, {"b", "1"}, {"b", "2"}} {
		j.Put(key, number(0))
	}
	for n := range int64(3000) {
		j.Put(Key{"c", name}, number(n))
		j.Flush()
	}
	j.Delete(Key{"a", "1"})
	j.Delete(Key{Group: "b"})
	j.Flush()
	if info, err := os.Stat(j.path); err != nil || info.Size() > slack+10_000 || info.Mode() != 0o600 {
		t.Errorf("got %+v, %v", info, err)
	}
	j, _ = open(t, dir, map[string]int64{"a/2": 0, "c/" + name: 2999})
	ok(t, j.Close(true))
	open(t, dir, nil)
}

func TestAnObsoleteLineLeavesTheFileOfAQuietNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, _ := open(t, t.TempDir(), nil)
		j.Put(Key{"a", "secret"}, number(1))
		j.Put(Key{"a", "kept"}, number(2))
		j.Flush()
		j.Delete(Key{"a", "secret"})
		j.Flush()
		time.Sleep(purgeDelay + 2*retryGap)
		text, err := os.ReadFile(j.path)
		if err != nil || bytes.Contains(text, []byte("a/secret")) || !bytes.Contains(text, []byte("a/kept")) {
			t.Errorf("the file has %q, %v", text, err)
		}
	})
}

func TestDamageCostsOnlyItsOwnRecord(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir, nil)
	for _, name := range []string{"moved", "whole", "cut"} {
		j.Put(Key{"g", name}, number(1))
	}
	j.Flush()
	text, err := os.ReadFile(j.path)
	text = append([]byte("\x00\x00\n"), bytes.Replace(text[:len(text)-3], []byte("moved"), []byte("other"), 1)...)
	ok(t, err, os.WriteFile(j.path, text, 0o600))

	_, log := open(t, dir, map[string]int64{"g/whole": 1})
	aside, err := os.ReadFile(dir + "/" + damagedName)
	ok(t, err)
	if bytes.Count(aside, []byte("\n")) != 3 || !strings.Contains(log.String(), "g/other") || !strings.Contains(log.String(), "g/cut") {
		t.Errorf("set aside %q, and logged %s", aside, log)
	}
	_, log = open(t, dir, map[string]int64{"g/whole": 1})
	if log.Len() > 0 {
		t.Errorf("the second start logged %s", log)
	}
}

func TestANewerFormatIsRefusedAndLeftAsItIs(t *testing.T) {
	dir := t.TempDir()
	sealed, err := (format + 1).Seal("g/n", number(1))
	text := "damaged\ng/n " + base64.StdEncoding.EncodeToString(sealed) + "\n"
	ok(t, err, os.WriteFile(dir+"/"+FileName, []byte(text), 0o600))
	_, _, err = Open(dir, statedir.Old{}, slog.New(slog.DiscardHandler))
	if after, _ := os.ReadFile(dir + "/" + FileName); !errors.Is(err, record.ErrNewer) || string(after) != text {
		t.Errorf("got %v, and the file is %q", err, after)
	}
}

func TestAFailedRewriteCostsNoRecords(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir, nil)
	j.Put(Key{"g", "n"}, number(1))
	j.Flush()
	ok(t, os.MkdirAll(j.path+".new/in the way", 0o700))
	if err := j.Close(false); err == nil {
		t.Error("the failure is not reported")
	}
	open(t, dir, map[string]int64{"g/n": 1})
}

func TestAFailedWriteIsMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		j, log := open(t, dir, nil)
		ok(t, j.file.Close())
		for _, name := range []string{"1", "2"} {
			j.Put(Key{"g", name}, number(1))
			j.Flush()
		}
		time.Sleep(retryGap)
		j.Flush()
		open(t, dir, map[string]int64{"g/1": 1, "g/2": 1})
		if strings.Count(log.String(), "cannot write") != 1 {
			t.Errorf("logged %s", log)
		}
	})
}
