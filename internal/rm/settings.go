package rm

import (
	"context"
	"errors"
	"math"
	"os"
	"os/user"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/logagg"
	"heddle/internal/parallel"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/rm/hosts"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/store"
	"heddle/internal/rm/topology"
	"heddle/internal/sched"
	"heddle/internal/tlsconfig"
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
	source *conf.Config // to read again at a refresh or a takeover

	addresses protocol.Settings
	failover  *failoverSettings // nil without failover
	bindHost  string
	maxFrame  int
	access    listen.Access
	kerberos  bool

	account       kerberos.Account  // zero without Kerberos
	nodePrincipal kerberos.Expected // likewise
	policy        identity.Policy

	staleAfter          time.Duration // a node that is silent for this long gets no new containers
	nodeExpiry          time.Duration // a node that is silent for this long is LOST
	launchTimeout       time.Duration // for reaching the node of an AM
	decommissionTimeout time.Duration
	keyRolls            keyRollIntervals
	delegation          delegation.Settings
	renewal             renewalSettings
	hosts               hosts.Lists
	labelStore          *hadoopNodeStore      // nil if none is named
	profiles            yarn.ResourceProfiles // nil if they are switched off

	allocationFile    string      // empty unless the scheduler is Fair
	allocationVersion fileVersion // taken before the file was read, so that no change is missed

	mutable     *schedconf.Settings // nil if the queue file is the source of the queues
	revision    *schedconf.Revision // of a mutable configuration, once the store is open
	queuesGuard *queuesGuard        // nil unless GuardHadoopQueues has been called

	core           core.Settings
	queues         sched.Config
	aclRules       acl.Rules
	store          store.Settings
	aggregatedLogs aggregatedLogs
	sweeper        *logagg.Sweeper // nil unless aggregated logs expire
	identity       identity.Settings
	topology       topology.Settings
	web            internalapi.Settings
	webTLS         *tlsconfig.Server // nil for plain HTTP

	fixTrackingURL func(string) string // nil except in a local cluster
}

func (s Settings) types() yarn.ResourceTypes { return s.addresses.Types }

// AdmitAnyLocalUser opens the ports to every local user. See listen.Access.
func (s *Settings) AdmitAnyLocalUser() { s.access.AnyLocalUser = true }

// FixFinalTrackingURLs has fix correct the URL that each AM leaves when it finishes.
func (s *Settings) FixFinalTrackingURLs(fix func(string) string) { s.fixTrackingURL = fix }

// SetStateDirFlag is for a command that overrides the state directory's setting. Errors about the directory then advise
// changing the named flag.
func (s *Settings) SetStateDirFlag(name string) { s.store.DirFlag = name }

// Queues returns the scheduler's configuration. It is nil if the queues have an error, and set even if other settings do.
func (s Settings) Queues() sched.Config { return s.queues }

// ParseSettings reads all that the daemon needs, the queue file included. The error joins every problem. If the configuration is
// mutable, a mistake in that file is only a warning, since the daemon may have no use for it.
func ParseSettings(c *conf.Config) (Settings, []*conf.Error, error) {
	return parseSettings(c, CapacityFile, true)
}

// ParseSettingsWith is ParseSettings with another file in place of capacity-scheduler.xml, which must load.
func ParseSettingsWith(c *conf.Config, queueFile string) (Settings, []*conf.Error, error) {
	return parseSettings(c, queueFile, false)
}

func parseSettings(c *conf.Config, queueFile string, forDaemon bool) (Settings, []*conf.Error, error) {
	addresses, addressErr := protocol.ReadSettings(c)
	r := c.Reader()
	var failover *failoverSettings
	readStore := store.ReadSettings
	if addresses.RMs != nil {
		var unknownID error
		addresses, unknownID = findSelf(r, addresses)
		failover = readFailover(r, addresses)
		failover.unknownID = unknownID
		readStore = store.ReadSharedSettings
	}
	s := Settings{
		source:    c,
		addresses: addresses,
		failover:  failover,
		bindHost:  readBindHost(r, addresses),
		maxFrame:  r.Int("ipc.maximum.data.length", defaultMaxFrame, 1<<10, math.MaxInt32),
		access:    listen.ReadAccess(c, r),
		kerberos:  r.UsesKerberos(),

		nodeExpiry:          r.Millis("yarn.nm.liveness-monitor.expiry-interval-ms", 10*time.Minute, time.Millisecond),
		launchTimeout:       r.Millis("yarn.client.nodemanager-connect.max-wait-ms", 3*time.Minute, 0),
		decommissionTimeout: readDecommissionTimeout(r),
		keyRolls:            readKeyRollIntervals(r),
		delegation:          delegation.ReadSettings(r),
		hosts:               hosts.Read(r),
		labelStore:          readLabelStore(r),
		core:                core.ParseSettings(r, addresses.Types),
		policy:              readPolicy(r),
		store:               readStore(r),
		identity:            readIdentity(r),
		topology:            topology.ReadSettings(r),
		web:                 internalapi.ReadSettings(c, r, addresses.Web),
		webTLS:              tlsconfig.ReadWebServer(r),
	}
	r.String(attributeStoreKey, "") // counts it as honoured; only an import reads it
	s.core.Scheme = addresses.HTTP.Scheme
	if s.kerberos {
		s.readAccount(r)
		s.access = s.access.ClosedIfRoot(context.Background(), r, os.Geteuid(), s.plannedPorts())
		s.core.NewClientToAMKey = auth.NewSecret
	}
	s.aclRules = readACLRules(r, s.account.Principal)
	heartbeat := s.core.Sched.Heartbeat
	s.staleAfter = min(heartbeat, time.Hour) * time.Duration(r.Int("yarn.scheduler.skip.node.multiplier", 2, 1, 1_000_000))
	if s.nodeExpiry < heartbeat {
		r.Fail("yarn.nm.liveness-monitor.expiry-interval-ms", "nodes would be lost between two heartbeats",
			"raise it above "+prefix+"nodemanagers.heartbeat-interval-ms")
	}
	s.core.Sched.FirstMatch = new(parallel.Searcher[sched.Node]).First
	s.allocationFile = allocationFile(c)
	s.allocationVersion = versionOf(s.allocationFile)
	s.readMutable(r)
	queues, warnings, queuesErr := loadQueues(c, queueFile, s.core.Sched)
	if forDaemon && s.mutable != nil {
		warnings = nil // those of the stored queues are logged as they load
		if queuesErr != nil {
			r.Warn(schedconf.StoreKey, "the queue file does not load, so only stored queues can run: "+queuesErr.Error(), "")
			queuesErr = nil
		}
	}
	sweeper, sweeperErr := readSweeper(c)
	renewal, renewalErr := readRenewal(c, r, s.nodeExpiry)
	nodeSizes, sizeWarnings, sizesErr := readNodeSizes(c, s.core.Sched.MinSize)
	warnings = append(warnings, sizeWarnings...)
	s.core.NodeSizes = nodeSizes
	s.profiles = readProfiles(r, s.core.Sched)
	s.renewal = renewal
	s.queues = queues
	s.sweeper = sweeper
	s.aggregatedLogs = readAggregatedLogs(c)
	s.setStorageCredentials(r)
	return s, append(r.Warnings(), warnings...), errors.Join(addressErr, r.Err(), queuesErr, sweeperErr, renewalErr, sizesErr)
}

// readACLRules counts the daemon's own user among the administrators, as Hadoop does.
func readACLRules(r *conf.Reader, principal string) acl.Rules {
	return acl.ReadRules(r, identity.ReadNames(r).ShortOrWhole(loginName(principal)))
}

// loginName is the daemon's principal, or without one its Unix user.
func loginName(principal string) string {
	if self, err := user.Current(); err == nil && principal == "" {
		return self.Username
	}
	return principal
}
