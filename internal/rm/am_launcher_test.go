package rm

import (
	"context"
	"testing"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A crashingNode leaves its first starts unanswered.
type crashingNode struct {
	protocol.Containers
	crashes, starts int
	remembers       bool
}

func (n *crashingNode) Start(context.Context, []yarn.StartRequest) (result yarn.StartResult, err error) {
	n.starts++
	if n.starts <= n.crashes {
		err = protocol.ErrUnreachable
	}
	return result, err
}

func (n *crashingNode) Statuses(_ context.Context, ids []yarn.ContainerID) (result yarn.StatusResult, err error) {
	if n.remembers {
		result.Statuses = []yarn.ContainerStatus{{ID: ids[0]}}
	}
	return result, nil
}

func TestALostAnswerStartsAnAMOnce(t *testing.T) {
	r := newRig(t, nil)
	for _, c := range []struct {
		node   crashingNode
		starts int
		fails  bool
	}{
		{crashingNode{crashes: 1, remembers: true}, 1, false},
		{crashingNode{crashes: 1}, 2, false},
		{crashingNode{crashes: maxStartTries + 1}, maxStartTries, true},
	} {
		err := r.launcher.startOn(t.Context(), &c.node, yarn.ContainerID{}, yarn.StartRequest{})
		if (err != nil) != c.fails || c.node.starts != c.starts {
			t.Errorf("%+v: got %v, want %d starts", c.node, err, c.starts)
		}
	}
}
