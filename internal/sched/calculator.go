package sched

import "heddle/internal/yarn"

// A calculator compares and rounds resources by the policy's Rules. It never changes.
// Hadoop: DefaultResourceCalculator, which counts only memory, and DominantResourceCalculator.
type calculator struct {
	allDimensions  bool
	chargeReserved bool
	minSize        yarn.Resource // the minimum allocation
	step           yarn.Resource
}

func newCalculator(rules Rules, minSize yarn.Resource) calculator {
	return calculator{allDimensions: rules.AllDimensions, chargeReserved: rules.ChargeReserved, minSize: minSize, step: rules.Step}
}

// counted drops the dimensions that the policy does not count.
func (c *calculator) counted(r yarn.Resource) yarn.Resource {
	if c.allDimensions {
		return r
	}
	return yarn.Resource{yarn.Memory: r[yarn.Memory]}
}

// fits reports whether available holds size, in the dimensions that the policy counts and that size needs.
func (c *calculator) fits(size, available yarn.Resource) bool {
	if !c.allDimensions {
		return size[yarn.Memory] <= available[yarn.Memory]
	}
	for i, amount := range size {
		if amount > available[i] && amount > 0 {
			return false
		}
	}
	return true
}

// fitsMinimum reports whether available holds the smallest container.
func (c *calculator) fitsMinimum(available yarn.Resource) bool { return c.fits(c.minSize, available) }

// roundUp raises a size to the minimum allocation and to a multiple of the step, and caps it at limit. Where only
// memory is counted, the result has one vcore. Hadoop: ResourceCalculator.normalize.
func (c *calculator) roundUp(size, limit yarn.Resource) yarn.Resource {
	size = size.Max(c.minSize)
	for i, step := range c.step {
		if step > 0 {
			size[i] = (size[i] + step - 1) / step * step
		}
	}
	size = size.Min(limit)
	if !c.allDimensions {
		return yarn.Size(size[yarn.Memory], 1)
	}
	return size
}

// allocated is what containers hold, leaving out reservations.
func (c *calculator) allocated(u *ResourceUsage) yarn.Resource {
	if c.chargeReserved {
		return u.Used.Sub(u.Reserved)
	}
	return u.Used
}

// queueAtMaxCapacity returns the lowest queue that one more container of the ask would take above its maximum
// capacity, or nil if there is none. Hadoop: AbstractCSQueue.canAssignToThisQueue.
func (c *calculator) queueAtMaxCapacity(k *Ask) *Account {
	for q := k.leaf(); q != nil; q = q.Parent {
		if !c.fits(k.Size, q.Available()) {
			return q
		}
	}
	return nil
}
