package nm

import (
	"os"
	"slices"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

const (
	keyProvider    = prefix + "node-labels.provider"
	keyLabelScript = keyProvider + ".script.path"
)

func TestARefusedLabelIsOfferedAgainAndLoggedOnce(t *testing.T) {
	c := startCluster(t, map[string]string{
		keyProvider: "config", keyProvider + ".configured-node-partition": "fast", prefix + "node-labels.resync-interval-ms": "0",
	})
	c.respond(t, yarn.NodeHeartbeatResponse{})
	c.with(func() {
		if first, last := c.registrations[0].Label, c.lastRequest().Label; first == nil || last == nil || *first != "fast" || *last != "fast" {
			t.Errorf("registered %v, and then reported %v", first, last)
		}
		c.label = "fast"
	})
	eventually(t, "the label is accepted", func() bool { return strings.Contains(c.log.String(), "has accepted this node's label") })
	if n := strings.Count(c.log.String(), "does not accept"); n != 1 {
		t.Errorf("the refusal is logged %d times", n)
	}
}

func TestAScriptsLabelIsSentWhenItChanges(t *testing.T) {
	answer := t.TempDir() + "/answer"
	say := func(text string) {
		ok(t, os.WriteFile(answer+".new", []byte(text), 0o600), os.Rename(answer+".new", answer))
	}
	say("noise\nNODE_PARTITION: fast\r\n")
	c := newCluster(t, map[string]string{
		keyProvider: "script", keyLabelScript: "cat", keyProvider + ".script.opts": answer, keyProvider + ".fetch-interval-ms": "10",
	})
	c.label = "fast"
	c.join()
	c.respond(t, yarn.NodeHeartbeatResponse{})
	c.with(func() {
		if label := c.registrations[0].Label; label == nil || *label != "fast" || c.lastRequest().Label != nil {
			t.Errorf("registered %v, and then reported %v", label, c.lastRequest().Label)
		}
	})
	say("NODE_PARTITION:slow\n")
	c.await(t, "the new label is sent", func() bool {
		return slices.ContainsFunc(c.requests, func(b yarn.NodeHeartbeatRequest) bool { return b.Label != nil && *b.Label == "slow" })
	})
}

func TestALabelScriptNeedsNoInterpreterLine(t *testing.T) {
	script := t.TempDir() + "/label"
	ok(t, os.WriteFile(script, []byte("echo NODE_PARTITION:fast\n"), 0o755))
	c := startCluster(t, map[string]string{keyProvider: "script", keyLabelScript: script})
	c.with(func() {
		if label := c.registrations[0].Label; label == nil || *label != "fast" {
			t.Errorf("registered %v", label)
		}
	})
}
