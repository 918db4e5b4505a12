package load

import (
	"context"
	"fmt"
	"slices"

	"heddle/internal/pb/field"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// firstPort is that of node 0, so that a grant's port says which node it is on. Nobody listens there, or calls.
const firstPort = 1024

// MaxNodes is as many as there are ports.
const MaxNodes = 1<<16 - firstPort

// A node reports containers and runs none.
type node struct {
	index int
	id    yarn.NodeID
	conn  *connection

	identity   []byte // the fields of its NodeStatusProto that never change
	keys       []byte // and those of its NodeHeartbeatRequestProto
	outcome    []byte // what it says of each container, after the id
	responseID int32
	containers []container
	toRemove   []containerID // not yet in the audit
}

type container struct {
	am *am
	id int64
}

type containerID struct {
	app int32 // AppID.Seq
	id  int64
}

// host is an address, because Hadoop resolves it for every token.
func host(node int) string {
	return fmt.Sprintf("127.%d.%d.%d", 1+node/62500, node/250%250, 1+node%250)
}

func newNode(index int) *node {
	id := yarn.NodeID{Host: host(index), Port: int32(firstPort + index)}
	healthy := field.Int(field.Text(field.Int(nil, 1, int32(1)), 2, ""), 3, int64(0))
	nodeID := field.Int(field.Text(nil, 1, id.Host), 2, id.Port)
	return &node{index: index, id: id, identity: field.Text(field.Text(nil, 1, nodeID), 4, healthy)}
}

func (n *node) register(ctx context.Context, tracker *protocol.ResourceTrackerClient, slots int) error {
	welcome, err := tracker.RegisterNode(ctx, yarn.RegisterNodeManagerRequest{
		ID: n.id, HTTPPort: 8042, Size: containerSize.Times(int64(slots)), Version: yarn.HadoopVersion, Health: yarn.Health{Healthy: true},
	})
	if err == nil && welcome.Action != yarn.NodeActionNormal {
		err = fmt.Errorf("%v was refused: %s", n.id, welcome.Diagnostics)
	}
	n.keys = field.Text(field.Text(nil, 2, field.Int(nil, 1, welcome.ContainerTokenKey.ID)), 3, field.Int(nil, 1, welcome.NMTokenKey.ID))
	return err
}

// encodeOutcome writes a ContainerStatusProto, less its id.
func encodeOutcome(state yarn.ContainerState) []byte {
	exit := yarn.ExitNone
	if state == yarn.ContainerComplete {
		exit = 0
	}
	return field.Text(field.Int(field.Text(field.Int(nil, 2, state), 3, ""), 4, exit), 5, encodedSize)
}

func (n *node) connection() *connection { return n.conn }

// request appends a NodeHeartbeatRequestProto.
func (n *node) request(b []byte) []byte {
	b, nodeStatus := field.Open(b, 1)
	b = field.Int(append(b, n.identity...), 2, n.responseID)
	for _, ct := range n.containers {
		var status, id int
		b, status = field.Open(b, 3)
		b, id = field.Open(b, 1)
		b = field.Close(field.Int(append(b, ct.am.attempt...), 3, ct.id), id)
		b = field.Close(append(b, n.outcome...), status)
	}
	return append(field.Close(b, nodeStatus), n.keys...)
}

// read takes a NodeHeartbeatResponseProto.
func (n *node) read(reply []byte) error {
	r := field.Read(reply)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Varint:
			n.responseID = int32(r.Number)
		case 4<<3 | field.Varint:
			if yarn.NodeAction(r.Number) != yarn.NodeActionNormal {
				return void("%v was told to resync or shut down: %s", n.id, bytesAt(reply, 8))
			}
		case 5<<3 | field.Nested:
			if n.runs(readContainerID(r.Bytes)) { // others are those that a Probe has given back
				return void("a container was lost: %v was told to kill it", n.id)
			}
		case 9<<3 | field.Nested:
			n.toRemove = append(n.toRemove, readContainerID(r.Bytes))
		}
	}
	if r.Broken() {
		return errMalformed
	}
	return nil
}

func readContainerID(message []byte) containerID {
	return containerID{int32(numberAt(bytesAt(bytesAt(message, 2), 1), 1)), numberAt(message, 3)}
}

func (n *node) runs(id containerID) bool {
	return slices.ContainsFunc(n.containers, func(ct container) bool { return containerID{ct.am.app, ct.id} == id })
}
