package rm

import (
	"cmp"
	"context"
	"errors"
	"net"

	"heddle/internal/conf"
	"heddle/internal/port"
)

// CheckStart reports what the daemon would warn of, or stop at, between ParseSettings and being ready. It creates
// nothing, changes nothing and contacts no server. It may be called on settings that ParseSettings found fault with.
func (s Settings) CheckStart() (warnings []*conf.Error, err error) {
	return nil, s.refusals()
}

// refusals are the reasons for which Init stops the daemon, before it opens anything. CheckStart reports them too.
func (s Settings) refusals() error {
	r := s.source.Reader()
	port.RefuseClashes(r, s.plannedPorts())
	errs := []error{r.Err(), s.access.CheckExposure(context.Background(), "ResourceManager", bindHostKey, s.plannedPorts())}
	if s.failover != nil {
		errs = append(errs, s.failover.zookeeper.CheckPrivacy(context.Background()))
	}
	return errors.Join(errs...)
}

func (s Settings) plannedPorts() []port.Planned {
	plan := func(name, address string) port.Planned {
		host, number, _ := net.SplitHostPort(address)
		return port.Planned{Setting: s.addressKey(name), Host: cmp.Or(s.bindHost, host), Number: number}
	}
	return []port.Planned{
		plan("address", s.addresses.Client),
		plan("scheduler.address", s.addresses.Scheduler),
		plan("resource-tracker.address", s.addresses.Tracker),
		plan("admin.address", s.addresses.Admin),
		plan("webapp.address", s.addresses.Web),
	}
}
