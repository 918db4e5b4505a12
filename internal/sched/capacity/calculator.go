package capacity

import (
	"math"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A calculator is the resource-calculator for a partition of one size. It compares resources by memory alone or, if it
// is dominant, by their shares of the partition, largest first, as in Dominant Resource Fairness (DRF).
// Hadoop: DefaultResourceCalculator, DominantResourceCalculator.
type calculator struct {
	dominant      bool
	cluster       yarn.Resource // the partition's size
	minAllocation yarn.Resource // the smallest container; limits round to a multiple of it
}

// shares is the key by which r is compared: its memory, or its shares of the partition sorted largest first.
func (c *calculator) shares(r yarn.Resource) (shares [yarn.Dimensions]float64) {
	if !c.dominant {
		shares[0] = float64(r[yarn.Memory])
		return shares
	}
	for i, amount := range r {
		if amount > 0 && c.cluster[i] > 0 {
			share := float64(amount) / float64(c.cluster[i])
			at := i
			for ; at > 0 && shares[at-1] < share; at-- {
				shares[at] = shares[at-1]
			}
			shares[at] = share
		}
	}
	return shares
}

func (c *calculator) rank(r yarn.Resource) (rank sched.Rank) {
	shares := c.shares(r)
	copy(rank[:], shares[:])
	return rank
}

func (c *calculator) less(a, b yarn.Resource) bool {
	if !c.dominant {
		return a[yarn.Memory] < b[yarn.Memory]
	}
	x := c.shares(a)
	y := c.shares(b)
	return slices.Compare(x[:], y[:]) < 0
}

// lesser and greater return one of their operands whole, as Hadoop does, and the first on a tie.
func (c *calculator) lesser(a, b yarn.Resource) yarn.Resource {
	if c.less(b, a) {
		return b
	}
	return a
}

func (c *calculator) greater(a, b yarn.Resource) yarn.Resource {
	if c.less(a, b) {
		return b
	}
	return a
}

// dominantShare returns the dimension in which r has the largest share of total, and that share.
func (c *calculator) dominantShare(r, total yarn.Resource) (dimension int, share float64) {
	for i, amount := range r {
		if amount > 0 && total[i] > 0 && (c.dominant || i == yarn.Memory) {
			if this := float64(amount) / float64(total[i]); this > share {
				dimension = i
				share = this
			}
		}
	}
	return dimension, share
}

// divide is the ratio of a to b, by memory or by dominant share. It is 0 if b is empty.
func (c *calculator) divide(a, b yarn.Resource) float32 {
	x := float64(a[yarn.Memory])
	y := float64(b[yarn.Memory])
	if c.dominant {
		_, x = c.dominantShare(a, c.cluster)
		_, y = c.dominantShare(b, c.cluster)
	}
	if y == 0 {
		return 0
	}
	return float32(x / y)
}

func (c *calculator) roundDown(r yarn.Resource) yarn.Resource {
	for i, step := range c.minAllocation {
		if step > 1 {
			r[i] -= r[i] % step
		}
	}
	return r
}

func (c *calculator) roundUp(r yarn.Resource) yarn.Resource {
	for i, step := range c.minAllocation {
		if step > 1 {
			r[i] += step - 1
		}
	}
	return c.roundDown(r)
}

// timesRoundUp multiplies, and rounds up to a multiple of the minimum allocation. Hadoop's two calculators first round
// the product to an integer in different ways. Both absorb the error of a float32 factor such as 0.1.
func (c *calculator) timesRoundUp(r yarn.Resource, by float64) yarn.Resource {
	for i, amount := range r {
		if product := float64(float64(amount) * by); c.dominant {
			r[i] = truncate(math.Ceil(float64(float32(product))))
		} else {
			r[i] = truncate(product + 0.5)
		}
	}
	return c.roundUp(r)
}

// times multiplies each dimension, and truncates.
func times(r yarn.Resource, by float32) yarn.Resource {
	for i, amount := range r {
		r[i] = truncate(float64(amount) * float64(by))
	}
	return r
}

// divideAndCeil is r divided by n and rounded up, or zero if n is 0.
func divideAndCeil(r yarn.Resource, n float32) (part yarn.Resource) {
	for i, amount := range r {
		if amount > 0 && n > 0 {
			part[i] = truncate(math.Ceil(float64(float32(amount) / n)))
		}
	}
	return part
}

// truncate converts to an integer, capped far below overflow, so that a huge factor means "no limit".
func truncate(x float64) int64 { return int64(min(x, 1<<60)) }

// orElse is r, with the amounts of other in the dimensions where r is not positive.
func orElse(r, other yarn.Resource) yarn.Resource {
	for i, amount := range r {
		if amount <= 0 {
			r[i] = other[i]
		}
	}
	return r
}
