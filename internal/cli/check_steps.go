package cli

import (
	"fmt"

	"heddle/internal/conf"
)

// migrationSteps lists what takes a site from Hadoop's daemons to Heddle's. dir is its configuration directory.
func (r *checkReport) migrationSteps(c *conf.Config, dir string) (steps []string) {
	dir = shellWord(absolute(dir))
	if len(r.Errors) > 0 {
		steps = append(steps, "Correct the errors, and check again.")
	}
	if len(r.losses()) > 0 {
		steps = append(steps, "Apply the fixes for what would stop working, or tell those who would miss it.")
	}
	steps = append(steps,
		"Install heddle on every machine. There, as the daemon's user, run `heddle check --role ROLE "+dir+"`, "+
			"where ROLE is nodemanager or resourcemanager.",
		"Replace the nodes one at a time: decommission one gracefully, admit it again, and start `heddle nodemanager` on it.")

	managers, start := "Hadoop's ResourceManager", "Start `heddle resourcemanager` at the same address."
	if c.Unrecorded().Reader().Bool("yarn.resourcemanager.ha.enabled", false) {
		managers, start = "all of Hadoop's ResourceManagers, the active one last", "Start `heddle resourcemanager` in place of each."
	}
	store, exists := c.HadoopStore()
	switch {
	case !exists:
		return append(steps,
			fmt.Sprintf("Let the applications end, and stop %s. Without recovery it stores none, so none can be taken over.", managers), start)
	case store.Custom:
		return append(steps,
			fmt.Sprintf("Let the applications end, and stop %s. Heddle cannot read the store %.200s.", managers, store.Where), start)
	}
	return append(steps,
		fmt.Sprintf("See what Hadoop has stored (%s): `heddle state import --dry-run --conf %s`.", store.Where, dir),
		fmt.Sprintf("Stop %s, and run `heddle state import --conf %s`. Hadoop's store stays as it is, for going back.", managers, dir),
		start+" The running applications go on.")
}
