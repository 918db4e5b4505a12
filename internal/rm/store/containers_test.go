package store

import (
	"testing"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// sampleWithContainers adds what the first fixture was written without.
func sampleWithContainers(n int) *core.EndedApp {
	app := sampleEnded(n)
	id := app.Report.ID
	app.Containers = core.ContainerHistory{
		Records: []core.ContainerRecord{{
			ID: yarn.NewContainerID(yarn.AttemptID{App: id, Number: 2}, 3, 4), Node: sampleNodes[0], NodeHTTP: "n:8042",
			Size: yarn.Size(5, 6), Priority: 7, Locality: sched.RackLocal, AM: true, Created: at(28), Finished: at(39),
			ExitStatus: yarn.ExitPhysicalMemory, Diagnostics: "too large \xff", PeakMemoryMB: 10,
		}},
		Totals: core.ContainerTotals{
			ByLocality: [3]int64{11, 12, 13}, Failed: 14,
			Sizes: []core.SizeUse{{MemoryMB: 15, AM: true, Count: 16, PeakMB: 17, SumMB: 18, Killed: 19}},
		},
	}
	return app
}

func TestContainersSurviveARestartAndListingsLeaveThemOut(t *testing.T) {
	r := newRig(t)
	r.open().save(core.Write{Ended: sampleWithContainers(1)}).open()
	got, err := r.Ended(appID(1))
	check(t, err)
	same(t, got, sampleWithContainers(1))
	var listed []*core.EndedApp
	for app, err := range r.ListEnded(yarn.AppFilter{}) {
		check(t, err)
		listed = append(listed, app)
	}
	same(t, listed, []*core.EndedApp{asListed(sampleEnded(1))})
}
