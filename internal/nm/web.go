package nm

import (
	"maps"
	"net"
	"net/netip"
	"slices"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/listen"
	"heddle/internal/nm/rest"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// webNode is what package rest needs to serve the node's HTTP port.
func webNode(m *containerManager, filter *httpauth.Filter, tokens *tokenVerifier) rest.Node {
	s := m.settings
	users := identity.New(s.identity, m.log)
	return rest.Node{
		ID:      m.id,
		LogDirs: s.logDirs,
		Policy: listen.WebPolicy{
			Access: s.peers, SPNEGO: filter.Kerberos, Filters: s.webFilters, TLS: s.webTLS, Names: []string{m.id.Host, s.web.host},
		},
		Filter:          filter,
		Users:           users,
		VerifyLogToken:  tokens.nmTokenKeys.VerifyLogToken,
		Running:         m.isLive,
		Rolled:          m.aggregator.View,
		Status:          m.restStatus,
		Conf:            s.confPage,
		ResourceManager: s.rmWebAddress,
		LogServer:       s.aggregation.Server,
		Scheme:          s.http.Scheme,
		HideApps:        s.access.HideApps && s.access.Enabled,
		MayView: func(caller rpc.Caller, app yarn.AppID) bool {
			if !s.access.Enabled && !s.access.PrivateLogs {
				return true
			}
			user, err := webUser(users, caller)
			return err == nil && m.mayView(user, app)
		},
		IsAdmin: func(caller rpc.Caller) bool {
			user, err := webUser(users, caller)
			return err == nil && s.access.IsAdmin(user)
		},
	}
}

func webUser(users *identity.Resolver, caller rpc.Caller) (acl.User, error) {
	var from netip.Addr
	if remote, isTCP := caller.Remote.(*net.TCPAddr); isTCP {
		from = remote.AddrPort().Addr()
	}
	return users.User(caller.User, caller.RealUser, from)
}

// mayView applies an application's view ACL. After a restart without recovery, only the aggregator may know that. Logs whose
// owner is not known are for administrators only.
func (m *containerManager) mayView(user acl.User, id yarn.AppID) bool {
	m.mu.Lock()
	app := m.apps[id]
	m.mu.Unlock()
	if app != nil {
		return m.settings.access.MayViewLogs(user, app.User, app.acls)
	}
	if owner, acls, found := m.aggregator.Access(id); found {
		return m.settings.access.MayViewLogs(user, owner, acls)
	}
	return m.settings.access.IsAdmin(user)
}

// restStatus takes a snapshot of the node, for the REST API and the metrics.
func (m *containerManager) restStatus() rest.Status {
	s := rest.Status{
		Version:  yarn.HadoopVersion,
		Types:    m.settings.types,
		Health:   m.disks.health.Health(),
		Services: slices.Sorted(maps.Keys(m.services.Meta())),
		Activity: m.activity(),
	}
	_, s.Use = m.monitor.Utilization()
	m.mu.Lock()
	s.Size = m.scheduler.capacity
	s.Launched = m.launched
	s.GPUs = m.gpuStatus()
	for id, app := range m.apps {
		s.Apps = append(s.Apps, rest.App{ID: id, User: app.User, Finished: app.finished})
	}
	for _, c := range slices.AppendSeq(slices.Collect(maps.Values(m.live)), maps.Values(m.completed)) {
		s.Containers = append(s.Containers, rest.Container{ContainerStatus: c.detailedStatus(), NodeState: c.state.String(), User: c.app.User})
	}
	m.mu.Unlock()
	s.ChecksPhysical, s.ChecksVirtual, s.VirtualMB = m.settings.limits.MemoryChecks(s.Size[yarn.Memory])
	slices.SortFunc(s.Apps, func(a, b rest.App) int { return a.ID.Compare(b.ID) })
	slices.SortFunc(s.Containers, func(a, b rest.Container) int { return a.ID.Compare(b.ID) })
	return s
}
