package shuffle

import (
	"maps"
	"slices"
	"strconv"

	"heddle/internal/port"
)

// PlannedPorts are those that Open would open on host.
func (s Settings) PlannedPorts(host string) (ports []port.Planned) {
	for _, name := range slices.Sorted(maps.Keys(s.plans)) {
		plan := s.plans[name]
		ports = append(ports, port.Planned{Setting: plan.portSetting, Host: host, Number: strconv.Itoa(plan.port)})
	}
	return ports
}
