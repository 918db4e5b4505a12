package shuffle

import (
	"maps"
	"slices"
	"strconv"

	"heddle/internal/listen"
)

// PlannedPorts are those that Open would open on host.
func (s Settings) PlannedPorts(host string) (ports []listen.Planned) {
	for _, name := range slices.Sorted(maps.Keys(s.plans)) {
		plan := s.plans[name]
		ports = append(ports, listen.Planned{Setting: plan.portSetting, Host: host, Number: strconv.Itoa(plan.port)})
	}
	return ports
}
