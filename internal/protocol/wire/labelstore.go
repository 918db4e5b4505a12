package wire

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/yarn"
)

// Hadoop's FileSystemNodeLabelsStore keeps the requests of its admin port, each after its length. These are their
// opcodes in its edit log.
const (
	opAdd = iota
	opReplace
	opRemove
)

// LabelMirror reads Hadoop's nodelabel.mirror: the labels, and then the nodes unless those label themselves.
func LabelMirror(data []byte) (changes []yarn.LabelChange, err error) {
	for op := uint32(opAdd); op <= opReplace && len(data) > 0; op++ {
		message, n := protowire.ConsumeBytes(data)
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		change, err := storedChange(op, message)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
		data = data[n:]
	}
	return changes, nil
}

// LabelEdits reads Hadoop's nodelabel.editlog.
func LabelEdits(data []byte) ([]yarn.LabelChange, error) { return readEditLog(data, storedChange) }

// readEditLog reads the log of labels or of attributes, each of which has three opcodes. A last edit that is cut short was never
// acknowledged, and is dropped.
func readEditLog[C any](data []byte, decode func(op uint32, message []byte) (C, error)) (changes []C, err error) {
	const opcodeSize = 4
	for len(data) > opcodeSize {
		op := binary.BigEndian.Uint32(data)
		message, n := protowire.ConsumeBytes(data[opcodeSize:])
		if op > opRemove {
			return nil, fmt.Errorf("edit %d: %d is not an operation", len(changes)+1, op)
		}
		if n < 0 {
			break
		}
		change, err := decode(op, message)
		if err != nil {
			return nil, fmt.Errorf("edit %d: %w", len(changes)+1, err)
		}
		changes = append(changes, change)
		data = data[opcodeSize+n:]
	}
	return changes, nil
}

func storedChange(op uint32, message []byte) (yarn.LabelChange, error) {
	switch op {
	case opAdd:
		return AddLabels.Request.Unmarshal(nil, message)
	case opReplace:
		return ReplaceLabels.Request.Unmarshal(nil, message)
	default:
		return RemoveLabels.Request.Unmarshal(nil, message)
	}
}
