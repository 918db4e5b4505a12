// Package gpu finds out which GPUs a node may hand to containers, and chooses each container's.
//
// Devices are known by their index, as nvidia-smi numbers them. A container is told its own in CUDA_VISIBLE_DEVICES. To
// keep it from the others, package limits needs the numbers of their device files. Hadoop: GpuDiscoverer and
// GpuResourceAllocator.
package gpu

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"heddle/internal/subprocess"
)

// Devices are a node's GPUs. The zero value is a node without any.
type Devices struct {
	Count   int64
	indexes []int32          // nil for 0, 1, 2 and so on
	minors  map[int32]uint32 // of their device files, by index; those that are not known are missing
}

// Find returns the devices that the settings give, or that nvidia-smi lists.
func Find(ctx context.Context, s Settings, log *slog.Logger) (Devices, error) {
	if !s.discover {
		return s.configured, nil
	}
	found, err := s.list(ctx)
	if err == nil {
		return found, nil
	}
	err = fmt.Errorf("cannot discover GPUs: %w; set %s, or list the devices in %s", err, keyProgram, keyAllowed)
	if s.failFast {
		return Devices{}, err
	}
	log.Warn("this node offers no GPUs", "error", err)
	return Devices{}, nil
}

// A listedGPU is what nvidia-smi says of one device. Either field may be N/A.
type listedGPU struct {
	Minor string `xml:"minor_number"`
	Busy  string `xml:"utilization>gpu_util"` // as in "37 %"
}

// query runs `nvidia-smi -x -q` and reads the GPUs in its output. The arguments are Hadoop's, since sites replace
// nvidia-smi with scripts of their own.
func (s Settings) query(ctx context.Context) ([]listedGPU, error) {
	program, err := s.locate()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	output, err := subprocess.Command{Path: program, Args: []string{"-x", "-q"}}.Output(ctx)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s did not answer within %s (%s)", program, s.timeout, keyTimeout)
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("%s ended with %w: %.300q", program, err, strings.TrimSpace(string(output)+string(exit.Stderr)))
	} else if err != nil {
		return nil, err
	}
	var report struct {
		GPUs []listedGPU `xml:"gpu"`
	}
	if err := xml.Unmarshal(output, &report); err != nil {
		return nil, fmt.Errorf("the output of %s -x -q is not XML: %w", program, err)
	}
	if len(report.GPUs) == 0 {
		return nil, fmt.Errorf("%s lists none", program)
	}
	return report.GPUs, nil
}

// Utilization gives, by index, the share of the last moment in which each device was busy. One that does not say is left out.
func (s Settings) Utilization(ctx context.Context) (map[int32]float64, error) {
	listed, err := s.query(ctx)
	busy := map[int32]float64{}
	for index, device := range listed {
		if percent, err := strconv.ParseUint(strings.Trim(device.Busy, " \t\r\n%"), 10, 8); err == nil {
			busy[int32(index)] = float64(min(percent, 100)) / 100
		}
	}
	return busy, err
}

func (s Settings) list(ctx context.Context) (Devices, error) {
	listed, err := s.query(ctx)
	if err != nil {
		return Devices{}, err
	}
	found := Devices{Count: int64(len(listed)), minors: map[int32]uint32{}}
	for index, device := range listed {
		if minor, err := strconv.ParseUint(strings.TrimSpace(device.Minor), 10, 32); err == nil {
			found.minors[int32(index)] = uint32(minor)
		}
	}
	return found, nil
}

// locate finds nvidia-smi: where the setting says, or else on PATH or in one of the usual directories.
func (s Settings) locate() (string, error) {
	const name = "nvidia-smi"
	if info, err := os.Stat(s.program); err == nil && info.IsDir() {
		return filepath.Abs(filepath.Join(s.program, name))
	} else if s.program != "" {
		return exec.LookPath(s.program)
	}
	for _, dir := range []string{"", "/usr/bin", "/bin", "/usr/local/nvidia/bin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no " + name)
}

// Choose returns the first n devices that are not taken, and whether there were that many.
func (d Devices) Choose(n int64, taken map[int32]bool) (chosen []int32, enough bool) {
	for i := int64(0); i < d.Count && int64(len(chosen)) < n; i++ {
		index := int32(i)
		if d.indexes != nil {
			index = d.indexes[i]
		}
		if !taken[index] {
			chosen = append(chosen, index)
		}
	}
	return chosen, int64(len(chosen)) == n
}

// Env is the environment that shows a container its own devices and no others. On a node without GPUs it is empty.
// isolated says that the container can open only its own, and CUDA then numbers those from 0.
func (d Devices) Env(own []int32, isolated bool) map[string]string {
	if d.Count == 0 {
		return nil
	}
	numbers := make([]string, len(own))
	for i, index := range own {
		if isolated {
			index = int32(i)
		}
		numbers[i] = strconv.Itoa(int(index))
	}
	// CUDA would otherwise number the fastest device first, whereas nvidia-smi numbers them by PCI bus.
	return map[string]string{"CUDA_VISIBLE_DEVICES": strings.Join(numbers, ","), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
}
