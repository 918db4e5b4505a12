package nm

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func TestAnOwnersArchiveIsReusedByContentAcrossARestart(t *testing.T) {
	c := tidyAtEnd(ownersCluster(t, recoverable(t, nil)))
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, content := range map[string]string{"big": strings.Repeat("x", 2<<20), "lib/small": "original"} {
		ok(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := w.Write([]byte(content))
		ok(t, err)
	}
	ok(t, w.Close())
	// Each job checks its tree, and then changes it.
	const useTree = `test $(cat link/lib/*) = original && test -O link/big && rm -f link/lib/small && echo junk >link/lib/junk`
	upload := func(mode os.FileMode, cached string) yarn.ContainerLaunchContext {
		path := filepath.Join(c.dir, rand.Text()+".tar")
		ok(t, os.WriteFile(path, archive.Bytes(), mode))
		launch := resourceAt(t, path, yarn.ResourceArchive, yarn.VisibilityPrivate, "")
		launch.Command = []string{useTree + ` && test $(echo $LOCALIZATION_COUNTERS | cut -d, -f4) = ` + cached}
		return launch
	}
	run := func(app int32, user string, launch yarn.ContainerLaunchContext, want int32) {
		t.Helper()
		if end := c.awaitEnd(t, c.am(app).startAs(user, launch)); end.ExitStatus != want {
			t.Fatalf("application %d ended with %d: %s", app, end.ExitStatus, end.Diagnostics)
		}
	}
	run(1, "alice", upload(0o644, "0"), 0)
	run(2, "alice", upload(0o644, "1"), 0)
	c.restart(func() {})

	holder := upload(0o644, "1")
	holder.Command[0] += " && touch " + c.dir + "/holds && sleep 600"
	c.am(3).startAs("alice", holder)
	eventually(t, "a job holds the tree", func() bool { return exists(c.dir + "/holds") })
	c.restart(func() {})
	run(4, "alice", upload(0o644, "1"), 0)
	if junk, _ := filepath.Glob(c.dir + "/local/usercache/alice/filecache/*/*/lib/junk"); len(junk) != 2 {
		t.Errorf("the running job and the next one have these trees: %q", junk)
	}
	run(5, "alice", upload(0o600, "1"), yarn.ExitNone) // she may not read this upload
	run(6, "bob", upload(0o644, "0"), 0)
}
