package store

import (
	"slices"
	"time"

	"heddle/internal/auth"
	"heddle/internal/pb/storepb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// decodeSubmission leaves out the resource types that the cluster no longer has, and names those that the AM
// asked for. Package wire would refuse them, but this application has been accepted already and may be running.
func (c codec) decodeSubmission(p *yarnpb.ApplicationSubmissionContextProto) (s yarn.Submission, dropped []string, err error) {
	for _, ask := range p.GetAmContainerResourceRequest() {
		if size := ask.GetCapability(); size != nil {
			size.ResourceValueMap = slices.DeleteFunc(size.ResourceValueMap, func(amount *yarnpb.ResourceInformationProto) bool {
				_, known := c.types.Index(amount.GetKey())
				if !known && amount.GetValue() != 0 && !slices.Contains(dropped, amount.GetKey()) {
					dropped = append(dropped, amount.GetKey())
				}
				return !known
			})
		}
	}
	s, err = wire.Submission.Decode(c.types, p)
	return s, dropped, err
}

func (c codec) decodeLive(id yarn.AppID, p *storepb.LiveApp) core.AppRecord {
	return core.AppRecord{
		ID: id, User: p.User, Queue: p.Queue, Priority: p.Priority,
		Submitted: decodeTime(p.Submitted), Expires: decodeTime(p.Expires),
		Attempts:   c.decodeAttempts(id, p.Attempts),
		Usage:      core.ResourceTime{MemorySeconds: p.MemorySeconds, VCoreSeconds: p.VcoreSeconds, GPUSeconds: p.GpuSeconds},
		UsageUntil: decodeExactTime(p.UsageUntilNanoseconds),
		Preempted:  c.decodePreempted(p.Preempted),
		Gang:       decodeGang(id, p.Gang),
		Totals:     decodeFigures(p.Totals),

		ClientToAMKey: p.ClientToAmKey,
	}
}

func decodeGang(app yarn.AppID, p *storepb.Gang) core.GangRecord {
	g := core.GangRecord{Granted: p != nil, Size: p.GetSize()}
	for _, r := range p.GetMembers() {
		first := yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: r.Attempt}, ID: r.First}
		g.Members = append(g.Members, core.ContainerRange{First: first, Count: r.Count})
	}
	return g
}

func (c codec) decodeEnded(id yarn.AppID, p *storepb.EndedApp) *core.EndedApp {
	u := p.Usage
	a := &core.EndedApp{
		Report: yarn.AppReport{
			ID: id, User: p.User, Queue: p.Queue, Name: p.Name, Type: p.Type, Tags: p.Tags,
			Priority: p.Priority, Unmanaged: p.Unmanaged,
			State: yarn.AppState(p.State), FinalStatus: yarn.FinalStatus(p.FinalStatus),
			Progress: p.Progress, Diagnostics: p.Diagnostics,
			Submitted: decodeTime(p.Submitted), Launched: decodeTime(p.Launched),
			Finished: decodeTime(p.Finished), Expires: decodeTime(p.Expires),
			Attempt: yarn.AttemptID{App: id, Number: p.Attempt}, Host: p.Host, RPCPort: p.RpcPort,
			TrackingURL: p.TrackingUrl, OriginalTrackingURL: p.OriginalTrackingUrl,
			Usage: yarn.Usage{
				Containers: u.GetContainers(), ReservedContainers: u.GetReservedContainers(),
				Used: c.decodeResource(u.GetUsed()), Reserved: c.decodeResource(u.GetReservedSize()),
				MemorySeconds: u.GetMemorySeconds(), VCoreSeconds: u.GetVcoreSeconds(),
				QueuePercent: u.GetQueuePercent(), ClusterPercent: u.GetClusterPercent(), Preempted: c.decodePreempted(u.GetPreempted()),
			},
			LogStatus: yarn.LogStatus(p.LogStatus), Label: p.Label, EmptyLabel: p.EmptyLabel, AMLabel: p.MasterLabel,
		},
		ACLs:     yarn.AppACLs{View: p.ViewAcl, Modify: p.ModifyAcl},
		Attempts: c.decodeAttempts(id, p.Attempts),
		Totals:   decodeFigures(p.Totals),
	}
	for _, w := range p.Waits {
		a.Waited = append(a.Waited, core.Waited{Reason: sched.Reason(w.Reason), For: time.Duration(w.Nanoseconds)})
	}
	return a
}

func (c codec) decodeAttempts(app yarn.AppID, list []*storepb.Attempt) (attempts []core.AttemptRecord) {
	for _, p := range list {
		t := core.AttemptRecord{
			Number: p.Number, State: yarn.AttemptState(p.State),
			Started: decodeTime(p.Started), Launched: decodeTime(p.Launched), Finished: decodeTime(p.Finished),
			Info:        yarn.RegisterAMRequest{Host: p.Host, RPCPort: p.RpcPort, TrackingURL: p.TrackingUrl},
			Diagnostics: p.Diagnostics, ExitStatus: p.ExitStatus, Counts: p.Counts,
		}
		if m := p.Master; m != nil {
			t.AM = core.AMRecord{
				ID:   yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: m.Attempt}, ID: m.Container},
				Node: decodeNode(m.Node), NodeHTTP: m.NodeHttp, Size: c.decodeResource(m.Size),
			}
		}
		attempts = append(attempts, t)
	}
	return attempts
}

func (c codec) decodeResource(p *storepb.Resource) yarn.Resource {
	r := yarn.Size(p.GetMemoryMb(), p.GetVcores())
	for _, amount := range p.GetCustom() {
		if i, known := c.types.Index(amount.Name); known {
			r[i] = amount.Value
		}
	}
	return r
}

func (c codec) decodePreempted(p *storepb.Preempted) yarn.Preempted {
	return yarn.Preempted{
		Size: c.decodeResource(p.GetSize()), Containers: p.GetContainers(), AMs: p.GetMasters(),
		MemorySeconds: p.GetMemorySeconds(), VCoreSeconds: p.GetVcoreSeconds(),
	}
}

func decodeLabelling(p *storepb.Labelling) (l yarn.Labelling) {
	for _, label := range p.Labels {
		l.Labels = append(l.Labels, yarn.Label{Name: label.Name, Exclusive: label.Exclusive})
	}
	for _, n := range p.Nodes {
		l.Nodes = append(l.Nodes, yarn.NodeLabel{Node: decodeNode(n.Node), Label: n.Label})
	}
	return l
}

func decodeNode(p *storepb.Node) yarn.NodeID {
	return yarn.NodeID{Host: p.GetHost(), Port: p.GetPort()}
}

func (c codec) decodeKnownNode(p *storepb.KnownNode) core.NodeRecord {
	return core.NodeRecord{
		ID:              yarn.NodeID{Host: p.Host, Port: p.Port},
		Decommissioning: p.Decommissioning,
		LeaveBy:         decodeTime(p.LeaveBy),
		Given:           core.SizeOverride{Size: c.decodeResource(p.GivenSize), Own: c.decodeResource(p.OwnSize)},
		FitBy:           decodeTime(p.FitBy),
	}
}

func decodeKeys(p *storepb.Keys) auth.Keys {
	return auth.Keys{
		Current: yarn.MasterKey{ID: p.Current.GetId(), Bytes: p.Current.GetSecret()},
		Next:    yarn.MasterKey{ID: p.Next.GetId(), Bytes: p.Next.GetSecret()},
	}
}

func decodeExactTime(ns int64) time.Time {
	if ns == 0 {
		return time.Time{}
	}
	return time.Unix(0, ns)
}

func decodeTime(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
