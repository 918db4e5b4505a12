package fair

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const (
	nodeThresholdKey = prefix + "locality.threshold.node"
	rackThresholdKey = prefix + "locality.threshold.rack"
	nodeDelayKey     = prefix + "locality-delay-node-ms"
	rackDelayKey     = prefix + "locality-delay-rack-ms"
	continuousKey    = prefix + "continuous-scheduling-enabled"
)

// siteSettings is what Fair takes from yarn-site.xml. Fractions are rounded to float32, as in Hadoop, since that
// changes some results.
type siteSettings struct {
	increment            yarn.Resource // increment-allocation: sizes round up to a multiple of it
	sizeBasedWeight      bool          // sizebasedweight: an application's weight grows with its demand
	delay                localityDelay
	preemption           preemptionConfig
	reservationThreshold yarn.Resource // the smallest ask that may reserve a node
	reservableNodes      float32       // reservable-nodes: the fraction of the nodes that one application may reserve

	assignMultiple   bool
	dynamicMaxAssign bool
	maxAssign        int // 0 or less for no limit
}

// localityDelay is the settings of delay scheduling: how long an ask waits for its hosts, and then for their racks.
type localityDelay struct {
	enabled    bool
	byClock    bool    // continuous-scheduling-enabled
	node, rack float64 // milliseconds if byClock; otherwise missed opportunities, as a fraction of the cluster's nodes
	setting    string  // the key of node, for explanations
}

func readSiteSettings(r *conf.Reader, types yarn.ResourceTypes) siteSettings {
	for _, key := range []string{"continuous-scheduling-sleep-ms", "no-terminal-rule.check", "migration.mode"} {
		r.String(prefix+key, "") // accepted, for timers and checks that Heddle does not have
	}
	step := readStep(r, types)
	return siteSettings{
		increment:            step,
		sizeBasedWeight:      r.Bool(prefix+"sizebasedweight", false),
		preemption:           readPreemption(r),
		delay:                readDelay(r),
		reservationThreshold: readReservationThreshold(r, step),
		reservableNodes:      float32(r.Float(prefix+"reservable-nodes", 0.05, 0, math.MaxInt32)),
		assignMultiple:       r.Bool(prefix+"assignmultiple", false),
		dynamicMaxAssign:     r.Bool(prefix+"dynamic.max.assign", true),
		maxAssign:            r.Int(prefix+"max.assign", -1, math.MinInt32, math.MaxInt32),
	}
}

func readReservationThreshold(r *conf.Reader, step yarn.Resource) (size yarn.Resource) {
	steps := float32(r.Float("yarn.scheduler.reservation-threshold.increment-multiple", 2, 0, math.MaxInt32))
	for i := range size {
		size[i] = int64(float64(step[i]) * float64(steps))
	}
	return size
}

func readStep(r *conf.Reader, types yarn.ResourceTypes) yarn.Resource {
	step := yarn.Size(
		r.Int64("yarn.scheduler.increment-allocation-mb", 1024, 1, yarn.MaxAmount),
		r.Int64("yarn.scheduler.increment-allocation-vcores", 1, 1, yarn.MaxAmount))
	for i := range types.Len() {
		key := "yarn.resource-types." + types.Name(i) + ".increment-allocation"
		switch {
		case i != yarn.Memory:
			step[i] = r.Int64(key, step[i], min(step[i], 1), yarn.MaxAmount)
		case r.Has(key):
			step[i] = readMemory(r, key)
		}
	}
	return step
}

var bytesIn = map[string]float64{
	"": 1 << 20, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
}

// readMemory reads an amount with one of Hadoop's units, as MiB.
func readMemory(r *conf.Reader, key string) int64 {
	text := r.String(key, "")
	unit := strings.TrimLeft(text, "0123456789")
	count, _ := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	mb := count * bytesIn[strings.TrimSpace(unit)] / (1 << 20)
	if !(mb >= 1 && mb <= yarn.MaxAmount) {
		r.Fail(key, fmt.Sprintf("%q is not an amount of 1 MB or more", text), "write it as 512, 512Mi or 1Gi")
		return 1
	}
	return int64(mb)
}

// readDelay reads the pair of settings that continuous-scheduling-enabled selects. Both must be set for any delay.
func readDelay(r *conf.Reader) localityDelay {
	threshold := func(key string) float64 {
		return float64(float32(min(r.Float(key, -1, -math.MaxFloat32, math.MaxFloat32), 1)))
	}
	millis := func(key string) float64 {
		return float64(r.Millis(key, -time.Millisecond, -time.Millisecond).Milliseconds())
	}
	counted := localityDelay{node: threshold(nodeThresholdKey), rack: threshold(rackThresholdKey), setting: nodeThresholdKey}
	timed := localityDelay{node: millis(nodeDelayKey), rack: millis(rackDelayKey), setting: nodeDelayKey, byClock: true}

	used := counted
	rackKey := rackThresholdKey
	unused := timed
	fix := "set " + continuousKey + " to true, or use " + nodeThresholdKey
	if r.Bool(continuousKey, false) {
		used = timed
		rackKey = rackDelayKey
		unused = counted
		fix = "set " + continuousKey + " to false, or use " + nodeDelayKey
	}
	used.enabled = used.node >= 0 && used.rack >= 0
	switch {
	case used.enabled:
	case used.node >= 0:
		r.Warn(used.setting, "has no effect alone", "set "+rackKey+" to 0 or more too")
	case used.rack >= 0:
		r.Warn(rackKey, "has no effect alone", "set "+used.setting+" to 0 or more too")
	case unused.node >= 0:
		r.Warn(unused.setting, "has no effect, so nothing waits for locality", fix)
	}
	return used
}
