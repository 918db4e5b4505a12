package store

import (
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An application's containers are most of its record, and listings do not want them. They are therefore a message
// inside a field of bytes, which is decoded only when one application is looked up.

func encodeContainers(h *core.ContainerHistory, submitted int64) []byte {
	if h.Totals.Count() == 0 && !h.LogNodes.Complete && len(h.LogNodes.Nodes) == 0 {
		return nil
	}
	p := &storepb.Containers{ByLocality: h.Totals.ByLocality[:], Failed: h.Totals.Failed, LogNodesComplete: h.LogNodes.Complete}
	for _, n := range h.LogNodes.Nodes {
		p.LogNodes = append(p.LogNodes, &storepb.LogNode{Node: encodeNode(n.ID), NodeHttp: n.HTTP})
	}
	for _, u := range h.Totals.Sizes {
		p.Sizes = append(p.Sizes, &storepb.SizeUse{
			MemoryMb: u.MemoryMB, Master: u.AM, Count: u.Count, PeakMb: u.PeakMB, SumMb: u.SumMB, Killed: u.Killed,
		})
	}
	for i := range h.Records {
		r := &h.Records[i]
		p.Last = append(p.Last, &storepb.Container{
			Attempt: r.ID.Attempt.Number, Id: r.ID.ID, Node: encodeNode(r.Node), NodeHttp: r.NodeHTTP,
			MemoryMb: r.Size[yarn.Memory], Vcores: r.Size[yarn.VCores], Priority: r.Priority,
			Locality: int32(r.Locality), Master: r.AM,
			CreatedAfter: r.Created.UnixMilli() - submitted, Lasted: r.Finished.UnixMilli() - r.Created.UnixMilli(),
			ExitStatus: r.ExitStatus, Diagnostics: r.Diagnostics, PeakMemoryMb: r.PeakMemoryMB,
		})
	}
	body, _ := proto.Marshal(p) // it has no required field and no checked text, so it cannot fail
	return body
}

func decodeContainers(id yarn.AppID, app *storepb.EndedApp) (h core.ContainerHistory, err error) {
	var p storepb.Containers
	err = proto.Unmarshal(app.Containers, &p)
	copy(h.Totals.ByLocality[:], p.ByLocality)
	h.Totals.Failed = p.Failed
	h.LogNodes.Complete = p.LogNodesComplete
	for _, n := range p.LogNodes {
		h.LogNodes.Nodes = append(h.LogNodes.Nodes, yarn.LogNode{ID: decodeNode(n.Node), HTTP: n.NodeHttp})
	}
	for _, u := range p.Sizes {
		h.Totals.Sizes = append(h.Totals.Sizes, core.SizeUse{
			MemoryMB: u.MemoryMb, AM: u.Master, Count: u.Count, PeakMB: u.PeakMb, SumMB: u.SumMb, Killed: u.Killed,
		})
	}
	for _, c := range p.Last {
		created := app.Submitted + c.CreatedAfter
		h.Records = append(h.Records, core.ContainerRecord{
			ID:   yarn.ContainerID{Attempt: yarn.AttemptID{App: id, Number: c.Attempt}, ID: c.Id},
			Node: decodeNode(c.Node), NodeHTTP: c.NodeHttp, Size: yarn.Size(c.MemoryMb, c.Vcores), Priority: c.Priority,
			Locality: min(sched.Locality(c.Locality), sched.OffSwitch), AM: c.Master,
			Created: time.UnixMilli(created), Finished: time.UnixMilli(created + c.Lasted),
			ExitStatus: c.ExitStatus, Diagnostics: c.Diagnostics, PeakMemoryMB: c.PeakMemoryMb,
		})
	}
	return h, err
}
