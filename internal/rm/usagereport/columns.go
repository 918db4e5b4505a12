package usagereport

import (
	"math"

	"heddle/internal/rm/core"
)

// A Column is one figure of a row, in JSON, XML and CSV. Memory is in MB-seconds, as in Hadoop.
type Column struct {
	Name  string
	Field func(*core.Figures) *float64
}

// Of is the figure as reports give it, a whole number.
func (c Column) Of(f *core.Figures) int64 { return int64(math.Round(*c.Field(f))) }

// Columns follow a row's keys. A new one goes at the end, since programs may read CSV by position.
var Columns = []Column{
	{"memorySeconds", func(f *core.Figures) *float64 { return &f.Allocated.MemorySeconds }},
	{"vcoreSeconds", func(f *core.Figures) *float64 { return &f.Allocated.VCoreSeconds }},
	{"gpuSeconds", func(f *core.Figures) *float64 { return &f.Allocated.GPUSeconds }},
	{"usedMemorySeconds", func(f *core.Figures) *float64 { return &f.Used.MemorySeconds }},
	{"usedVcoreSeconds", func(f *core.Figures) *float64 { return &f.Used.VCoreSeconds }},
	{"measuredMemorySeconds", func(f *core.Figures) *float64 { return &f.Measured.MemorySeconds }},
	{"measuredVcoreSeconds", func(f *core.Figures) *float64 { return &f.Measured.VCoreSeconds }},
	{"waitSeconds", func(f *core.Figures) *float64 { return &f.WaitSeconds }},
	{"preemptedContainers", func(f *core.Figures) *float64 { return &f.PreemptedContainers }},
	{"preemptedMemorySeconds", func(f *core.Figures) *float64 { return &f.Preempted.MemorySeconds }},
	{"preemptedVcoreSeconds", func(f *core.Figures) *float64 { return &f.Preempted.VCoreSeconds }},
	{"preemptedGpuSeconds", func(f *core.Figures) *float64 { return &f.Preempted.GPUSeconds }},
}
