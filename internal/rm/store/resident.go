package store

// The history is much larger than the daemon, and what is read of a mapped file counts as the daemon's resident memory.
const (
	maxResident = 32 << 20
	faultAround = 64 << 10 // what Linux maps in at a time
)

// noteRead keeps the part of the file that readers have made resident under maxResident.
func (d *database) noteRead(t txn, recordSize int) {
	resident := d.resident.Add(int64(recordSize + faultAround))
	if resident > maxResident {
		d.resident.Store(0)
		t.dropResident()
	}
}
