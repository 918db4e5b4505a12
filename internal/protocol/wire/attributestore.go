package wire

import (
	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/yarn"
)

// AttributeMirror reads Hadoop's nodeattribute.mirror, which is one request of mapAttributesToNodes after its length.
func AttributeMirror(data []byte) ([]yarn.AttributeChange, error) {
	if len(data) == 0 {
		return nil, nil
	}
	message, n := protowire.ConsumeBytes(data)
	if n < 0 {
		return nil, protowire.ParseError(n)
	}
	change, err := ChangeAttributes.Request.Unmarshal(nil, message)
	return []yarn.AttributeChange{change}, err
}

// AttributeEdits reads Hadoop's nodeattribute.editlog. Each request names its own operation, so the opcodes add nothing.
func AttributeEdits(data []byte) ([]yarn.AttributeChange, error) {
	return readEditLog(data, func(_ uint32, message []byte) (yarn.AttributeChange, error) {
		return ChangeAttributes.Request.Unmarshal(nil, message)
	})
}
