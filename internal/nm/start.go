package nm

import (
	"errors"
	"os"

	"heddle/internal/conf"
	"heddle/internal/port"
)

// CheckStart reports what the node would warn of, or stop at, between ParseSettings and being ready. It creates
// nothing, changes nothing and contacts no server. It may be called on settings that ParseSettings found fault with.
func (s Settings) CheckStart() (warnings []*conf.Error, err error) {
	// Only a warning here, since whoever checks the files is seldom the node's user.
	if os.Geteuid() == 0 && s.peers.TrustsNetworks() {
		warnings = append(warnings, s.peers.RootNodeRefusal())
	}
	return warnings, s.refusals()
}

// refusals are the reasons for which Init stops the node, before it opens anything. CheckStart reports them too.
func (s Settings) refusals() error {
	r := s.source.Reader()
	port.RefuseClashes(r, s.plannedPorts())
	return errors.Join(r.Err(), s.checkExposure())
}

func (s Settings) plannedPorts() []port.Planned {
	own := []port.Planned{
		{Setting: s.containers.key, Host: s.containers.host, Number: s.containers.number},
		{Setting: s.web.key, Host: s.web.host, Number: s.web.number},
	}
	return append(own, s.services.PlannedPorts(s.containers.host)...)
}
