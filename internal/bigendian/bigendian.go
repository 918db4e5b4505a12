// Package bigendian reads the fields of binary files that may be damaged: Java's key stores, and Kerberos's ticket caches.
package bigendian

// A Reader takes fields off the front of Rest. After a read past the end it returns zeros, and Failed is set.
type Reader struct {
	Rest   []byte
	Failed bool
}

// Bytes returns the next n bytes, without copying them.
func (r *Reader) Bytes(n uint32) []byte {
	if r.Failed || uint64(n) > uint64(len(r.Rest)) {
		r.Failed = true
		return nil
	}
	taken := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Number reads an unsigned number of up to four bytes.
func (r *Reader) Number(size uint32) (n uint32) {
	for _, b := range r.Bytes(size) {
		n = n<<8 | uint32(b)
	}
	return n
}

// Blob reads a length of four bytes, and then that many bytes.
func (r *Reader) Blob() []byte { return r.Bytes(r.Number(4)) }
