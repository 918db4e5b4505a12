package schedconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// A queue's administrator may share out what the queue has, and may not take more for it. So only the settings below are open
// to them. Any other, such as the labels that a queue may use or whether it can be preempted, is for the cluster's administrators.
// Hadoop's QueueAdminConfigurationMutationACLPolicy makes no such distinction.
var (
	// ownSettings take the right to administer the queue itself.
	ownSettings = []string{
		childrenName, stateName, "acl_submit_applications", "acl_administer_queue", "user-limit-factor", "minimum-user-limit-percent",
		"maximum-am-resource-percent", orderingName, orderingName + ".fair.enable-size-based-weight", "default-application-priority",
		"default-application-lifetime",
	}
	// shareSettings are a queue's claim on its parent, and take the right to administer the parent.
	shareSettings = []string{"capacity", "maximum-capacity", "priority"}
	// reservedNames begin settings of several words. A child of such a name would have keys in common with its parent.
	reservedNames = []string{
		labelsName, userSettingsName, orderingName, "leaf-queue-template", "auto-create-child-queue", "auto-queue-creation-v2",
		"intra-queue-preemption", "multi-node-sorting",
	}
)

const (
	labelsName       = "accessible-node-labels"
	userSettingsName = "user-settings"
)

// CheckScope fails unless a change stays within the queues that its author administers. administers is asked about queues that
// may not exist yet, for which the nearest ancestor counts.
func CheckScope(before, after Values, administers func(path string) bool) error {
	old := before.queues()
	next := after.queues()
	var errs []error
	for _, edit := range Diff(before, after) {
		path, name := owner(edit.Key, old, next)
		parent, _ := yarn.SplitQueuePath(path)
		_, kept := next[path]
		switch {
		case path != "" && !kept && edit.To == "":
			errs = append(errs, needs(edit.Key, parent, administers))
		case path != "" && isOwnSetting(name) && !strings.HasPrefix(edit.Key, heddlePrefix):
			errs = append(errs, needs(edit.Key, path, administers))
		case parent != "" && isShareSetting(name) && !strings.HasPrefix(edit.Key, heddlePrefix):
			errs = append(errs, needs(edit.Key, parent, administers))
		default:
			errs = append(errs, fmt.Errorf("%s: only those in yarn.admin.acl may change it", edit.Key))
		}
	}
	taken := map[string]bool{}
	for path := range old {
		_, name := yarn.SplitQueuePath(path)
		taken[name] = true
	}
	for _, path := range Added(before, after) {
		if _, name := yarn.SplitQueuePath(path); taken[name] || slices.Contains(reservedNames, name) {
			errs = append(errs, fmt.Errorf("%s: another queue or a setting is called %s already; choose another name", path, name))
		}
	}
	return errors.Join(errs...)
}

func needs(key, path string, administers func(string) bool) error {
	if administers(path) {
		return nil
	}
	return fmt.Errorf("%s: only an administrator of %s may change it", key, path)
}

// Added lists the paths of the queues that are new, in order.
func Added(before, after Values) (paths []string) {
	old := before.queues()
	for path := range after.queues() {
		if _, existed := old[path]; !existed {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// owner splits a key into the deepest queue of either tree that it belongs to, and the rest. The path is empty if there is none.
func owner(key string, old, next map[string]bool) (path, name string) {
	if !belongsTo(key, root) {
		return "", key
	}
	whole := strings.TrimPrefix(strings.TrimPrefix(key, capacityPrefix), heddlePrefix)
	path = whole
	for {
		path, _ = yarn.SplitQueuePath(path)
		_, inOld := old[path]
		_, inNext := next[path]
		if inOld || inNext {
			return path, whole[len(path)+1:]
		}
	}
}

func isOwnSetting(name string) bool {
	return slices.Contains(ownSettings, name) || strings.HasPrefix(name, userSettingsName+".") && strings.HasSuffix(name, ".weight")
}

func isShareSetting(name string) bool {
	if rest, ofLabel := strings.CutPrefix(name, labelsName+"."); ofLabel {
		_, name, _ = strings.Cut(rest, ".")
	}
	return slices.Contains(shareSettings, name)
}
