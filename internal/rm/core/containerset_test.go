package core

import (
	"math/rand/v2"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func TestContainerSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, ids := range []int64{1, 3, 50} { // few, so that they collide and wrap around
		var set containerSet
		model := map[yarn.ContainerID]*container{}
		for range 20_000 {
			app := yarn.AppID{Cluster: random.Int64N(2), Seq: random.Int32N(2)}
			id := yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: random.Int32N(2)}, ID: random.Int64N(ids)}
			if set.get(id) != model[id] {
				t.Fatalf("%v: got %p, want %p", id, set.get(id), model[id])
			}
			if random.IntN(3) == 0 {
				set.remove(id)
				delete(model, id)
			} else {
				model[id] = &container{Container: sched.Container{ID: id}}
				set.add(model[id])
			}
		}
		if listed := len(set.sorted()); listed != len(model) || set.count != len(model) {
			t.Errorf("it lists %d and counts %d, want %d", listed, set.count, len(model))
		}
	}
}
