package cli

import (
	"fmt"

	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/statedir"
)

// migrationSteps lists what takes a site from Hadoop's daemons to Heddle's. dir is its configuration directory, and
// hadoopStore says where Hadoop keeps its state, and hadoopQueues where it keeps mutable queues, if it does.
func (r *checkReport) migrationSteps(c *conf.Config, dir, hadoopStore, hadoopQueues string) (steps []string) {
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
		"Replace the nodes one at a time: decommission one gracefully, admit it again, and start `heddle nodemanager` on it. "+
			"A node with a long-running job can stay as it is.")
	return append(steps, resourceManagerSteps(c.Unrecorded().Reader(), dir, hadoopStore, hadoopQueues)...)
}

func resourceManagerSteps(r *conf.Reader, dir, hadoopStore, hadoopQueues string) (steps []string) {
	const prefix, stateDirKey = "yarn.resourcemanager.", "heddle.resourcemanager.state-dir"
	managers := "Hadoop's ResourceManager"
	start := "Start `heddle resourcemanager` at the same address."
	failover := r.Bool(protocol.FailoverKey, false)
	if failover {
		managers = "all of Hadoop's ResourceManagers, the active one last"
		start = "Start `heddle resourcemanager` in place of each."
	}
	drain := "Let the applications end, and stop " + managers + ". "
	startDrained := start
	if hadoopQueues != "" {
		startDrained = fmt.Sprintf("Take over the queues in %s: `heddle state import --conf %s`. %s", hadoopQueues, dir, start)
	}
	switch {
	case hadoopStore == "":
		return []string{drain + "Without recovery it stores none, so none can be taken over.", startDrained}
	case !r.Bool(prefix+"work-preserving-recovery.enabled", true):
		return []string{drain + "Without work-preserving recovery, none would outlive the switch.", startDrained}
	case !failover && !r.Has(stateDirKey) && !r.Has(statedir.TmpDirKey):
		steps = append(steps, "Set "+stateDirKey+", so that the import and the daemon use one directory. The systemd unit's is /var/lib/heddle.")
	}
	return append(steps,
		fmt.Sprintf("See what would come over from %s: `heddle state import --dry-run --conf %s`.", hadoopStore, dir),
		fmt.Sprintf("If that finds no fault, stop %s, and run `heddle state import --conf %s`. Hadoop's store stays as it is.", managers, dir),
		start+" The running applications go on.")
}
