package rpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxEntries bounds the entries in all of a request's lists together. An entry may take two bytes in a frame and a
// hundred once decoded, so the frame's limit alone would let one call fill the memory.
const maxEntries = 1_000_000

// maxNesting is deeper than any request goes.
const maxNesting = 32

func tooManyEntries(encoded []byte, schema protoreflect.MessageDescriptor) bool {
	message, _, _ := cutMessage(encoded)
	return countEntries(message, schema, maxNesting) > maxEntries
}

// countEntries stops at whatever is malformed, which the decoder will name.
func countEntries(b []byte, schema protoreflect.MessageDescriptor, depth int) (count int) {
	if depth == 0 {
		return maxEntries + 1
	}
	for len(b) > 0 && count <= maxEntries {
		number, kind, tag := protowire.ConsumeTag(b)
		if tag < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(number, kind, b[tag:])
		if size < 0 {
			break
		}
		field := schema.Fields().ByNumber(number)
		if field != nil && field.Cardinality() == protoreflect.Repeated {
			count++
		}
		if field != nil && kind == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(b[tag:])
			if field.Message() != nil {
				count += countEntries(inner, field.Message(), depth-1)
			} else if field.IsList() && field.Kind() != protoreflect.StringKind && field.Kind() != protoreflect.BytesKind {
				count += max(len(inner)-1, 0) // packed numbers, each of which may take one byte
			}
		}
		b = b[tag+size:]
	}
	return count
}
