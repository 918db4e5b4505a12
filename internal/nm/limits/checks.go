package limits

// MemoryChecks says which limits on memory are enforced, and what a node of the given size has of virtual memory.
func (s Settings) MemoryChecks(sizeMB int64) (physical, virtual bool, virtualMB int64) {
	return s.physical, s.virtual, s.virtualLimit(sizeMB)
}
