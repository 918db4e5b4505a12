package nm

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

const diskChecker = prefix + "disk-health-checker."

func (c *cluster) awaitHealth(healthy bool, report string) {
	c.t.Helper()
	c.await(c.t, fmt.Sprintf("healthy is %v, with %q", healthy, report), func() bool {
		h := c.lastRequest().Health
		return len(c.requests) > 0 && h.Healthy == healthy && strings.Contains(h.Report, report) && (report != "" || h.Report == "")
	})
}

// spoil puts a file in a directory's place, which even root cannot write in.
func spoil(t *testing.T, dir string) {
	eventually(t, dir+" is spoilt", func() bool { return os.RemoveAll(dir) == nil && os.WriteFile(dir, nil, 0o600) == nil })
}

func TestDisksFailAndRecover(t *testing.T) {
	top := t.TempDir()
	a, b := top+"/a", top+"/b"
	spoil(t, a)
	c := startCluster(t, map[string]string{keyLocalDirs: a + "," + b, diskChecker + "interval-ms": "10"})
	m := c.am(1)
	runsOn := func(want ...string) {
		t.Helper()
		for i := range 2 { // the roots are taken in turn
			launch := shell("echo $LOCAL_DIRS >$DIR/dirs")
			launch.Resources = fileResource(t, fmt.Sprint(c.dir, "/tool", c.seq+int64(i)), "")
			wantEnd(t, c.awaitEnd(t, m.start(launch)), 0, "")
		}
		if got := strings.ReplaceAll(read(t, c.dir+"/dirs"), "/usercache/alice/appcache/application_1_0001", ""); got != strings.Join(want, ",") {
			t.Errorf("LOCAL_DIRS are on %s, want %s", got, want)
		}
	}
	c.awaitHealth(true, "1/2 local-dirs are bad: ["+a+": mkdir "+a+": not a directory]")
	runsOn(b)

	spoil(t, b)
	c.awaitHealth(false, b+": not a directory") // an earlier check may have found it half spoilt
	c.awaitHealth(false, "2/2 local-dirs are bad")
	wantEnd(t, c.awaitEnd(t, m.start(shell("true"))), yarn.ExitDisksFailed, b+": not a directory")

	ok(t, os.Remove(a), os.Remove(b))
	c.awaitHealth(true, "")
	runsOn(a, b)
}

func TestAContainerThatMeetsAFailedDiskFirstSaysSo(t *testing.T) {
	for _, name := range []string{"local", "logs"} {
		c := startCluster(t, map[string]string{diskChecker + "interval-ms": "3600000"})
		spoil(t, c.dir+"/"+name)
		wantEnd(t, c.awaitEnd(t, c.am(1).start(shell("true"))), yarn.ExitDisksFailed, "The directory "+c.dir+"/"+name+" on node")
		c.awaitHealth(false, "1/1 lo")
	}
}

func TestANodeStartsOnAFullDiskAndSaysWhyItIsUnhealthy(t *testing.T) {
	c := startCluster(t, map[string]string{diskChecker + "min-free-space-per-disk-mb": "1000000000000"})
	c.awaitHealth(false, "min-free-space-per-disk-mb")
	if c.registrations[0].Health.Healthy {
		t.Error("it registered as healthy")
	}
}

func TestHeartbeatsCarryTheHealthScriptsReport(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.WriteFile(dir+"/check", []byte("#!/bin/sh\ncat \"$1\""), 0o700), os.WriteFile(dir+"/says", []byte("fine\nERROR no GPU\n"), 0o600))
	const checker = prefix + "health-checker."
	c := startCluster(t, map[string]string{
		checker + "script.path": dir + "/check", checker + "script.opts": dir + "/says", checker + "interval-ms": "10",
		checker + "run-before-startup": "true",
	})
	if h := c.registrations[0].Health; h.Healthy || h.Report != "ERROR no GPU" {
		t.Errorf("registered with %+v", h)
	}
	ok(t, os.WriteFile(dir+"/says", nil, 0o600))
	c.awaitHealth(true, "")
}
