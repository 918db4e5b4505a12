package logs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

func TestARecordCannotChangeTheOwnerThatTheNodeKnows(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.open(1)
		r.append(1, "stdout", "text")
		records := r.records()
		for path, text := range records {
			records[path] = []byte(strings.NewReplacer(`"alice"`, `"carol"`, `"bob"`, `"*"`).Replace(string(text)))
		}
		r.restart(records, 1)
		r.finish(1)
		r.wantStored(map[string]string{"1/stdout": "text"})
	})
}

func TestARecordMayNameOnlyItsApplicationsLogs(t *testing.T) {
	own := containerID(1)
	other := yarn.NewContainerID(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 3}, Number: 1}, 0, 1)
	for name, change := range map[string]func(*record, *container){
		"":                      func(*record, *container) {},
		"another folder":        func(_ *record, c *container) { c.Files[0].Dir = "/logs/" + dirs.LogDir(other) },
		"a name with a path":    func(_ *record, c *container) { c.Files[0].Name = "../../x" },
		"a node with a path":    func(_ *record, c *container) { c.Node = "a/b" },
		"another application":   func(r *record, _ *container) { r.Containers[other.String()] = &container{Node: "n"} },
		"a number used again":   func(_ *record, c *container) { c.NextFile = 0 },
		"another log's extents": func(_ *record, c *container) { c.Logs["err"] = c.Logs["out"] },
	} {
		c := &container{
			Node:     "n",
			Logs:     map[string]*log{"out": {Size: 1, Extents: []extent{{Length: 1}}}},
			Files:    map[int]*file{0: {Dir: "/logs/" + dirs.LogDir(own), Name: "out", Log: "out", Size: 1}},
			NextFile: 1,
		}
		r := &record{Format: recordFormat, Containers: map[string]*container{own.String(): c}}
		change(r, c)
		dir := filepath.Join(t.TempDir(), theApp.String())
		encoded, err := json.Marshal(r)
		ok(t, err, writeRecord(dir, encoded))
		if _, err := readNewestRecord([]string{dir}); (err == nil) != (name == "") {
			t.Errorf("with %q the error is %v", name, err)
		}
	}
}

func TestARecordThatIsAPipeIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), dirs.AggregationRecord)
	ok(t, syscall.Mkfifo(path, 0o600))
	if _, err := readRecord(path); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("the error is %v", err)
	}
}

func TestSavingARecordWritesThroughNoLink(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(t.TempDir(), "other")
	ok(t, os.WriteFile(other, []byte("kept"), 0o600), os.Link(other, filepath.Join(dir, dirs.AggregationRecord+".tmp")))
	ok(t, writeRecord(dir, []byte("{}")))
	if text, _ := os.ReadFile(other); string(text) != "kept" {
		t.Errorf("the other file has %q", text)
	}
}

func TestAFailureInAnEarlierRunDoesNotExpireNewLogs(t *testing.T) {
	inRig(t, map[string]string{keyRetention: "3600"}, func(r *rig) {
		r.open(1)
		r.append(1, "stdout", "old")
		r.onPublish(storeIsDown)
		r.EndContainer(containerID(1), 0)
		r.Stop(true)
		r.restart(nil, 2)
		r.pass(2 * time.Hour)
		r.append(2, "stdout", "new")
		r.finish(2)
		r.onPublish(nil)
		r.pass(time.Minute)
		r.wantStored(map[string]string{"1/stdout": "old", "2/stdout": "new"})
	})
}
