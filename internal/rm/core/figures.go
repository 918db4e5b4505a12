package core

import "time"

// Figures are what accounting counts. They can be added up over applications and over time.
type Figures struct {
	Allocated ResourceTime // what containers have held
	// Measured is the part of Allocated for which nodes have said what was really used. Where it is zero, the use is unknown.
	Measured ResourceTime
	Used     ResourceTime // resident memory, processor time and busy GPUs, in the Measured part
	// Preempted is what the containers that were preempted had held since their grants. It counts in the hour of the preemption.
	Preempted           ResourceTime
	PreemptedContainers float64
	WaitSeconds         float64 // for the AM's container, or for further ones
}

// FigureCount is the length of Figures.Fields.
const FigureCount = 14

// Fields lists the figures in the order in which they are stored. A new one goes at the end.
func (f *Figures) Fields() [FigureCount]*float64 {
	return [...]*float64{
		&f.Allocated.MemorySeconds, &f.Allocated.VCoreSeconds, &f.WaitSeconds,
		&f.Measured.MemorySeconds, &f.Measured.VCoreSeconds, &f.Used.MemorySeconds, &f.Used.VCoreSeconds,
		&f.Preempted.MemorySeconds, &f.Preempted.VCoreSeconds, &f.PreemptedContainers,
		&f.Allocated.GPUSeconds, &f.Measured.GPUSeconds, &f.Used.GPUSeconds, &f.Preempted.GPUSeconds,
	}
}

// Add adds more to f.
func (f *Figures) Add(more *Figures) {
	f.Allocated = f.Allocated.add(more.Allocated)
	f.Measured = f.Measured.add(more.Measured)
	f.Used = f.Used.add(more.Used)
	f.Preempted = f.Preempted.add(more.Preempted)
	f.PreemptedContainers += more.PreemptedContainers
	f.WaitSeconds += more.WaitSeconds
}

func (u ResourceTime) add(more ResourceTime) ResourceTime {
	return ResourceTime{u.MemorySeconds + more.MemorySeconds, u.VCoreSeconds + more.VCoreSeconds, u.GPUSeconds + more.GPUSeconds}
}

func (u ResourceTime) times(factor float64) ResourceTime {
	return ResourceTime{u.MemorySeconds * factor, u.VCoreSeconds * factor, u.GPUSeconds * factor}
}

func (f *Figures) times(factor float64) Figures {
	product := *f
	for _, figure := range product.Fields() {
		*figure *= factor
	}
	return product
}

// A UsageKey says whose usage a row has, and when.
type UsageKey struct {
	Start time.Time     // a whole hour, in UTC
	Span  time.Duration // an hour, or a day or a month in UTC where the store has merged old hours to save space
	User  string
	Queue string // the full path
	Type  string // of the applications
}

// A UsageRow is what one user's applications of one type have used in one queue, in one span of time.
type UsageRow struct {
	UsageKey
	Figures
}
