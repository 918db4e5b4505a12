package store

import (
	"errors"
	"fmt"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/yarn"
)

func encodeAttributes(hosts []yarn.HostAttributes) *storepb.CentralizedAttributes {
	p := &storepb.CentralizedAttributes{}
	for _, h := range hosts {
		host := &storepb.HostAttributes{Host: h.Host}
		for _, a := range h.Attributes {
			host.Attributes = append(host.Attributes, &storepb.NodeAttribute{Name: a.Key.Name, Value: a.Value})
		}
		p.Hosts = append(p.Hosts, host)
	}
	return p
}

// loadAttributes finds no record until an operator first gives a host an attribute.
func (s *Store) loadAttributes(t txn) (hosts []yarn.HostAttributes, err error) {
	var stored storepb.CentralizedAttributes
	if cause := t.get(attributesKey, &stored); cause != nil && !errors.Is(cause, record.ErrMissing) {
		return nil, s.setAside(t, attributesKey, fmt.Errorf("%w, so node attributes must be added again", cause))
	}
	for _, p := range stored.Hosts {
		host := yarn.HostAttributes{Host: p.Host}
		for _, a := range p.Attributes {
			key := yarn.AttributeKey{Prefix: yarn.PrefixCentralized, Name: a.Name}
			host.Attributes = append(host.Attributes, yarn.NodeAttribute{Key: key, Value: a.Value})
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}
