package rm

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"time"

	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/rm/renewal"
	"heddle/internal/rm/session"
	"heddle/internal/rm/store"
	"heddle/internal/rm/topology"
	"heddle/internal/rpc"
	"heddle/internal/service"
)

// activeServices are the parts that run while a ResourceManager is active. With failover, they are built afresh from the
// store for each term as leader. This type only connects and runs them: no part refers back to it.
// Hadoop: ResourceManager.RMActiveServices.
type activeServices struct {
	settings Settings
	log      *slog.Logger
	cluster  int64 // the cluster timestamp: it is in application ids, and is the RM identifier in container tokens

	// isLeader is false from the moment that another ResourceManager may have taken over, which is before this one stops.
	isLeader func() bool

	calls        *rpc.Stats
	store        *store.Store
	loop         *eventLoop
	reader       *clusterReader
	users        *identity.Resolver
	serviceACLs  *identity.ServiceACLs
	clock        *livenessClock
	secrets      secretManagers
	delegations  *delegation.Manager
	renewer      *renewal.Renewer // nil without Kerberos
	nodeSessions *session.Nodes
	amSessions   *session.AMs
	nodesList    *nodesListManager
	launcher     *amLauncher
	nmMonitor    *nmLivenessMonitor

	resourceTracker    *resourceTrackerService
	applicationMasters *applicationMasterService
	clients            *clientRMService
	admin              *adminService
	schedulerConf      *schedulerConf
}

func newActiveServices(s Settings, state *store.Store, stored core.Stored, isLeader func() bool, log *slog.Logger) *activeServices {
	a := &activeServices{
		settings:    s,
		log:         log,
		cluster:     stored.Cluster,
		isLeader:    isLeader,
		calls:       new(rpc.Stats),
		store:       state,
		users:       identity.New(s.identity, log),
		serviceACLs: identity.NewServiceACLs(s.policy, log),
		clock:       newLivenessClock(s.livenessInterval(), log),
		secrets:     newSecretManagers(state.AMRMKeys()),
		delegations: delegation.New(s.delegation, s.kerberos, state.TakeDelegations(), state, log),
		amSessions:  session.NewAMs(s.core.AMExpiry),
	}
	c := core.New(s.core, s.aclRules, s.queues, stored, time.Now())
	a.restoreUsage(c)
	a.loop = newEventLoop(c, a.carryOut)
	a.nodeSessions = session.NewNodes(session.NodeSettings{
		HeartbeatInterval: s.core.Sched.Heartbeat,
		StaleAfter:        s.staleAfter,
		Expiry:            s.nodeExpiry,
		HeartbeatMode:     c.HeartbeatMode(),
	}, stored.Nodes)
	a.reader = &clusterReader{loop: a.loop, store: state, nodeSessions: a.nodeSessions, users: a.users, budget: newReadBudget(), log: log}
	a.nodesList = newNodesListManager(&s.hosts, s.decommissionTimeout, a.loop, a.reader, log)
	a.nmMonitor = newNMLivenessMonitor(a.nodeSessions, a.clock, a.loop, new(net.Dialer).DialContext, log)

	a.renewer = a.newRenewer(s.account.Login)
	signer := &tokenSigner{secrets: a.secrets, types: s.types(), rmIdentifier: a.cluster, containerExpiry: s.core.ContainerExpiry}
	a.launcher = newAMLauncher(a.loop, signer, s.addresses, s.launchTimeout, a.checkLeader)
	a.launcher.awaitNode = a.awaitSystemCredentials()
	a.addProtocolServices(signer)
	a.schedulerConf = newSchedulerConf(a.admin, s, state)
	return a
}

// addProtocolServices builds the four parts that serve RPC.
func (a *activeServices) addProtocolServices(signer *tokenSigner) {
	s := a.settings
	a.resourceTracker = &resourceTrackerService{
		sched:        s.core.Sched,
		types:        s.types(),
		access:       s.access,
		rmIdentifier: a.cluster,
		loop:         a.loop,
		sessions:     a.nodeSessions,
		clock:        a.clock,
		secrets:      a.secrets,
		renewer:      a.renewer,
		racks:        topology.New(s.topology, a.log),
		nodesList:    a.nodesList,
		log:          a.log,
	}
	a.applicationMasters = &applicationMasterService{loop: a.loop, sessions: a.amSessions, clock: a.clock, signer: signer, reader: a.reader}
	a.applicationMasters.profiles = s.profiles
	a.applicationMasters.fixTrackingURL = s.fixTrackingURL
	a.reader.scheme = s.core.Scheme
	a.clients = &clientRMService{
		cluster:     a.cluster,
		loop:        a.loop,
		reader:      a.reader,
		users:       a.users,
		amrmSecrets: a.secrets.amrm,
		delegations: a.delegations,
		renewer:     a.renewer,
		names:       s.identity.Names,
		kerberos:    s.kerberos,
		profiles:    s.profiles,
		principal:   s.account.Principal,
		log:         a.log,
	}
	a.admin = &adminService{
		source:      s.source,
		sched:       s.core.Sched,
		startRules:  s.queues.Rules(),
		aclsEnabled: s.aclRules.Enabled,
		principal:   s.account.Principal,
		serviceACLs: a.serviceACLs,
		loop:        a.loop,
		reader:      a.reader,
		users:       a.users,
		nodesList:   a.nodesList,
		log:         a.log,
		queues:      s.queues,
	}
}

// workers are the services behind the ports. Each needs those before it, and stops before them.
func (a *activeServices) workers() *service.Group {
	s := a.settings
	labels := &labelImporter{from: s.labelStore, settings: s.core, loop: a.loop, reader: a.reader, log: a.log}
	amMonitor := &amLivenessMonitor{sessions: a.amSessions, clock: a.clock, loop: a.loop}
	roller := &keyRoller{clock: a.clock, log: a.log}

	var g service.Group
	g.Listen(func(name string, state service.State) { a.log.Debug("service", "name", name, "state", state) })
	g.Add("store", service.Func(a.runStore))
	g.Add("delegation tokens", service.ReadyAtOnce(a.delegations.Run))
	if a.renewer != nil {
		g.Add("token renewer", service.ReadyAtOnce(a.renewer.Run))
	}
	g.Add("launcher", service.ReadyAtOnce(a.launcher.run))
	g.Add("loop", service.Func(a.loop.run))
	g.Add("Hadoop's labels", service.Func(labels.run))
	g.Add("liveness", monitorLiveness(a.clock, a.nmMonitor, amMonitor))
	g.Add("keys", roller.rollAll(a.secrets.schedules(s, a.store, a.loop)))
	g.Add("log retention", deleteOldLogs(s.sweeper, a.loop, a.isLeader, a.log))
	g.Add("allocation file", a.admin.watchAllocationFile(s.allocationFile, s.allocationVersion))
	return &g
}

// runStore sends the outcome of each write ahead of the inbox, since calls are waiting for it.
func (a *activeServices) runStore(ctx context.Context, ready func()) error {
	written := func(w core.Written) { a.loop.notifyFirst(ctx, w) }
	refused := func(w core.WriteRefused) { a.loop.notifyFirst(ctx, w) }
	return a.store.Run(ctx, ready, written, refused)
}

func (a *activeServices) registerAdmin(registry protocol.Registry) {
	protocol.ServeAdmin(registry, a.settings.types(), a.admin)
}

func (a *activeServices) checkLeader() error {
	if !a.isLeader() {
		return errStandby(a.settings.addresses.ID)
	}
	return nil
}

// carryOut hands a turn's effects to the parts that perform them. It runs in the loop, so nothing here may block.
func (a *activeServices) carryOut(effects *core.Effects) {
	for _, w := range effects.Writes {
		a.store.Write(w)
	}
	tellRenewer(a.renewer, effects.AppChanges)
	for _, change := range effects.AMChanges {
		a.amSessions.Apply(a.clock.now(), change)
		if !change.Open {
			a.launcher.cancel(change.Attempt)
		}
	}
	for _, launch := range effects.Launches {
		a.launcher.start(launch)
	}
	a.nodeSessions.Deliver(effects.HeartbeatResponseParts)
	for _, record := range effects.LogRecords {
		a.log.Info(record.Event, slices.Concat([]any{"id", record.Subject}, record.Fields, []any{"detail", record.Detail})...)
	}
}
