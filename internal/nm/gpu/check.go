package gpu

import (
	"fmt"

	"heddle/internal/conf"
)

// Check looks for the program that Find would run, and does not run it.
func (s Settings) Check(m *conf.Machine) {
	if !s.discover {
		return
	}
	program, err := s.locate()
	if err == nil {
		err = conf.CanRun(program)
	}
	if err == nil {
		return
	}
	fix := fmt.Sprintf("set %s, or list the devices in %s", keyProgram, keyAllowed)
	if s.failFast {
		m.Stop(keyPlugins, fmt.Sprintf("cannot discover GPUs: %v", err), fix)
	} else {
		m.Warn(keyPlugins, fmt.Sprintf("the node offers no GPUs, since it cannot discover them: %v", err), fix)
	}
}
