package yarnclient

import (
	"cmp"

	"heddle/internal/yarn"
)

// Resources has the fields of the public client.Resources, so that each converts to the other.
type Resources struct {
	MemoryMB, VCores int
	Custom           map[string]int
}

// Size converts resources to the cluster's resource types. Memory defaults to 1024 MB, and vcores to 1.
func (s Settings) Size(r Resources) (yarn.Resource, error) {
	size := yarn.Size(int64(cmp.Or(r.MemoryMB, 1024)), int64(cmp.Or(r.VCores, 1)))
	for name, amount := range r.Custom {
		i, known := s.Types.Index(name)
		if !known || i < yarn.FirstCustom {
			return size, Invalidf("the cluster's configuration has no custom resource %q; yarn.resource-types lists those that it counts", name)
		}
		size[i] = int64(amount)
	}
	if size.Max(yarn.Resource{}) != size {
		return size, Invalidf("the size %s is negative", s.Types.Format(size))
	}
	return size, nil
}

// Resources is the reverse of Size.
func (s Settings) Resources(size yarn.Resource) Resources {
	r := Resources{MemoryMB: int(size[yarn.Memory]), VCores: int(size[yarn.VCores])}
	for i, name := range s.Types {
		if amount := size[yarn.FirstCustom+i]; amount != 0 {
			if r.Custom == nil {
				r.Custom = map[string]int{}
			}
			r.Custom[name] = int(amount)
		}
	}
	return r
}

// CheckSize refuses a size above a maximum allocation. whose names the owner of that limit in the message: "cluster" or "queue".
func (s Settings) CheckSize(size, limit yarn.Resource, whose string) error {
	for i := range s.Types.Len() {
		if size[i] <= limit[i] {
			continue
		}
		unit := s.Types.Name(i)
		setting := s.sizeKeys.Maximum(unit)
		if i == yarn.Memory {
			unit = "MB"
		}
		return Invalidf("a container of %d %s is above the %s's maximum of %d; ask for less, or raise %s or the size of the nodes",
			size[i], unit, whose, limit[i], setting)
	}
	return nil
}
