package logs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

// served is a log as the node's web port joins it.
func (r *rig) served(container int64, name string) string {
	r.t.Helper()
	view := r.View(containerID(container))
	log, found := view.Find(name)
	if !found {
		r.t.Fatalf("the view has no %s: %+v", name, view.Logs)
	}
	var text strings.Builder
	ok(r.t, view.ReadStored(r.t.Context(), func(stored []logagg.StoredLog) (err error) {
		for _, s := range stored {
			if s.Name == name {
				_, err = s.Copy(&text, 0, log.LocalOffset)
			}
		}
		return err
	}))
	ok(r.t, log.CopyLocal(&text, log.LocalOffset, log.Size))
	return text.String()
}

func TestAGrowingLogIsUploadedOnce(t *testing.T) {
	inRig(t, rolling(), func(r *rig) {
		r.context = yarn.LogAggregationContext{RolledInclude: "std", RolledExclude: "err", Exclude: "out"}
		r.open(1, 2)
		out := r.writer("stdout")
		fmt.Fprint(out, "one ")
		r.append(1, "stderr", "at the end")
		r.append(2, "syslog", "when its container has ended")
		r.pass(time.Hour)
		r.wantStored(map[string]string{"1/stdout": "one "})
		r.wantReport(yarn.LogsRunning, "")

		r.pass(5 * time.Hour)
		fmt.Fprint(out, "two ")
		r.EndContainer(containerID(2), 0)
		r.pass(time.Hour)
		r.wantStored(map[string]string{"1/stdout": "one two ", "2/syslog": "when its container has ended"})
		if !exists(r.path(1, "stdout")) || exists(r.path(2, "")) || !r.View(containerID(2)).Freed() {
			t.Error("an open file has been deleted, or an ended container's folder has not")
		}

		fmt.Fprint(out, "three")
		r.finish(1)
		r.wantStored(map[string]string{"1/stdout": "one two three", "1/stderr": "at the end", "2/syslog": "when its container has ended"})
		if names := strings.Join(r.storeFiles(), " ") + " "; !regexp.MustCompile(`^(n1_7_\d{12,} ){3}$`).MatchString(names) {
			t.Errorf("the files are %s", names)
		}
	})
}

func TestNothingRollsWithoutBothTheIntervalAndAPattern(t *testing.T) {
	for pattern, values := range map[string]map[string]string{"": rolling(), "stdout": nil, "(?!x)": rolling()} {
		inRig(t, values, func(r *rig) {
			r.context.RolledInclude = pattern
			r.open(1)
			r.append(1, "stdout", "text")
			r.pass(3 * time.Hour)
			r.wantStored(nil)
			r.finish(1)
			r.wantStored(map[string]string{"1/stdout": "text"})
		})
	}
}

func TestATruncatedLogGoesOn(t *testing.T) {
	inRig(t, rolling(), func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1)
		r.append(1, "out", "first ")
		r.pass(time.Hour)
		ok(t, os.WriteFile(r.path(1, "out"), []byte("and a longer second"), 0o600))
		r.pass(time.Hour)
		r.wantStored(map[string]string{"1/out": "first and a longer second"})
	})
}

func TestTheOldestFilesArePruned(t *testing.T) {
	inRig(t, map[string]string{keyInterval: "3600", keyMaxFiles: "3"}, func(r *rig) {
		r.context.RolledInclude = "."
		r.open(1)
		neighbour := r.root + appFolder + "/n1_70"
		for i := range 5 {
			r.append(1, "out", fmt.Sprint(i))
			r.pass(time.Hour)
			ok(t, os.WriteFile(neighbour, nil, 0o600))
		}
		ok(t, os.Remove(neighbour))
		r.wantStored(map[string]string{"1/out": "234"})
	})
}

func TestACrashAroundAnUploadNeitherRepeatsNorSkips(t *testing.T) {
	for _, published := range []bool{false, true} {
		inRig(t, rolling(), func(r *rig) {
			r.context.RolledInclude = "."
			r.open(1)
			r.append(1, "out", "before ")
			var records map[string][]byte
			r.onPublish(func(_ context.Context, publish func() error) error {
				records = r.records()
				if published {
					return publish()
				}
				return errors.Join(os.WriteFile(r.root+appFolder+"/."+r.find(theApp).record.Uploading+".x.tmp", nil, 0o600), errors.New("killed"))
			})
			r.pass(time.Hour)
			r.onPublish(nil)
			r.append(1, "out", "after")
			r.restart(records, 1)
			r.pass(time.Hour)
			r.wantStored(map[string]string{"1/out": "before after"})
		})
	}
}

// A logger rotates as log4j does, while the store fails and the node crashes at random.
func TestRotationOutagesAndCrashesLoseNothing(t *testing.T) {
	for seed := range uint64(4) {
		inRig(t, map[string]string{keyInterval: "20", keyMinInterval: "1", keyMaxFiles: "1000"}, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			r.context.RolledInclude = `app\.log`
			r.open(1)
			var whole strings.Builder
			out := r.writer("app.log")
			for step := range 80 {
				text := strings.Repeat(fmt.Sprintln("step", step), 1+random.IntN(5000))
				whole.WriteString(text)
				fmt.Fprint(out, text)
				r.pass(scanInterval)
				switch random.IntN(10) {
				case 0, 1:
					fmt.Fprint(out, "last\n")
					whole.WriteString("last\n")
					if r.served(1, "app.log") != whole.String() {
						t.Fatalf("seed %d, step %d: the node serves something else", seed, step)
					}
					ok(t, out.Close(), os.Rename(r.path(1, "app.log"), r.path(1, fmt.Sprint("app.log.", step))))
					out = r.writer("app.log")
				case 2:
					r.onPublish(storeIsDown)
				case 3:
					r.onPublish(func(_ context.Context, publish func() error) error {
						return errors.Join(publish(), errors.New("timed out"))
					})
				case 4, 5, 6:
					r.onPublish(nil)
				case 7:
					r.restart(nil, 1)
				}
			}
			r.onPublish(nil)
			r.restart(nil)
			r.wantStored(map[string]string{"1/app.log": whole.String()})
		})
	}
}
