package store

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

// resident is how much of the store's mapping counts as this process's memory.
func (r *rig) resident() int {
	maps, err := os.ReadFile("/proc/self/smaps")
	check(r.t, err)
	_, ours, found := strings.Cut(string(maps), fmt.Sprintf("\n%x-", r.db.bolt.Info().Data))
	same(r.t, found, true)
	_, line, _ := strings.Cut(ours, "\nRss:")
	var kib int
	_, err = fmt.Sscan(line, &kib)
	check(r.t, err)
	return kib << 10
}

func TestReadingTheHistoryLeavesLittleOfItResident(t *testing.T) {
	const apps = 1000 // twice maxResident
	r := newRig(t).open().save(withLongDiagnostics(1, apps)...).open()
	same(t, len(r.list(yarn.AppFilter{})), apps)
	if got := r.resident(); got > maxResident {
		t.Errorf("after a listing, %d MiB are resident", got>>20)
	}
	for n := 1; n <= apps; n++ {
		_, err := r.Ended(appID(n))
		check(t, err)
	}
	if got := r.resident(); got > maxResident {
		t.Errorf("after each was looked up, %d MiB are resident", got>>20)
	}
}
