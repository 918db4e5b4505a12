package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	runtimePrefix = "YARN_CONTAINER_RUNTIME_"
	runtimeType   = runtimePrefix + "TYPE"
	// sysfsVariable has the prefix, but Hadoop's default runtime reads it too, so it asks for no image.
	sysfsVariable = runtimePrefix + "YARN_SYSFS_ENABLE"
)

// CheckRuntime refuses a container whose environment, with the operator's additions, is meant for Docker, runC or another
// runtime. If it names the default runtime, the other variables are ignored. Hadoop: DelegatingLinuxContainerRuntime.
func CheckRuntime(settings Settings, appEnv map[string]string) error {
	env := withAdmin(appEnv, settings)
	if env[runtimeType] == "default" {
		return nil
	}
	var asked []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, runtimePrefix) && name != sysfsVariable && env[name] != "" {
			asked = append(asked, fmt.Sprintf("%.100s=%.200q", name, env[name]))
		}
	}
	if len(asked) == 0 {
		return nil
	}
	return fmt.Errorf("the container asks for an image or a container runtime, with %s, and Heddle runs containers only on the host; "+
		"to run it there, remove these variables or set %s=default", strings.Join(asked, " and "), runtimeType)
}
