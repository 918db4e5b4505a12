package health

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

var discardLog = slog.New(slog.DiscardHandler)

func settingsOf(pairs ...string) Settings {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		values[diskPrefix+key] = value
	}
	return ReadSettings(conf.FromMap(values).Reader())
}

func TestWhenADiskIsFull(t *testing.T) {
	const percent90, floor500 = "max-disk-utilization-per-disk-percentage=90", "min-free-space-per-disk-mb=500"
	for _, tc := range []struct {
		settings []string
		sizeMB   int64
		freeMB   []int64
		want     string // o for each good check, X for each bad one
	}{
		{nil, 1e6, []int64{1000, 101, 99, 101, 199, 201, 101}, "ooXXXoo"},
		{nil, 100, []int64{6, 4, 9, 11}, "oXXo"},
		{[]string{percent90}, 1e6, []int64{101e3, 99e3, 109e3, 111e3}, "oXXo"},
		{[]string{percent90, "disk-utilization-watermark-low-per-disk-percentage=50"}, 1e6, []int64{99e3, 499e3, 501e3}, "XXo"},
		{[]string{percent90, "disk-utilization-threshold.enabled=false"}, 1e6, []int64{1000, 99}, "oX"},
		{[]string{floor500}, 1000, []int64{501, 499, 599, 601}, "oXXo"},
		{[]string{floor500, "min-free-space-per-disk-watermark-high-mb=900"}, 1000, []int64{499, 899, 901}, "XXo"},
		{[]string{"max-disk-utilization-per-disk-percentage=100", "min-free-space-per-disk-mb=0"}, 1e6, []int64{0}, "o"},
		{[]string{percent90, floor500, "enable=false"}, 1e6, []int64{0}, "o"},
		{nil, 0, []int64{0}, "o"},
	} {
		s, got, full := settingsOf(tc.settings...), "", false
		for _, free := range tc.freeMB {
			full = s.spaceOf(&unix.Statfs_t{Bsize: mb, Bavail: uint64(free), Blocks: uint64(tc.sizeMB)}).checkFull(full) != nil
			got += map[bool]string{false: "o", true: "X"}[full]
		}
		if got != tc.want {
			t.Errorf("%q with %d of %d MB free: %s, want %s", tc.settings, tc.freeMB, tc.sizeMB, got, tc.want)
		}
	}
}

func diskThat(t *testing.T, err *error) Disk {
	return Disk{Root: t.TempDir(), Prepare: func() error { return *err }}
}

func TestEnoughDisksMustBeHealthy(t *testing.T) {
	var fine, readOnly error = nil, syscall.EROFS
	local := []Disk{diskThat(t, &fine), diskThat(t, &readOnly), diskThat(t, &readOnly)}
	for fraction, want := range map[string]bool{"0.25": true, "0.5": false} {
		changes := make(chan struct{}, 9)
		c := New(settingsOf("min-healthy-disks="+fraction), local, local[:1], func() { changes <- struct{}{} }, discardLog)
		c.CheckDisks()
		c.CheckDisks()
		usable, _, err := c.Usable()
		h := c.Health()
		if h.Healthy != want || (err == nil) != want || len(usable) != 1 || len(changes) != 2 ||
			!strings.Contains(h.Report, "read-only file system") {
			t.Errorf("with %s: %+v, %v, %v, %d changes", fraction, h, usable, err, len(changes))
		}
	}
}

func TestCachesGoBeforeADiskIsCalledFull(t *testing.T) {
	var err error = syscall.ENOSPC
	d := diskThat(t, &err)
	d.FreeSpace = func(SpaceReader, bool) bool {
		err = nil
		return true
	}
	c := New(settingsOf(), []Disk{d}, nil, func() { t.Error("the disk went out of use") }, discardLog)
	c.CheckDisks()
	if err != nil {
		t.Error("nothing was reclaimed")
	}
}

func TestADiskThatHangsIsBadUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer, root := make(chan error), t.TempDir()
		c := New(settingsOf(), []Disk{{Root: root, Prepare: func() error { return <-answer }}}, nil, func() {}, discardLog)
		began := time.Now()
		c.CheckDisks()
		c.CheckDisks()
		if fault := c.Fault(root); fault == nil || time.Since(began) != probeTimeout {
			t.Errorf("after %v: %v", time.Since(began), fault)
		}
		close(answer)
		synctest.Wait()
		c.CheckDisks()
		if c.Fault(root) != nil {
			t.Error(c.Fault(root))
		}
	})
}

func TestWhatAScriptCanSay(t *testing.T) {
	run := func(text string, timeout time.Duration) string {
		path := t.TempDir() + "/check"
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
		return script{path: path, args: []string{"a b"}, timeout: timeout}.run(context.Background(), discardLog)
	}
	for text, want := range map[string]string{
		"#!/bin/sh\necho no ERROR; echo ERROR >&2":           "",
		"#!/bin/sh\necho ERROR; exit 1":                      "",
		"#!/bin/sh\nprintf 'ok\nERROR %s\r\nERROR 2' \"$1\"": "ERROR a b; ERROR 2",
		"echo ERROR \"$1\"":                                  "ERROR a b",
		"printf ERROR%5000000s.":                             "ERROR",
	} {
		if got := run(text, time.Minute); got != want {
			t.Errorf("%q: got %.80q, want %q", text, got, want)
		}
	}
	if got := run("#!/bin/sh\nsleep 60", 10*time.Millisecond); !strings.Contains(got, "timed out") {
		t.Errorf("a slow script: %q", got)
	}
	if got := run("#!/no/such/shell", time.Minute); !strings.Contains(got, "cannot run") {
		t.Errorf("a broken script: %q", got)
	}
}

func TestAScriptThatCannotRunIsNamed(t *testing.T) {
	r := conf.FromMap(map[string]string{scriptPrefix + "scripts": "a,b", scriptPrefix + "a.path": "/no/such"}).Reader()
	s, warnings := ReadSettings(r), fmt.Sprint(r.Warnings())
	if len(s.scripts) > 0 || !strings.Contains(warnings, "/no/such") || !strings.Contains(warnings, "b.path") || r.Err() != nil {
		t.Errorf("scripts %v, warnings %s", s.scripts, warnings)
	}
}
