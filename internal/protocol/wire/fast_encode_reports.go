package wire

import (
	"cmp"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// A listing of the history has 100,000 reports, and many clients may ask for it at once. The last of them must have its
// reply within its timeout, so these too are written by hand. A test checks that they equal encoder.appReport's.

func fastEncodeApps(types yarn.ResourceTypes, reports []yarn.AppReport) (*pb.GetApplicationsResponseProto, func([]byte) []byte) {
	return nil, func(b []byte) []byte {
		e := &encoder{types: types}
		for i := range reports {
			b = e.appendAppReport(b, 1, &reports[i])
		}
		return b
	}
}

func (e *encoder) appendAppReport(b []byte, number uint64, r *yarn.AppReport) []byte {
	b, start := field.Open(b, number)
	b = appendAppID(b, 1, r.ID)
	b = field.Text(b, 2, r.User)
	b = field.Text(b, 3, r.Queue)
	b = field.Text(b, 4, r.Name)
	host, port := amAddress(r.Host, r.RPCPort)
	b = field.Text(b, 5, *host)
	b = field.Int(b, 6, *port)
	b = appendToken(b, 7, &r.ClientToAMToken)
	b = field.Int(b, 8, r.State)
	b = field.Text(b, 9, cmp.Or(r.TrackingURL, yarn.NotAvailable))
	b = field.Text(b, 10, r.Diagnostics)
	b = appendMillis(b, 11, r.Submitted)
	b = appendMillis(b, 12, r.Finished)
	b = field.Int(b, 13, r.FinalStatus)
	b = e.appendUsage(b, 14, &r.Usage)
	b = field.Text(b, 15, cmp.Or(r.OriginalTrackingURL, yarn.NotAvailable))
	b, attempt := field.Open(b, 16)
	b = appendAppID(b, 1, r.ID)
	b = field.Int(b, 2, cmp.Or(r.Attempt.Number, -1))
	b = field.Close(b, attempt)
	b = field.Float(b, 17, r.Progress)
	b = field.Text(b, 18, r.Type)
	b = appendToken(b, 19, &r.AMRMToken)
	for _, tag := range r.Tags {
		b = field.Text(b, 20, tag)
	}
	b = field.Int(b, 21, cmp.Or(r.LogStatus, yarn.LogsDisabled))
	b = field.Bool(b, 22, r.Unmanaged)
	b, priority := field.Open(b, 23)
	b = field.Int(b, 1, r.Priority)
	b = field.Close(b, priority)
	b = field.Text(b, 24, r.LabelExpression())
	b = field.Text(b, 25, cmp.Or(r.AMLabel, yarn.DefaultPartition))
	if r.Expires.IsZero() {
		b = field.Text(b, 26, unlimitedLifetime())
	} else {
		b = field.Text(b, 26, encodedLifetime(r))
	}
	b = appendMillis(b, 27, r.Launched)
	b = appendMillis(b, 28, r.Submitted)
	return field.Close(b, start)
}

var unlimitedLifetime = sync.OnceValue(func() []byte { return encodedLifetime(&yarn.AppReport{}) })

func encodedLifetime(r *yarn.AppReport) []byte {
	encoded, _ := proto.Marshal(encodeTimeouts(r)[0]) // fails only without a required field, and encodeTimeouts sets them
	return encoded
}

func appendAppID(b []byte, number uint64, id yarn.AppID) []byte {
	b, start := field.Open(b, number)
	b = field.Int(b, 1, id.Seq)
	b = field.Int(b, 2, id.Cluster)
	return field.Close(b, start)
}

func appendMillis(b []byte, number uint64, t time.Time) []byte {
	return field.Int(b, number, yarn.EpochMillis(t))
}

func (e *encoder) appendUsage(b []byte, number uint64, u *yarn.Usage) []byte {
	b, start := field.Open(b, number)
	b = field.Int(b, 1, u.Containers)
	b = field.Int(b, 2, u.ReservedContainers)
	b = e.appendResource(b, 3, u.Used)
	b = e.appendResource(b, 4, u.Reserved)
	b = e.appendResource(b, 5, needed(u))
	b = field.Int(b, 6, u.MemorySeconds)
	b = field.Int(b, 7, u.VCoreSeconds)
	b = field.Float(b, 8, u.QueuePercent)
	b = field.Float(b, 9, u.ClusterPercent)
	b = field.Int(b, 10, u.Preempted.MemorySeconds)
	b = field.Int(b, 11, u.Preempted.VCoreSeconds)
	b = appendEntry(b, 12, yarn.MemoryName, u.MemorySeconds)
	b = appendEntry(b, 12, yarn.VCoresName, u.VCoreSeconds)
	b = appendEntry(b, 13, yarn.MemoryName, u.Preempted.MemorySeconds)
	b = appendEntry(b, 13, yarn.VCoresName, u.Preempted.VCoreSeconds)
	return field.Close(b, start)
}

func appendEntry(b []byte, number uint64, key string, value int64) []byte {
	b, start := field.Open(b, number)
	b = field.Text(b, 1, key)
	b = field.Int(b, 2, value)
	return field.Close(b, start)
}
