package rm

import (
	"errors"
	"math"
	"os/user"
	"sync"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/logagg"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/store"
	"heddle/internal/rm/topology"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	prefix      = "yarn.resourcemanager."
	bindHostKey = protocol.BindHostKey

	// defaultMaxFrame is half of Hadoop's oldest default. It holds the largest launch context, or 200,000 asks.
	defaultMaxFrame = 32 << 20
)

// Settings are a ResourceManager's, parsed and valid.
type Settings struct {
	source *conf.Config // to read again at a refresh

	addresses protocol.Settings
	failover  *failoverSettings // nil for a ResourceManager that is alone
	bindHost  string
	maxFrame  int
	access    listen.Access

	nodeExpiry          time.Duration
	staleAfter          time.Duration
	launchTimeout       time.Duration
	decommissionTimeout time.Duration
	keyRolls            keyRollIntervals
	hosts               hosts.Lists
	labelStore          *hadoopLabelStore

	allocationFile    string // Fair's, and as it was before it was read; else empty
	allocationVersion fileVersion

	core     core.Settings
	queues   sched.Config
	aclRules acl.Rules
	store    store.Settings
	sweeper  *logagg.Sweeper // nil unless aggregated logs expire
	identity identity.Settings
	topology topology.Settings
	web      internalapi.Settings
}

func (s Settings) types() yarn.ResourceTypes { return s.addresses.Types }

// AdmitAnyLocalUser opens the ports to every peer on loopback. See listen.Access.
func (s *Settings) AdmitAnyLocalUser() { s.access.AnyLocalUser = true }

// Queues returns the scheduler's configuration. It is there, even beside other errors, unless the queues have one.
func (s Settings) Queues() sched.Config { return s.queues }

// ParseSettings reads all that the daemon needs, the queue file included. The error joins every problem.
func ParseSettings(c *conf.Config) (Settings, []*conf.Error, error) {
	return ParseSettingsWith(c, CapacityFile)
}

// ParseSettingsWith takes Capacity's queues from another file.
func ParseSettingsWith(c *conf.Config, queueFile string) (Settings, []*conf.Error, error) {
	addresses, addressErr := protocol.ReadSettings(c)
	r := c.Reader()
	var failover *failoverSettings
	readStore := store.ReadSettings
	if addresses.Peers != nil {
		failover, readStore = readFailover(r), store.ReadSharedSettings
		addresses, failover.unknownID = findSelf(r, addresses)
	}
	s := Settings{
		source:    c,
		addresses: addresses,
		failover:  failover,
		bindHost:  readBindHost(r, addresses),
		maxFrame:  r.Int("ipc.maximum.data.length", defaultMaxFrame, 1<<10, math.MaxInt32),
		access:    listen.ReadAccess(c, r),

		nodeExpiry:          r.Millis("yarn.nm.liveness-monitor.expiry-interval-ms", 10*time.Minute, time.Millisecond),
		launchTimeout:       r.Millis("yarn.client.nodemanager-connect.max-wait-ms", 3*time.Minute, 0),
		decommissionTimeout: readDecommissionTimeout(r),
		keyRolls:            readKeyRollIntervals(r),
		hosts:               hosts.Read(r),
		labelStore:          readLabelStore(c, r),

		core:     core.ParseSettings(r, addresses.Types),
		aclRules: readACLRules(r),
		store:    readStore(r),
		identity: identity.ReadSettings(r),
		topology: topology.ReadSettings(r),
		web:      internalapi.ReadSettings(c, r),
	}
	heartbeat := s.core.Sched.Heartbeat
	s.staleAfter = min(heartbeat, time.Hour) * time.Duration(r.Int("yarn.scheduler.skip.node.multiplier", 2, 1, 1_000_000))
	if s.nodeExpiry < heartbeat {
		r.Fail("yarn.nm.liveness-monitor.expiry-interval-ms", "nodes would be lost between two heartbeats",
			"raise it above "+prefix+"nodemanagers.heartbeat-interval-ms")
	}
	s.core.Sched.Parallel = inParallel
	s.allocationFile = allocationFile(c)
	s.allocationVersion = versionOf(s.allocationFile)
	queues, warnings, queuesErr := loadQueues(c, queueFile, s.core.Sched)
	sweeper, sweeperErr := readSweeper(c)
	s.queues, s.sweeper = queues, sweeper
	return s, append(r.Warnings(), warnings...), errors.Join(addressErr, r.Err(), queuesErr, sweeperErr)
}

// readACLRules counts the daemon's own user among the administrators, as Hadoop does.
func readACLRules(r *conf.Reader) acl.Rules {
	name := ""
	if self, err := user.Current(); err == nil {
		name = identity.ReadNames(r).ShortOrWhole(self.Username)
	}
	return acl.ReadRules(r, name)
}

// inParallel runs the proposers of global mode. The loop itself is the first.
func inParallel(n int, work func(int)) {
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { work(i) })
	}
	work(0)
	others.Wait()
}
