package conf

import (
	"slices"
	"strings"
)

// These tell whether Hadoop's daemons would use a feature that Heddle lacks. See missingFeature.onlyIf.

func (c *Config) isTrue(name string) bool { return strings.EqualFold(c.value(name), "true") }

func usesTimeline(c *Config) bool { return c.isTrue("yarn.timeline-service.enabled") }

func usesTimelineV2(c *Config) bool {
	versions := SplitList(c.value("yarn.timeline-service.version") + "," + c.value("yarn.timeline-service.versions"))
	return usesTimeline(c) && slices.ContainsFunc(versions, func(version string) bool { return !strings.HasPrefix(version, "1") })
}

// losesRemoteStore reports whether Hadoop keeps its state off the ResourceManager's machine, and Heddle would not.
func losesRemoteStore(c *Config) bool {
	store, exists := c.HadoopStore()
	return exists && store.Remote && !c.isTrue(rm+"ha.enabled")
}

// allowsRuntime goes by Hadoop's rule that only LinuxContainerExecutor has runtimes.
func allowsRuntime(name string) func(*Config) bool {
	return func(c *Config) bool {
		return isValue(c.value(nm+"container-executor.class"), "LinuxContainerExecutor") &&
			slices.Contains(SplitList(strings.ToLower(c.value(nm+"runtime.linux.allowed-runtimes"))), name)
	}
}
