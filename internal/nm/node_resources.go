package nm

import (
	"cmp"
	"math"
	"runtime"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/nm/limits"
	"heddle/internal/yarn"
)

const (
	keyMemory       = prefix + "resource.memory-mb"
	keyVCores       = prefix + "resource.cpu-vcores"
	keyReserved     = prefix + "resource.system-reserved-memory-mb"
	keyResourceType = prefix + "resource-type."

	unset = -1
)

// readNodeResources works out what the node offers. Hadoop: NodeManagerHardwareUtils.getNodeResources.
func readNodeResources(r *conf.Reader, types yarn.ResourceTypes) yarn.Resource {
	fallback := yarn.Size(8192, 8)
	detected := readDetection(r)
	if r.Bool(prefix+"resource.detect-hardware-capabilities", false) {
		fallback = detected(readHardware())
	}
	var size yarn.Resource
	for i, key := range []string{yarn.Memory: keyMemory, yarn.VCores: keyVCores} {
		size[i] = r.Int64(key, unset, unset, yarn.MaxAmount)
		if size[i] == unset {
			size[i] = fallback[i]
		}
	}
	for _, key := range r.Names(keyResourceType) {
		if i, known := types.Index(strings.TrimPrefix(key, keyResourceType)); known {
			size[i] = cmp.Or(r.Int64(key, 0, 0, yarn.MaxAmount), size[i])
		} else {
			r.Raw(key, "")
			r.Warn(key, "the node does not offer this resource, because it is not declared", "add it to yarn.resource-types")
		}
	}
	if size[yarn.Memory] <= 0 {
		r.Fail(keyMemory, "no memory is left for containers", "give a positive size, or lower "+keyReserved)
	}
	if size[yarn.VCores] <= 0 {
		r.Fail(keyVCores, "no vcores are left for containers", "give a positive number")
	}
	return size
}

type hardware struct {
	memoryMB       int64
	cores, threads int
}

func readHardware() hardware {
	memoryMB, cores := systemHardware()
	threads := runtime.NumCPU()
	return hardware{memoryMB: memoryMB, cores: min(cmp.Or(cores, threads), threads), threads: threads}
}

// readDetection reads the settings for detect-hardware-capabilities, and returns a function that applies them to a
// machine.
func readDetection(r *conf.Reader) func(hardware) yarn.Resource {
	reserved := r.Int64(keyReserved, unset, unset, yarn.MaxAmount)
	logical := r.Bool(prefix+"resource.count-logical-processors-as-cores", false)
	percent := limits.ReadCPUPercent(r)
	multiplier := r.Float(prefix+"resource.pcores-vcores-multiplier", 1, 0, 1<<16)
	return func(h hardware) yarn.Resource {
		memoryMB := h.memoryMB * 8 / 10
		if reserved != unset {
			memoryMB = h.memoryMB - reserved
		}
		if logical {
			h.cores = h.threads
		}
		vcores := float64(h.cores*percent) / 100 * multiplier
		if vcores > 0 {
			vcores = max(1, math.Round(vcores))
		}
		return yarn.Size(memoryMB, int64(vcores))
	}
}
