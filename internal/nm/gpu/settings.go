package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Resource is the type under which GPUs are counted.
const Resource = yarn.GPUName

const (
	keyPlugins = "yarn.nodemanager.resource-plugins"
	keyAllowed = keyPlugins + ".gpu.allowed-gpu-devices"
	keyProgram = keyPlugins + ".gpu.path-to-discovery-executables"
	keyTimeout = keyPlugins + ".gpu.discovery-timeout"
	keyDocker  = keyPlugins + ".gpu.docker-plugin"

	keyMonitorInterval = "heddle.nodemanager.gpu-monitor.interval-ms"
)

// Settings say where a node's GPUs come from. The zero value is none.
type Settings struct {
	MonitorInterval time.Duration // between calls of Utilization; zero for none, as without the plugin

	configured Devices
	discover   bool
	program    string
	timeout    time.Duration
	failFast   bool
	isolation  Isolation
}

// ReadSettings reads which GPUs the node has. With the GPU plugin on, they are those that it lists or discovers.
// Otherwise they are devices 0 to N-1, where N is the amount of yarn.io/gpu in the node's size.
func ReadSettings(r *conf.Reader, types yarn.ResourceTypes, size yarn.Resource, cfg ExecutorFile) Settings {
	s := Settings{program: r.String(keyProgram, ""), timeout: readTimeout(r), failFast: r.Bool(keyPlugins+".fail-fast", true)}
	s.isolation = readIsolation(r, cfg)
	allowed := r.List(keyAllowed, "auto")
	for _, key := range r.Names(keyDocker) {
		if r.String(key, "") != "" {
			r.Warn(key, "ignored, since there is no Docker daemon; the node itself gives each container its GPUs", "")
		}
	}
	dimension, declared := types.Index(Resource)
	on := pluginIsOn(r)
	if interval := r.Millis(keyMonitorInterval, 10*time.Second, 0); on && declared {
		s.MonitorInterval = interval
	}
	switch {
	case on && !declared:
		r.Warn(keyPlugins, "the node offers no GPUs, because "+Resource+" is not declared", "add it to yarn.resource-types")
	case on && slices.Equal(allowed, []string{"auto"}):
		s.discover = true
	case on:
		s.configured = readDevices(r, allowed)
	case declared:
		s.configured.Count = size[dimension]
	}
	return s
}

func pluginIsOn(r *conf.Reader) (on bool) {
	for _, name := range r.List(keyPlugins, "") {
		if name == Resource {
			on = true
		} else {
			r.WarnOfLoss(keyPlugins, "applications that ask for devices other than GPUs",
				fmt.Sprintf("this node has no plugin %.100q, only %s", name, Resource),
				"to count such a resource, set yarn.nodemanager.resource-type.NAME")
		}
	}
	return on
}

// readDevices reads INDEX:MINOR pairs.
func readDevices(r *conf.Reader, items []string) Devices {
	var indexes []int32
	minors := map[int32]uint32{}
	for _, item := range items {
		first, second, _ := strings.Cut(item, ":")
		index, indexErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
		minor, minorErr := strconv.ParseUint(strings.TrimSpace(second), 10, 32)
		switch {
		case indexErr != nil || minorErr != nil:
			r.Fail(keyAllowed, fmt.Sprintf("%.100q is not INDEX:MINOR", item), "write auto, or a list such as 0:0,1:1")
		case slices.Contains(indexes, int32(index)):
			r.Fail(keyAllowed, fmt.Sprintf("device %d is there twice", index), "list each once")
		default:
			indexes = append(indexes, int32(index))
			minors[int32(index)] = uint32(minor)
		}
	}
	return Devices{Count: int64(len(indexes)), indexes: indexes, minors: minors}
}

func readTimeout(r *conf.Reader) time.Duration {
	text := r.String(keyTimeout, "10s")
	if _, err := strconv.Atoi(text); err == nil {
		text += "ms"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		r.Fail(keyTimeout, fmt.Sprintf("%.100q is not a length of time", text), "write one such as 10s")
	}
	return timeout
}
