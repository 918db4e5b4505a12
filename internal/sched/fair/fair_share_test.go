package fair

import (
	"slices"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func TestDivide(t *testing.T) {
	const none = -1
	of := func(weight float64, least, most int64) shareInput {
		c := shareInput{weight, yarn.Size(least, 0), sched.Unlimited}
		if most != none {
			c.max[yarn.Memory] = most
		}
		return c
	}
	for _, c := range []struct {
		name   string
		total  int64
		inputs []shareInput
		want   []int64
	}{
		{"a minimum comes first", 100, []shareInput{of(1, 40, none), of(1, 0, none), of(2, 0, none)}, []int64{40, 20, 40}},
		{"a maximum leaves the rest to others", 100, []shareInput{of(9, 0, 10), of(1, 0, none), of(5, 0, 0)}, []int64{10, 90, 0}},
		{"maximums may leave some over", 100, []shareInput{of(1, 0, 10), of(1, 0, 20)}, []int64{10, 20}},
		{"minimums are not scaled down", 100, []shareInput{of(1, 80, none), of(1, 70, none), of(1, 0, none)}, []int64{80, 70, 0}},
		{"no weight gets only its minimum", 100, []shareInput{of(0, 30, none), of(0, 0, none), of(1, 0, none)}, []int64{30, 0, 70}},
		{"nobody has weight", 100, []shareInput{of(0, 0, none)}, []int64{0}},
		{"a tiny weight alone gets all", 100, []shareInput{of(1e-40, 0, none)}, []int64{100}},
		{"Hadoop rounds up", 102400, []shareInput{of(1, 0, none), of(1, 0, none), of(1, 0, none)}, []int64{34134, 34134, 34134}},
	} {
		var got []int64
		for _, share := range divide(yarn.Size(c.total, 8), fairPolicy, c.inputs) {
			got = append(got, share[yarn.Memory])
			if share[yarn.VCores] != 0 {
				t.Errorf("%s: the fair policy divided vcores: %v", c.name, share)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
