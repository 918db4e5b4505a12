package yarn

import (
	"fmt"
	"slices"
	"strings"
)

// The dimensions of a Resource. Custom types follow VCores, in the order of the cluster's ResourceTypes.
const (
	Memory = iota // in MiB
	VCores
	FirstCustom
	Dimensions = FirstCustom + 4
)

// MaxAmount bounds each dimension of a container or a node, and MaxCount the containers in one ask.
// Together they keep every sum and product of resources in the scheduler from overflowing.
const (
	MaxAmount = 1<<31 - 1
	MaxCount  = 1 << 24
)

// Resource is an amount of each dimension. It is a value: comparable, and free to copy. Hadoop: Resource, with the
// arithmetic of Resources.
type Resource [Dimensions]int64

// Size is a Resource of memory and vcores alone.
func Size(memoryMB, vcores int64) Resource { return Resource{Memory: memoryMB, VCores: vcores} }

// Add is r + o.
func (r Resource) Add(o Resource) Resource {
	for i := range r {
		r[i] += o[i]
	}
	return r
}

// Sub is r - o, and may be negative.
func (r Resource) Sub(o Resource) Resource {
	for i := range r {
		r[i] -= o[i]
	}
	return r
}

// Times is r * n.
func (r Resource) Times(n int64) Resource {
	for i := range r {
		r[i] *= n
	}
	return r
}

// Min takes the smaller amount of each dimension.
func (r Resource) Min(o Resource) Resource {
	for i := range r {
		r[i] = min(r[i], o[i])
	}
	return r
}

// Max takes the larger amount of each dimension.
func (r Resource) Max(o Resource) Resource {
	for i := range r {
		r[i] = max(r[i], o[i])
	}
	return r
}

// FitsIn reports whether no dimension of r exceeds that of available.
func (r Resource) FitsIn(available Resource) bool {
	for i := range r {
		if r[i] > available[i] {
			return false
		}
	}
	return true
}

// IsZero reports whether r holds nothing.
func (r Resource) IsZero() bool { return r == Resource{} }

// String shows memory and vcores as Hadoop does. ResourceTypes.Format adds the custom types.
func (r Resource) String() string { return ResourceTypes(nil).Format(r) }

// The names of the two dimensions that every cluster has.
const (
	MemoryName = "memory-mb"
	VCoresName = "vcores"
)

// GPUName is the custom type of GPUs.
const GPUName = "yarn.io/gpu"

// ResourceTypes names a cluster's custom dimensions, such as yarn.io/gpu. Nil means that there are none. Hadoop: the
// list of ResourceTypeInfo that ResourceUtils reads from yarn.resource-types.
type ResourceTypes []string

// Len counts the dimensions in use, memory and vcores included.
func (t ResourceTypes) Len() int { return FirstCustom + len(t) }

// Name is the name of dimension i.
func (t ResourceTypes) Name(i int) string {
	switch i {
	case Memory:
		return MemoryName
	case VCores:
		return VCoresName
	}
	return t[i-FirstCustom]
}

// Index finds a dimension by its name.
func (t ResourceTypes) Index(name string) (int, bool) {
	switch name {
	case MemoryName, "memory":
		return Memory, true
	case VCoresName:
		return VCores, true
	}
	i := slices.Index(t, name)
	return FirstCustom + i, i >= 0
}

// Format shows r as Hadoop does, leaving out custom types of which it holds none.
func (t ResourceTypes) Format(r Resource) string {
	var text strings.Builder
	fmt.Fprintf(&text, "<memory:%d, vCores:%d", r[Memory], r[VCores])
	for i, name := range t {
		if amount := r[FirstCustom+i]; amount != 0 {
			fmt.Fprintf(&text, ", %s: %d", name, amount)
		}
	}
	return text.String() + ">"
}
