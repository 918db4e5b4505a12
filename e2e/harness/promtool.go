package harness

import "path/filepath"

// Promtool is the program with which Prometheus checks rules and metrics.
func Promtool() (string, error) {
	folder, err := cached("promtool-1", "promtool")
	return filepath.Join(folder, "promtool"), err
}
