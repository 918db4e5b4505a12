package conf

import (
	"cmp"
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

func usesZKStore(c *Config) bool {
	return c.isTrue(rm+"recovery.enabled") && isValue(c.value(rm+"store.class"), "ZKRMStateStore")
}

// losesRemoteStore reports whether Hadoop keeps its state off the ResourceManager's machine, and Heddle would not.
func losesRemoteStore(c *Config) bool {
	if !c.isTrue(rm+"recovery.enabled") || c.isTrue(rm+"ha.enabled") {
		return false
	}
	class := cmp.Or(c.value(rm+"store.class"), "FileSystemRMStateStore")
	if !isValue(class, "FileSystemRMStateStore") {
		return !slices.ContainsFunc([]string{"Leveldb", "Memory", "Null"}, func(kind string) bool { return isValue(class, kind+"RMStateStore") })
	}
	uri := c.value(rm + "fs.state-store.uri")
	if uri == "" || strings.HasPrefix(uri, "/") {
		uri = cmp.Or(c.value("fs.defaultFS"), "file:///")
	}
	return !strings.HasPrefix(uri, "file:")
}

// allowsRuntime goes by Hadoop's rule that only LinuxContainerExecutor has runtimes.
func allowsRuntime(name string) func(*Config) bool {
	return func(c *Config) bool {
		return isValue(c.value(nm+"container-executor.class"), "LinuxContainerExecutor") &&
			slices.Contains(SplitList(strings.ToLower(c.value(nm+"runtime.linux.allowed-runtimes"))), name)
	}
}
