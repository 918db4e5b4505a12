// Package prefetch asks the processor for memory ahead of its use.
//
// A large cluster's books do not fit in the cache, and following one container's pointers waits for memory a dozen
// times in a row. Asking first for what a whole list will need lets those waits overlap. It is only a hint: it changes
// no result, is safe on nil, and does nothing on processors other than amd64 and arm64.
package prefetch

import "unsafe"

// Of asks for all of *p.
func Of[T any](p *T) { lines(unsafe.Pointer(p), unsafe.Sizeof(*p)) } //nolint:gosec // the address is never followed

// At asks for the start of *p.
func At[T any](p *T) { lines(unsafe.Pointer(p), 1) } //nolint:gosec // the address is never followed

// Next asks for the place that an append to s would write.
func Next[T any](s []T) {
	if len(s) < cap(s) {
		Of(&s[:len(s)+1][len(s)])
	}
}
