package schedconf

import (
	"fmt"
	"strings"

	"heddle/internal/conf"
)

// The settings of a mutable configuration.
const (
	StoreKey   = "yarn.scheduler.configuration.store.class"
	policyKey  = "yarn.scheduler.configuration.mutation.acl-policy.class"
	maxLogsKey = "yarn.scheduler.configuration.store.max-logs"
)

// Hadoop's mutable stores. Heddle keeps the configuration in its own, whichever is named.
const (
	InMemory     = "memory"
	InLevelDB    = "leveldb"
	InZooKeeper  = "zk"
	InFileSystem = "fs"
)

// Settings say that the configuration is mutable, and how.
type Settings struct {
	Store       string
	QueueAdmins bool // those who administer a queue may change it too
	MaxChanges  int  // in the history
}

// ReadSettings gives nil if the queue file is the source. As in Hadoop, it always is for a scheduler other than Capacity.
func ReadSettings(r *conf.Reader, isCapacity bool) *Settings {
	s := &Settings{Store: r.String(StoreKey, "file"), MaxChanges: r.Int(maxLogsKey, 1000, 0, 1_000_000)}
	policy := r.String(policyKey, "")
	switch {
	case s.Store == "file" || s.Store == "":
		return nil
	case !isCapacity:
		r.Warn(StoreKey, "ignored, as in Hadoop: only the queues of CapacityScheduler can be changed by API", "remove it")
		return nil
	case s.Store != InMemory && s.Store != InLevelDB && s.Store != InZooKeeper && s.Store != InFileSystem:
		r.Fail(StoreKey, fmt.Sprintf("%.80q is not a store", s.Store), "write file, memory, leveldb, zk or fs")
		return nil
	}
	const byAdmins, byQueueAdmins = "DefaultConfigurationMutationACLPolicy", "QueueAdminConfigurationMutationACLPolicy"
	switch policy[strings.LastIndexByte(policy, '.')+1:] {
	case "", byAdmins:
	case byQueueAdmins:
		s.QueueAdmins = true
	default:
		r.Fail(policyKey, "a Java class cannot decide who may change the queues", "name Hadoop's "+byAdmins+" or "+byQueueAdmins)
	}
	return s
}
