package webapp

import (
	"runtime/debug"

	"heddle/internal/yarn"
)

// Build describes this binary, for the fields in which Hadoop describes its own.
func Build(hadoopVersion string) (version, builtOn string) {
	return hadoopVersion + " as spoken by Heddle " + yarn.HeddleVersion(), buildSetting("vcs.time")
}

// buildSetting is empty if the binary was built without it.
func buildSetting(key string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}
