package store

import "golang.org/x/sys/unix"

// dropResident takes the file's pages out of the process's resident memory. They stay in the kernel's cache, and are mapped
// again when they are next read. The transaction keeps bbolt from moving the mapping meanwhile.
func (t txn) dropResident() {
	// It is only advice, so a failure costs memory and nothing else.
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, t.DB().Info().Data, uintptr(t.Size()), unix.MADV_DONTNEED)
}
