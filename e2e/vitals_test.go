//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// gauges are what must stay flat: each may rise by a tenth, and its slack. Work in progress only adds to a gauge, and
// a leak raises its floor, so what is compared is a low reading, and not the mean.
var gauges = [...]struct {
	name  string
	slack float64
}{{"heap KiB", 256}, {"resident KiB", 2048}, {"goroutines", 5}, {"descriptors", 3}, {"disk KiB", 512}, {"files", 20}}

// vitals are the readings of one daemon.
type vitals struct {
	daemon   *harness.Daemon
	site     string
	folders  []string
	readings [len(gauges)][]float64
}

func (v *vitals) take() error {
	process := fmt.Sprint("/proc/", v.daemon.PID())
	metrics, err := fetchPage(v.site + "/metrics")
	status, statusErr := os.ReadFile(process + "/status")
	heap, heapErr := numberAfter("go_memstats_heap_alloc_bytes", metrics)
	goroutines, countErr := numberAfter("go_goroutines", metrics)
	resident, residentErr := numberAfter("RssAnon:", string(status))
	bytes, files := v.disk()
	for i, value := range [len(gauges)]float64{heap / 1024, resident, goroutines, float64(len(glob(process, "fd/*"))), bytes / 1024, files} {
		v.readings[i] = append(v.readings[i], value)
	}
	return errors.Join(err, statusErr, heapErr, countErr, residentErr)
}

func numberAfter(word, text string) (float64, error) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == word {
			return strconv.ParseFloat(fields[1], 64)
		}
	}
	return 0, fmt.Errorf("no line starts with %s", word)
}

// disk leaves out the daemon's own output, which is its supervisor's to rotate.
func (v *vitals) disk() (bytes, files float64) {
	for _, folder := range v.folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // files vanish under it
			if err == nil && path != v.daemon.Log {
				if info, err := entry.Info(); err == nil {
					bytes, files = bytes+float64(info.Size()), files+1
				}
			}
			return nil
		})
	}
	return bytes, files
}

// wantFlat compares the last quarter of the run with the second. In the first, history and caches fill.
func (v *vitals) wantFlat(t *testing.T) {
	for i, gauge := range gauges {
		var low [4]float64
		size := len(v.readings[i]) / len(low)
		for quarter := range low {
			low[quarter] = slices.Sorted(slices.Values(v.readings[i][quarter*size:][:size]))[size/10]
		}
		report := t.Logf
		if low[3] > 1.1*low[1]+gauge.slack {
			report = t.Errorf
		}
		report("%s, %s by quarter: %.0f", v.daemon.Name, gauge.name, low)
	}
}
