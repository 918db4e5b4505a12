package usagereport

import (
	"math"

	"heddle/internal/rm/core"
)

// A Column is one figure of a row, in JSON, XML and CSV. Memory is in MB-seconds, as in Hadoop.
type Column struct {
	Name     string
	Field    field
	measured field // if it is set, the figure is unknown where this one is zero
}

type field func(*core.Figures) *float64

// Of is the figure as reports give it, a whole number.
func (c Column) Of(f *core.Figures) (figure int64, known bool) {
	return int64(math.Round(*c.Field(f))), c.measured == nil || *c.measured(f) > 0
}

func measuredMemory(f *core.Figures) *float64 { return &f.Measured.MemorySeconds }
func measuredVCores(f *core.Figures) *float64 { return &f.Measured.VCoreSeconds }
func measuredGPUs(f *core.Figures) *float64   { return &f.Measured.GPUSeconds }

// Columns follow a row's keys. A new one goes at the end, since programs may read CSV by position.
var Columns = []Column{
	{"memorySeconds", func(f *core.Figures) *float64 { return &f.Allocated.MemorySeconds }, nil},
	{"vcoreSeconds", func(f *core.Figures) *float64 { return &f.Allocated.VCoreSeconds }, nil},
	{"gpuSeconds", func(f *core.Figures) *float64 { return &f.Allocated.GPUSeconds }, nil},
	{"usedMemorySeconds", func(f *core.Figures) *float64 { return &f.Used.MemorySeconds }, measuredMemory},
	{"usedVcoreSeconds", func(f *core.Figures) *float64 { return &f.Used.VCoreSeconds }, measuredVCores},
	{"usedGpuSeconds", func(f *core.Figures) *float64 { return &f.Used.GPUSeconds }, measuredGPUs},
	{"measuredMemorySeconds", measuredMemory, nil},
	{"measuredVcoreSeconds", measuredVCores, nil},
	{"measuredGpuSeconds", measuredGPUs, nil},
	{"waitSeconds", func(f *core.Figures) *float64 { return &f.WaitSeconds }, nil},
	{"preemptedContainers", func(f *core.Figures) *float64 { return &f.PreemptedContainers }, nil},
	{"preemptedMemorySeconds", func(f *core.Figures) *float64 { return &f.Preempted.MemorySeconds }, nil},
	{"preemptedVcoreSeconds", func(f *core.Figures) *float64 { return &f.Preempted.VCoreSeconds }, nil},
	{"preemptedGpuSeconds", func(f *core.Figures) *float64 { return &f.Preempted.GPUSeconds }, nil},
}
