package gpu

import (
	"fmt"
	"log/slog"

	"heddle/internal/conf"
)

// CheckIsolation returns the isolation that the node will not start without, if any. It takes discovery to find GPUs.
func (s Settings) CheckIsolation(m *conf.Machine) Isolation {
	if !s.isolation.Required {
		return Isolation{}
	}
	if s.discover {
		return s.isolation
	}
	isolation, err := s.Isolation(s.configured, slog.New(slog.DiscardHandler))
	if err != nil {
		m.Stop(keyAllowed, err.Error(), "")
	}
	return isolation
}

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
