package nm

import (
	"os"
	"strings"
	"testing"

	"heddle/internal/yarnclient"
)

func TestTheOutputThatTheNodeCopiesForAnOwnerIsTheOwners(t *testing.T) {
	c := ownersCluster(t, nil)
	const script = "echo first; echo again >/dev/stdout; tail -1 launch_container.sh"
	launch, err := yarnclient.LaunchUntilEOF([]string{"/bin/sh", "-c", script}, nil, nil)
	ok(t, err)
	id := c.am(1).startAs("alice", launch)
	end := c.awaitEnd(t, id)
	log := c.logDir(id) + "/stdout"
	text, err := os.ReadFile(log)
	ok(t, err)
	if end.ExitStatus != 0 || !strings.HasPrefix(string(text), "first\nagain\n(exec ") || ownerOf(t, log) != aliceUID {
		t.Errorf("status %d, and a log of uid %d with %q: %s", end.ExitStatus, ownerOf(t, log), text, end.Diagnostics)
	}
}
