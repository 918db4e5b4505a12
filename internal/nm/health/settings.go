package health

import (
	"fmt"
	"math"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

const (
	diskPrefix   = "yarn.nodemanager.disk-health-checker."
	keyFloor     = diskPrefix + "min-free-space-per-disk-mb"
	keyPercent   = diskPrefix + "max-disk-utilization-per-disk-percentage"
	scriptPrefix = "yarn.nodemanager.health-checker."

	mb           = 1 << 20
	defaultFloor = 100 * mb
)

// Settings say what a node checks, and how often.
type Settings struct {
	// Statfs reads a disk's free space. Tests replace it, to have a small disk without mounting one.
	Statfs func(root string, stat *unix.Statfs_t) error

	diskInterval time.Duration // 0 checks only at the start, and only that the disks work
	minHealthy   float64
	// A disk is full with fewer than floor bytes free, or with more than percent used. It stays full until it has
	// recoveryFloor bytes free and at most recoveryPercent used, which are Hadoop's watermarks.
	floor, recoveryFloor     int64
	floorGiven               bool
	percent, recoveryPercent float64

	scripts      []script
	scriptsFirst bool
}

// ReadSettings reads the settings of the disk checks and of the health scripts.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		Statfs:       unix.Statfs,
		diskInterval: r.Millis(diskPrefix+"interval-ms", 10*time.Second, time.Millisecond),
		minHealthy:   r.Float(diskPrefix+"min-healthy-disks", 0.25, 0, 1),
		floor:        r.Int64(keyFloor, defaultFloor/mb, 0, math.MaxInt64>>22) * mb,
		floorGiven:   r.Has(keyFloor),
		percent:      r.Float(keyPercent, 100, 0, math.MaxFloat32), // Hadoop's 90 idles a disk with terabytes free
		scripts:      readScripts(r),
		scriptsFirst: r.Bool(scriptPrefix+"run-before-startup", false),
	}
	high := r.Int64(diskPrefix+"min-free-space-per-disk-watermark-high-mb", (s.floor+min(s.floor, defaultFloor))/mb, 0, math.MaxInt64>>21)
	low := r.Float(diskPrefix+"disk-utilization-watermark-low-per-disk-percentage", max(s.percent-1, 0), 0, math.MaxFloat32)
	s.recoveryFloor = max(high*mb, s.floor)
	s.recoveryPercent = min(low, s.percent)

	enabled := r.Bool(diskPrefix+"enable", true)
	if !enabled {
		s.diskInterval = 0
	}
	checksFreeSpace := r.Bool(diskPrefix+"disk-free-space-threshold.enabled", true)
	if !checksFreeSpace || !enabled {
		s.floor = 0
		s.recoveryFloor = 0
	}
	checksUtilization := r.Bool(diskPrefix+"disk-utilization-threshold.enabled", true)
	if !checksUtilization || !enabled || s.percent >= 100 {
		s.percent = 100
		s.recoveryPercent = 100
	}
	return s
}

func readScripts(r *conf.Reader) (scripts []script) {
	interval := r.Millis(scriptPrefix+"interval-ms", 10*time.Minute, time.Millisecond)
	timeout := r.Millis(scriptPrefix+"timeout-ms", 20*time.Minute, time.Millisecond)
	for _, name := range r.List(scriptPrefix+"scripts", "script") {
		own := scriptPrefix + name
		s := script{
			path: r.String(own+".path", ""), args: r.List(own+".opts", ""),
			interval: r.Millis(own+".interval-ms", interval, time.Millisecond),
			timeout:  r.Millis(own+".timeout-ms", timeout, time.Millisecond),
		}
		switch _, err := exec.LookPath(s.path); {
		case err == nil:
			scripts = append(scripts, s)
		case s.path != "":
			r.Warn(own+".path", fmt.Sprintf("the script is not run: %v", err), "name an executable file")
		case r.Has(scriptPrefix + "scripts"):
			r.Warn(scriptPrefix+"scripts", name+" has no path, and is not run", "set "+own+".path")
		}
	}
	return scripts
}
