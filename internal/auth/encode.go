package auth

import (
	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/yarn"
)

// Identifiers are written by hand, for two reasons. Every grant needs one, and the generated code allocates for each
// field. And Java checks a signature against its own re-encoding of the identifier, so the bytes must be the ones that
// it would write: each field once, in order of number, which Go's protobuf does not promise.

// nestedRoom is stack space for an inner message. One that is larger moves to the heap.
const nestedRoom = 96

// appendInt sign-extends, so a negative int32 takes ten bytes, as it does in Java.
func appendInt[N ~int32 | ~int64](b []byte, field protowire.Number, value N) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(value))
}

func appendString(b []byte, field protowire.Number, value string) []byte {
	return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), value)
}

func appendNested(b []byte, field protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), message)
}

func appendAttempt(b []byte, field protowire.Number, id yarn.AttemptID) []byte {
	var inner, outer [nestedRoom]byte
	app := appendInt(appendInt(inner[:0], 1, id.App.Seq), 2, id.App.Cluster)
	return appendNested(b, field, appendInt(appendNested(outer[:0], 1, app), 2, id.Number))
}
