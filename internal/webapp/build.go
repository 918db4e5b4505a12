package webapp

import (
	"runtime/debug"

	"heddle/internal/yarn"
)

// Build describes this binary, for the fields in which Hadoop describes its own.
func Build(hadoopVersion string) (version, builtOn string) {
	version = hadoopVersion + " as spoken by Heddle " + yarn.HeddleVersion()
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.time" {
				builtOn = setting.Value
			}
		}
	}
	return version, builtOn
}
