package load

import (
	"context"
	"fmt"

	"heddle/internal/pb/field"
	"heddle/internal/rpc"
	"heddle/internal/wire"
	"heddle/internal/yarn"
)

// firstPort is that of node 0, so that a grant's port says which node it is on. Nobody listens there, or calls.
const firstPort = 1024

// MaxNodes is as many as there are ports.
const MaxNodes = 1<<16 - firstPort

// A node reports containers and runs none. Only the worker that makes its call touches it until the call returns.
type node struct {
	index int
	id    yarn.NodeID
	conn  *rpc.Client

	identity   []byte // the fields of its NodeStatusProto that never change
	keys       []byte // and those of its NodeHeartbeatRequestProto
	request    []byte
	responseID int32
	containers []container
	forget     []containerID // by the last reply
}

type container struct {
	master *master
	id     int64
}

type containerID struct {
	app int32 // AppID.Seq
	id  int64
}

func newNode(at Addresses, index int) *node {
	// Hadoop resolves the host for every token, so it is an address.
	id := yarn.NodeID{Host: fmt.Sprintf("127.%d.%d.%d", 1+index/62500, index/250%250, 1+index%250), Port: int32(firstPort + index)}
	healthy := field.Int(field.Text(field.Int(nil, 1, int32(1)), 2, ""), 3, int64(0))
	return &node{
		index: index, id: id,
		identity: field.Text(field.Text(nil, 1, field.Int(field.Text(nil, 1, id.Host), 2, id.Port)), 4, healthy),
		conn:     rpc.NewClient(rpc.ClientConfig{Address: at.Tracker, Protocol: "org.apache.hadoop.yarn.server.api.ResourceTrackerPB", User: user}),
	}
}

func (n *node) register(ctx context.Context, slots int) error {
	method := wire.RegisterNode
	reply := method.Response.New()
	request := method.Request.Encode(nil, yarn.NodeRegistration{
		ID: n.id, HTTPPort: 8042, Size: containerSize.Times(int64(slots)), Version: "3.5.0", Health: yarn.Health{Healthy: true},
	})
	if err := n.conn.Call(ctx, method.Name, request, reply); err != nil {
		return err
	}
	welcome, err := method.Response.Decode(nil, reply)
	if err == nil && welcome.Action != yarn.NodeActionNormal {
		err = fmt.Errorf("%v was refused: %s", n.id, welcome.Diagnostics)
	}
	n.keys = field.Text(field.Text(nil, 2, field.Int(nil, 1, welcome.ContainerKey.ID)), 3, field.Int(nil, 1, welcome.NodeKey.ID))
	return err
}

// heartbeat reports every container in the given state, and reads which ones may be forgotten.
func (n *node) heartbeat(ctx context.Context, state yarn.ContainerState) error {
	exit := yarn.ExitNone
	if state == yarn.ContainerComplete {
		exit = 0
	}
	var room [48]byte
	outcome := field.Text(field.Int(field.Text(field.Int(room[:0], 2, state), 3, ""), 4, exit), 5, encodedSize)

	b, nodeStatus := field.Open(n.request[:0], 1)
	b = field.Int(append(b, n.identity...), 2, n.responseID)
	for _, ct := range n.containers {
		var status, id int
		b, status = field.Open(b, 3)
		b, id = field.Open(b, 1)
		b = field.Close(field.Int(field.Text(b, 2, ct.master.attempt), 3, ct.id), id)
		b = field.Close(append(b, outcome...), status)
	}
	n.request = append(field.Close(b, nodeStatus), n.keys...)
	return n.conn.CallBytes(ctx, wire.Heartbeat.Name, n.request, n.read)
}

// read takes a NodeHeartbeatResponseProto.
func (n *node) read(reply []byte) error {
	n.forget = n.forget[:0]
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
			return void("a container was lost: %v was told to kill it", n.id)
		case 9<<3 | field.Nested:
			app := numberAt(bytesAt(bytesAt(r.Bytes, 2), 1), 1)
			n.forget = append(n.forget, containerID{int32(app), numberAt(r.Bytes, 3)})
		}
	}
	if r.Broken() {
		return errMalformed
	}
	return nil
}
