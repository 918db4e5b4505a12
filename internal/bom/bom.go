// Package bom reads text that may start with a byte-order mark, as editors and shells on Windows write it.
package bom

import (
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives the text of r in UTF-8, without its byte-order mark. Text that has no mark passes through unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, decoder(encoding.Nop))
}

// Decode gives data in UTF-8, without its byte-order mark. Data that has no mark is decoded as unmarked.
func Decode(data []byte, unmarked encoding.Encoding) ([]byte, error) {
	text, _, err := transform.Bytes(decoder(unmarked), data)
	return text, err
}

func decoder(unmarked encoding.Encoding) transform.Transformer {
	return unicode.BOMOverride(unmarked.NewDecoder())
}
