package topology

import (
	"fmt"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Check reads the table as New does, or looks at the script without running it.
func (s Settings) Check(m *conf.Machine) {
	const oneRack = "every host is in " + yarn.DefaultRack
	switch {
	case s.Table != "":
		_, skipped, err := readTable(s.Table)
		if err != nil {
			m.Warn(tableKey, fmt.Sprintf("%s: %v", oneRack, err), "name a file that the ResourceManager can read")
		}
		m.Warnings = append(m.Warnings, skipped...)
	case s.Script != "":
		if err := conf.CanRun(s.Script); err != nil {
			m.Warn(scriptKey, fmt.Sprintf("%s: %v", oneRack, err), "name a program that the ResourceManager can run")
		}
	}
}
