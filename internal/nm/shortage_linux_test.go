package nm

import (
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

func TestANodeThatIsOutOfFileDescriptorsWaitsAndStaysHealthy(t *testing.T) {
	script := t.TempDir() + "/check"
	ok(t, os.WriteFile(script, []byte("#!/bin/sh\n"), 0o700))
	c := startCluster(t, map[string]string{
		diskChecker + "interval-ms": "1", prefix + "health-checker.interval-ms": "1", prefix + "health-checker.script.path": script,
	})
	m := c.am(1)
	c.awaitEnd(t, m.start(shell("true"))) // the AM now has its connection

	var limit unix.Rlimit
	ok(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	restore := sync.OnceFunc(func() { ok(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
	defer restore()
	ok(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: limit.Max}))
	waiting, killed := m.start(shell("exit 5")), m.start(shell("exit 6"))
	c.awaitLog("out of processes or file descriptors\" node=" + c.node.ID().String() + " container=" + killed.String())
	c.respond(t, signalOrder(killed, yarn.SignalGraceful))
	wantEnd(t, c.awaitEnd(t, killed), 143, "before its process had started")
	restore()
	wantEnd(t, c.awaitEnd(t, waiting), 5, "")
	c.wantUnharmed()
}
