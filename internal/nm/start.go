package nm

import (
	"heddle/internal/conf"
	"heddle/internal/port"
)

// CheckStart reports what the node would warn of, or stop at, between ParseSettings and being ready. It creates
// nothing, changes nothing and contacts no server. It may be called on settings that ParseSettings found fault with.
func (s Settings) CheckStart() (warnings []*conf.Error, err error) {
	return nil, s.refusals()
}

// refusals are the reasons for which Init stops the node, before it opens anything. CheckStart reports them too.
func (s Settings) refusals() error {
	r := s.source.Reader()
	port.RefuseClashes(r, s.plannedPorts())
	return r.Err()
}

func (s Settings) plannedPorts() []port.Planned {
	own := []port.Planned{
		{Setting: s.containers.key, Host: s.containers.host, Number: s.containers.number},
		{Setting: s.web.key, Host: s.web.host, Number: s.web.number},
	}
	return append(own, s.services.PlannedPorts(s.containers.host)...)
}
