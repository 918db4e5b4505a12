package shuffle

import (
	"maps"
	"slices"
	"strconv"

	"heddle/internal/listen"
)

// PlannedPorts are those that Open would open on host.
func (s Settings) PlannedPorts(host string) (ports []listen.Planned) {
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		config := s.services[name]
		ports = append(ports, listen.Planned{Setting: config.portSetting, Host: host, Number: strconv.Itoa(config.port)})
	}
	return ports
}
