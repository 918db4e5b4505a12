package core

import (
	"slices"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func TestTagsFindEachLiveApplicationOnce(t *testing.T) {
	c := &Core{apps: map[yarn.AppID]*app{}, byTag: tagIndex{}}
	for i, tags := range [][]string{{"a"}, {"a", "b", "b"}, {"c"}, nil} {
		c.addApp(&app{AppRecord: AppRecord{ID: yarn.AppID{Seq: int32(i)}}, submission: &yarn.Submission{Tags: tags}})
	}
	want := func(tags []string, seqs ...int32) {
		t.Helper()
		var got []int32
		for _, id := range c.AppIDs(&yarn.AppFilter{Tags: tags}, sched.NoLock) {
			got = append(got, id.Seq)
		}
		slices.Sort(got)
		if !slices.Equal(got, seqs) {
			t.Errorf("tags %q select %v, want %v", tags, got, seqs)
		}
	}
	want(nil, 0, 1, 2, 3)
	want([]string{"b", "a", "b"}, 0, 1)
	want([]string{"z"})
	c.removeApp(c.apps[yarn.AppID{Seq: 1}])
	want([]string{"a", "b"}, 0)
	if _, kept := c.byTag["b"]; kept {
		t.Error("a tag outlives its last application")
	}
}
