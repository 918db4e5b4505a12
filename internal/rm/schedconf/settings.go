package schedconf

import (
	"fmt"
	"math"
	"strings"

	"heddle/internal/conf"
)

// The settings of a mutable configuration.
const (
	StoreKey   = "yarn.scheduler.configuration.store.class"
	PolicyKey  = "yarn.scheduler.configuration.mutation.acl-policy.class"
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
	Closed      bool // nobody may change it, since the policy for that is a class which Heddle lacks
	MaxChanges  int  // in the history
}

// ReadSettings gives nil if the queue file is the source. As in Hadoop, it always is for a scheduler other than Capacity.
func ReadSettings(r *conf.Reader, isCapacity bool) *Settings {
	s := &Settings{Store: r.String(StoreKey, "file"), MaxChanges: max(r.Int(maxLogsKey, 1000, math.MinInt, math.MaxInt), 0)}
	policy := r.String(PolicyKey, "")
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
		s.Closed = true
		r.Warn(PolicyKey, "a Java class cannot decide who may change the queues, so every change by API is refused",
			"name Hadoop's "+byAdmins+" or "+byQueueAdmins)
	}
	return s
}
