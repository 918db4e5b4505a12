package shuffle

import (
	"strconv"

	"heddle/internal/listen"
)

// PlannedPorts are those that Open would open on host.
func (s Settings) PlannedPorts(host string) (ports []listen.Planned) {
	for _, config := range s.servers {
		ports = append(ports, listen.Planned{Setting: config.portSetting, Host: host, Number: strconv.Itoa(config.port)})
	}
	return ports
}
