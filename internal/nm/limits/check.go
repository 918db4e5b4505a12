package limits

import (
	"fmt"

	"heddle/internal/conf"
)

const isolationRequired = "module.enabled in the [gpu] section of container-executor.cfg asks for GPUs to be isolated"

// Check warns if the settings count on cgroups that the node could not use. It makes none.
func (s Settings) Check(m *conf.Machine) {
	switch {
	case s.delegated != "":
		m.Note(keyDelegated, "not checked, since that cgroup depends on what starts the node", "")
	case s.ownCgroup:
		m.Note(keyOwnCgroup, "not checked, since the node's own cgroup depends on what starts it", "")
	case s.namesHierarchy:
		lacking := checkHierarchy(s)
		if reason := lacking[devicesController]; reason != nil && s.mustIsolateGPUs {
			m.Stop(keyHierarchy, fmt.Sprintf("%s: %v", isolationRequired, reason), cgroupAdvice+", as the systemd unit does")
			return
		}
		if len(lacking) == len(s.controllers()) {
			m.Warn(keyHierarchy, fmt.Sprintf("%s: %v", noCgroups, lacking[memoryController]), cgroupAdvice)
			return
		}
		for _, k := range controllers {
			if err := lacking[k]; err != nil {
				m.Warn(keyHierarchy, fmt.Sprintf("%s: %v", k.consequence(), err), "")
			}
		}
	}
	if s.mustIsolateGPUs {
		m.Note("", isolationRequired+", so the node starts only with the right to restrict devices",
			"unless it runs as root, install the drop-in heddle-nodemanager-gpus.conf")
	}
}
