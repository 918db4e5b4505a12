package store

import (
	"time"

	"heddle/internal/auth"
	"heddle/internal/pb/storepb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A codec converts between values and the bodies of records. It knows nothing of where they are kept.
type codec struct{ types yarn.ResourceTypes }

func (c codec) encodeSubmission(s *yarn.Submission) *yarnpb.ApplicationSubmissionContextProto {
	return wire.Submission.Encode(c.types, *s)
}

func (c codec) encodeLive(a *core.AppRecord) *storepb.LiveApp {
	return &storepb.LiveApp{
		User: a.User, Queue: a.Queue, Priority: a.Priority,
		Submitted: yarn.EpochMillis(a.Submitted), Expires: yarn.EpochMillis(a.Expires),
		Attempts:      c.encodeAttempts(a.Attempts),
		MemorySeconds: a.Usage.MemorySeconds, VcoreSeconds: a.Usage.VCoreSeconds, Preempted: c.encodePreempted(a.Preempted),
		UsageUntilNanoseconds: encodeExactTime(a.UsageUntil), ClientToAmKey: a.ClientToAMKey,
		Gang: encodeGang(a.Gang), GpuSeconds: a.Usage.GPUSeconds, Totals: encodeFigures(&a.Totals),
	}
}

func encodeGang(g core.GangRecord) *storepb.Gang {
	if !g.Granted {
		return nil
	}
	p := &storepb.Gang{Size: g.Size}
	for _, r := range g.Members {
		p.Members = append(p.Members, &storepb.ContainerRange{Attempt: r.First.Attempt.Number, First: r.First.ID, Count: r.Count})
	}
	return p
}

// encodeEnded leaves out the AM's token, which is a secret and of no more use.
func (c codec) encodeEnded(a *core.EndedApp) *storepb.EndedApp {
	r := &a.Report
	u := &r.Usage
	p := &storepb.EndedApp{
		User: r.User, Queue: r.Queue, Name: r.Name, Type: r.Type, Tags: r.Tags, Priority: r.Priority, Unmanaged: r.Unmanaged,
		State: int32(r.State), FinalStatus: int32(r.FinalStatus), Progress: r.Progress, Diagnostics: r.Diagnostics,
		Submitted: yarn.EpochMillis(r.Submitted), Launched: yarn.EpochMillis(r.Launched),
		Finished: yarn.EpochMillis(r.Finished), Expires: yarn.EpochMillis(r.Expires),
		Attempt: r.Attempt.Number, Host: r.Host, RpcPort: r.RPCPort,
		TrackingUrl: r.TrackingURL, OriginalTrackingUrl: r.OriginalTrackingURL,
		Usage: &storepb.Usage{
			Containers: u.Containers, ReservedContainers: u.ReservedContainers,
			Used: c.encodeResource(u.Used), ReservedSize: c.encodeResource(u.Reserved),
			MemorySeconds: u.MemorySeconds, VcoreSeconds: u.VCoreSeconds,
			QueuePercent: u.QueuePercent, ClusterPercent: u.ClusterPercent, Preempted: c.encodePreempted(u.Preempted),
		},
		LogStatus: int32(r.LogStatus), Label: r.Label, EmptyLabel: r.EmptyLabel, MasterLabel: r.AMLabel,
		ViewAcl: a.ACLs.View, ModifyAcl: a.ACLs.Modify, Totals: encodeFigures(&a.Totals),
		Attempts: c.encodeAttempts(a.Attempts), Containers: encodeContainers(&a.Containers, yarn.EpochMillis(r.Submitted)),
	}
	for _, w := range a.Waited {
		p.Waits = append(p.Waits, &storepb.Wait{Reason: string(w.Reason), Nanoseconds: w.For.Nanoseconds()})
	}
	return p
}

func (c codec) encodeAttempts(attempts []core.AttemptRecord) []*storepb.Attempt {
	list := make([]*storepb.Attempt, len(attempts))
	for i := range attempts {
		t := &attempts[i]
		list[i] = &storepb.Attempt{
			Number: t.Number, State: int32(t.State),
			Started: yarn.EpochMillis(t.Started), Launched: yarn.EpochMillis(t.Launched), Finished: yarn.EpochMillis(t.Finished),
			Host: t.Info.Host, RpcPort: t.Info.RPCPort, TrackingUrl: t.Info.TrackingURL,
			Diagnostics: t.Diagnostics, ExitStatus: t.ExitStatus, Counts: t.Counts,
		}
		if m := t.AM; m != (core.AMRecord{}) {
			list[i].Master = &storepb.Master{
				Attempt: m.ID.Attempt.Number, Container: m.ID.ID,
				Node: encodeNode(m.Node), NodeHttp: m.NodeHTTP, Size: c.encodeResource(m.Size),
			}
		}
	}
	return list
}

func (c codec) encodeResource(r yarn.Resource) *storepb.Resource {
	if r.IsZero() {
		return nil
	}
	p := &storepb.Resource{MemoryMb: r[yarn.Memory], Vcores: r[yarn.VCores]}
	for i, name := range c.types {
		if amount := r[yarn.FirstCustom+i]; amount != 0 {
			p.Custom = append(p.Custom, &storepb.Amount{Name: name, Value: amount})
		}
	}
	return p
}

func (c codec) encodePreempted(p yarn.Preempted) *storepb.Preempted {
	if p == (yarn.Preempted{}) {
		return nil
	}
	return &storepb.Preempted{
		Size: c.encodeResource(p.Size), Containers: p.Containers, Masters: p.AMs,
		MemorySeconds: p.MemorySeconds, VcoreSeconds: p.VCoreSeconds,
	}
}

func encodeLabelling(l *yarn.Labelling) *storepb.Labelling {
	p := &storepb.Labelling{}
	for _, label := range l.Labels {
		p.Labels = append(p.Labels, &storepb.Label{Name: label.Name, Exclusive: label.Exclusive})
	}
	for _, n := range l.Nodes {
		p.Nodes = append(p.Nodes, &storepb.NodeLabel{Node: encodeNode(n.Node), Label: n.Label})
	}
	return p
}

func encodeNode(id yarn.NodeID) *storepb.Node { return &storepb.Node{Host: id.Host, Port: id.Port} }

func (c codec) encodeKnownNode(n *core.NodeRecord) *storepb.KnownNode {
	return &storepb.KnownNode{
		Host: n.ID.Host, Port: n.ID.Port,
		Decommissioning: n.Decommissioning, LeaveBy: yarn.EpochMillis(n.LeaveBy),
		GivenSize: c.encodeResource(n.Given.Size), OwnSize: c.encodeResource(n.Given.Own), FitBy: yarn.EpochMillis(n.FitBy),
	}
}

func encodeKeys(k auth.Keys) *storepb.Keys {
	return &storepb.Keys{
		Current: &storepb.Key{Id: k.Current.ID, Secret: k.Current.Bytes},
		Next:    &storepb.Key{Id: k.Next.ID, Secret: k.Next.Bytes},
	}
}

func encodeExactTime(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
