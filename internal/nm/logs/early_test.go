package logs

import (
	"context"
	"io/fs"
	"syscall"
	"testing"
	"time"
)

func TestAFullDiskDoesNotRollOlderLogsOutOfTheStore(t *testing.T) {
	inRig(t, map[string]string{keyInterval: "3600", keyMaxFiles: "2"}, func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1, 2)
		r.append(2, "out", "ended")
		r.EndContainer(containerID(2), 0)
		for range 4 {
			r.append(1, "out", "x")
			r.UploadEarly(theApp)
		}
		r.wantStored(map[string]string{"1/out": "x", "2/out": "ended"})
	})
}

func TestAFullDiskWaitsOnceForAStoreThatHangs(t *testing.T) {
	inRig(t, nil, func(r *rig) {
		r.open(1)
		r.append(1, "out", "text")
		r.EndContainer(containerID(1), 0)
		r.onPublish(func(ctx context.Context, _ func() error) error {
			<-ctx.Done()
			return ctx.Err()
		})
		start := time.Now()
		for range 3 {
			if !r.UploadEarly(theApp) {
				t.Error("logs that are not uploaded may be cut")
			}
		}
		if waited := time.Since(start); waited != fullDiskWait {
			t.Errorf("it waited for %v", waited)
		}
	})
}

func TestAFullDiskMayCutOnlyLogsThatTheStoreRefuses(t *testing.T) {
	for failure, wantKept := range map[error]bool{syscall.ECONNREFUSED: true, syscall.EDQUOT: false, fs.ErrPermission: false} {
		inRig(t, nil, func(r *rig) {
			r.open(1)
			r.append(1, "out", "text")
			r.EndContainer(containerID(1), 0)
			r.onPublish(func(context.Context, func() error) error { return failure })
			r.UploadEarly(theApp)
			if kept := r.UploadEarly(theApp); kept != wantKept {
				t.Errorf("after %q, kept is %v", failure, kept)
			}
		})
	}
}
