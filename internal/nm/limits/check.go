package limits

import (
	"fmt"

	"heddle/internal/conf"
)

// Check warns if the settings count on cgroups that the node could not use. It makes none.
func (s Settings) Check(m *conf.Machine) {
	switch {
	case !s.wantsCgroups:
	case s.ownCgroup:
		m.Note(keyOwnCgroup, "not checked, since the node's own cgroup depends on what starts it", "")
	default:
		if err := canUseHierarchy(s); err != nil {
			m.Warn(keyHierarchy, fmt.Sprintf("cannot use cgroups, so memory is watched and CPU is not limited: %v", err),
				"let the node's user write this cgroup, or delegate the node's own and set "+keyOwnCgroup)
		}
	}
}
