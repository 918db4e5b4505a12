package core

import (
	"math/rand/v2"
	"slices"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// changeAtEachYield is a sched.ReadLock.
type changeAtEachYield func()

func (change changeAtEachYield) Yield()    { change() }
func (changeAtEachYield) Without(f func()) { f() }

func TestAReadOfAChangingSetMissesNoContainerThatStays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var set containerSet
		var staying []*container
		add := func() *container {
			ct := &container{Container: sched.Container{ID: yarn.ContainerID{ID: random.Int64()}}}
			set.add(ct)
			return ct
		}
		for range 12 { // which nearly fills the table, so that entries collide and wrap around
			staying = append(staying, add())
		}
		found := set.read(changeAtEachYield(func() {
			if i := random.IntN(30); i < len(staying) {
				set.remove(staying[i].ID)
				staying = slices.Delete(staying, i, i+1)
			} else if i == 29 {
				add()
			}
		}))
		for _, ct := range staying {
			if i := slices.Index(found, ct); i < 0 || slices.Contains(found[i+1:], ct) {
				t.Fatalf("%v is not there exactly once", ct.ID)
			}
		}
	}
}
