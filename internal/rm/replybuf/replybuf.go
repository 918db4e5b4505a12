// Package replybuf lets an AM's allocate response reuse the memory of the one before it. Without that, the responses of
// busy AMs are most of the ResourceManager's garbage.
//
// The memory may be overwritten only when nobody can read it any more. The AM's session keeps the last response, but only
// until the next call acknowledges it. The RPC server encodes a response after the call has returned, and it may have
// several copies to encode, since a repeated call gets the same response again. So each copy is counted:
//
//  1. The session calls [Buffers.Lend] for each copy that it returns. That sets yarn.AllocateResponse.Release.
//  2. The encoder calls Release when it has finished with the copy. A copy that is never encoded is never released,
//     and that AM's responses then get new memory.
//  3. At the next call, [Buffers.Spare] gives the old memory if every copy has been released.
//  4. The core takes the new response's lists from the [Spare], and the signer takes the bytes of its tokens.
//  5. [Buffers.Keep] notes the new response's memory, for the call after that.
package replybuf

import (
	"sync/atomic"

	"heddle/internal/yarn"
)

// Buffers are the memory of one AM's last response. The zero value is ready for use, and must not be copied. The
// session's lock guards every method, but a Release function may be called from any goroutine.
type Buffers struct {
	last       Spare
	unreleased atomic.Int32 // copies that have been lent and not yet encoded
	release    func()       // made once, so that lending allocates nothing
}

// Keep notes the memory of a new response. Lists that the response does not use are let go, so an idle AM holds none.
func (b *Buffers) Keep(response *yarn.AllocateResponse, tokenBytes []byte) {
	b.last = Spare{containers: response.Allocated, statuses: response.Completed, nmTokens: response.NMTokens, tokenBytes: tokenBytes}
}

// Lend returns a copy of the response for the RPC server, and protects its memory until that copy is released.
func (b *Buffers) Lend(response *yarn.AllocateResponse) yarn.AllocateResponse {
	if b.release == nil {
		b.release = func() { b.unreleased.Add(-1) }
	}
	b.unreleased.Add(1)
	lent := *response
	lent.Release = b.release
	return lent
}

// Spare returns the memory of the last response, or nil if a copy may still be read.
func (b *Buffers) Spare() *Spare {
	if b.unreleased.Load() != 0 {
		return nil
	}
	return &b.last
}

// A Spare is memory that a new response may overwrite. Each method returns an empty list with capacity for count items,
// and may be called once for a response. A nil Spare allocates every list.
type Spare struct {
	containers []yarn.Container
	statuses   []yarn.ContainerStatus
	nmTokens   []yarn.NMToken
	tokenBytes []byte
}

// Containers is for AllocateResponse.Allocated.
func (s *Spare) Containers(count int) []yarn.Container {
	if s == nil {
		return reuse[yarn.Container](nil, count)
	}
	return reuse(s.containers, count)
}

// Statuses is for AllocateResponse.Completed.
func (s *Spare) Statuses(count int) []yarn.ContainerStatus {
	if s == nil {
		return reuse[yarn.ContainerStatus](nil, count)
	}
	return reuse(s.statuses, count)
}

// NMTokens is for AllocateResponse.NMTokens.
func (s *Spare) NMTokens(count int) []yarn.NMToken {
	if s == nil {
		return reuse[yarn.NMToken](nil, count)
	}
	return reuse(s.nmTokens, count)
}

// TokenBytes is for the identifiers and passwords of all the tokens in those lists.
func (s *Spare) TokenBytes(count int) []byte {
	if s == nil {
		return reuse[byte](nil, count)
	}
	return reuse(s.tokenBytes, count)
}

// reuse returns the old list if it is large enough and at least a quarter of it will be used. A new list has an eighth
// more than is needed, so that the next response is likely to fit too.
func reuse[T any](old []T, count int) []T {
	if count <= cap(old) && 4*count >= cap(old) {
		return old[:0]
	}
	return make([]T, 0, count+count/8)
}
