package conf

import (
	"maps"
	"slices"
)

// AllocationKeys says which settings give the minimum and maximum allocation. Memory and vcores have two of each, and
// the one under yarn.resource-types wins unless it is -1. Hadoop: ResourceUtils.getAllocation.
type AllocationKeys struct{ overridden map[string]bool }

// schedulerKeys are the settings of yarn.scheduler, by those that override them.
var schedulerKeys = map[string]string{
	"yarn.resource-types.memory-mb.minimum-allocation": "yarn.scheduler.minimum-allocation-mb",
	"yarn.resource-types.memory-mb.maximum-allocation": "yarn.scheduler.maximum-allocation-mb",
	"yarn.resource-types.vcores.minimum-allocation":    "yarn.scheduler.minimum-allocation-vcores",
	"yarn.resource-types.vcores.maximum-allocation":    "yarn.scheduler.maximum-allocation-vcores",
}

// ReadAllocationKeys warns of a setting that is overridden with another value.
func ReadAllocationKeys(r *Reader) AllocationKeys {
	keys := AllocationKeys{overridden: map[string]bool{}}
	for _, key := range slices.Sorted(maps.Keys(schedulerKeys)) {
		value := r.String(key, "")
		other := schedulerKeys[key]
		if value == "" || value == "-1" {
			continue
		}
		keys.overridden[other] = true
		if r.String(other, value) != value {
			r.Warn(other, "ignored, since "+key+" is set", "remove one of them")
		}
	}
	return keys
}

// Minimum names the setting that gives the least of a resource in a container.
func (k AllocationKeys) Minimum(resource string) string { return k.choose(resource, "minimum") }

// Maximum names the setting that gives the most.
func (k AllocationKeys) Maximum(resource string) string { return k.choose(resource, "maximum") }

func (k AllocationKeys) choose(resource, bound string) string {
	key := "yarn.resource-types." + resource + "." + bound + "-allocation"
	if other, exists := schedulerKeys[key]; exists && !k.overridden[other] {
		return other
	}
	return key
}
