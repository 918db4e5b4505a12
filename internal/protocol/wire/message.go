// Package wire converts between YARN's protobuf messages and plain yarn values, and validates everything that a peer
// sends. Code beyond it never sees a missing field, an unknown enum number, or a size that could overflow the
// scheduler's sums. Hadoop: the PBImpl classes, such as ResourceRequestPBImpl.
//
// A Message pairs the two directions of one conversion, and a Method names the two Messages of one call; package
// protocol puts Methods on the network. Encoding sets zero values explicitly, because Java reads an absent field as
// null and fails far from the cause. Decoding refuses with the yarn.Kind whose exception Java clients expect, and names
// the field as Hadoop's schema does. The limits are in limits.go.
package wire

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"heddle/internal/yarn"
)

// A Message converts between a value T and its protobuf P. Each conversion takes the cluster's custom resource types.
type Message[T any, P proto.Message] struct {
	encode func(*encoder, T) P
	decode func(*decoder, P) T

	// Hand-written paths, which only the most frequent messages have. See fast_encode.go.
	fastEncode func(yarn.ResourceTypes, T) (P, func([]byte) []byte)
	fastDecode func(*decoder, []byte) (T, bool)
}

func message[T any, P proto.Message](encode func(*encoder, T) P, decode func(*decoder, P) T) Message[T, P] {
	return Message[T, P]{encode: encode, decode: decode}
}

// Submission converts a submission outside any call, for the state store and for the REST API.
var Submission = message((*encoder).submission, (*decoder).submission)

// New returns an empty protobuf to read into.
func (Message[T, P]) New() P {
	var none P
	return none.ProtoReflect().Type().New().Interface().(P)
}

// Encode converts v. The result points into v's slices and shares parts with itself, so neither may be changed.
func (m Message[T, P]) Encode(types yarn.ResourceTypes, v T) P {
	return m.encode(&encoder{types: types}, v)
}

// Decode checks and converts p. Its error is a yarn refusal.
func (m Message[T, P]) Decode(types yarn.ResourceTypes, p P) (T, error) {
	d := decoder{types: types, kind: yarn.ErrRefused}
	v := m.decode(&d, p)
	if d.err != nil {
		var zero T
		return zero, d.err
	}
	return v, nil
}

// Marshal is Encode followed by proto.Marshal.
func (m Message[T, P]) Marshal(types yarn.ResourceTypes, v T) ([]byte, error) {
	return proto.Marshal(m.Encode(types, v))
}

// Unmarshal is proto.Unmarshal followed by Decode.
func (m Message[T, P]) Unmarshal(types yarn.ResourceTypes, data []byte) (T, error) {
	p := m.New()
	if err := proto.Unmarshal(data, p); err != nil {
		var zero T
		return zero, fmt.Errorf("unreadable %s: %w", proto.MessageName(p).Name(), err)
	}
	return m.Decode(types, p)
}

// A Method is one call of a YARN service.
type Method[In, Out any, Req, Resp proto.Message] struct {
	Name     string
	Request  Message[In, Req]
	Response Message[Out, Resp]
}

func method[In, Out any, Req, Resp proto.Message](
	name string, request Message[In, Req], response Message[Out, Resp],
) Method[In, Out, Req, Resp] {
	return Method[In, Out, Req, Resp]{name, request, response}
}
