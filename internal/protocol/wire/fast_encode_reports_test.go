package wire

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func TestFastEncodedReportsAreTheEncodedOnes(t *testing.T) {
	id, at := yarn.AppID{Cluster: 1_700_000_000_000, Seq: 300}, time.UnixMilli
	full := yarn.AppReport{
		ID: id, User: "ann", Queue: "root.etl", Name: "nightly", Type: "SPARK", Tags: []string{"a", "b"}, Priority: -2, Unmanaged: true,
		State: yarn.AppFinished, FinalStatus: yarn.StatusFailed, Progress: 0.5, Diagnostics: string(bytes.Repeat([]byte("x"), 20_000)),
		Submitted: at(1), Launched: at(2), Finished: at(3), Expires: at(4), Attempt: yarn.AttemptID{App: id, Number: 5},
		Host: "master", RPCPort: 6, TrackingURL: "http://rm", OriginalTrackingURL: "http://history", Label: "ssd", AMLabel: "gpu",
		AMRMToken:       yarn.Token{Identifier: []byte("id"), Password: []byte("secret"), Kind: "kind", Service: "service"},
		ClientToAMToken: yarn.Token{Identifier: []byte("client"), Password: []byte("secret"), Kind: "client kind"},
		LogStatus:       yarn.LogsSucceeded,
		EmptyLabel:      true,
		Usage: yarn.Usage{
			Containers: 7, ReservedContainers: 8, Used: yarn.Resource{9, 10, 11}, Reserved: yarn.Size(12, 13), MemorySeconds: 14,
			VCoreSeconds: 15, QueuePercent: 16, ClusterPercent: 17, Preempted: yarn.Preempted{MemorySeconds: 18, VCoreSeconds: 19},
		},
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("the sample lacks %s", field.Name)
		}
	}
	hidden := yarn.AppReport{Usage: yarn.Usage{Containers: -1, Used: yarn.Size(-1, -1), Reserved: yarn.Size(-1, -1)}}
	types, reports := yarn.ResourceTypes{"yarn.io/gpu"}, []yarn.AppReport{full, {}, hidden, {EmptyLabel: true}}
	want, err := Apps.Response.Marshal(types, reports)
	_, appendReports := Apps.Response.FastEncode(types, reports)
	if got := appendReports(nil); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got  %.300x\nwant %.300x, %v", got, want, err)
	}
}
