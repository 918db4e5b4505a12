//go:build !linux

package store

// dropResident leaves the file's pages to the system, which takes them back when it needs the memory.
func (txn) dropResident() {}
